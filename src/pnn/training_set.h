#pragma once

// A TrainingSet is the training rows as the fit of one target sees them. It knows which rows must
// be left out together, and it draws samples of the rows and makes centres of them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "features/examples.h"
#include "pnn/pattern_layer.h"

namespace lamella::pnn {

// Some training rows, with the weight that each stands for.
struct Sample {
  std::vector<std::uint32_t> rows;
  std::vector<double> weights;
};

class TrainingSet {
 public:
  // Keeps a reference to the examples. `groups` is as in FitContext.
  TrainingSet(const Examples& examples, std::size_t target, std::span<const std::uint32_t> groups);

  [[nodiscard]] const Examples& examples() const { return examples_; }
  [[nodiscard]] const svm::RowSource& vectors() const { return vectors_; }
  // The rows that have a weight.
  [[nodiscard]] const std::vector<std::uint32_t>& rows() const { return rows_; }
  // The number of classes. A regression has none.
  [[nodiscard]] std::size_t classes() const { return examples_.outputs[target_].classes(); }
  [[nodiscard]] double TargetOf(std::size_t row) const { return examples_.TargetsOf(row)[target_]; }
  // How widely a regression target is dispersed, or 1 if it is constant.
  [[nodiscard]] double spread() const {
    return examples_.spreads[target_] > 0 ? examples_.spreads[target_] : 1;
  }
  // The row's class, or 0 for regression.
  [[nodiscard]] std::size_t LabelOf(std::size_t row) const {
    return classes() == 0 ? 0 : examples_.LabelOf(row, target_);
  }

  // Returns the number of rows, with duplicates counted once.
  [[nodiscard]] std::size_t CountDistinct(svm::RowList some) const;

  // Returns what keeps each of `predicted` from the centres that are its duplicates or in its
  // group, where the centres are the rows `centres`.
  [[nodiscard]] std::vector<Exclusion> Exclusions(svm::RowList predicted,
                                                  svm::RowList centres) const;

  // Sets aside about `count` rows at random, as whole groups. `kept` gets the other rows that have
  // a weight, but for duplicates of those set aside. Both lists are in ascending order.
  struct Division {
    std::vector<std::uint32_t> kept;
    std::vector<std::uint32_t> held_out;
  };
  [[nodiscard]] Division HoldOut(std::size_t count, Random& random) const;

  // Draws at most `most` of those rows that have a weight, in the order of their classes. Rare
  // classes get more than their share, and at least one row. Each class keeps its total weight.
  [[nodiscard]] Sample Draw(svm::RowList from, std::size_t most, Random& random) const;

  // Makes a centre of each row of a sample that Draw returned.
  [[nodiscard]] Centres CentresAt(const Sample& sample) const;

  // Makes a centre of the mean inputs, mean target and total weight of each cluster of `members`.
  // cluster_of[row] must not fall as the row's class rises.
  [[nodiscard]] Centres MeansOf(svm::RowList members,
                                std::span<const std::uint32_t> cluster_of) const;

 private:
  const Examples& examples_;
  std::size_t target_;
  svm::RowSource vectors_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> original_of_;  // for each row, the first of its duplicates
  std::span<const std::uint32_t> groups_;
  std::vector<double> floors_;
};

}  // namespace lamella::pnn

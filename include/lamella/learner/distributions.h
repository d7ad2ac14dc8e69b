#pragma once

// The distribution that a model predicts for each row of a regression target. It gives prediction
// intervals, quantiles, and the probability of exceeding a value. docs/distributions.md has the
// methods.

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "lamella/features/distribution_family.h"

namespace lamella {

// The values that a target can take, as far as its training rows show.
struct Support {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  [[nodiscard]] double Clamp(double value) const { return std::clamp(value, low, high); }

  bool operator==(const Support&) const = default;
};

struct Calibration;  // what held-out rows showed of a model's errors

// What a model's distributions for one target have in common.
struct DistributionModel {
  DistributionFamily family = DistributionFamily::kPoint;
  Support support;
  std::shared_ptr<const Calibration> calibration;  // null if fewer than 20 rows were held out

  // Whether there are distributions at all. The families kPoint and kLocationScale need held-out
  // rows for them.
  [[nodiscard]] bool available() const {
    return calibration ||
           (family != DistributionFamily::kPoint && family != DistributionFamily::kLocationScale);
  }
};

// The ends of a prediction interval for each row.
struct Intervals {
  std::vector<double> lower;
  std::vector<double> upper;
};

// Each method returns one result for each row. It throws UsageError if its argument is out of
// range, and Error if the model held out too few rows to answer.
struct Distributions {
  // Consecutive rows that one model predicted.
  struct Batch {
    DistributionModel model;
    std::size_t width = 1;
    // rows x width, in the target's units: the prediction, and then the uncalibrated parameters.
    std::vector<double> outputs;

    [[nodiscard]] std::size_t rows() const { return outputs.size() / width; }
    std::span<const double> operator[](std::size_t row) const {
      return std::span(outputs).subspan(row * width, width);
    }
  };

  std::vector<Batch> batches;

  [[nodiscard]] bool available() const;

  // `level` and `coverage` lie between 0 and 1. An interval leaves out equal tails.
  [[nodiscard]] std::vector<double> Quantile(double level) const;
  [[nodiscard]] Intervals Interval(double coverage) const;

  // Returns the probability that the target is above `value`.
  [[nodiscard]] std::vector<double> Exceedance(double value) const;

  // These take each row's true value. They return the continuous ranked probability score, and the
  // logarithm of the density. For a count, or a value at an end of the support, it is that of the
  // probability.
  [[nodiscard]] std::vector<double> Crps(std::span<const double> actual) const;
  [[nodiscard]] std::vector<double> LogLikelihood(std::span<const double> actual) const;
};

}  // namespace lamella

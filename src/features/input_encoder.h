#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/attribute.h"
#include "features/categories/matcher.h"
#include "features/distribution.h"
#include "features/encoders/image.h"
#include "features/encoders/sparse.h"
#include "features/encoders/symbols.h"
#include "features/encoders/text.h"
#include "features/encoding_spec.h"
#include "features/encoding_warnings.h"
#include "features/examples.h"
#include "features/rows.h"
#include "features/scaler.h"
#include "features/temporal/calendar.h"
#include "features/value_range.h"
#include "lamella/data/table.h"
#include "lamella/features/column_info.h"

namespace lamella {

// A gap becomes the scaler's centre.
struct NumberEncoder {
  Scaler scaler;
  bool missing_indicator = false;  // with an input of their own, if training had any
  bool zero_or_one = false;  // as all of training was. Words for false and true are then those
};

struct CategoryEncoder {
  std::vector<std::string> levels;
  std::uint32_t missing_code =
      kNoCategory;        // for a spelling of "missing" that is not itself a level
  std::size_t spare = 0;  // inputs after the levels', which other spellings share by their hash
  CategoryMatcher matcher;

  // The code of each spelling. `missing` adds to the spellings of a gap that `style` has.
  [[nodiscard]] std::vector<std::uint32_t> CodesOf(const Dictionary& spellings,
                                                   const NumberStyle& style,
                                                   std::span<const std::string> missing) const;
};

// A number as one of a few ranges, each with an input.
struct BinsEncoder {
  std::vector<double> edges;       // ascending. A range takes in its upper edge
  bool missing_indicator = false;  // with a last input of their own

  [[nodiscard]] std::size_t bins() const { return edges.size() + (missing_indicator ? 2 : 1); }
};

// The moment itself is a number, and its step in each cycle is a category.
struct DateEncoder {
  DateForm form;
  std::variant<NumberEncoder, BinsEncoder> moment;
  std::vector<Cycle> cycles;
};

// One scaler for all the values, since they share a unit.
struct DenseEncoder {
  std::size_t width = 0;
  Scaler scaler;
  std::optional<MapShape> map;
};

struct FeatureColumn {
  std::string column;
  std::variant<NumberEncoder, BinsEncoder, CategoryEncoder, DateEncoder, SymbolsEncoder,
               TextEncoder, ImageEncoder, DenseEncoder, SparseEncoder>
      rule;
  std::optional<ColumnDistribution> distribution;  // in training
  ValueRange range;  // in training, outliers aside; empty if it is not known
  std::string unit;  // that its numbers had in training

  // Dates have no range, since later rows are expected to have later dates.
  [[nodiscard]] bool HasRange() const {
    return std::holds_alternative<NumberEncoder>(rule) || std::holds_alternative<BinsEncoder>(rule);
  }

  [[nodiscard]] bool CanHaveDistribution() const {
    return std::holds_alternative<NumberEncoder>(rule) ||
           std::holds_alternative<BinsEncoder>(rule) || std::holds_alternative<DateEncoder>(rule) ||
           std::holds_alternative<CategoryEncoder>(rule);
  }

  // The cells as numbers or moments. Null unless it takes them so.
  [[nodiscard]] std::shared_ptr<const NumberColumn> NumbersIn(
      const Table& table, std::span<const std::string> missing) const;

  // That of some rows, between its own deciles if it has some yet.
  [[nodiscard]] std::optional<ColumnDistribution> DistributionOf(
      const Table& table, const Rows& rows, std::span<const std::string> missing) const;
};

// What rules are fitted for.
struct EncoderOptions {
  bool scale = true;
  EncodingSpec spec;
  TextOptions text;
  std::vector<std::size_t> image_size;  // as in ImageEncoder::Fit, like the next
  std::optional<bool> colour;
  // Inputs for the indices or terms of a column that these rows lack. Levels get a few.
  std::size_t spare = 0;
  bool whole_width = false;            // as in SparseEncoder::Fit
  std::function<void()> poll = [] {};  // called now and then while text is fitted, and may throw
};

// Fits the rule for a column whose kind is an input.
FeatureColumn FitFeatureColumn(const Table& table, const Column& column, const ColumnInfo& info,
                               const Rows& rows, const EncoderOptions& needs);

// Turns the columns of a table, found by name, into a learner's inputs.
struct InputEncoder {
  std::vector<FeatureColumn> features;
  // With several columns of text: the terms of all of them together, as the last inputs. A word
  // then teaches the same weight wherever it stands, and a column's own inputs learn only the
  // difference.
  std::optional<TextEncoder> shared_text;

  // Call this once the rules are fitted.
  void FitSharedText(const Table& table, const Rows& rows, const EncoderOptions& needs);
  [[nodiscard]] std::vector<std::string> TextColumns() const;

  [[nodiscard]] double LengthOfText() const;  // that the terms of one column are scaled to

  [[nodiscard]] InputShape Shape() const;
  [[nodiscard]] std::vector<InputColumn> Columns() const;  // for each rule
  [[nodiscard]] InputShape ShapeWithColumns() const;
  [[nodiscard]] std::size_t Pixels() const;  // the inputs that come from files

  // An input as a person knows it, such as "age", "colour=red" or "review: not good".
  [[nodiscard]] std::string NameOf(std::size_t input) const;
  [[nodiscard]] std::vector<InputInfo> Describe() const;  // each input

  // Unless `by_index`, a sparse or dense column is left out.
  [[nodiscard]] std::vector<Attribute> Attributes(bool by_index = true) const;
  // With only these attributes, none of which is of a dense column. Its pool is yet to be fitted.
  [[nodiscard]] InputEncoder Only(std::span<const Attribute> attributes) const;

  // Throws Error if a column is absent or of a kind that cannot be converted. `missing` adds to
  // the spellings of a gap that the table was read with.
  Inputs Encode(const Table& table, const Rows& rows, std::span<const std::string> missing,
                ThreadPool& pool, EncodingWarnings& warnings) const;
};

}  // namespace lamella

#include "features/encoders/category.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/categories/spellings.h"
#include "features/categories/usual_spellings.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/saving.h"
#include "features/encoders/text_terms.h"
#include "features/export/lowering.h"
#include "features/export/self_test_cells.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

constexpr CellProblem kUnknownCategory = {5, "unknown-category",
                                          "a category that the model does not know",
                                          "taken as none of its categories"};

// Accepts any text, but sets it aside if it is empty, constant or an id.
std::optional<ColumnInfo> DetectCategories(ColumnEvidence& evidence) {
  using enum ColumnKind;
  if (!evidence.text) return std::nullopt;
  const TextStats& stats = evidence.text_stats();
  if (stats.spellings <= 1) {
    return ColumnInfo{"", stats.distinct == 0 ? kEmpty : kConstant, stats.missing};
  }
  if (!evidence.declared && evidence.table_stats().MostDiffer()) {
    return ColumnInfo{"", kId, stats.missing, stats.Summary()};
  }
  const std::vector<double> weights(evidence.counts.begin(), evidence.counts.end());
  const bool merge = evidence.table.source().habits.merge_spellings;
  const std::size_t count = MergeSpellings(evidence.text->levels, weights, merge).size();
  return ColumnInfo{"", count > 1 ? kCategory : kConstant, stats.missing, Count(count, "level")};
}

EncoderPtr FitCategories(const TrainingColumn& data) {
  constexpr std::size_t kFewCategories = 1000;
  const EncoderOptions& options = data.options;
  const Habits& habits = data.table.source().habits;
  const auto text = AsText(data.table, data.column);
  std::vector<double> weights(text->levels.size());
  for (const std::size_t row : data.rows) weights[text->codes[row]] += data.rows.Weight(row);

  const std::size_t most = options.spare > 0 ? std::min(options.spec.max_categories, options.spare)
                                             : options.spec.max_categories;
  std::vector<std::string> categories;
  std::uint32_t missing_code = kNoCategory;
  for (Category& category : MergeSpellings(text->levels, weights, habits.merge_spellings)) {
    if (categories.size() == most) break;
    if (missing_code == kNoCategory && IsMissingValue(category.name, habits.style.missing)) {
      missing_code = categories.size();
    }
    categories.push_back(std::move(category.name));
  }
  const std::size_t spare =
      categories.size() < kFewCategories ? std::min(options.spare, kFewCategories) : options.spare;
  return std::make_shared<CategoryEncoder>(std::move(categories), missing_code, spare,
                                           !habits.merge_spellings);
}

EncoderPtr LoadCategories(const SavedEncoder& saved) {
  std::vector<std::string> categories = LoadStrings(saved.prefix + ".levels", saved.tensors);
  const std::size_t spare = saved.json.at("spare");
  if (categories.empty() || spare > INT32_MAX) Fail("a category has no valid number of inputs");
  const nlohmann::json& missing = saved.json.at("gap_level");
  const std::uint32_t missing_code = missing.is_null() ? kNoCategory : missing.get<std::uint32_t>();
  if (!missing.is_null() && missing_code >= categories.size()) {
    Fail("a column's missing value is none of its categories");
  }
  return std::make_shared<CategoryEncoder>(std::move(categories), missing_code, spare,
                                           saved.json.value("exact", false));
}

}  // namespace

const EncoderType kCategoryType = {ColumnKind::kCategory, "category",    ReadMode::kText,
                                   DetectCategories,      FitCategories, LoadCategories};

CategoryEncoder::CategoryEncoder(std::vector<std::string> categories, std::uint32_t missing_code,
                                 std::size_t spare, bool exact)
    : categories_(std::move(categories)),
      missing_code_(missing_code),
      spare_(spare),
      matcher_(exact) {}

EncoderPtr CategoryEncoder::WithMissingCategory() const {
  auto copy =
      std::make_shared<CategoryEncoder>(categories_, missing_code_, spare_, matcher_.exact());
  if (missing_code_ == kNoCategory) {
    copy->missing_code_ = categories_.size();
    copy->categories_.emplace_back();
  }
  return copy;
}

std::vector<std::uint32_t> CategoryEncoder::CodesOf(const Dictionary& spellings,
                                                    const NumberStyle& style,
                                                    std::span<const std::string> missing) const {
  std::vector<std::uint32_t> codes = matcher_.Match(categories_, spellings);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] != kNoCategory) continue;
    const std::string_view cell = spellings[i];
    if (IsMissingValue(cell, missing) || IsMissingValue(cell, style.missing)) {
      codes[i] = missing_code_;
    }
    if (codes[i] == kNoCategory && spare_ > 0) {
      codes[i] = categories_.size() +
                 StableHash(matcher_.exact() ? Composed(cell) : Folded(cell)) % spare_;
    }
  }
  return codes;
}

void CategoryEncoder::Encode(InputWriter& writer) const {
  const Table& table = writer.table();
  const auto text = AsText(table, writer.column());
  const std::vector<std::uint32_t> codes =
      CodesOf(text->levels, table.source().habits.style, writer.missing());
  Strays unknown;
  writer.AddCategory([&](std::size_t row) {
    if (codes[text->codes[row]] == kNoCategory) unknown.Add(row, (*text)[row]);
    return codes[text->codes[row]];
  });
  writer.Warn(kUnknownCategory, unknown);
}

std::optional<ColumnDistribution> CategoryEncoder::DistributionOf(
    const FeatureColumn& feature, const Table& table, const Rows& rows,
    std::span<const std::string> missing) const {
  const auto text = AsText(table, *table.Find(feature.column));
  return ColumnDistribution::OfCategories(
      *text, CodesOf(text->levels, table.source().habits.style, missing), rows);
}

// The two inputs of a column of false and true are linear in its value: x and 1 - x.
InputInfo CategoryEncoder::DescribeInput(const std::string& column, std::size_t index) const {
  if (index >= categories_.size()) return {HashedInputName(column, index - categories_.size())};
  std::string name = column + "=" + categories_[index];
  if (categories_.size() != 2 || spare_ > 0) return {std::move(name)};
  const auto booleans = AsBooleans(categories_);
  if (booleans.empty() || !booleans[0] || !booleans[1]) return {std::move(name)};
  return ScaledInput(std::move(name), 0, *booleans[index] ? Scaler() : Scaler{1, -1});
}

nlohmann::json CategoryEncoder::Save(const std::string& prefix, Tensors& tensors) const {
  using Json = nlohmann::json;
  SaveStrings(prefix + ".levels", categories_, tensors);
  return {{"gap_level", missing_code_ == kNoCategory ? Json() : Json(missing_code_)},
          {"spare", spare_},
          {"exact", matcher_.exact()}};
}

void CategoryEncoder::RequestWords(const std::string& column, const FeatureColumn& feature,
                                   RawColumns& raw) const {
  const auto codes_of = [this, missing = raw.missing()](std::span<const std::string> words) {
    return CodesOf(DictionaryOf(words), {}, missing);
  };
  // An export cannot hash a word, so with spare inputs its caller passes the code as a token.
  if (spare_ > 0) {
    raw.RequestTokens({column}, &feature, width(), [=](const std::string& cell) {
      return codes_of({&cell, 1});
    });
    return;
  }
  // An export can only look a word up, so it gets the likeliest spellings of each category.
  std::vector<std::string> words(raw.missing().begin(), raw.missing().end());
  for (const std::string& category : categories_) Append(words, UsualSpellings(category));
  for (const std::string_view word : UsualWords()) Append(words, UsualSpellings(word));
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  std::vector<std::string> known;
  for (std::size_t i = 0; const std::uint32_t code : codes_of(words)) {
    if (code != kNoCategory) known.push_back(words[i]);
    ++i;
  }
  raw.RequestWords(column, known, [codes_of, this](const std::string& cell) {
    const std::uint32_t code = codes_of({&cell, 1})[0];
    return code == kNoCategory ? nullptr : &categories_[code];
  });
}

void CategoryEncoder::Lower(const FeatureColumn& feature, LoweredInputs& inputs) const {
  const RawColumns& raw = inputs.raw();
  if (spare_ > 0) {
    inputs.AddCategory(ArgMax(raw.TokensOf(&feature)));
    return;
  }
  const RawColumns::Word word = raw.WordOf(feature.column);
  std::vector<double> codes;
  for (const std::uint32_t code : CodesOf(DictionaryOf(word.words), {}, raw.missing())) {
    codes.push_back(code == kNoCategory ? -1.0 : code);
  }
  codes.push_back(-1);  // for a word that is not in the list
  inputs.AddCategory(Take(std::move(codes), 1, word.place));
}

ColumnCells CategoryEncoder::MakeSelfTestCells(const SelfTestCells& maker) const {
  return maker.Words(categories_.size(), [&](std::size_t i) { return categories_[i]; });
}

}  // namespace lamella

// CategoryEncoder one-hot encodes a column of words or codes. A category that training did not see
// activates no input, unless the encoder has spare inputs, which such categories share by hash.

#include <algorithm>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"
#include "features/categories/matcher.h"
#include "features/categories/spellings.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/encoders/text_terms.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

constexpr CellProblem kUnknownCategory = {5, "unknown-category",
                                          "a category that the model does not know",
                                          "taken as none of its categories"};

struct CategoryEncoder final : ColumnEncoder {
  std::vector<std::string> names;  // of the categories, by falling frequency
  // The category that stands for any other spelling of a missing value, if there is one.
  std::uint32_t missing_code = kNoCategory;
  std::size_t spare = 0;
  CategoryMatcher matcher;

  [[nodiscard]] std::size_t width() const { return names.size() + spare; }

  // The input that each spelling activates, or kNoCategory. Both `style` and `missing` list
  // spellings of a missing value.
  [[nodiscard]] std::vector<std::uint32_t> CodesOf(const Dictionary& spellings,
                                                   const NumberStyle& style,
                                                   std::span<const std::string> missing) const {
    std::vector<std::uint32_t> codes = matcher.Match(names, spellings);
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] != kNoCategory) continue;
      const std::string_view cell = spellings[i];
      if (IsMissingValue(cell, missing) || IsMissingValue(cell, style.missing)) {
        codes[i] = missing_code;
      }
      if (codes[i] == kNoCategory && spare > 0) {
        codes[i] =
            names.size() + StableHash(matcher.exact() ? Composed(cell) : Folded(cell)) % spare;
      }
    }
    return codes;
  }

  void AddTo(InputShape& shape) const override { shape.category_counts.push_back(width()); }

  void Encode(InputWriter& writer) const override {
    const Table& table = writer.table;
    const auto text = AsText(table, writer.column());
    const std::vector<std::uint32_t> codes =
        CodesOf(text->levels, table.source().habits.style, writer.missing);
    Strays unknown;
    writer.AddCategory([&](std::size_t row) {
      if (codes[text->codes[row]] == kNoCategory) unknown.Add(row, (*text)[row]);
      return codes[text->codes[row]];
    });
    writer.Warn(kUnknownCategory, unknown);
  }

  [[nodiscard]] std::optional<ColumnDistribution> CategoryDistribution(
      const Table& table, const Column& column, const Rows& rows,
      std::span<const std::string> missing) const override {
    const auto text = AsText(table, column);
    return ColumnDistribution::OfCategories(
        *text, CodesOf(text->levels, table.source().habits.style, missing), rows);
  }

  // The two inputs of a column of false and true are linear in its value: x and 1 - x.
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override {
    if (index >= names.size()) return {HashedInputName(column, index - names.size())};
    std::string name = column + "=" + names[index];
    if (names.size() != 2 || spare > 0) return {std::move(name)};
    const auto booleans = AsBooleans(names);
    if (booleans.empty() || !booleans[0] || !booleans[1]) return {std::move(name)};
    return ScaledInput(std::move(name), 0, *booleans[index] ? Scaler() : Scaler{1, -1});
  }

  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override {
    using Json = nlohmann::json;
    SaveStrings(prefix + ".levels", names, tensors);
    return {{"gap_level", missing_code == kNoCategory ? Json() : Json(missing_code)},
            {"spare", spare},
            {"exact", matcher.exact()}};
  }

  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    const auto codes_of = [this, missing = raw.missing()](std::span<const std::string> words) {
      return CodesOf(DictionaryOf(words), {}, missing);
    };
    // An export cannot hash a word, so with spare inputs its caller passes the code as a token.
    if (spare > 0) {
      raw.RequestTokens({column}, this, width(), [=](const std::string& cell) {
        return codes_of({&cell, 1});
      });
      return;
    }
    // An export can only look a word up, so it gets the likeliest spellings of each category.
    std::vector<std::string> words(raw.missing().begin(), raw.missing().end());
    for (const std::string& category : names) Append(words, UsualSpellings(category));
    for (const std::string_view word : UsualWords()) Append(words, UsualSpellings(word));
    SortUnique(words);
    std::vector<std::string> known;
    for (std::size_t i = 0; const std::uint32_t code : codes_of(words)) {
      if (code != kNoCategory) known.push_back(words[i]);
      ++i;
    }
    raw.RequestWords(column, known, [codes_of, this](const std::string& cell) {
      const std::uint32_t code = codes_of({&cell, 1})[0];
      return code == kNoCategory ? nullptr : &names[code];
    });
  }

  void Lower(const std::string& column, LoweredInputs& inputs) const override {
    const RawColumns& raw = inputs.raw;
    if (spare > 0) {
      inputs.codes.push_back(ArgMax(raw.TokensOf(this)));
      return;
    }
    const RawColumns::Word word = raw.WordOf(column);
    std::vector<double> codes;
    for (const std::uint32_t code : CodesOf(DictionaryOf(word.words), {}, raw.missing())) {
      codes.push_back(code == kNoCategory ? -1.0 : code);
    }
    codes.push_back(-1);  // for a word that is not in the list
    inputs.codes.push_back(Take(std::move(codes), 1, word.place));
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override {
    return maker.Words(names.size(), [&](std::size_t i) { return names[i]; });
  }

  [[nodiscard]] EncoderPtr WithMissingCategory() const override {
    auto copy = std::make_shared<CategoryEncoder>(*this);
    if (missing_code == kNoCategory) {
      copy->missing_code = names.size();
      copy->names.emplace_back();
      copy->matcher = CategoryMatcher(matcher.exact());  // the old one has indexed the old names
    }
    return copy;
  }

  [[nodiscard]] std::span<const std::string> categories() const override { return names; }
  [[nodiscard]] bool has_distribution() const override { return true; }
};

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
  auto encoder = std::make_shared<CategoryEncoder>();
  std::vector<std::string>& names = encoder->names;
  for (Category& category : MergeSpellings(text->levels, weights, habits.merge_spellings)) {
    if (names.size() == most) break;
    if (encoder->missing_code == kNoCategory &&
        IsMissingValue(category.name, habits.style.missing)) {
      encoder->missing_code = names.size();
    }
    names.push_back(std::move(category.name));
  }
  encoder->spare =
      names.size() < kFewCategories ? std::min(options.spare, kFewCategories) : options.spare;
  encoder->matcher = CategoryMatcher(!habits.merge_spellings);
  return encoder;
}

EncoderPtr LoadCategories(const SavedEncoder& saved) {
  auto encoder = std::make_shared<CategoryEncoder>();
  encoder->names = LoadStrings(saved.prefix + ".levels", saved.tensors);
  saved.json.at("spare").get_to(encoder->spare);
  if (encoder->names.empty() || encoder->spare > INT32_MAX) {
    Fail("a category has no valid number of inputs");
  }
  const nlohmann::json& missing = saved.json.at("gap_level");
  if (!missing.is_null() && missing.get_to(encoder->missing_code) >= encoder->names.size()) {
    Fail("a column's missing value is none of its categories");
  }
  encoder->matcher = CategoryMatcher(saved.json.value("exact", false));
  return encoder;
}

}  // namespace

extern const EncoderType kCategoryType = {ColumnKind::kCategory, "category",    ReadMode::kText,
                                          DetectCategories,      FitCategories, LoadCategories};

}  // namespace lamella

// The encoder of a column of fixed-length strings, such as DNA sequences. Each position in the
// string is one-hot encoded over the column's alphabet, and a convolution can slide along them.

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "base/fail.h"
#include "base/strings.h"
#include "data/parse/numbers.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/registry.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

constexpr std::size_t kLongestString = 100'000;

constexpr CellProblem kUnknownSymbols = {4, "unknown-symbols",
                                         "a length or a symbol that training did not have",
                                         "taken as far as they fit"};

struct SymbolsEncoder final : ColumnEncoder {
  std::size_t length = 0;  // of the longest training cell
  std::string alphabet;    // printable ASCII in ascending order, without lower case
  bool uniform = true;     // whether all training cells had that length and only those symbols

  // The index in the alphabet, or kNoCategory past the cell's end and for an unknown symbol.
  [[nodiscard]] std::uint32_t CodeAt(std::string_view cell, std::size_t position) const {
    const std::size_t code =
        position < cell.size() ? alphabet.find(AsciiUpper(cell[position])) : std::string::npos;
    return code == std::string::npos ? kNoCategory : code;
  }

  void AddTo(InputShape& shape) const override {
    shape.category_counts.insert(shape.category_counts.end(), length, alphabet.size());
  }

  void Encode(InputWriter& writer) const override {
    const auto text = AsText(writer.table, writer.column());
    std::vector<std::string_view> cells(writer.table.rows());
    Strays unknown;
    for (const std::size_t row : writer.rows) {
      if (IsMissingValue((*text)[row], writer.missing)) continue;
      const std::string_view cell = cells[row] = (*text)[row];
      bool known = cell.size() <= length && (!uniform || cell.size() == length);
      for (std::size_t at = 0; known && at < cell.size(); ++at) {
        known = CodeAt(cell, at) != kNoCategory;
      }
      if (!known) unknown.Add(row, cell);
    }
    writer.Warn(kUnknownSymbols, unknown);
    for (std::size_t at = 0; at < length; ++at) {
      writer.AddCategory([&](std::size_t row) { return CodeAt(cells[row], at); });
    }
  }

  // An export has a token for each pair of a position and a symbol.
  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    const auto tokenize = [this, missing = raw.missing()](const std::string& cell) {
      std::vector<std::uint32_t> ids;
      for (std::size_t at = 0; at < length && !IsMissingValue(cell, missing); ++at) {
        if (CodeAt(cell, at) != kNoCategory) ids.push_back(at * alphabet.size() + CodeAt(cell, at));
      }
      return ids;
    };
    raw.RequestTokens({column}, this, length * alphabet.size(), tokenize);
  }

  void Lower(const std::string& /*column*/, LoweredInputs& inputs) const override {
    const ops::Value counts = inputs.raw.TokensOf(this);
    const ops::Value present = ReduceMax(counts, alphabet.size());
    inputs.codes.push_back(ops::Select(present, ArgMax(counts, alphabet.size()), -1.0));
  }

  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override {
    return maker.Words(alphabet.size(),
                       [&](std::size_t i) { return std::string(length, alphabet[i]); });
  }

  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override {
    return {fmt::format("{}[{}]={}", column, index / alphabet.size() + 1,
                        alphabet[index % alphabet.size()])};
  }

  nlohmann::json Save(const std::string& /*prefix*/, Tensors& /*tensors*/) const override {
    return {{"length", length}, {"alphabet", alphabet}, {"even", uniform}};
  }

  [[nodiscard]] MapShape map() const override { return {length}; }
};

SymbolsEncoder FindAlphabet(const TextColumn& column, const Rows& rows, const NumberStyle& style) {
  SymbolsEncoder encoder;
  std::bitset<256> seen;
  for (const std::size_t row : rows) {
    const std::string_view cell = column[row].substr(0, kLongestString);
    if (IsMissingValue(cell, style.missing)) continue;
    encoder.uniform &= encoder.length == 0 || encoder.length == column[row].size();
    encoder.length = std::max(encoder.length, cell.size());
    for (const char c : cell) seen[static_cast<unsigned char>(AsciiUpper(c))] = true;
  }
  for (char c = '!'; c <= '~'; ++c) {
    if (seen[c]) encoder.alphabet += c;
  }
  encoder.uniform &= seen.count() == encoder.alphabet.size();
  return encoder;
}

// Tells DNA or a protein from an id, which would be shorter or have digits or the whole alphabet.
bool IsLikeASequence(const SymbolsEncoder& encoder) {
  const auto fits = [](char c) { return IsAsciiUpper(c) || c == '-' || c == '*'; };
  return encoder.uniform && encoder.length >= 12 && encoder.alphabet.size() <= 24 &&
         std::ranges::all_of(encoder.alphabet, fits);
}

std::optional<ColumnInfo> DetectSymbols(ColumnEvidence& evidence) {
  if (!evidence.HasVaryingText()) return std::nullopt;
  if (!evidence.declared && !evidence.table_stats().HasHighCardinality()) return std::nullopt;
  const SymbolsEncoder encoder = FindAlphabet(*evidence.text, evidence.rows, evidence.style());
  if (evidence.declared ? encoder.alphabet.empty() : !IsLikeASequence(encoder)) return std::nullopt;
  return ColumnInfo{"", ColumnKind::kSymbols, evidence.text_stats().missing,
                    fmt::format("{} of {}", encoder.length, encoder.alphabet)};
}

EncoderPtr FitSymbols(const TrainingColumn& data) {
  return std::make_shared<SymbolsEncoder>(
      FindAlphabet(*AsText(data.table, data.column), data.rows, data.table.source().habits.style));
}

EncoderPtr LoadSymbols(const SavedEncoder& saved) {
  auto encoder = std::make_shared<SymbolsEncoder>();
  saved.json.at("length").get_to(encoder->length);
  saved.json.at("alphabet").get_to(encoder->alphabet);
  saved.json.at("even").get_to(encoder->uniform);
  if (encoder->length > kLongestString || encoder->alphabet.empty()) {
    Fail("its symbols are not valid");
  }
  return encoder;
}

}  // namespace

extern const EncoderType kSymbolsType = {ColumnKind::kSymbols, "symbols",  ReadMode::kText,
                                         DetectSymbols,        FitSymbols, LoadSymbols};

}  // namespace lamella

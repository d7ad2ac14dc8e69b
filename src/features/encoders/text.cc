#include "features/encoders/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <utility>

#include "base/aligned.h"
#include "base/append.h"
#include "base/fail.h"
#include "data/column_lookup.h"
#include "data/parse/codes.h"
#include "data/parse/numbers.h"
#include "features/encoders/input_writer.h"
#include "features/encoders/saving.h"
#include "features/export/lowering.h"
#include "features/infer/infer_column.h"

namespace lamella {
namespace {

// A number of rows, and their total weight.
struct Frequency {
  std::size_t rows = 0;
  double weight = 0;

  void operator+=(const Frequency& other) {
    rows += other.rows;
    weight += other.weight;
  }
};

// The document frequency of each term.
class Frequencies {
 public:
  void Add(std::size_t term, std::size_t document, const Frequency& frequency) {
    if (term >= totals_.size()) {
      totals_.resize(term + 1);
      last_.resize(term + 1, UINT32_MAX);
    }
    if (std::exchange(last_[term], document) != document) totals_[term] += frequency;
  }

  Frequency operator[](std::size_t term) const {
    return term < totals_.size() ? totals_[term] : Frequency();
  }

 private:
  std::vector<Frequency> totals_;
  // The last document that had each term, so that each document counts once.
  std::vector<std::uint32_t> last_;
};

// Whether a term is one word, and not an n-gram of words or of characters.
bool IsSingleWord(std::string_view term) {
  return std::ranges::none_of(term, [](char c) { return c == ' ' || c == '['; });
}

// The term that replaces a rare word. No real term has round brackets.
std::string StandInFor(std::string_view word, std::size_t hashes) {
  return fmt::format("(rare word {})", StableHash(word) % hashes);
}

struct Vocabulary {
  std::vector<std::pair<std::string, double>> terms;  // with the weight of their rows
  std::size_t rare_hashes = 0;
};

// Lists the terms that several rows have, and stand-ins for the other words, the most frequent
// first. An n-gram that occurs only once is dropped, since it says nothing that its words do not.
Vocabulary ListTerms(const Dictionary& seen, const Frequencies& frequencies) {
  constexpr std::size_t kHashesPerWord = 16;  // so one new word in 16 passes for a rare one
  constexpr std::size_t kFewestHashes = 1024;
  Vocabulary vocabulary;
  std::vector<std::uint32_t> rare;
  for (std::uint32_t term = 0; term < seen.size(); ++term) {
    if (frequencies[term].rows > 1) {
      vocabulary.terms.emplace_back(seen[term], frequencies[term].weight);
    } else if (IsSingleWord(seen[term])) {
      rare.push_back(term);
    }
  }
  if (!rare.empty()) vocabulary.rare_hashes = std::max(kFewestHashes, kHashesPerWord * rare.size());
  std::map<std::string, double> stand_ins;
  for (const std::uint32_t term : rare) {
    double& weight = stand_ins[StandInFor(seen[term], vocabulary.rare_hashes)];
    weight = std::max(weight, frequencies[term].weight);
  }
  vocabulary.terms.insert(vocabulary.terms.end(), stand_ins.begin(), stand_ins.end());
  // Ties are broken by spelling, so the order of the rows plays no part.
  std::ranges::sort(vocabulary.terms, {}, [](const auto& term) {
    return std::pair(-term.second, std::string_view(term.first));
  });
  return vocabulary;
}

// Free text has several words in a cell, in cells that rarely repeat. Remarks that each occur in
// one row, beside a few common ones, are text too, since a category would store them all.
bool HoldsFreeText(const TextStats& stats) {
  return (stats.distinct == stats.filled && stats.words >= 4 * stats.distinct) ||
         (stats.HasHighCardinality() && stats.words >= 3 * stats.distinct) ||
         (!stats.MostDiffer() && MostAreSingles(stats.singles, stats.distinct));
}

std::optional<ColumnInfo> DetectText(ColumnEvidence& evidence) {
  if (!evidence.HasVaryingText()) return std::nullopt;
  if (!evidence.declared && !HoldsFreeText(evidence.table_stats())) return std::nullopt;
  const TextStats& stats = evidence.text_stats();
  return ColumnInfo{"", ColumnKind::kText, stats.missing, stats.Summary()};
}

EncoderPtr FitText(const TrainingColumn& data) {
  return std::make_shared<TextEncoder>(
      TextEncoder::Fit(*AsText(data.table, data.column), data.rows, data.options));
}

EncoderPtr LoadText(const SavedEncoder& saved) {
  return std::make_shared<TextEncoder>(TextEncoder::Load(saved));
}

}  // namespace

extern const EncoderType kTextType = {ColumnKind::kText, "text",  ReadMode::kText,
                                      DetectText,        FitText, LoadText};

TextEncoder TextEncoder::Fit(const TextColumn& column, const Rows& rows,
                             const EncoderOptions& options) {
  const TextOptions& text = options.text;
  const std::size_t spare = options.spare;
  TextEncoder encoder;
  encoder.shape = {static_cast<std::size_t>(text.word_ngrams),
                   static_cast<std::size_t>(text.shortest_char_ngram),
                   static_cast<std::size_t>(text.longest_char_ngram)};
  // A row of weight k counts as k documents. The IDF is smoothed by one more document, which gets
  // the mean weight if that is below 1.
  std::vector<Frequency> cells(column.levels.size());
  for (const std::size_t row : rows) cells[column.codes[row]] += {1, rows.Weight(row)};
  double total = 0;
  for (const Frequency& cell : cells) total += cell.weight;
  const double one = std::min(1.0, total / static_cast<double>(rows.size()));

  Dictionary seen;
  Frequencies frequencies;
  TermSplitter tokenizer(encoder.shape);
  for (std::size_t code = 0; code < cells.size(); ++code) {
    if (cells[code].weight == 0) continue;
    if (spare > 0 && seen.size() > 4 * spare) {
      total -= cells[code].weight;
      continue;
    }
    options.poll();
    tokenizer.Split(column.levels[code], [&](std::string_view term) {
      frequencies.Add(text.hash > 0 ? StableHash(term) % text.hash : seen.Add(term), code,
                      cells[code]);
    });
  }
  const auto add_factor = [&](double frequency) {
    encoder.factors.push_back(
        text.idf ? static_cast<float>(1 + std::log((total + one) / (frequency + one))) : 1);
  };
  for (std::int64_t input = 0; input < text.hash; ++input) {
    add_factor(frequencies[input].weight);
  }
  if (text.hash > 0) return encoder;

  auto [kept, rare_hashes] = ListTerms(seen, frequencies);
  encoder.rare_hashes = rare_hashes;
  kept.resize(std::min<std::size_t>(
      kept.size(), text.vocabulary.value_or(spare > 0 ? std::min(spare, options.spec.max_terms)
                                                      : options.spec.max_terms)));
  for (const auto& [term, weight] : kept) {
    encoder.terms.Add(term);
    add_factor(weight);
  }
  for (std::size_t input = 0; input < std::max<std::size_t>(spare, kept.empty() ? 1 : 0); ++input) {
    add_factor(0);
  }
  return encoder;
}

void TextEncoder::AppendInput(std::string_view term, std::vector<std::uint32_t>& inputs) const {
  std::optional<std::uint32_t> known = terms.Find(term);
  if (!known && rare_hashes > 0 && IsSingleWord(term)) {
    known = terms.Find(StandInFor(term, rare_hashes));
  }
  if (known) {
    inputs.push_back(*known);
  } else if (const std::size_t hashed = factors.size() - terms.size(); hashed > 0) {
    inputs.push_back(terms.size() + StableHash(term) % hashed);
  }
}

std::vector<std::uint32_t> TextEncoder::InputsIn(std::string_view cell) const {
  std::vector<std::uint32_t> inputs;
  TermSplitter(shape).Split(cell, [&](std::string_view term) { AppendInput(term, inputs); });
  return inputs;
}

SparseColumn TextEncoder::Vectorize(const TextColumn& column, const Rows& rows, double norm,
                                    ThreadPool& pool) const {
  constexpr std::size_t kRowsInPiece = 256;
  std::vector<SparseColumn> pieces(RoundUp(rows.size(), kRowsInPiece) / kRowsInPiece);
  pool.ForEach(pieces.size(), [&](std::size_t index) {
    SparseColumn piece;
    TermSplitter tokenizer(shape);
    std::vector<std::uint32_t> inputs;
    const std::function<void(std::string_view)> take = [&](std::string_view term) {
      AppendInput(term, inputs);
    };
    const IndexRange own = IndexRange::Even(rows.size(), index, pieces.size());
    for (std::size_t i = own.begin; i < own.end; ++i) {
      inputs.clear();
      tokenizer.Split(column[rows.indices[i]], take);
      std::ranges::sort(inputs);
      double square = 0;
      for (auto run = inputs.begin(), end = run; run != inputs.end(); run = end) {
        while (end != inputs.end() && *end == *run) ++end;
        const double value = factors[*run] * (end - run == 1 ? 1 : 1 + std::log(end - run));
        piece.indices.push_back(*run);
        piece.values.push_back(static_cast<float>(value));
        square += value * value;
      }
      for (float& value : std::span(piece.values).subspan(piece.starts.back())) {
        value /= static_cast<float>(std::sqrt(square) / norm);
      }
      piece.starts.push_back(piece.values.size());
    }
    pieces[index] = std::move(piece);
  });

  SparseColumn all;
  for (const SparseColumn& piece : pieces) {
    for (const std::size_t end : std::span(piece.starts).subspan(1)) {
      all.starts.push_back(all.values.size() + end);
    }
    Append(all.indices, piece.indices);
    Append(all.values, piece.values);
  }
  return all;
}

void TextEncoder::Encode(InputWriter& writer) const {
  writer.AddSparse(
      Vectorize(*AsText(writer.table, writer.column()), writer.rows, writer.text_norm, writer.pool),
      factors.size());
}

void TextEncoder::RequestTerms(std::vector<std::string> columns, RawColumns& raw) const {
  raw.RequestTokens(std::move(columns), this, factors.size(),
                    [this](const std::string& cell) { return InputsIn(cell); });
}

ops::Value TextEncoder::LowerVectorize(const RawColumns& raw, double norm) const {
  const ops::Value counts = raw.TokensOf(this);
  const ops::Value sublinear = Log(Max(counts, 1.0)) + 1.0;
  const ops::Value values =
      sublinear * Min(counts, 1.0) * std::vector<double>(factors.begin(), factors.end());
  return values * (norm / Max(Sqrt(Sum(values * values)), FLT_MIN));
}

void TextEncoder::Lower(const std::string& /*column*/, LoweredInputs& inputs) const {
  inputs.sparse.push_back(LowerVectorize(inputs.raw, inputs.text_norm));
}

ColumnCells TextEncoder::MakeSelfTestCells(const SelfTestCells& maker) const {
  return maker.Words(terms.size(), [&](std::size_t i) {
    return fmt::format("{0} {1} {0}", terms[i], terms[i / 2]);
  });
}

InputInfo TextEncoder::DescribeInput(const std::string& column, std::size_t index) const {
  return {index < terms.size() ? fmt::format("{}: {}", column, terms[index])
                               : HashedInputName(column, index - terms.size())};
}

nlohmann::json TextEncoder::Save(const std::string& prefix, Tensors& tensors) const {
  SaveStrings(prefix + ".terms", terms, tensors);
  tensors[prefix + ".factors"] = VectorTensor(factors);
  return {{"word_ngrams", shape.words},
          {"char_ngrams", {shape.shortest, shape.longest}},
          {"rare_hashes", rare_hashes}};
}

TextEncoder TextEncoder::Load(const SavedEncoder& saved) {
  const nlohmann::json& characters = saved.json.at("char_ngrams");
  TextEncoder encoder;
  encoder.shape = {saved.json.at("word_ngrams"), characters.at(0), characters.at(1)};
  encoder.terms = DictionaryOf(LoadStrings(saved.prefix + ".terms", saved.tensors));
  encoder.factors = ValuesOf<float>(saved.tensors, saved.prefix + ".factors");
  encoder.rare_hashes = saved.json.value("rare_hashes", std::size_t{0});
  if (std::max(encoder.shape.words, encoder.shape.longest) > kLongestTerm ||
      encoder.factors.size() < std::max<std::size_t>(encoder.terms.size(), 1)) {
    Fail("the terms of a column do not fit their factors");
  }
  return encoder;
}

}  // namespace lamella

#include "features/encoders/text.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/aligned.h"
#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"

namespace lamella {
namespace {

constexpr double kMostInputs = 1 << 26;

// Some rows: how many they are, and their total weight.
struct Frequency {
  std::size_t rows = 0;
  double weight = 0;

  void operator+=(const Frequency& other) {
    rows += other.rows;
    weight += other.weight;
  }
};

// The rows that have each term.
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
  std::vector<std::uint32_t> last_;
};

// As opposed to a run of words or of characters.
bool IsSingleWord(std::string_view term) {
  return std::ranges::none_of(term, [](char c) { return c == ' ' || c == '['; });
}

// No real term has brackets.
std::string StandInFor(std::string_view word, std::size_t hashes) {
  return fmt::format("(rare word {})", StableHash(word) % hashes);
}

struct Vocabulary {
  std::vector<std::pair<std::string, double>> terms;  // with the weight of their rows
  std::size_t rare_hashes = 0;
};

// The terms that several rows have, and stand-ins for the other words, the commonest first. A run
// of words that came only once says nothing that its words do not.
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
  // Ties go by spelling, so the order of the rows plays no part.
  std::ranges::sort(vocabulary.terms, {}, [](const auto& term) {
    return std::pair(-term.second, std::string_view(term.first));
  });
  return vocabulary;
}

Option BindCharacters(TextOptions& options) {
  const auto set = [&options](std::string_view text) {
    options.shortest_char_ngram = options.longest_char_ngram = 0;
    if (text == "none") return;
    const std::vector<std::string> sizes = SplitList(text);
    if (sizes.empty() || sizes.size() > 2) {
      FailChoice("char-ngrams", text, "none, a length, or two such as 3,5");
    }
    options.shortest_char_ngram =
        ParseWhole("char-ngrams", sizes.front(), Between(1, kLongestTerm));
    options.longest_char_ngram =
        ParseWhole("char-ngrams", sizes.back(),
                   Between(static_cast<double>(options.shortest_char_ngram), kLongestTerm));
  };
  const auto get = [&options] {
    return options.longest_char_ngram == 0
               ? "none"
               : fmt::format("{},{}", options.shortest_char_ngram, options.longest_char_ngram);
  };
  return {"char-ngrams",
          "FROM,TO|none",
          "Also take runs of so many characters within each word as terms.",
          set,
          get,
          {ValueKind::kWholePair}};
}

}  // namespace

std::vector<Option> TextOptions::Declare() {
  return {
      BindNumber("word-ngrams", word_ngrams, Between(0, kLongestTerm),
                 "The longest run of words that is a term: 2 for words and pairs."),
      BindCharacters(*this),
      BindNumber("vocabulary", vocabulary, Between(1, kMostInputs),
                 "The most terms of a column to keep: the commonest. Auto is 20,000 for a net, and "
                 "otherwise 250,000."),
      BindNumber("hash", hash, Between(0, kMostInputs),
                 "Keep no vocabulary, and spread a column's terms over this many inputs; 0 for no "
                 "hashing."),
      BindYesOrNo("idf", idf, "Whether rare terms count for more."),
  };
}

std::uint32_t StableHash(std::string_view text) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

TextEncoder TextEncoder::Fit(const TextColumn& column, const Rows& rows, const TextOptions& options,
                             std::size_t most_terms, std::size_t spare,
                             const std::function<void()>& poll) {
  TextEncoder rule{{static_cast<std::size_t>(options.word_ngrams),
                    static_cast<std::size_t>(options.shortest_char_ngram),
                    static_cast<std::size_t>(options.longest_char_ngram)}};
  // A row of weight k is k rows, but weights that are all small stand for no less than one.
  std::vector<Frequency> cells(column.levels.size());
  for (const std::size_t row : rows) cells[column.codes[row]] += {1, rows.Weight(row)};
  double total = 0;
  for (const Frequency& cell : cells) total += cell.weight;
  const double one = std::min(1.0, total / static_cast<double>(rows.size()));

  Dictionary seen;
  Frequencies frequencies;
  TermSplitter splitter(rule.shape);
  for (std::size_t level = 0; level < cells.size(); ++level) {
    if (cells[level].weight == 0) continue;
    if (spare > 0 && seen.size() > 4 * spare) {
      total -= cells[level].weight;
      continue;
    }
    poll();
    splitter.Split(column.levels[level], [&](std::string_view term) {
      frequencies.Add(options.hash > 0 ? StableHash(term) % options.hash : seen.Add(term), level,
                      cells[level]);
    });
  }
  const auto add_factor = [&](double frequency) {
    rule.factors.push_back(
        options.idf ? static_cast<float>(1 + std::log((total + one) / (frequency + one))) : 1);
  };
  for (std::int64_t input = 0; input < options.hash; ++input) {
    add_factor(frequencies[input].weight);
  }
  if (options.hash > 0) return rule;

  auto [kept, rare_hashes] = ListTerms(seen, frequencies);
  rule.rare_hashes = rare_hashes;
  kept.resize(std::min<std::size_t>(
      kept.size(),
      options.vocabulary.value_or(spare > 0 ? std::min(spare, most_terms) : most_terms)));
  for (const auto& [term, weight] : kept) {
    rule.terms.Add(term);
    add_factor(weight);
  }
  for (std::size_t input = 0; input < std::max<std::size_t>(spare, kept.empty() ? 1 : 0); ++input) {
    add_factor(0);
  }
  return rule;
}

void TextEncoder::Find(std::string_view term, std::vector<std::uint32_t>& inputs) const {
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
  TermSplitter(shape).Split(cell, [&](std::string_view term) { Find(term, inputs); });
  return inputs;
}

SparseColumn TextEncoder::Encode(const TextColumn& column, const Rows& rows, double length,
                                 ThreadPool& pool) const {
  constexpr std::size_t kRowsInPiece = 256;
  std::vector<SparseColumn> pieces(RoundUp(rows.size(), kRowsInPiece) / kRowsInPiece);
  pool.ForEach(pieces.size(), [&](std::size_t index) {
    SparseColumn piece;
    TermSplitter splitter(shape);
    std::vector<std::uint32_t> inputs;
    const std::function<void(std::string_view)> take = [&](std::string_view term) {
      Find(term, inputs);
    };
    const IndexRange share = IndexRange::Even(rows.size(), index, pieces.size());
    for (std::size_t i = share.begin; i < share.end; ++i) {
      inputs.clear();
      splitter.Split(column[rows.indices[i]], take);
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
        value /= static_cast<float>(std::sqrt(square) / length);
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

}  // namespace lamella

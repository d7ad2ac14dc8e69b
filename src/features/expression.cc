#include "features/expression.h"

#include <cfloat>
#include <cmath>

#include "base/append.h"
#include "base/overloaded.h"

namespace lamella {
namespace {

using ops::Type;
using ops::Value;

// All the numbers are scaled together, which keeps the program short.
class Scalings {
 public:
  void Add(Value raw, const Scaler& scaler) {
    raw_.push_back(raw);
    for (const auto& [all, own] : {std::pair(&centres_, scaler.centre),
                                   {&scales_, scaler.scale},
                                   {&gains_, scaler.gain},
                                   {&tame_, scaler.compress_tails ? 1 : 0}}) {
      all->resize(all->size() + raw.width, own);
    }
  }

  // The centre goes in double, so that an offset such as a timestamp's costs no digits.
  [[nodiscard]] Value Scaled() const {
    const Value x = Cast(Concat(raw_), Type::kDouble);
    const Value finite = IsFinite(x);
    Value z =
        Cast(Clamp(Select(finite, (x - centres_) / scales_, 0.0), -FLT_MAX, FLT_MAX), Type::kFloat);
    if (std::ranges::count(tame_, 1) > 0) {
      const Value beyond = Max(Abs(z) - Scaler::kTail, 0.0);
      const Value tail = (Log(beyond + 1.0) + Scaler::kTail) * Select(Less(z, 0.0), -1.0, 1.0);
      z = Select(Less(0.0, beyond) * tame_, tail, z);
    }
    return Select(Cast(finite, Type::kFloat), z * gains_, double{NAN});
  }

 private:
  std::vector<Value> raw_;
  std::vector<double> centres_;
  std::vector<double> scales_;
  std::vector<double> gains_;
  std::vector<double> tame_;
};

Value BinOf(Value x, const BinsEncoder& rule) {
  const Value bin = rule.edges.empty() ? Gather(x, {-1}) : Sum(Less(rule.edges, x));
  return Select(IsFinite(x), bin,
                rule.missing_indicator ? static_cast<double>(rule.bins() - 1) : -1);
}

Value LevelOf(const RawColumns::Word& word, const CategoryEncoder& rule,
              std::span<const std::string> missing) {
  Dictionary spellings;
  for (const std::string& own : word.words) spellings.Add(own);
  std::vector<double> codes;
  for (const std::uint32_t code : rule.CodesOf(spellings, {}, missing)) {
    codes.push_back(code == kNoCategory ? -1.0 : code);
  }
  codes.push_back(-1);
  return Take(std::move(codes), 1, word.place);
}

Value TermsOf(Value counts, const TextEncoder& rule, double length) {
  const Value values = (Log(Max(counts, 1.0)) + 1.0) * Min(counts, 1.0) *
                       std::vector<double>(rule.factors.begin(), rule.factors.end());
  return values * (length / Max(Sqrt(Sum(values * values)), FLT_MIN));
}

// The rule itself shows where each column of the matrix goes.
Value IndicesOf(Value matrix, std::size_t first_index, const SparseEncoder& rule) {
  SparseColumn ones{.width = rule.width()};
  for (std::size_t place = 0; place < matrix.width; ++place) {
    ones.indices.push_back(first_index + place);
    ones.values.push_back(1);
    ones.starts.push_back(place + 1);
  }
  Strays unknown;
  const SparseColumn uses = rule.Encode(ones, Rows::First(matrix.width), unknown);
  std::vector<std::vector<std::size_t>> sources(rule.factors().size());
  for (std::size_t place = 0; place < matrix.width; ++place) {
    if (uses.starts[place + 1] > uses.starts[place]) {
      sources[uses.indices[uses.starts[place]]].push_back(place);
    }
  }
  std::vector<std::int32_t> own;
  ops::SparseWeights shared;
  for (const std::vector<std::size_t>& places : sources) {
    if (own.size() < rule.indices().size()) {
      own.push_back(static_cast<std::int32_t>(rule.indices()[own.size()] - first_index));
      continue;
    }
    for (const std::size_t place : places) shared.Add(place, 1);
    shared.EndUnit();
  }
  const auto filled = [](Value x) { return Select(Equal(x, x), x, 0.0); };
  return ops::Concat({filled(Gather(matrix, own)),
                      MatMul(filled(matrix), std::move(shared), Type::kFloat)}) *
         std::vector<double>(rule.factors().begin(), rule.factors().end());
}

Value SpelledOut(const ops::Row& row, const InputShape& shape) {
  const Value known = Equal(row.numbers, row.numbers);
  std::vector<std::int32_t> categories;
  std::vector<double> levels;
  for (std::int32_t category = 0; const std::uint32_t count : shape.category_counts) {
    categories.resize(categories.size() + count, category++);
    for (std::uint32_t level = 0; level < count; ++level) levels.push_back(level);
  }
  return ops::Concat(
      {Select(known, row.numbers, 0.0),
       1.0 - Gather(known, {shape.missing_indicators.begin(), shape.missing_indicators.end()}),
       Equal(Gather(row.codes, categories), levels), row.sparse});
}

}  // namespace

ops::Row Lower(const InputEncoder& encoder, const RawColumns& columns) {
  Scalings numbers;
  std::vector<Value> codes;
  std::vector<Value> sparse;
  for (const FeatureColumn& input : encoder.features) {
    const Overloaded of_number{[&](const NumberEncoder& rule) {
                                 numbers.Add(columns.NumberOf(input.column), rule.scaler);
                               },
                               [&](const BinsEncoder& rule) {
                                 codes.push_back(BinOf(columns.NumberOf(input.column), rule));
                               }};
    std::visit(Overloaded{of_number,
                          [&](const DateEncoder& rule) {
                            std::visit(of_number, rule.moment);
                            for (const Cycle cycle : rule.cycles) {
                              codes.push_back(LowerStepIn(cycle, columns.NumberOf(input.column)));
                            }
                          },
                          [&](const CategoryEncoder& rule) {
                            codes.push_back(rule.spare > 0 ? ArgMax(columns.TokensOf(&rule))
                                                           : LevelOf(columns.WordOf(input.column),
                                                                     rule, columns.missing()));
                          },
                          [&](const SymbolsEncoder& rule) {
                            const Value counts = columns.TokensOf(&rule);
                            codes.push_back(Select(ReduceMax(counts, rule.alphabet.size()),
                                                   ArgMax(counts, rule.alphabet.size()), -1.0));
                          },
                          [&](const TextEncoder& rule) {
                            sparse.push_back(
                                TermsOf(columns.TokensOf(&rule), rule, encoder.LengthOfText()));
                          },
                          [&](const DenseEncoder& rule) {
                            numbers.Add(columns.MatrixOf(input.column).first, rule.scaler);
                          },
                          [&](const ImageEncoder& rule) {
                            numbers.Add(columns.MatrixOf(input.column).first, rule.scaler);
                          },
                          [&](const SparseEncoder& rule) {
                            const auto [matrix, first_index] = columns.MatrixOf(input.column);
                            sparse.push_back(IndicesOf(matrix, first_index, rule));
                          }},
               input.rule);
  }
  if (encoder.shared_text)
    sparse.push_back(TermsOf(columns.TokensOf(&*encoder.shared_text), *encoder.shared_text, 1));
  for (Value& code : codes) code = Cast(code, Type::kFloat);
  ops::Row row{numbers.Scaled(), Concat(codes), Concat(sparse)};
  row.all = SpelledOut(row, encoder.Shape());
  return row;
}

Value LowerInverse(const Scaler& scaler, Value z) {
  z = Cast(z, Type::kDouble) / scaler.gain;
  if (scaler.compress_tails) {
    const Value beyond = Max(Abs(z) - Scaler::kTail, 0.0);
    z = z + (Exp(beyond) - 1.0 - beyond) * Select(Less(z, 0.0), -1.0, 1.0);
  }
  return z * scaler.scale + scaler.centre;
}

// The month is by Hinnant's civil_from_days, whose years begin in March.
Value LowerStepIn(Cycle cycle, Value seconds) {
  const auto modulo = [](Value x, double period) { return x - Floor(x / period) * period; };
  const Value days = Floor(seconds / 86'400.0);
  const Value of_era = modulo(days + 719'468.0, 146'097);
  const Value year = Floor(
      (of_era - Floor(of_era / 1460.0) + Floor(of_era / 36'524.0) - Floor(of_era / 146'096.0)) /
      365.0);
  const Value of_year = of_era - (year * 365.0 + Floor(year / 4.0) - Floor(year / 100.0));
  const Value step = cycle == Cycle::kHour      ? Floor(seconds / 3600.0)
                     : cycle == Cycle::kWeekday ? days + 3.0
                                                : Floor((of_year * 5.0 + 2.0) / 153.0) + 2.0;
  return Select(IsFinite(seconds), modulo(step, InfoOf(cycle).steps), -1.0);
}

}  // namespace lamella

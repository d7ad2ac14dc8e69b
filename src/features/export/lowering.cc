// Operations enter a program in the order in which they are evaluated, and C++ leaves the order of
// arguments open. So no call here has two arguments that both add operations.

#include "features/export/lowering.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

namespace lamella {
namespace {

using ops::Type;
using ops::Value;

// The full input vector: imputed numbers, missing indicators, one-hot inputs and sparse inputs.
Value Expanded(const ops::Row& row, const InputShape& shape) {
  const Value known = Equal(row.numbers, row.numbers);
  std::vector<std::int32_t> groups;
  std::vector<double> codes;
  for (std::int32_t group = 0; const std::uint32_t count : shape.category_counts) {
    groups.resize(groups.size() + count, group++);
    for (std::uint32_t code = 0; code < count; ++code) codes.push_back(code);
  }
  return ops::Concat(
      {Select(known, row.numbers, 0.0),
       1.0 - Gather(known, {shape.missing_indicators.begin(), shape.missing_indicators.end()}),
       Equal(Gather(row.codes, groups), codes), row.sparse});
}

Value WithSignOf(Value size, Value z) { return size * Select(Less(z, 0.0), -1.0, 1.0); }

}  // namespace

void LoweredInputs::AddNumbers(Value values, const Scaler& scaler) {
  numbers_.push_back(values);
  for (const auto& [all, own] : {std::pair(&centres_, scaler.centre),
                                 {&scales_, scaler.scale},
                                 {&gains_, scaler.gain},
                                 {&compressed_, scaler.compress_tails ? 1 : 0}}) {
    all->resize(all->size() + values.width, own);
  }
}

// The centre is subtracted in double precision, so that a large offset such as a timestamp's costs
// no digits.
Value LoweredInputs::ScaledNumbers() const {
  const Value x = Cast(Concat(numbers_), Type::kDouble);
  const Value finite = IsFinite(x);
  Value z =
      Cast(Clamp(Select(finite, (x - centres_) / scales_, 0.0), -FLT_MAX, FLT_MAX), Type::kFloat);
  if (std::ranges::count(compressed_, 1) > 0) {
    const Value beyond = Max(Abs(z) - Scaler::kTail, 0.0);
    const Value tail = WithSignOf(Log(beyond + 1.0) + Scaler::kTail, z);
    z = Select(Less(0.0, beyond) * compressed_, tail, z);
  }
  const Value known = Cast(finite, Type::kFloat);
  return Select(known, z * gains_, double{NAN});
}

ops::Row LoweredInputs::Finish(const InputShape& shape) && {
  for (Value& code : codes_) code = Cast(code, Type::kFloat);
  ops::Row row{ScaledNumbers(), Concat(codes_), Concat(sparse_)};
  row.all = Expanded(row, shape);
  return row;
}

ops::Row Lower(const InputEncoder& encoder, const RawColumns& columns) {
  LoweredInputs inputs(columns, encoder.TextNorm());
  for (const FeatureColumn& feature : encoder.features) feature.encoder->Lower(feature, inputs);
  if (const std::optional<TextEncoder>& shared = encoder.shared_text) {
    inputs.AddSparse(shared->LowerVectorize(columns.TokensOf(&shared), 1));
  }
  return std::move(inputs).Finish(encoder.Shape());
}

Value LowerInverse(const Scaler& scaler, Value z) {
  z = Cast(z, Type::kDouble) / scaler.gain;
  if (scaler.compress_tails) {
    const Value beyond = Max(Abs(z) - Scaler::kTail, 0.0);
    z = z + WithSignOf(Exp(beyond) - 1.0 - beyond, z);
  }
  return z * scaler.scale + scaler.centre;
}

// The month comes from Hinnant's civil_from_days, whose years begin in March and repeat in eras of
// 400 years.
Value LowerStepIn(Cycle cycle, Value seconds) {
  const auto modulo = [](Value x, double period) { return x - Floor(x / period) * period; };
  const Value days = Floor(seconds / 86'400.0);
  const Value of_era = modulo(days + 719'468.0, 146'097);
  Value common_days = of_era - Floor(of_era / 1460.0);
  common_days = common_days + Floor(of_era / 36'524.0);
  common_days = common_days - Floor(of_era / 146'096.0);
  const Value year = Floor(common_days / 365.0);
  Value year_start = year * 365.0;
  year_start = year_start + Floor(year / 4.0);
  const Value of_year = of_era - (year_start - Floor(year / 100.0));
  const Value step = cycle == Cycle::kHour      ? Floor(seconds / 3600.0)
                     : cycle == Cycle::kWeekday ? days + 3.0
                                                : Floor((of_year * 5.0 + 2.0) / 153.0) + 2.0;
  const Value known = IsFinite(seconds);
  return Select(known, modulo(step, InfoOf(cycle).steps), -1.0);
}

}  // namespace lamella

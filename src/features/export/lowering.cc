// Operations enter a program in the order in which they are evaluated, and C++ leaves the order of
// arguments open. So no call here has two arguments that both add operations.

#include "features/export/lowering.h"
#include "base/append.h"

#include <algorithm>
#include <cfloat>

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

// The centre is subtracted in double precision, so that a large offset such as a timestamp's costs
// no digits.
Value ScaledNumbers(const LoweredInputs& inputs) {
  const auto each = [&](auto field) {
    return Mapped(inputs.scalers, [&](const Scaler& own) -> double { return own.*field; });
  };
  const Value x = Cast(Concat(inputs.numbers), Type::kDouble);
  const Value finite = IsFinite(x);
  const Value centred = x - each(&Scaler::centre);
  Value z = Cast(Clamp(Select(finite, centred / each(&Scaler::scale), 0.0), -FLT_MAX, FLT_MAX),
                 Type::kFloat);
  if (std::ranges::any_of(inputs.scalers, &Scaler::compress_tails)) {
    const Value beyond = Max(Abs(z) - Scaler::kTail, 0.0);
    const Value tail = WithSignOf(Log(beyond + 1.0) + Scaler::kTail, z);
    z = Select(Less(0.0, beyond) * each(&Scaler::compress_tails), tail, z);
  }
  const Value known = Cast(finite, Type::kFloat);
  return Select(known, z * each(&Scaler::gain), double{NAN});
}

}  // namespace

ops::Row Lower(const InputEncoder& encoder, const RawColumns& columns) {
  LoweredInputs inputs{columns, encoder.TextNorm()};
  for (const FeatureColumn& feature : encoder.features) {
    feature.encoder->Lower(feature.column, inputs);
  }
  if (encoder.shared_text) inputs.sparse.push_back(encoder.shared_text->LowerVectorize(columns, 1));
  for (Value& code : inputs.codes) code = Cast(code, Type::kFloat);
  ops::Row row{ScaledNumbers(inputs), Concat(inputs.codes), Concat(inputs.sparse)};
  row.all = Expanded(row, encoder.Shape());
  row.exposure = inputs.exposure;
  return row;
}

Value LowerInverse(std::span<const Scaler> scalers, Value z) {
  const auto each = [&](auto field) {
    return Mapped(scalers, [&](const Scaler& own) -> double { return own.*field; });
  };
  z = Cast(z, Type::kDouble) / each(&Scaler::gain);
  if (std::ranges::any_of(scalers, &Scaler::compress_tails)) {
    const Value beyond = Max(Abs(z) - Scaler::kTail, 0.0) * each(&Scaler::compress_tails);
    z = z + WithSignOf(Exp(beyond) - 1.0 - beyond, z);
  }
  return z * each(&Scaler::scale) + each(&Scaler::centre);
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

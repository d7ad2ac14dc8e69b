// A step of a series as operations. Its state is whether it has begun, and then for each past
// column the last values and, for a number, its RunningSize.

#include <algorithm>
#include <cmath>

#include "data/parse/numbers.h"
#include "features/export/lowering.h"
#include "features/temporal/running_size.h"

namespace lamella {
namespace {

constexpr std::size_t kSizeWidth = 2;

// As RunningSize::Add. The state holds the size and the count.
ops::Value NextSize(ops::Value state, ops::Value value) {
  using ops::Value;
  const Value magnitude = Abs(Select(IsFinite(value), value, 0.0));
  const Value counts = Less(0.0, magnitude);
  const Value count = Min(state[1] + counts, RunningSize::kWindow);
  const Value size = Max(state[0] + (magnitude - state[0]) / Max(count, 1.0),
                         magnitude / RunningSize::kLargestRatio);
  return ops::Concat({Select(counts, size, state[0]), count});
}

// A target that is a gap leaves the last class.
ops::Value LastWord(const SeriesEncoder::Past& past, bool is_target, const RawColumns& columns,
                    ops::Value before) {
  const auto [place, words] = columns.WordOf(past.column);
  std::vector<double> gaps(words.size() + 1);
  for (std::size_t i = 0; is_target && i < words.size(); ++i) {
    gaps[i] = IsMissingValue(words[i], columns.missing()) &&
                      std::ranges::count(past.not_gaps, words[i]) == 0
                  ? 1
                  : 0;
  }
  return Select(Take(gaps, 1, place), before, place);
}

void DeriveCalendar(const SeriesEncoder& rule, RawColumns& columns) {
  for (const Cycle cycle : rule.cycles) {
    std::vector<std::string> words(InfoOf(cycle).steps);
    for (std::size_t i = 0; i < words.size(); ++i) {
      words[i] = std::to_string(i + (cycle == Cycle::kHour ? 0 : 1));
    }
    const ops::Value step = LowerStepIn(cycle, columns.time());
    columns.Derive(rule.NameOf(cycle),
                   {Select(Less(step, 0.0), static_cast<double>(words.size()), step), words});
  }
}

}  // namespace

std::size_t StateWidthOf(const SeriesEncoder& rule) {
  std::size_t width = 1;
  for (const SeriesEncoder::Past& past : rule.past) {
    width += std::ranges::max(past.lags) + (past.category ? 0 : kSizeWidth);
  }
  return width;
}

ops::Value ExpressStep(const SeriesEncoder& rule, ops::Value state, RawColumns& columns) {
  using ops::Value;
  const Value begun = state[0];
  std::vector<Value> next = {Max(begun, 1.0)};
  std::size_t read = 1;
  const auto take = [&](std::size_t count) {
    return state.Slice(std::exchange(read, read + count), count);
  };
  for (std::size_t column = 0; const SeriesEncoder::Past& past : rule.past) {
    const Value lags = take(std::ranges::max(past.lags));
    const auto shift_in = [&](Value last) {
      next.push_back(Select(begun, ops::Concat({last, lags.Slice(0, lags.width - 1)}), last));
    };
    if (const bool is_target = column++ < rule.targets; past.category) {
      for (const std::size_t lag : past.lags) {
        columns.Derive(past.NameAt(lag), {lags[lag - 1], columns.WordOf(past.column).words});
      }
      shift_in(LastWord(past, is_target, columns, lags[0]));
      continue;
    }
    const Value size = take(kSizeWidth);
    const Value known = Select(begun, lags, double{NAN});
    const Value seen =
        rule.relative ? Select(Less(0.0, size[0]), known / size[0], known * 0.0) : known;
    for (const std::size_t lag : past.lags) columns.Derive(past.NameAt(lag), seen[lag - 1]);
    if (rule.relative) columns.Derive(past.NameOfSize(), size[0]);
    const Value value = columns.NumberOf(past.column);
    shift_in(Select(IsFinite(value), value, known[0]));
    next.push_back(NextSize(size, value));
  }
  DeriveCalendar(rule, columns);
  return Concat(next);
}

}  // namespace lamella

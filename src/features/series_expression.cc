// A step of a series as operations. Its state is whether it has begun, and then for each past
// column the last values and, for a number, its Trail.

#include <algorithm>
#include <cmath>

#include "data/numbers.h"
#include "features/expression.h"
#include "features/trail.h"

namespace lamella {
namespace {

constexpr std::size_t kTrailWidth = 7;

struct Followed {
  ops::Value last;
  ops::Value trail;
};

// As Trail::Add. The first element says whether the second, its last value, is there yet.
Followed Follow(ops::Value trail, ops::Value value) {
  using ops::Value;
  const Value present = IsFinite(value);
  const Value x = Select(present, value, 0.0);
  const Value jump = trail[0] * Abs(x - trail[1]);
  const Value spike = present * (1.0 - trail[4]) * (1.0 - Less(trail[3], Trail::kFewestJumps)) *
                      Less(trail[2] * Trail::kSpike, jump);
  const Value taken = present - spike;
  const Value has_size = taken * Less(0.0, Abs(x));
  const Value sized = Min(trail[6] + has_size, Trail::kStepsInSize);
  const Value size =
      Max(trail[5] + (Abs(x) - trail[5]) / Max(sized, 1.0), Abs(x) / Trail::kMostSizes);
  const Value has_last = Max(trail[0], taken);
  const Value last = Select(taken, x, trail[1]);
  return {
      Select(has_last, last, double{NAN}),
      ops::Join({has_last, last, Max(trail[2], taken * jump), trail[3] + taken * Less(0.0, jump),
                 Select(present, spike, trail[4]), Select(has_size, size, trail[5]), sized})};
}

// A target that is a gap leaves the last class.
ops::Value LastWord(const SeriesRule::Past& past, bool is_target, const RawColumns& columns,
                    ops::Value before) {
  const auto [place, words] = columns.WordOf(past.column);
  std::vector<double> gaps(words.size() + 1);
  for (std::size_t i = 0; is_target && i < words.size(); ++i) {
    gaps[i] = IsGap(words[i], columns.missing()) && std::ranges::count(past.not_gaps, words[i]) == 0
                  ? 1
                  : 0;
  }
  return Select(Take(gaps, 1, place), before, place);
}

void DeriveCalendar(const SeriesRule& rule, RawColumns& columns) {
  for (const Cycle cycle : rule.cycles) {
    std::vector<std::string> words(InfoOf(cycle).steps);
    for (std::size_t i = 0; i < words.size(); ++i) {
      words[i] = std::to_string(i + (cycle == Cycle::kHour ? 0 : 1));
    }
    const ops::Value step = ExpressStepIn(cycle, columns.time());
    columns.Derive(rule.NameOf(cycle),
                   {Select(Less(step, 0.0), static_cast<double>(words.size()), step), words});
  }
}

}  // namespace

std::size_t StateWidthOf(const SeriesRule& rule) {
  std::size_t width = 1;
  for (const SeriesRule::Past& past : rule.past) {
    width += std::ranges::max(past.lags) + (past.category ? 0 : kTrailWidth);
  }
  return width;
}

ops::Value ExpressStep(const SeriesRule& rule, ops::Value state, RawColumns& columns) {
  using ops::Value;
  const Value begun = state[0];
  std::vector<Value> next = {Max(begun, 1.0)};
  std::size_t read = 1;
  const auto take = [&](std::size_t count) {
    return state.Slice(std::exchange(read, read + count), count);
  };
  for (std::size_t column = 0; const SeriesRule::Past& past : rule.past) {
    const Value lags = take(std::ranges::max(past.lags));
    const auto shift_in = [&](Value last) {
      next.push_back(Select(begun, ops::Join({last, lags.Slice(0, lags.width - 1)}), last));
    };
    if (const bool is_target = column++ < rule.targets; past.category) {
      for (const std::size_t lag : past.lags) {
        columns.Derive(past.NameAt(lag), {lags[lag - 1], columns.WordOf(past.column).words});
      }
      shift_in(LastWord(past, is_target, columns, lags[0]));
      continue;
    }
    const Value trail = take(kTrailWidth);
    Value seen = Select(begun, lags, double{NAN});
    if (rule.relative) seen = Select(Less(0.0, trail[5]), seen / trail[5], seen * 0.0);
    for (const std::size_t lag : past.lags) columns.Derive(past.NameAt(lag), seen[lag - 1]);
    if (rule.relative) columns.Derive(past.NameOfSize(), trail[5]);
    const Followed followed = Follow(trail, columns.NumberOf(past.column));
    shift_in(followed.last);
    next.push_back(followed.trail);
  }
  DeriveCalendar(rule, columns);
  return Join(next);
}

}  // namespace lamella

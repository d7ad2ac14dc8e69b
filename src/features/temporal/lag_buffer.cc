#include "features/temporal/lag_buffer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/bad_row.h"
#include "features/export/lowering.h"

namespace lamella {
namespace {

// Returns the category of lagged[column] that later steps see: the row's own, or `before` if the
// encoder skips it.
ops::Value LastWord(const SeriesEncoder& encoder, std::size_t column, const RawColumns& columns,
                    ops::Value before) {
  const auto [place, words] = columns.WordOf(encoder.lagged[column].column);
  std::vector<double> skipped(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) {
    skipped[i] = encoder.Skips(column, words[i], columns.missing()) ? 1 : 0;
  }
  return Select(Take(skipped, 1, place), before, place);
}

void LowerCalendar(const SeriesEncoder& encoder, RawColumns& columns) {
  for (const Cycle cycle : encoder.cycles) {
    std::vector<std::string> words(InfoOf(cycle).steps);
    for (std::uint32_t i = 0; i < words.size(); ++i) words[i] = SeriesEncoder::LabelOf(cycle, i);
    const ops::Value step = LowerStepIn(cycle, columns.time());
    columns.Derive(encoder.NameOf(cycle),
                   {Select(Less(step, 0.0), static_cast<double>(words.size()), step), words});
  }
}

}  // namespace

bool LagBuffer::Add(const SeriesEncoder& encoder, Table& row, EncodingWarnings& warnings) {
  const double time = encoder.clock.TimesIn(row)[0];
  const double place = encoder.clock.NearestPlace(time);
  const double steps = place - place_.value_or(place);
  if (steps < 0 || !(std::abs(place) < 1e15)) {
    throw BadRow(row, 0, "{} does not follow the last time that this state has seen",
                 encoder.clock.Format(time));
  }
  tracks_.resize(encoder.lagged.size());
  // After a longer pause than the longest lag, further empty steps would change nothing.
  const auto ended = static_cast<std::size_t>(
      std::min<double>(steps, static_cast<double>(encoder.LongestLag() + 1)));
  for (std::size_t i = 0; i < ended; ++i) EndStep(encoder);

  const auto steps_before = [&](std::size_t /*row*/) { return steps_; };
  const auto number = [&](std::size_t /*row*/, std::size_t column, std::size_t lag) {
    return tracks_[column].numbers[lag - 1];
  };
  const auto word = [&](std::size_t /*row*/, std::size_t column, std::size_t lag) {
    return std::string_view(tracks_[column].words[lag - 1]);
  };
  const auto scale = [&](std::size_t /*row*/, std::size_t column) {
    return tracks_[column].history.scale.value();
  };
  encoder.AddColumns({{encoder.clock.TimeAt(static_cast<std::int64_t>(place))}},
                     {steps_before, number, word, scale}, row);

  for (std::size_t column = 0; column < tracks_.size(); ++column) {
    const LaggedCells cells(encoder, column, row, warnings);
    tracks_[column].current.Add(cells[0], encoder.lagged[column].category);
    if (cells.words() && !std::isnan(cells[0])) tracks_[column].word = (*cells.words())[0];
  }
  return std::exchange(place_, place) != place;
}

void LagBuffer::EndStep(const SeriesEncoder& encoder) {
  ++steps_;
  for (std::size_t column = 0; const SeriesEncoder::LaggedColumn& lagged : encoder.lagged) {
    const auto push = [&](auto& values, const auto& value) {
      values.push_front(value);
      if (values.size() > lagged.LongestLag()) values.pop_back();
    };
    Track& track = tracks_[column++];
    track.history.EndStep(std::exchange(track.current, {}).value());
    lagged.category ? push(track.words, track.word) : push(track.numbers, track.history.last);
  }
}

std::size_t LagStateWidth(const SeriesEncoder& encoder) {
  std::size_t width = 1;
  for (const SeriesEncoder::LaggedColumn& lagged : encoder.lagged) {
    width += lagged.LongestLag() + (lagged.category ? 0 : RunningScale::kStateWidth);
  }
  return width;
}

ops::Value LowerLags(const SeriesEncoder& encoder, ops::Value state, RawColumns& columns) {
  using ops::Value;
  const Value begun = state[0];
  std::vector<Value> next = {Max(begun, 1.0)};
  std::size_t read = 1;
  const auto take = [&](std::size_t count) {
    return state.Slice(std::exchange(read, read + count), count);
  };
  for (std::size_t column = 0; const SeriesEncoder::LaggedColumn& lagged : encoder.lagged) {
    const Value lags = take(lagged.LongestLag());
    // The first row fills every lag with its own value.
    const auto shift_in = [&](Value last) {
      next.push_back(Select(begun, ops::Concat({last, lags.Slice(0, lags.width - 1)}), last));
    };
    if (const std::size_t own = column++; lagged.category) {
      for (const std::size_t lag : lagged.lags) {
        columns.Derive(lagged.NameAt(lag), {lags[lag - 1], columns.WordOf(lagged.column).words});
      }
      shift_in(LastWord(encoder, own, columns, lags[0]));
      continue;
    }
    const Value scale = take(RunningScale::kStateWidth);
    const Value filled = Select(begun, lags, double{NAN});
    // This mirrors DivideByScale.
    const Value seen =
        encoder.relative ? Select(Less(0.0, scale[0]), filled / scale[0], filled * 0.0) : filled;
    for (const std::size_t lag : lagged.lags) columns.Derive(lagged.NameAt(lag), seen[lag - 1]);
    if (encoder.relative) columns.Derive(lagged.NameOfScale(), scale[0]);
    const Value value = columns.NumberOf(lagged.column);
    shift_in(Select(IsFinite(value), value, filled[0]));
    next.push_back(RunningScale::LowerAdd(scale, value));
  }
  LowerCalendar(encoder, columns);
  return Concat(next);
}

}  // namespace lamella

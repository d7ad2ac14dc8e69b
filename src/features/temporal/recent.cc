#include "features/temporal/recent.h"

#include <algorithm>
#include <utility>

#include "data/bad_row.h"
#include "data/column_lookup.h"
#include "data/parse/numbers.h"

namespace lamella {

bool Recent::Add(const SeriesEncoder& rule, Table& row, EncodingWarnings& warnings) {
  const double time = rule.clock.TimesIn(row)[0];
  const double place = rule.clock.NearestPlace(time);
  const double steps = place - place_.value_or(place);
  if (steps < 0 || !(std::abs(place) < 1e15)) {
    throw BadRow(row, 0, "{} does not follow the last time that this state has seen",
                 rule.clock.Spelled(time));
  }
  tracks_.resize(rule.past.size());
  const auto ended =
      static_cast<std::size_t>(std::min<double>(steps, static_cast<double>(rule.LongestLag() + 1)));
  for (std::size_t i = 0; i < ended; ++i) EndStep(rule);

  const auto earlier = [](const auto& all, std::size_t lag) -> decltype(auto) {
    return all[all.size() - std::min(all.size(), lag)];
  };
  rule.AddColumns(
      {{rule.clock.TimeAt(static_cast<std::int64_t>(place))}},
      {[&](std::size_t /*row*/, std::size_t column, std::size_t lag) -> double {
         return tracks_[column].numbers.empty() ? NAN : earlier(tracks_[column].numbers, lag);
       },
       [&](std::size_t /*row*/, std::size_t column, std::size_t lag) {
         const std::deque<std::string>& words = tracks_[column].words;
         return words.empty() ? std::string_view() : earlier(words, lag);
       },
       [&](std::size_t /*row*/, std::size_t column) { return tracks_[column].size.value(); }},
      row);

  for (std::size_t column = 0; column < tracks_.size(); ++column) {
    Track& track = tracks_[column];
    const PastCells cells(rule, column, row, warnings);
    const double value = cells[0];
    if (std::isnan(value)) continue;
    if (cells.words) track.word = (*cells.words)[0];
    track.mean = ++track.count == 1 ? value : track.mean + (value - track.mean) / track.count;
  }
  return std::exchange(place_, place) != place;
}

void Recent::EndStep(const SeriesEncoder& rule) {
  const auto push = [](auto& all, const auto& value, const SeriesEncoder::Past& past) {
    all.push_back(value);
    if (all.size() > std::ranges::max(past.lags)) all.pop_front();
  };
  for (std::size_t column = 0; const SeriesEncoder::Past& past : rule.past) {
    Track& track = tracks_[column++];
    double value = std::exchange(track.mean, NAN);
    track.size.Add(value);
    if (std::isnan(value) && !track.numbers.empty()) value = track.numbers.back();
    track.count = 0;
    past.category ? push(track.words, track.word, past) : push(track.numbers, value, past);
  }
}

}  // namespace lamella

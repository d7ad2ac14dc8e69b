#include "features/temporal/timeline.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/row_codec.h"
#include "features/temporal/running_size.h"

namespace lamella {
namespace {

constexpr std::uint32_t kNoRow = UINT32_MAX;

}  // namespace

Timeline::Timeline(const SeriesEncoder& rule, const Table& table) : rule_(rule), table_(table) {
  if (table.rows() == 0) Fail("{} has no rows of data", table.source().name);
  PlaceRows();
  RequireRegular();
  levels_.resize(rule.past.size());
  for (std::size_t column = 0; column < rule.past.size(); ++column) Fill(column);
}

void Timeline::PlaceRows() {
  const std::vector<double> times = rule_.clock.TimesIn(table_);
  const std::vector<std::uint32_t> owners = SequenceOfRows(table_, rule_.sequence);
  std::vector<std::uint32_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t row) { return std::pair(owners[row], times[row]); });

  steps_.resize(times.size());
  const auto most = static_cast<double>(20 * times.size() + 10'000);
  for (const std::uint32_t row : order) {
    const double exact = rule_.clock.PlaceOf(times[row]);
    const double place = rule_.clock.NearestPlace(times[row]);
    if (owners[row] == series_.size()) {
      series_.push_back({static_cast<std::int64_t>(std::clamp(place, -1e15, 1e15))});
    }
    Series& own = series_.back();
    const double skipped = place - static_cast<double>(own.first) - static_cast<double>(own.size());
    if (!(skipped >= -1 && static_cast<double>(length_) + skipped <= most)) {
      throw BadRow(
          table_, row,
          "{} is {:.0f} steps of {} after the time before it; mend it, or give another --step",
          rule_.clock.Spelled(times[row]), skipped + 1, rule_.clock.StepInWords());
    }
    const auto note = [&](Strays& kind) {
      kind.Add(row, kind.count > 0 ? "" : rule_.clock.Spelled(times[row]));
    };
    const double offset = rule_.clock.unit < Clock::Unit::kWeekday ? exact - place : 0;
    if (own.rows.empty()) own.offset = offset;
    if (std::abs(offset - own.offset) > 0.01) own.offset = 0;
    if (std::abs(exact - place - own.offset) > 0.01) note(moved_);
    if (skipped < 0) note(repeated_);
    for (auto step = static_cast<std::ptrdiff_t>(skipped); step >= 0; --step, ++length_) {
      own.rows.push_back(step > 0 ? own.rows.back() : kNoRow);
      if (step > 0) note(gaps_);
    }
    own.rows.back() = row;
    steps_[row] = {owners[row], own.size() - 1};
  }
}

void Timeline::Fill(std::size_t column) {
  const SeriesEncoder::Past& past = rule_.past[column];
  const PastCells cells(rule_, column, table_, encoding_warnings_);
  levels_[column] = cells.words;

  std::vector<std::vector<std::uint32_t>> counts;
  for (Series& own : series_) {
    own.actual.emplace_back(own.size(), NAN);
    counts.emplace_back(own.size());
  }
  for (std::size_t row = 0; row < steps_.size(); ++row) {
    const auto [series, at] = steps_[row];
    const double value = cells[row];
    if (std::isnan(value)) continue;
    double& mean = series_[series].actual[column][at];
    const std::uint32_t count = ++counts[series][at];
    mean = count == 1 || past.category ? value : mean + (value - mean) / count;
  }
  for (Series& own : series_) {
    std::vector<double>& known = own.known.emplace_back(own.actual[column]);
    std::vector<double>& sizes = own.sizes.emplace_back(own.size());
    RunningSize size;
    for (std::size_t at = 0; at < known.size(); ++at) {
      size.Add(known[at]);
      if (at > 0 && std::isnan(known[at])) known[at] = known[at - 1];
      sizes[at] = size.value();
    }
  }
}

void Timeline::RequireRegular() const {
  if (5 * repeated_.count > steps_.size()) {
    throw BadRow(table_, repeated_.first_row,
                 "{} comes again here, and so do the times of {}; name the column that tells the "
                 "series apart in --sequence, or all those of the time in --time",
                 repeated_.words[0], Count(repeated_.count, "row"));
  }
  if (5 * gaps_.count > 3 * length_) {
    Fail(
        "{} does not go in steps of {}: {} of {} have no row; in training, give --step or a --time "
        "column that counts the rows",
        table_.source().name, rule_.clock.StepInWords(), gaps_.count, length_);
  }
}

std::vector<std::string> Timeline::Notes() const {
  std::vector<std::string> notes = encoding_warnings_.Notes();
  const auto note = [&](const Strays& kind, std::string_view noun, std::string_view treatment) {
    if (kind.count == 0) return;
    notes.push_back(fmt::format("{} {} {} in {}", Count(kind.count, noun), treatment, kind.words[0],
                                table_.Where(kind.first_row)));
  };
  note(moved_, "row", "lay between two steps, and went to the nearer; the first is");
  note(repeated_, "row", "had the time of another, and later rows see their mean; the first is");
  note(gaps_, "step", "had no row, and later rows see the last value there; the first is before");
  return notes;
}

double Timeline::TimeAt(Step step) const {
  return rule_.clock.TimeAt(series_[step.series].first + static_cast<std::int64_t>(step.at));
}

std::string Timeline::Spelled(Step step) const {
  const double shift = series_[step.series].offset * rule_.clock.step;
  const bool dated = rule_.clock.unit != Clock::Unit::kNumber;
  return rule_.clock.Spelled(TimeAt(step) + (dated ? std::round(1e3 * shift) / 1e3 : shift));
}

bool Timeline::HasRowAt(Step step) const {
  const Series& own = series_[step.series];
  return step.at < own.size() && steps_[own.rows[step.at]].at == step.at;
}

// Before a series begins it is taken to have been as it began, which its first row must not see.
void Timeline::AddColumns(std::span<const Step> steps, std::span<const Step> origins,
                          const Lookup& value, Table& table) const {
  std::vector<double> times(steps.size());
  std::ranges::transform(steps, times.begin(), [&](Step step) { return TimeAt(step); });
  const auto number = [&](std::size_t row, std::size_t column, std::size_t lag) -> double {
    const std::size_t at = steps[row].at;
    return at == 0 ? NAN : value(row, column, at - std::min(at, lag));
  };
  const auto word = [&](std::size_t row, std::size_t column, std::size_t lag) {
    const double code = number(row, column, lag);
    return std::isnan(code) ? "" : levels_[column]->levels[static_cast<std::size_t>(code)];
  };
  const auto size = [&](std::size_t row, std::size_t column) {
    const auto [series, at] = steps[row];
    return at == 0 ? 0 : series_[series].sizes[column][std::min(at - 1, origins[row].at)];
  };
  rule_.AddColumns(times, {number, word, size}, table);
}

Table Timeline::Unrolled() const {
  RequireMemory(
      8 * static_cast<double>(steps_.size() * (rule_.Added().size() + table_.columns().size())),
      "the lags of " + table_.source().name, "use fewer rows or --lags");
  Table table = table_;
  AddColumns(
      steps_, steps_,
      [&](std::size_t row, std::size_t column, std::size_t at) {
        return series_[steps_[row].series].known[column][at];
      },
      table);
  for (std::string& note : Notes()) table.Note(std::move(note));
  return table;
}

Table Timeline::RowsAt(std::span<const Step> steps, std::span<const Step> origins,
                       const Lookup& value) const {
  std::vector<std::uint32_t> rows(steps.size());
  std::ranges::transform(steps, rows.begin(), [&](Step step) {
    const Series& own = series_[step.series];
    return own.rows[std::min(step.at, own.size() - 1)];
  });
  Table table = RowCodec::Pick(table_, rows);
  AddColumns(steps, origins, value, table);
  return table;
}

}  // namespace lamella

#include "features/temporal/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/row_codec.h"

namespace lamella {
namespace {

constexpr std::uint32_t kNoRow = UINT32_MAX;

}  // namespace

Timeline::Timeline(const SeriesEncoder& encoder, const Table& table)
    : encoder_(encoder), table_(table) {
  if (table.rows() == 0) Fail("{} has no rows of data", table.source().name);
  PlaceRows();
  RequireRegular();
  for (std::size_t column = 0; column < encoder.lagged.size(); ++column) Fill(column);
}

void Timeline::PlaceRows() {
  const std::vector<double> times = encoder_.clock.TimesIn(table_);
  const std::vector<std::uint32_t> sequence_ids = SequenceOfRows(table_, encoder_.sequence);
  std::vector<std::uint32_t> order = Rows::AllOf(table_).indices;
  std::ranges::stable_sort(
      order, {}, [&](std::size_t row) { return std::pair(sequence_ids[row], times[row]); });

  steps_.resize(times.size());
  const auto most = static_cast<double>(20 * times.size() + 10'000);
  for (const std::uint32_t row : order) {
    const double exact = encoder_.clock.PlaceOf(times[row]);
    const double place = encoder_.clock.NearestPlace(times[row]);
    if (sequence_ids[row] == series_.size()) {
      series_.push_back({static_cast<std::int64_t>(std::clamp(place, -1e15, 1e15))});
    }
    Series& own = series_.back();
    const double skipped = place - static_cast<double>(own.first) - static_cast<double>(own.size());
    if (!(skipped >= -1 && static_cast<double>(length_) + skipped <= most)) {
      throw BadRow(
          table_, row,
          "{} is {:.0f} steps of {} after the time before it; mend it, or give another --step",
          encoder_.clock.Format(times[row]), skipped + 1, encoder_.clock.DescribeStep());
    }
    const auto note = [&](Strays& kind) {
      kind.Add(row, kind.count > 0 ? "" : encoder_.clock.Format(times[row]));
    };
    const double offset = encoder_.clock.unit < Clock::Unit::kWeekday ? exact - place : 0;
    if (own.rows.empty()) own.offset = offset;
    if (std::abs(offset - own.offset) > 0.01) own.offset = 0;
    if (std::abs(exact - place - own.offset) > 0.01) note(moved_);
    if (skipped < 0) note(repeated_);
    for (auto step = static_cast<std::ptrdiff_t>(skipped); step >= 0; --step, ++length_) {
      own.rows.push_back(step > 0 ? own.rows.back() : kNoRow);
      if (step > 0) note(skipped_);
    }
    own.rows.back() = row;
    steps_[row] = {sequence_ids[row], own.size() - 1};
  }
}

void Timeline::Fill(std::size_t column) {
  const LaggedCells cells(encoder_, column, table_, encoding_warnings_);
  words_.push_back(cells.words());
  auto values =
      Mapped(series_, [](const Series& own) { return std::vector<StepValue>(own.size()); });
  for (std::size_t row = 0; const auto [series, at] : steps_) {
    values[series][at].Add(cells[row++], encoder_.lagged[column].category);
  }
  for (std::size_t series = 0; Series & own : series_) {
    for (auto* all : {&own.actual, &own.filled, &own.scales}) {
      all->emplace_back().reserve(own.size());
    }
    for (ColumnHistory history; const StepValue& step : values[series++]) {
      history.EndStep(step.value());
      own.actual[column].push_back(step.value());
      own.filled[column].push_back(history.last);
      own.scales[column].push_back(history.scale.value());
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
  if (5 * skipped_.count > 3 * length_) {
    Fail(
        "{} does not go in steps of {}: {} of {} have no row; in training, give --step or a --time "
        "column that counts the rows",
        table_.source().name, encoder_.clock.DescribeStep(), skipped_.count, length_);
  }
}

Diagnostics Timeline::Notes() const {
  Diagnostics notes = encoding_warnings_.ToDiagnostics();
  const auto note = [&](const char* code, const Strays& kind, const char* noun,
                        const char* treatment) {
    if (kind.count == 0) return;
    notes.push_back(Note(code, "{} {} {} in {}", Count(kind.count, noun), treatment, kind.words[0],
                         table_.Where(kind.first_row)));
  };
  note("time-between-steps", moved_, "row",
       "lay between two steps, and went to the nearer; the first is");
  note("repeated-time", repeated_, "row",
       "had the time of another, and later rows see their mean; the first is");
  note("missing-time-step", skipped_, "step",
       "had no row, and later rows see the last value there; the first is before");
  return notes;
}

double Timeline::TimeAt(Step step) const {
  return encoder_.clock.TimeAt(series_[step.series].first + static_cast<std::int64_t>(step.at));
}

std::string Timeline::Format(Step step) const {
  const double shift = series_[step.series].offset * encoder_.clock.step;
  const bool dated = encoder_.clock.unit != Clock::Unit::kNumber;
  return encoder_.clock.Format(TimeAt(step) + (dated ? std::round(1e3 * shift) / 1e3 : shift));
}

bool Timeline::HasRowAt(Step step) const {
  const Series& own = series_[step.series];
  return step.at < own.size() && steps_[own.rows[step.at]].at == step.at;
}

void Timeline::AddColumns(std::span<const Step> steps, std::span<const Step> origins,
                          const Values& value, Table& table) const {
  const std::vector<double> times = Mapped(steps, [&](Step step) { return TimeAt(step); });
  const auto number = [&](std::size_t row, std::size_t column, std::size_t lag) {
    return value(row, column, steps[row].at - lag);
  };
  const auto word = [&](std::size_t row, std::size_t column, std::size_t lag) {
    const double code = number(row, column, lag);
    return std::isnan(code) ? "" : words_[column]->levels[static_cast<std::size_t>(code)];
  };
  const auto scale = [&](std::size_t row, std::size_t column) {
    return series_[steps[row].series].scales[column][std::min(steps[row].at - 1, origins[row].at)];
  };
  encoder_.AddColumns(times, {[&](std::size_t row) { return steps[row].at; }, number, word, scale},
                      table);
}

Table Timeline::WithLags() const {
  RequireMemory(8 * static_cast<double>(steps_.size() *
                                        (encoder_.AddedColumns().size() + table_.columns().size())),
                "the lags of " + table_.source().name, "use fewer rows or --lags");
  Table table = table_;
  AddColumns(
      steps_, steps_,
      [&](std::size_t row, std::size_t column, std::size_t at) {
        return series_[steps_[row].series].filled[column][at];
      },
      table);
  for (Diagnostic& note : Notes()) table.Note(std::move(note));
  return table;
}

Table Timeline::RowsAt(std::span<const Step> steps, std::span<const Step> origins,
                       const Values& value) const {
  const std::vector<std::uint32_t> rows = Mapped(steps, [&](Step step) {
    const Series& own = series_[step.series];
    return own.rows[std::min(step.at, own.size() - 1)];
  });
  Table table = RowCodec::Pick(table_, rows);
  AddColumns(steps, origins, value, table);
  return table;
}

}  // namespace lamella

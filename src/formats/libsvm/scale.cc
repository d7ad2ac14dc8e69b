// This file implements LIBSVM's svm-scale.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "base/fail.h"
#include "formats/libsvm/data.h"
#include "lamella/formats/libsvm.h"

namespace lamella::libsvm {
namespace {

// The contents of a range file.
struct Ranges {
  Interval inputs;
  std::optional<Interval> targets;
  Interval labels;
  std::map<std::uint32_t, Interval> columns;  // the features that are not constant
};

void Widen(Interval& interval, double value) {
  interval = {std::min(interval.lower, value), std::max(interval.upper, value)};
}

double Map(double value, Interval from, Interval to) {
  if (value == from.lower) return to.lower;
  if (value == from.upper) return to.upper;
  return to.lower + (to.upper - to.lower) * (value - from.lower) / (from.upper - from.lower);
}

// Finds the range of each feature and of the labels. A feature that a row omits counts as zero.
Ranges Measure(const Data& data, const ScaleOptions& options) {
  const double first = *data.rows()[0].labels;
  Ranges ranges{options.inputs, options.targets, {first, first}};
  std::map<std::uint32_t, std::pair<Interval, std::size_t>> seen;
  for (const Data::Row& row : data.rows()) {
    Widen(ranges.labels, *row.labels);
    for (std::size_t i = 0; i < row.entries.indices.size(); ++i) {
      const double value = row.entries.values[i];
      auto& [interval, count] =
          seen.try_emplace(row.entries.indices[i], Interval{value, value}, 0).first->second;
      Widen(interval, value);
      ++count;
    }
  }
  for (auto& [index, column] : seen) {
    if (column.second < data.rows().size()) Widen(column.first, 0);
    if (column.first.lower != column.first.upper) ranges.columns[index] = column.first;
  }
  return ranges;
}

void Save(const Ranges& ranges, const std::filesystem::path& path) {
  const auto line = [](Interval interval) {
    return fmt::format("{:.17g} {:.17g}\n", interval.lower, interval.upper);
  };
  std::string text = ranges.targets ? "y\n" + line(*ranges.targets) + line(ranges.labels) : "";
  text += "x\n" + line(ranges.inputs);
  for (const auto& [index, interval] : ranges.columns) {
    text += fmt::format("{} {}", index, line(interval));
  }
  OutputFile file(path);
  file.Write(text);
  file.Commit();
}

// Reads a range file. If the file has no target section, the measured target ranges are kept.
Ranges Restore(const std::filesystem::path& path, Ranges ranges) {
  TextStream text(ByteStream(path), "utf-8");
  std::stringstream words;
  for (std::string_view ahead; !(ahead = text.Peek(1 << 20)).empty(); text.Skip(ahead.size(), 0)) {
    words << ahead;
  }
  words.imbue(std::locale::classic());
  const auto interval = [&] {
    Interval read{};
    words >> read.lower >> read.upper;
    return read;
  };
  std::string section;
  if (words >> section && section == "y") {
    ranges.targets = interval();
    ranges.labels = interval();
    words >> section;
  }
  ranges.inputs = interval();
  ranges.columns.clear();
  for (std::uint32_t index = 0; words && !(words >> std::ws).eof() && words >> index;) {
    if (const Interval read = interval(); read.lower != read.upper) ranges.columns[index] = read;
  }
  if (words.fail() || section != "x") {
    Fail("failed to read scaling parameters from {}; name a file that svm-scale -s wrote",
         path.string());
  }
  return ranges;
}

// Appends one scaled row to `text`, and returns the number of features written.
std::size_t WriteRow(const Data& data, std::size_t row, const Ranges& ranges, std::string& text) {
  const auto checked = [&](double value) {
    if (!std::isfinite(value)) {
      Fail("{}: a value cannot be scaled, since its range is empty or too wide", data.Where(row));
    }
    return value;
  };
  const double label = *data.rows()[row].labels;
  const svm::SparseRow& entries = data.rows()[row].entries;
  fmt::format_to(std::back_inserter(text), "{:.17g} ",
                 ranges.targets ? checked(Map(label, ranges.labels, *ranges.targets)) : label);
  std::size_t written = 0;
  std::size_t next = 0;
  for (const auto& [index, interval] : ranges.columns) {
    while (next < entries.indices.size() && entries.indices[next] < index) ++next;
    const bool present = next < entries.indices.size() && entries.indices[next] == index;
    const double value = checked(Map(present ? entries.values[next] : 0, interval, ranges.inputs));
    if (value == 0) continue;
    fmt::format_to(std::back_inserter(text), "{}:{:g} ", index, value);
    ++written;
  }
  text += '\n';
  return written;
}

}  // namespace

Printed Scale(const std::filesystem::path& data_path, const ScaleOptions& options,
              OutputFile& output, const Control& control) {
  const auto ascends = [](Interval interval) { return interval.lower < interval.upper; };
  RefuseIf(!ascends(options.inputs) || (options.targets && !ascends(*options.targets)),
           "inconsistent lower/upper specification");
  RefuseIf(!options.save.empty() && !options.restore.empty(),
           "cannot use -r and -s simultaneously");
  ThreadPool pool(control);
  const Data data = Data::ReadFile(data_path, pool);

  Printed printed;
  const Ranges measured = Measure(data, options);
  const Ranges ranges = options.restore.empty() ? measured : Restore(options.restore, measured);
  for (const auto& column : measured.columns) {
    if (ranges.columns.contains(column.first)) continue;
    printed.warnings.push_back(
        fmt::format("feature index {} appeared in file {} was not seen in the scaling factor file "
                    "{}. The feature is scaled to 0.",
                    column.first, data_path.string(), options.restore.string()));
  }
  if (!options.save.empty()) Save(ranges, options.save);

  std::size_t before = 0;
  std::size_t after = 0;
  std::string text;
  for (std::size_t row = 0; row < data.rows().size(); ++row) {
    pool.StopIfCancelled();
    before += data.rows()[row].entries.indices.size();
    after += WriteRow(data, row, ranges, text);
    if (text.size() > 1 << 16) {
      output.Write(text);
      text.clear();
    }
  }
  output.Write(text);
  if (after > before) {
    printed.warnings.push_back(
        fmt::format("original #nonzeros {} < new #nonzeros {}. If feature values are non-negative "
                    "and sparse, use -l 0 rather than the default -l -1",
                    before, after));
  }
  return printed;
}

}  // namespace lamella::libsvm

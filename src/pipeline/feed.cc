#include "pipeline/feed.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "data/numbers.h"
#include "data/records.h"

namespace lamella {
namespace {

constexpr std::size_t kFewestRowsWorthKeeping = 1000;

// Throws Error for an ambiguous number.
void CheckNumbers(const Table& table) {
  for (const Column& column : table.columns()) {
    if (std::holds_alternative<NumberColumn>(column.cells)) AsNumbers(table, column);
  }
}

// One thread is left for the learning.
Control ForReading(const Team& team) {
  Control control = team.control();
  control.threads = std::max<std::size_t>(team.size() - 1, 1);
  return control;
}

}  // namespace

Feed::Feed(Job& job, std::unique_ptr<Reader> reader)
    : job_(job), control_(ForReading(job.team)), team_(control_), reader_(std::move(reader)) {
  reader_->BeginStream();
}

Table Feed::ReadStart(std::size_t bytes) {
  Table table = reader_->ReadAll(job_.team, bytes);
  LeftOut uncounted;
  CutBeforeFault(table, [&](const Table& some) {
    const Labelled labelled(job_, some, uncounted);
    RequireKnownClasses(some, labelled.rows, labelled.targets, labelled.values);
    CheckNumbers(some);
  });
  if (fault() && table.rows() < kFewestRowsWorthKeeping) throw Error(*fault());
  rows_ = table.rows();
  return table;
}

std::optional<Chunk> Feed::Next(std::span<const TargetEncoder> targets, bool closed) {
  const auto usable = [&](const Table& table, LeftOut& left_out) {
    Rows rows = left_out.WithWeight(table, job_.options.weight);
    const std::vector<TargetValues> values = ReadTargets(table, targets, {});
    left_out.RemoveGaps(table, values, rows);
    if (closed) RequireKnownClasses(table, rows, targets, values);
    CheckNumbers(table);
    return rows;
  };
  while (!ended()) {
    Chunk chunk{reader_->ReadChunk(team_)};
    LeftOut with_these;
    CutBeforeFault(chunk.table, [&](const Table& some) {
      LeftOut trial = left_out_;
      chunk.rows = usable(some, trial);
      with_these = trial;
    });
    rows_ += chunk.table.rows();
    if (chunk.table.rows() > 0) left_out_ = with_these;
    if (chunk.table.rows() > 0 && chunk.rows.size() > 0) return chunk;
  }
  return std::nullopt;
}

// The checks look at whole columns, so the first bad row is found by halving. The last check that
// passes is of the rows that are kept.
void Feed::CutBeforeFault(Table& table, const std::function<void(const Table&)>& check) {
  const auto passes = [&](const Table& some) {
    try {
      check(some);
      return true;
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      fault_ = error.what();
      return false;
    }
  };
  if (passes(table)) return;
  std::size_t good = 0;
  for (std::size_t bad = table.rows(); good + 1 < bad;) {
    const std::size_t middle = (good + bad) / 2;
    (passes(FirstRows(table, middle)) ? good : bad) = middle;
  }
  table = FirstRows(table, good);
}

}  // namespace lamella

// Implements the C interface in lamella/c/lamella.h. No exception leaves these functions.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <memory>
#include <optional>

#include "lamella/c/lamella.h"
#include "lamella/lamella.h"

// NOLINTBEGIN(readability-identifier-naming): the names are C's

// A model, with the flat layout of a row that the C interface uses.
struct lamella_model {
  explicit lamella_model(lamella::Model loaded) : model(std::move(loaded)) {
    using enum lamella::ColumnKind;
    const lamella::ModelInfo& info = model.info();
    const std::size_t added = info.series ? info.series->added_columns : 0;
    for (const lamella::ColumnInfo& column :
         std::span(info.columns).first(info.columns.size() - added)) {
      const bool orders = column.kind == kTime || column.kind == kSequence || column.kind == kPast;
      const bool of_series =
          info.series && (column.kind == kTarget || column.name == info.series->sequence);
      const bool wanted = IsInput(column.kind) || orders || of_series;
      takes_matrices &= wanted ? column.kind != kSparse && !orders : !IsFeature(column.kind);
      if (!wanted) continue;
      columns.push_back(column);
      width += column.width;
    }
    if (width > kMostCells) throw lamella::Error("the model's rows have over 16 million cells");
    for (const lamella::ColumnInfo& column : columns) {
      const bool many = column.kind == kDense || column.kind == kSparse;
      for (std::size_t i = 0; i < column.width; ++i) {
        names.push_back(many ? fmt::format("{}[{}]", column.name,
                                           i + (column.kind == kSparse ? column.first_index : 0))
                             : column.name);
      }
    }
  }

  static constexpr std::size_t kMostCells = 1 << 24;

  lamella::Model model;
  std::vector<lamella::ColumnInfo> columns;  // the columns that a caller supplies
  std::vector<std::string> names;            // the name of each cell of a row
  std::size_t width = 0;                     // the number of cells in a row
  bool takes_matrices = true;  // whether rows of numbers can go to Model::Predict as a Matrix
};

struct lamella_distributions {
  std::vector<std::optional<lamella::Distributions>> targets;  // empty for a target with classes
};

namespace lamella::c {
namespace {

constexpr const char* kName = "the rows";

// Copies text into the caller's buffer. Text that is too long is cut between UTF-8 characters.
void SetMessage(std::string_view text, char* message, std::size_t size) {
  if (message == nullptr || size == 0) return;
  std::size_t count = std::min(text.size(), size - 1);
  while (count > 0 && count < text.size() && (text[count] & 0xC0) == 0x80) --count;
  message[text.copy(message, count)] = '\0';
}

// Returns work(). If that throws, it writes the message and returns `failure`.
template <class Result, class Work>
Result Guarded(Result failure, char* message, std::size_t size, const Work& work) noexcept {
  try {
    SetMessage("", message, size);
    return work();
  } catch (const std::exception& error) {
    SetMessage(error.what(), message, size);
    return failure;
  }
}

void Require(bool given) {
  if (!given) throw UsageError("an argument is NULL");
}

double NumberIn(double cell) { return cell; }

double NumberIn(const char* cell) {
  double number = NAN;
  const std::string_view text = cell == nullptr ? "" : cell;
  if (!text.empty() && std::from_chars(text.begin(), text.end(), number).ptr != text.end()) {
    throw Error(fmt::format("'{}' is no number", Printable(text)));
  }
  return number;
}

// Builds a dense or sparse vector column. `first` points to its first cell in the first row.
template <class Cell>
Column Packed(const ColumnInfo& column, const Cell* first, std::size_t rows, std::size_t width) {
  DenseColumn dense{column.width};
  SparseColumn sparse;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < column.width; ++i) {
      const auto value = static_cast<float>(NumberIn(first[row * width + i]));
      if (column.kind == ColumnKind::kDense) dense.values.push_back(value);
      if (column.kind == ColumnKind::kDense || value == 0 || std::isnan(value)) continue;
      sparse.indices.push_back(column.first_index + i);
      sparse.values.push_back(value);
    }
    sparse.starts.push_back(sparse.values.size());
  }
  return column.kind == ColumnKind::kDense ? Column{column.name, std::move(dense)}
                                           : Column{column.name, std::move(sparse)};
}

double OwnedCell(double cell) { return cell; }
std::string OwnedCell(const char* cell) { return cell == nullptr ? "" : cell; }

template <class Cell>
Table TableOf(const lamella_model& own, const Cell* cells, std::size_t rows) {
  Table table(kName, {});
  for (const ColumnInfo& column : own.columns) {
    if (column.kind == ColumnKind::kDense || column.kind == ColumnKind::kSparse) {
      table.Add(Packed(column, cells, rows, own.width));
    } else {
      std::vector<decltype(OwnedCell(*cells))> all(rows);
      for (std::size_t row = 0; row < rows; ++row) all[row] = OwnedCell(cells[row * own.width]);
      table.Add(column.name, all);
    }
    cells += column.width;
  }
  return table;
}

Predictions PredictionsFor(const lamella_model& own, const char* const* cells, std::size_t rows) {
  return own.model.Predict(TableOf(own, cells, rows), {.threads = 1});
}

Predictions PredictionsFor(const lamella_model& own, const double* cells, std::size_t rows) {
  return own.takes_matrices ? own.model.Predict(Matrix(cells, rows, own.width), {.threads = 1})
                            : own.model.Predict(TableOf(own, cells, rows), {.threads = 1});
}

// Predicts one or more rows, and writes the notes and those of the two arrays that are not null.
template <class Cell>
Predictions PredictInto(const lamella_model* own, const Cell* cells, std::size_t rows,
                        double* predictions, float* ratings, char* message, std::size_t size) {
  Require(own != nullptr && cells != nullptr);
  Predictions all = PredictionsFor(*own, cells, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (const TargetPredictions& target : all.targets) {
      if (predictions != nullptr) {
        *predictions++ = target.labels.empty() ? target.values[row] : target.labels[row];
      }
      const std::vector<float>& scores =
          target.scores.empty() ? target.probabilities : target.scores;
      const std::size_t classes = scores.size() / rows;
      if (ratings != nullptr) {
        ratings = std::copy_n(scores.data() + row * classes, classes, ratings);
      }
    }
  }
  SetMessage(fmt::to_string(fmt::join(all.notes, "\n")), message, size);
  return all;
}

template <class Cell>
int Predict(const lamella_model* own, const Cell* cells, std::size_t rows, double* predictions,
            float* ratings, char* message, std::size_t size) {
  return Guarded(1, message, size, [&] {
    if (rows == 0) return 0;
    Require(predictions != nullptr);
    PredictInto(own, cells, rows, predictions, ratings, message, size);
    return 0;
  });
}

template <class Cell>
lamella_distributions* PredictDistributions(const lamella_model* own, const Cell* cells,
                                            std::size_t rows, double* predictions, char* message,
                                            std::size_t size) {
  return Guarded<lamella_distributions*>(nullptr, message, size, [&] {
    Require(own != nullptr);
    const std::vector<TargetInfo>& targets = own->model.info().targets;
    Predictions all{std::vector<TargetPredictions>(targets.size())};
    if (rows > 0) all = PredictInto(own, cells, rows, predictions, nullptr, message, size);
    auto result = std::make_unique<lamella_distributions>();
    result->targets.resize(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i].classes.empty()) result->targets[i] = std::move(all.targets[i].distributions);
    }
    return result.release();
  });
}

// Calls write(distributions) with those of one target. Returns 0 on success.
template <class Write>
int Query(const lamella_distributions* all, std::size_t target, char* message, std::size_t size,
          const Write& write) {
  return Guarded(1, message, size, [&] {
    Require(all != nullptr);
    if (target >= all->targets.size()) {
      throw UsageError(fmt::format("the model has no target with the index {}", target));
    }
    const std::optional<Distributions>& own = all->targets[target];
    if (!own) throw UsageError("distributions are for regression, and this target has classes");
    write(*own);
    return 0;
  });
}

void CopyTo(double* out, std::span<const double> values) {
  Require(out != nullptr || values.empty());
  std::ranges::copy(values, out);
}

const TargetInfo* TargetOf(const lamella_model* own, std::size_t target) {
  return target < lamella_target_count(own) ? &own->model.info().targets[target] : nullptr;
}

}  // namespace
}  // namespace lamella::c

using lamella::c::CopyTo;
using lamella::c::Guarded;
using lamella::c::Query;
using lamella::c::Require;
using lamella::c::TargetOf;

const char* lamella_version() { return lamella::Version().data(); }  // NOLINT: it is a literal

lamella_model* lamella_load(const char* path, char* message, size_t size) {
  return Guarded<lamella_model*>(nullptr, message, size, [&] {
    Require(path != nullptr);
    return new lamella_model(lamella::Model::Load(path));
  });
}

lamella_model* lamella_load_bytes(const void* bytes, size_t count, char* message, size_t size) {
  return Guarded<lamella_model*>(nullptr, message, size, [&] {
    Require(bytes != nullptr);
    return new lamella_model(lamella::Model::FromBytes({static_cast<const char*>(bytes), count}));
  });
}

void lamella_free(lamella_model* model) { delete model; }

size_t lamella_column_count(const lamella_model* model) {
  return model != nullptr ? model->width : 0;
}

const char* lamella_column_name(const lamella_model* model, size_t column) {
  return column < lamella_column_count(model) ? model->names[column].c_str() : nullptr;
}

size_t lamella_target_count(const lamella_model* model) {
  return model != nullptr ? model->model.info().targets.size() : 0;
}

const char* lamella_target_name(const lamella_model* model, size_t target) {
  return TargetOf(model, target) != nullptr ? TargetOf(model, target)->name.c_str() : nullptr;
}

size_t lamella_class_count(const lamella_model* model, size_t target) {
  return TargetOf(model, target) != nullptr ? TargetOf(model, target)->classes.size() : 0;
}

const char* lamella_class_name(const lamella_model* model, size_t target, size_t place) {
  return place < lamella_class_count(model, target)
             ? TargetOf(model, target)->classes[place].c_str()
             : nullptr;
}

int lamella_has_probabilities(const lamella_model* model) {
  return model != nullptr && model->model.info().has_probabilities ? 1 : 0;
}

int lamella_predict_strings(const lamella_model* model, const char* const* cells, size_t rows,
                            double* predictions, float* ratings, char* message, size_t size) {
  return lamella::c::Predict(model, cells, rows, predictions, ratings, message, size);
}

int lamella_predict_numbers(const lamella_model* model, const double* cells, size_t rows,
                            double* predictions, float* ratings, char* message, size_t size) {
  return lamella::c::Predict(model, cells, rows, predictions, ratings, message, size);
}

int lamella_has_distributions(const lamella_model* model, size_t target) {
  const lamella::TargetInfo* const own = TargetOf(model, target);
  return own != nullptr && own->classes.empty() && own->distribution.available() ? 1 : 0;
}

lamella_distributions* lamella_predict_distributions_strings(const lamella_model* model,
                                                             const char* const* cells, size_t rows,
                                                             double* predictions, char* message,
                                                             size_t size) {
  return lamella::c::PredictDistributions(model, cells, rows, predictions, message, size);
}

lamella_distributions* lamella_predict_distributions_numbers(const lamella_model* model,
                                                             const double* cells, size_t rows,
                                                             double* predictions, char* message,
                                                             size_t size) {
  return lamella::c::PredictDistributions(model, cells, rows, predictions, message, size);
}

void lamella_free_distributions(lamella_distributions* distributions) { delete distributions; }

int lamella_interval(const lamella_distributions* distributions, size_t target, double coverage,
                     double* lower, double* upper, char* message, size_t size) {
  return Query(distributions, target, message, size, [&](const lamella::Distributions& own) {
    const lamella::Intervals intervals = own.Interval(coverage);
    CopyTo(lower, intervals.lower);
    CopyTo(upper, intervals.upper);
  });
}

int lamella_quantile(const lamella_distributions* distributions, size_t target, double level,
                     double* quantiles, char* message, size_t size) {
  return Query(distributions, target, message, size,
               [&](const lamella::Distributions& own) { CopyTo(quantiles, own.Quantile(level)); });
}

int lamella_exceedance(const lamella_distributions* distributions, size_t target, double value,
                       double* probabilities, char* message, size_t size) {
  return Query(distributions, target, message, size, [&](const lamella::Distributions& own) {
    CopyTo(probabilities, own.Exceedance(value));
  });
}

// NOLINTEND(readability-identifier-naming)

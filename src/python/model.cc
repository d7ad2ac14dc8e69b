// Binds Model: its predictions, its description and weights, its file and its exports.

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "python/bindings.h"
#include "python/call.h"
#include "python/convert.h"

namespace lamella::python {
namespace {

using namespace nb::literals;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class T>
std::vector<T> VectorOf(std::span<const T> items) {
  return {items.begin(), items.end()};
}

// Returns work(rows, control), where the rows are a table or a matrix.
template <class Work>
auto CallOnRows(nb::handle rows, Jobs jobs, const Work& work) {
  Call call(jobs);
  const auto run = [&](const auto& own) {
    return call.RunWhole([&](const Control& control) { return work(own, control); });
  };
  if (nb::isinstance<Table>(rows)) return run(nb::cast<const Table&>(rows));
  const Grid grid = nb::cast<Grid>(rows, false);
  return run(MatrixOf(grid));
}

// In these two, kToArrays is PredictionArrays, ClassScoreArrays or DistributionsOf.
template <auto kToArrays>
nb::tuple Predict(const Model& model, nb::handle rows, Jobs jobs) {
  Predictions predictions = CallOnRows(rows, jobs, [&](const auto& own, const Control& control) {
    return model.Predict(own, control);
  });
  return Reply(kToArrays(std::move(predictions.targets)), predictions);
}

// It keeps the GIL, which guards the state.
template <auto kToArrays>
nb::tuple Step(const Model& model, const Table& table, State& state) {
  Predictions predictions = model.Step(table, state);
  return Reply(kToArrays(std::move(predictions.targets)), predictions);
}

nb::tuple Explain(const Model& model, const Table& table, std::size_t count, Jobs jobs) {
  const Explanations all = Call(jobs).RunWhole(
      [&](const Control& control) { return model.Explain(table, count, control); });
  nb::list targets;
  for (const std::vector<Reason>& reasons : all.targets) {
    nb::list columns;
    std::vector<double> effects(reasons.size());
    for (std::size_t i = 0; const auto& [column, effect] : reasons) {
      columns.append(column);
      effects[i++] = effect;
    }
    targets.append(nb::make_tuple(columns, ToArray(std::move(effects))));
  }
  return Reply(targets, all);
}

nb::tuple Evaluate(const Model& model, const Table& table, const Settings& settings, Jobs jobs) {
  EvaluateOptions options;
  Apply(settings, options.Declare(), "an evaluation");
  const Evaluation evaluation = Call(jobs).RunWhole(
      [&](const Control& control) { return model.Evaluate(table, options, control); });
  return Reply(ToJson(model, evaluation), evaluation);
}

nb::tuple WriteReport(const Model& model, const Table& table, const Settings& settings, Jobs jobs) {
  ReportOptions options;
  Apply(settings, options.Declare(), "a report");
  const Reported reported = Call(jobs).RunWhole(
      [&](const Control& control) { return Report(model, table, options, control); });
  return Reply(nb::make_tuple(reported.html, reported.verdict), reported);
}

nb::tuple Decide(const Model& model, nb::handle rows, Jobs jobs) {
  std::size_t count = 0;
  Decisions decisions = CallOnRows(rows, jobs, [&](const auto& own, const Control& control) {
    count = own.rows();
    return model.Decide(own, control);
  });
  const std::array shape = {count, count == 0 ? 0 : decisions.values.size() / count};
  return Reply(ToArray(std::move(decisions.values), shape), decisions);
}

// Returns the names and the matrix of work(control), which gives input gradients or activations.
template <class Work>
nb::tuple ReplyWithReadings(const Table& table, Jobs jobs, const Work& work) {
  Readings all = Call(jobs).RunWhole(work);
  const std::array shape = {table.rows(), all.names.size()};
  return Reply(nb::make_tuple(all.names, ToArray(std::move(all.values), shape)), all);
}

nb::tuple Slopes(const Model& model, const Table& table, Jobs jobs) {
  return ReplyWithReadings(table, jobs,
                           [&](const Control& control) { return model.Slopes(table, control); });
}

nb::tuple Activations(const Model& model, const Table& table,
                      const std::vector<std::string>& layers, Jobs jobs) {
  return ReplyWithReadings(table, jobs, [&](const Control& control) {
    return model.Activations(table, layers, control);
  });
}

nb::tuple Forecast(const Model& model, const Table& table, std::int64_t steps,
                   std::optional<double> interval, Jobs jobs) {
  const Forecasts all = Call(jobs).RunWhole([&](const Control& control) {
    return model.Forecast(table, {steps, interval}, control);
  });
  nb::list targets;
  for (const auto& [values, lower, upper] : all.targets) {
    targets.append(nb::make_tuple(values, lower, upper));
  }
  return Reply(nb::make_tuple(all.columns, all.sequences, all.times, targets), all);
}

nb::object VoteScoresOf(const nb::ndarray<const double, nb::ndim<2>, nb::c_contig>& decisions,
                        std::size_t classes) {
  const std::size_t pairs = decisions.shape(1);
  if (pairs != classes * (classes - 1) / 2) throw Error("each pair of classes needs a decision");
  std::vector<double> scores;
  for (std::size_t row = 0; row < decisions.shape(0); ++row) {
    const std::vector<double> own = VoteScores({decisions.data() + row * pairs, pairs}, classes);
    scores.insert(scores.end(), own.begin(), own.end());
  }
  return ToArray(std::move(scores), std::array{decisions.shape(0), classes});
}

nb::list Layers(const Model& model) {
  nb::list layers;
  for (const LayerInfo& layer : model.Layers()) {
    layers.append(nb::make_tuple(layer.name, layer.shape.size(), layer.tensor));
  }
  return layers;
}

nb::dict Weights(const Model& model) {
  nb::dict arrays;
  for (auto& [name, tensor] : model.Weights()) {
    const auto convert = [&shape = tensor.shape](auto& values) {
      return ToArray(std::move(values), shape);
    };
    arrays[name.c_str()] = std::visit(convert, tensor.values);
  }
  return arrays;
}

nb::tuple Inputs(const Model& model) {
  std::map<std::string, std::size_t> starts;
  for (std::size_t next = 0; const ColumnInfo& column : model.info().columns) {
    if (IsFeature(column.kind)) starts[column.name] = std::exchange(next, next + column.width);
  }
  nb::list names;
  std::vector<std::int64_t> positions;
  std::vector<double> centres;
  std::vector<double> scales;
  for (const InputInfo& input : model.DescribeInputs()) {
    names.append(input.name);
    positions.push_back(input.place ? static_cast<std::int64_t>(starts[input.column] + *input.place)
                                    : -1);
    centres.push_back(input.centre);
    scales.push_back(input.scale);
  }
  return nb::make_tuple(names, ToArray(std::move(positions)), ToArray(std::move(centres)),
                        ToArray(std::move(scales)));
}

nb::bytes ToBytes(const Model& model) {
  const std::string bytes = [&] {
    const nb::gil_scoped_release released;
    return model.ToBytes();
  }();
  return nb::bytes(bytes.data(), bytes.size());
}

void FromBytes(Model* model, const nb::bytes& bytes) {
  const std::string_view view(bytes.c_str(), bytes.size());
  const nb::gil_scoped_release released;
  new (model) Model(Model::FromBytes(view));
}

nb::tuple WriteExport(const Model& model, const std::filesystem::path& path,
                      const Settings& settings, const Table* rows, Jobs jobs) {
  ExportOptions options;
  Apply(settings, options.Declare(), "an export");
  const Exported exported = Call(jobs).RunWhole([&](const Control& control) {
    return rows != nullptr ? Export(model, path, options, *rows, control)
                           : Export(model, path, options, control);
  });
  return Reply(exported.findings, exported);
}

nb::dict ExportInputs(const Model& model, const Table& rows) {
  nb::dict all;
  for (ExportInput& raw_input : ExportInputsFor(model, rows)) {
    const std::array shape = {rows.rows(), raw_input.width};
    all[raw_input.name.c_str()] = std::visit(
        [&]<class T>(std::vector<T>& cells) {
          if constexpr (std::is_arithmetic_v<T>) {
            return ToArray(std::move(cells), shape);
          } else {
            return nb::cast(cells);
          }
        },
        raw_input.cells);
  }
  return all;
}

void WriteText(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.Write(text);
  file.Commit();
}

void BindInfo(nb::module_& module) {
  nb::class_<ColumnInfo>(module, "ColumnInfo")
      .def_ro("name", &ColumnInfo::name)
      .def_prop_ro("kind", [](const ColumnInfo& column) { return std::string(Name(column.kind)); })
      .def_prop_ro("is_input", [](const ColumnInfo& column) { return IsInput(column.kind); })
      .def_prop_ro("is_feature", [](const ColumnInfo& column) { return IsFeature(column.kind); })
      .def_ro("width", &ColumnInfo::width)
      .def_ro("first_index", &ColumnInfo::first_index)
      .def_ro("open_ended", &ColumnInfo::open_ended);
  nb::class_<TargetInfo>(module, "TargetInfo")
      .def_ro("name", &TargetInfo::name)
      .def_ro("classes", &TargetInfo::classes)
      .def_ro("costs", &TargetInfo::costs)
      .def_prop_ro("family",
                   [](const TargetInfo& target) { return Name(target.distribution.family); })
      .def_ro("centre", &TargetInfo::centre)
      .def_ro("scale", &TargetInfo::scale);
  nb::class_<SeriesInfo>(module, "SeriesInfo")
      .def_ro("time", &SeriesInfo::time)
      .def_ro("sequence", &SeriesInfo::sequence)
      .def_ro("ahead", &SeriesInfo::ahead)
      .def_ro("has_dates", &SeriesInfo::has_dates)
      .def_ro("linear_path", &SeriesInfo::linear_path)
      .def_ro("season", &SeriesInfo::season)
      .def_ro("lags", &SeriesInfo::lags);
  nb::class_<SequenceInfo>(module, "SequenceInfo")
      .def_ro("column", &SequenceInfo::column)
      .def_prop_ro("label_per", [](const SequenceInfo& info) {
        return info.label_per == LabelPer::kStep ? "step" : "sequence";
      });
  nb::class_<ModelInfo>(module, "ModelInfo")
      .def_ro("sequences", &ModelInfo::sequences)
      .def_ro("series", &ModelInfo::series)
      .def_ro("learner", &ModelInfo::learner)
      .def_ro("settings", &ModelInfo::settings)
      .def_ro("preparation", &ModelInfo::preparation)
      .def_ro("tags", &ModelInfo::tags)
      .def_ro("targets", &ModelInfo::targets)
      .def_ro("columns", &ModelInfo::columns)
      .def_ro("has_header", &ModelInfo::has_header)
      .def_ro("has_probabilities", &ModelInfo::has_probabilities)
      .def_ro("seed", &ModelInfo::seed)
      .def_ro("training_rows", &ModelInfo::training_rows)
      .def_ro("stop_reason", &ModelInfo::stop_reason)
      .def_prop_ro("training_losses", [](const ModelInfo& info) { return info.curves.training; })
      .def_prop_ro("validation_losses",
                   [](const ModelInfo& info) { return info.curves.validation; });
}

}  // namespace

void BindModel(nb::module_& module) {
  BindInfo(module);
  module.def("export", WriteExport, "model"_a, "path"_a, "settings"_a, "rows"_a.none(),
             "jobs"_a.none());
  module.def("write_text", WriteText, "path"_a, "text"_a, Unlocked());
  module.def("export_inputs", ExportInputs, "model"_a, "rows"_a);
  module.def("vote_scores", VoteScoresOf, "decisions"_a, "classes"_a);
  nb::class_<State>(
      module, "State",
      "The state that `step` keeps for one live sequence or series. Copies are independent.")
      .def(nb::init<>())
      .def("__copy__", [](const State& state) { return state; })
      .def("__deepcopy__", [](const State& state, nb::handle /*memo*/) { return state; });
  nb::class_<Model>(module, "Model")
      .def_static(
          "load", [](const std::filesystem::path& path) { return Model::Load(path); }, "path"_a,
          Unlocked())
      .def_static(
          "join", [](const std::vector<Model>& members) { return Model::Join(members); },
          "members"_a)
      .def("save", &Model::Save, "path"_a, Unlocked())
      .def("__getstate__", ToBytes)
      .def("__setstate__", FromBytes)
      .def("__repr__", &Model::Describe)
      .def_prop_ro("info", &Model::info)
      .def_prop_ro("members", [](const Model& model) { return VectorOf(model.members()); })
      .def_prop_ro("shares", [](const Model& model) { return VectorOf(model.shares()); })
      .def("predict", Predict<PredictionArrays>, "rows"_a, "jobs"_a.none())
      .def("class_scores", Predict<ClassScoreArrays>, "rows"_a, "jobs"_a.none())
      .def("distributions", Predict<DistributionsOf>, "rows"_a, "jobs"_a.none())
      .def("step", Step<PredictionArrays>, "table"_a, "state"_a)
      .def("step_class_scores", Step<ClassScoreArrays>, "table"_a, "state"_a)
      .def("decide", Decide, "rows"_a, "jobs"_a.none())
      .def("explain", Explain, "table"_a, "count"_a, "jobs"_a.none())
      .def("slopes", Slopes, "table"_a, "jobs"_a.none())
      .def("activations", Activations, "table"_a, "layers"_a, "jobs"_a.none())
      .def("forecast", Forecast, "table"_a, "steps"_a, "interval"_a.none(), "jobs"_a.none())
      .def("layers", Layers)
      .def("evaluate", Evaluate, "table"_a, "settings"_a, "jobs"_a.none())
      .def("report", WriteReport, "table"_a, "settings"_a, "jobs"_a.none())
      .def("weights", Weights)
      .def("inputs", Inputs);
}

}  // namespace lamella::python

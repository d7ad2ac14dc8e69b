// Binds training and its result.

#include <cstdint>
#include <utility>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/call.h"
#include "python/results.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

nb::tuple TrainOn(const Table& table, const TrainOptions& options, Jobs jobs, nb::handle show) {
  Call call(jobs, show);
  Trained trained =
      call.Run([&](const Control& control) { return Train(table, options, control); });
  return nb::make_tuple(std::move(trained), call.raised());
}

// Returns what scikit-learn's `score` would: accuracy or R², averaged over the targets.
std::optional<double> ValidationScore(const Trained& trained) {
  if (!trained.validation) return std::nullopt;
  double sum = 0;
  for (const auto& target : trained.validation->targets) {
    const auto* classes = std::get_if<Compared<ClassScores>>(&target);
    const auto* numbers = std::get_if<Compared<RegressionScores>>(&target);
    if (classes == nullptr && (numbers == nullptr || !numbers->model.r2)) return std::nullopt;
    sum += classes != nullptr ? classes->model.accuracy : *numbers->model.r2;
  }
  return sum / static_cast<double>(trained.validation->targets.size());
}

}  // namespace

void BindTraining(nb::module_& module) {
  nb::class_<Trained>(module, "Trained")
      .def_prop_ro("model", [](const Trained& trained) { return trained.model; })
      .def_prop_ro("epochs", [](const Trained& trained) { return trained.fit.epochs; })
      .def_prop_ro("kept_epoch", [](const Trained& trained) { return trained.fit.kept_epoch; })
      .def_prop_ro("steps", [](const Trained& trained) { return trained.fit.steps; })
      .def_prop_ro("support",
                   [](const Trained& trained) {
                     return ToArray(
                         std::vector<std::int64_t>(trained.support.begin(), trained.support.end()));
                   })
      .def_prop_ro("validation_score", ValidationScore)
      .def_prop_ro("diagnostics",
                   [](const Trained& trained) { return ToPython(trained.diagnostics); });
  module.def("net_text", &Blueprint::TextOf, "file_or_text"_a);
  module.def("train", TrainOn, "table"_a, "options"_a, "jobs"_a.none(), "show"_a.none());
}

}  // namespace lamella::python

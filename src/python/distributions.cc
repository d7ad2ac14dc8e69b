// Binds Distributions: the predicted distribution of one target for each of some rows.

#include <functional>
#include <span>
#include <utility>

#include "python/bindings.h"
#include "python/convert.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

template <auto kMethod, class Argument>
auto CallUnlocked(const Distributions& distributions, Argument argument) {
  const nb::gil_scoped_release released;
  return std::invoke(kMethod, distributions, argument);
}

template <auto kMethod>
nb::object AtNumber(const Distributions& distributions, double number) {
  return ToArray(CallUnlocked<kMethod>(distributions, number));
}

template <auto kMethod>
nb::object AtActualValues(const Distributions& distributions, const List<double>& actual) {
  return ToArray(CallUnlocked<kMethod>(distributions, std::span(actual.data(), actual.size())));
}

std::size_t RowCount(const Distributions& distributions) {
  std::size_t rows = 0;
  for (const Distributions::Batch& batch : distributions.batches) rows += batch.rows();
  return rows;
}

nb::tuple Interval(const Distributions& distributions, double coverage) {
  auto [lower, upper] = CallUnlocked<&Distributions::Interval>(distributions, coverage);
  return nb::make_tuple(ToArray(std::move(lower)), ToArray(std::move(upper)));
}

}  // namespace

void BindDistributions(nb::module_& module) {
  nb::class_<Distributions>(module, "Distributions")
      .def("__len__", RowCount)
      .def("interval", Interval, "coverage"_a)
      .def("quantile", AtNumber<&Distributions::Quantile>, "level"_a)
      .def("exceedance", AtNumber<&Distributions::Exceedance>, "value"_a)
      .def("crps", AtActualValues<&Distributions::Crps>, "actual"_a)
      .def("log_likelihood", AtActualValues<&Distributions::LogLikelihood>, "actual"_a);
}

}  // namespace lamella::python

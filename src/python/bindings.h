#pragma once

// Each function here adds one group of classes and functions to the extension module lamella._core.
// python/lamella/_core.pyi describes what they add.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace lamella::python {

void BindTable(nanobind::module_& module);
void BindDistributions(nanobind::module_& module);
void BindModel(nanobind::module_& module);
void BindTraining(nanobind::module_& module);

}  // namespace lamella::python

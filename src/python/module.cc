// Defines the extension module lamella._core.

#include <exception>

#include "python/bindings.h"
#include "python/convert.h"

// NOLINTNEXTLINE: the names and the code are nanobind's
NB_MODULE(_core, module) {
  nanobind::set_leak_warnings(false);  // a model may well be alive when Python exits
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const lamella::Error& error) {
      const nanobind::object raised =
          nanobind::handle(PyExc_ValueError)(lamella::Printable(error.what()));
      raised.attr("diagnostic") = lamella::python::ToPython(error.diagnostic());
      PyErr_SetObject(PyExc_ValueError, raised.ptr());
    }
  });
  module.attr("version") = std::string(lamella::Version());
  lamella::python::BindTable(module);
  lamella::python::BindDistributions(module);
  lamella::python::BindModel(module);
  lamella::python::BindTraining(module);
}

// Binds the exports, the inputs that an exported model takes, and the writing of text files.

#include <array>
#include <utility>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/call.h"
#include "python/results.h"

namespace lamella::python {
namespace {

using namespace nb::literals;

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

nb::dict Feeds(const Model& model, const Table& rows) {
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
  const nb::gil_scoped_release released;
  OutputFile file(path);
  file.Write(text);
  file.Commit();
}

}  // namespace

void BindExport(nb::module_& module) {
  module.def("export", WriteExport, "model"_a, "path"_a, "settings"_a, "rows"_a.none(),
             "jobs"_a.none());
  module.def("write_text", WriteText, "path"_a, "text"_a);
  module.def("feeds", Feeds, "model"_a, "rows"_a);
}

}  // namespace lamella::python

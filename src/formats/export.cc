#include "lamella/formats/export.h"

#include <algorithm>
#include <deque>
#include <fstream>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "formats/c/c_text.h"
#include "formats/writers.h"

namespace lamella {
namespace {

namespace fs = std::filesystem;

ExportFormat FormatFor(const fs::path& path, const ExportOptions& options) {
  if (options.format) return *options.format;
  if (path.extension() == ".onnx") return ExportFormat::kOnnx;
  if (path.extension() == ".c") return ExportFormat::kC;
  Fail<UsageError>("name the format of {} with --format onnx, c or libsvm", path.string());
}

std::string ChangeInScore(const Evaluation& before, const Evaluation& after, std::size_t target) {
  const auto change = [](std::string_view name, double from, double to) {
    return fmt::format("{} from {:.5g} to {:.5g}", name, from, to);
  };
  if (const auto* old = std::get_if<OutlierScores>(&before.targets[target])) {
    return change("share of outliers", old->outliers,
                  std::get<OutlierScores>(after.targets[target]).outliers);
  }
  if (const auto* old = std::get_if<Compared<RegressionScores>>(&before.targets[target])) {
    return change("RMSE", old->model.rmse,
                  std::get<Compared<RegressionScores>>(after.targets[target]).model.rmse);
  }
  const ClassScores& old = std::get<Compared<ClassScores>>(before.targets[target]).model;
  const ClassScores& now = std::get<Compared<ClassScores>>(after.targets[target]).model;
  return change("accuracy", old.accuracy, now.accuracy) +
         (now.log_loss ? " and the " + change("log-loss", *old.log_loss, *now.log_loss) : "");
}

class Exporter {
 public:
  // `rows` may be null.
  Exporter(const Model& model, fs::path path, const ExportOptions& options, const Table* rows,
           ThreadPool& pool)
      : model_(model),
        path_(std::move(path)),
        options_(options),
        added_{options.interval, options.quantiles},
        rows_(rows),
        pool_(pool) {}

  Exported Run(ExportFormat format) {
    added_.Check(model_.info());
    if (options_.quantize) Quantize();
    if (format == ExportFormat::kLibsvm) {
      WriteLibsvm();
    } else {
      const LoweredModel lowered(model_.impl(), added_);
      pool_.StopIfCancelled();
      AddDiagnostics(result_, lowered.columns.diagnostics());
      NoteInputs(lowered.program);
      format == ExportFormat::kC ? WriteC(lowered.program)
                                 : Write(path_, onnx::Write(lowered.program));
    }
    pool_.StopIfCancelled();
    for (OutputFile& file : files_) file.Commit();
    return std::move(result_);
  }

 private:
  void Write(const fs::path& path, std::string_view bytes) {
    std::error_code absent;
    if (Model::IsModelFile(path) || fs::equivalent(path, options_.data, absent)) {
      Fail<UsageError>(
          "the export would replace {}, which is a model or the data; give it another name",
          path.string());
    }
    files_.emplace_back(path).Write(bytes);
    result_.files.push_back(path);
  }

  void Quantize() {
    const Model exact = std::exchange(model_, QuantizedCopy(model_));
    if (rows_ == nullptr) {
      AddDiagnostic(result_, Note("quantization-unmeasured",
                                  "rounding the weights changes the predictions; give labelled "
                                  "rows in --data to see how much"));
      return;
    }
    const Evaluation before = exact.Evaluate(*rows_, {}, pool_.control());
    const Evaluation after = model_.Evaluate(*rows_, {}, pool_.control());
    for (std::size_t i = 0; const TargetInfo& target : model_.info().targets) {
      result_.findings.push_back(fmt::format(
          "On {}, rounding the weights changes {}{}.", Count(before.rows, "row"),
          before.targets.size() > 1 ? fmt::format("for {} the ", Quoted(target.name)) : "the ",
          ChangeInScore(before, after, i++)));
    }
  }

  void NoteInputs(const ops::Program& program) {
    using Form = ops::Input::Form;
    for (const auto& [form, note] :
         {std::pair(Form::kWord,
                    "spell categories as they were in training, since few other spellings are "
                    "known, in {}"),
          {Form::kSeconds, "give seconds since 1970, or for a time of day since midnight, in {}"},
          {Form::kTokens,
           "give token ids in {}; Python's export_inputs and the library's ExportInputsFor make "
           "them"},
          {Form::kState,
           "the export predicts one time step per call; begin each sequence with zeros in {}"}}) {
      std::vector<std::string> names;
      for (const ops::Input& input : program.inputs) {
        if (input.form == form) names.push_back(input.name);
      }
      if (!names.empty()) {
        AddDiagnostic(result_, Note("export-input-form", "{}",
                                    fmt::format(fmt::runtime(note), QuotedList(names))));
      }
    }
  }

  void WriteC(const ops::Program& program) {
    const fs::path header = fs::path(path_).replace_extension(".h");
    const std::string name = header.filename().string();
    RefuseIf(path_.extension() != ".c" || c99::Literal(name) != '"' + name + '"',
             "a C export needs a plain name that ends in .c, and writes its header beside that");
    if (std::string line;
        std::getline(std::ifstream(header), line) && !line.starts_with(c99::kOpening)) {
      Fail<UsageError>(
          "the export would replace {}, which Lamella did not write; give it another name",
          header.string());
    }
    const std::string prefix =
        options_.prefix.empty() ? c99::Identifiers().Add(path_.stem().string()) : options_.prefix;
    const c99::Files files = c99::Write(model_, added_, program, prefix, name, pool_);
    Write(path_, files.source);
    Write(header, files.header);
    const auto kilobytes = [](std::size_t bytes) { return RoundUp(bytes, 1024) / 1024; };
    result_.findings.push_back(
        fmt::format("{}_predict needs up to about {} KB of flash and {} KB of stack.", prefix,
                    kilobytes(files.flash_bytes), kilobytes(files.stack_bytes)));
  }

  void WriteLibsvm() {
    const libsvm::Files files = libsvm::Write(model_.impl(), rows_, pool_);
    Write(path_, files.model);
    AddDiagnostics(result_, files.diagnostics);
    if (!files.range.empty()) {
      Write(path_.string() + ".range", files.range);
      result_.findings.push_back(fmt::format(
          "Scale raw rows with svm-scale -r {}.range before svm-predict.", path_.string()));
    }
    if (rows_ != nullptr) Write(path_.string() + ".rows", files.rows);
    for (const fs::path beside : {path_.string() + ".range", path_.string() + ".rows"}) {
      if (!fs::exists(beside) || std::ranges::count(result_.files, beside) > 0) continue;
      Fail<UsageError>("{} would not fit this export; remove it, or give the export another name",
                       beside.string());
    }
  }

  Model model_;
  fs::path path_;
  const ExportOptions& options_;
  DistributionColumns added_;
  const Table* rows_;
  ThreadPool& pool_;
  std::deque<OutputFile> files_;
  Exported result_;
};

ExportFormat CheckedFormat(const fs::path& path, const ExportOptions& options, bool has_rows) {
  const ExportFormat format = FormatFor(path, options);
  const auto fits = [](char c) { return c == '_' || IsDigit(c) || AsciiLower(c) != AsciiUpper(c); };
  RefuseIf(
      !options.prefix.empty() &&
          (format != ExportFormat::kC || !std::ranges::all_of(options.prefix, fits) ||
           options.prefix[0] < 'A' || options.prefix[0] == '_'),
      "--prefix is for --format c, and takes a letter and then letters, digits or underscores");
  RefuseIf(options.quantize && format == ExportFormat::kLibsvm,
           "--quantize is for --format c and onnx");
  RefuseIf((options.interval || !options.quantiles.empty()) && format == ExportFormat::kLibsvm,
           "--interval and --quantiles are for --format c and onnx");
  RefuseIf(has_rows && !options.quantize && format != ExportFormat::kLibsvm,
           "--data goes with --quantize or --format libsvm");
  RefuseIf(path == "-" && format != ExportFormat::kOnnx,
           "this format is several files, so -o needs a name");
  return format;
}

}  // namespace

std::vector<Option> ExportOptions::Declare() {
  return {
      BindChoice("format", format,
                 {{"auto", std::nullopt},
                  {"onnx", ExportFormat::kOnnx},
                  {"c", ExportFormat::kC},
                  {"libsvm", ExportFormat::kLibsvm}},
                 "The export format. Auto follows the file's extension, .onnx or .c."),
      BindText(
          "prefix", "NAME", prefix,
          "The prefix of the identifiers in a C export. By default it is the name of the file."),
      BindChoice("quantize", quantize, {{"none", false}, {"int8", true}},
                 "Quantize a net's weights to 8-bit integers."),
      BindInterval(interval),
      BindQuantiles(quantiles),
      BindFile("data", data,
               "Rows on which --quantize reports the change in score, or which a LIBSVM export "
               "converts for svm-predict.")};
}

Exported Export(const Model& model, const fs::path& path, const ExportOptions& options,
                const Control& control) {
  const ExportFormat format = CheckedFormat(path, options, !options.data.empty());
  ThreadPool pool(control);
  if (options.data.empty()) return Exporter(model, path, options, nullptr, pool).Run(format);
  const std::unique_ptr<Reader> reader =
      OpenData(model.impl().RequiredColumns(), options.data, options.read);
  for (const TargetEncoder& target : model.impl().targets()) {
    reader->ReadAs(target.classes.empty() ? ReadMode::kNumber : ReadMode::kText,
                   {&target.column, 1});
  }
  const Table rows = reader->ReadAll(pool);
  return Exporter(model, path, options, &rows, pool).Run(format);
}

Exported Export(const Model& model, const fs::path& path, const ExportOptions& options,
                const Table& rows, const Control& control) {
  const ExportFormat format = CheckedFormat(path, options, true);
  ThreadPool pool(control);
  return Exporter(model, path, options, &rows, pool).Run(format);
}

std::vector<ExportInput> ExportInputsFor(const Model& model, const Table& rows) {
  ops::Program unused;
  return ColumnsOf(model.impl(), unused).Read(rows);
}

}  // namespace lamella

// Replacements for LIBSVM's programs svm-train, svm-predict and svm-scale. They take LIBSVM's own
// flags, so they parse their arguments without CLI11.

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"

namespace lamella::cli {
namespace {

constexpr const char* kTrainUsage = R"(Usage: svm-train [options] training_set_file [model_file]
  -s TYPE     0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR [0]
  -t KERNEL   0 linear, 1 polynomial, 2 RBF, 3 sigmoid, 4 precomputed [2]
  -d DEGREE   of the polynomial kernel [3]
  -g GAMMA    of the kernel [1 / the highest index]
  -r COEF0    of the polynomial and sigmoid kernels [0]
  -c COST     C of C-SVC, epsilon-SVR and nu-SVR [1]
  -n NU       of nu-SVC, one-class and nu-SVR [0.5]
  -p EPSILON  the errors that epsilon-SVR ignores [0.1]
  -m MB       for the kernel cache [100]
  -e GAP      at which the solver stops [0.001]
  -h 0|1      shrinking [1]
  -b 0|1      also fit probabilities [0]
  -wLABEL X   multiply C of that class by X, in C-SVC
  -v FOLDS    cross-validate, and write no model
  -q          print no summary
  --threads N

Examples:
  lamella svm-train -c 8 -g 0.5 train.txt train.model
)";

constexpr const char* kPredictUsage =
    R"(Usage: svm-predict [options] test_file model_file output_file
  -b 0|1      also write probabilities [0]
  -q          print no score
  --threads N

Examples:
  lamella svm-predict test.txt train.model predictions.txt
)";

constexpr const char* kScaleUsage = R"(Usage: svm-scale [options] data_filename
  -l LOWER        the least scaled value [-1]
  -u UPPER        the greatest scaled value [1]
  -y LOWER UPPER  scale the labels too
  -s FILE         save the ranges
  -r FILE         use saved ranges
  --threads N

Examples:
  lamella svm-scale -s ranges train.txt > train.scaled
)";

// Parses arguments as LIBSVM does: flags first, each followed by its values, and then the files.
class Words {
 public:
  using Flags = std::map<char, std::function<void()>>;

  Words(std::string_view program, std::span<const std::string> words)
      : program_(program), words_(words) {}

  // Returns the files, of which there are `least` to `most`, or none after --help.
  std::span<const std::string> Parse(const Flags& flags, const char* usage, std::size_t least,
                                     std::size_t most, Control& control) {
    if (words_.empty()) PrintResult(usage);
    while (!words_.empty() && words_[0].size() > 1 && words_[0][0] == '-') {
      flag_ = Text();
      if (flag_ == "--help") {
        PrintResult(usage);
        return {};
      }
      if (flag_ == "--threads") {
        control.threads = Whole();
      } else if (flags.contains(flag_[1]) && (flag_.size() == 2 || flag_[1] == 'w')) {
        flags.at(flag_[1])();
      } else {
        Refuse(fmt::format("has no option {}", flag_));
      }
    }
    if (words_.size() < least) Refuse("needs more files");
    if (words_.size() > most) {
      Refuse(fmt::format("takes no further argument '{}', and options come first", words_[most]));
    }
    return words_;
  }

  const std::string& Text() {
    if (words_.empty()) Refuse(fmt::format("needs a value after {}", flag_));
    return std::exchange(words_, words_.subspan(1))[0];
  }

  double Real() { return Number(Text()); }
  [[nodiscard]] double Suffix() const { return Number(std::string_view(flag_).substr(2)); }

  std::int64_t Whole() {
    const double value = Real();
    if (value != std::floor(value) || std::abs(value) > INT32_MAX) {
      Refuse(fmt::format("needs a whole number after {}", flag_));
    }
    return static_cast<std::int64_t>(value);
  }

  bool Switch() {
    const std::int64_t value = Whole();
    if (value != 0 && value != 1) Refuse(fmt::format("needs 0 or 1 after {}", flag_));
    return value == 1;
  }

 private:
  [[nodiscard]] double Number(std::string_view word) const {
    if (word.starts_with('+')) word.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    if (error != std::errc() || end != word.end() || !std::isfinite(value)) {
      Refuse(fmt::format("needs a number for {}, not '{}'", flag_, word));
    }
    return value;
  }

  [[noreturn]] void Refuse(std::string_view fault) const {
    throw UsageError(fmt::format("{0} {1}; see {0} --help", program_, fault));
  }

  std::string_view program_;
  std::span<const std::string> words_;
  std::string flag_;
};

void Print(const libsvm::Printed& printed, bool quiet) {
  for (const std::string& warning : printed.warnings) PrintMessage("WARNING", warning);
  PrintResult((quiet ? "" : printed.lines) + printed.result);
}

void RunSvmTrain(std::span<const std::string> given, Control control) {
  Words words("svm-train", given);
  libsvm::TrainOptions options;
  std::optional<std::int64_t> folds;
  bool quiet = false;
  const Words::Flags flags = {
      {'s', [&] { options.type = words.Whole(); }},
      {'t', [&] { options.kernel = words.Whole(); }},
      {'d', [&] { options.degree = words.Whole(); }},
      {'g', [&] { options.gamma = words.Real(); }},
      {'r', [&] { options.coef0 = words.Real(); }},
      {'c', [&] { options.cost = words.Real(); }},
      {'n', [&] { options.nu = words.Real(); }},
      {'p', [&] { options.epsilon = words.Real(); }},
      {'m', [&] { options.cache = words.Real(); }},
      {'e', [&] { options.tolerance = words.Real(); }},
      {'h', [&] { options.shrinking = words.Switch(); }},
      {'b', [&] { options.probability = words.Switch(); }},
      {'w', [&] { options.weights.emplace_back(words.Suffix(), words.Real()); }},
      {'v', [&] { folds = words.Whole(); }},
      {'q', [&] { quiet = true; }},
  };
  const auto files = words.Parse(flags, kTrainUsage, 1, 2, control);
  if (files.empty()) return;
  // Scripts such as grid.py pipe standard error and never read it, so only a terminal gets a bar.
  const bool shows_progress = !quiet && isatty(STDERR_FILENO) == 1;
  if (folds) {
    const libsvm::Printed printed = libsvm::CrossValidate(
        files[0], options, *folds, ProgressDisplay(control, shows_progress).control);
    return Print(printed, quiet);
  }

  const std::string path =
      files.size() > 1
          ? files[1]
          : (files[0] == "-" ? "stdin" : std::filesystem::path(files[0]).filename().string()) +
                ".model";
  RefuseToOverwrite(path, {files[0]});
  std::optional<OutputFile> output(path);  // better to fail now than after training
  const libsvm::Trained trained =
      libsvm::Train(files[0], options, ProgressDisplay(control, shows_progress).control);
  if (trained.interrupted) {
    PrintMessage("note", "the best model so far goes to " + PartialPath(path));
    output.emplace(PartialPath(path));
  }
  for (const std::string& piece : trained.model) output->Write(piece);
  output->Commit(OutputFile::Flush::kLater);
  if (trained.interrupted) throw Interrupted();
  Print(trained.printed, quiet);
}

void RunSvmPredict(std::span<const std::string> given, Control control) {
  Words words("svm-predict", given);
  bool probability = false;
  bool quiet = false;
  const Words::Flags flags = {{'b', [&] { probability = words.Switch(); }},
                              {'q', [&] { quiet = true; }}};
  const auto files = words.Parse(flags, kPredictUsage, 3, 3, control);
  if (files.empty()) return;
  RefuseToOverwrite(files[2], {files[0], files[1]});
  OutputFile output(files[2]);
  const libsvm::Printed printed = libsvm::Predict(files[0], files[1], probability, output, control);
  output.Commit(OutputFile::Flush::kLater);
  Print(printed, quiet);
}

void RunSvmScale(std::span<const std::string> given, Control control) {
  Words words("svm-scale", given);
  libsvm::ScaleOptions options;
  const Words::Flags flags = {
      {'l', [&] { options.inputs.lower = words.Real(); }},
      {'u', [&] { options.inputs.upper = words.Real(); }},
      {'y',
       [&] {
         options.targets = {words.Real(), words.Real()};
       }},
      {'s', [&] { options.save = words.Text(); }},
      {'r', [&] { options.restore = words.Text(); }},
  };
  const auto files = words.Parse(flags, kScaleUsage, 1, 1, control);
  if (files.empty()) return;
  RefuseToOverwrite(options.save, {files[0]});
  OutputFile output("-");
  Print(libsvm::Scale(files[0], options, output, control), false);
}

constexpr std::array kPrograms = {
    LibsvmProgram{"svm-train", "Train an SVM, as LIBSVM's program does", RunSvmTrain},
    LibsvmProgram{"svm-predict", "Predict with a LIBSVM model", RunSvmPredict},
    LibsvmProgram{"svm-scale", "Scale a LIBSVM file", RunSvmScale},
};

}  // namespace

std::span<const LibsvmProgram> LibsvmPrograms() { return kPrograms; }

}  // namespace lamella::cli

#include "formats/libsvm/model.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>

#include "base/fail.h"
#include "base/strings.h"

namespace lamella::libsvm {
namespace {

using Names = std::array<std::string_view, 5>;
constexpr Names kTypes = {"c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"};
constexpr Names kKernels = {"linear", "polynomial", "rbf", "sigmoid", "precomputed"};

// A support vector has one coefficient column for each other class, in class order. This calls
// visit(boundary, class, column) for both classes of each boundary.
template <class Visit>
void ForEachColumn(const svm::SvmModel& svm_model, const Visit& visit) {
  if (!IsClassification(svm_model.formulation)) return visit(0, 0, 0);
  svm::ForEachPair(svm_model.classes(), [&](std::size_t pair, std::size_t a, std::size_t b) {
    visit(pair, a, b - 1);
    visit(pair, b, a);
  });
}

std::size_t ColumnsOf(const svm::SvmModel& svm_model) {
  return IsClassification(svm_model.formulation) ? svm_model.classes() - 1 : 1;
}

std::vector<std::size_t> ClassStarts(const svm::SvmModel& svm_model) {
  std::vector<std::size_t> starts(svm_model.classes() + 1);
  std::partial_sum(svm_model.support_counts.begin(), svm_model.support_counts.end(),
                   starts.begin() + 1);
  return starts;
}

std::string WriteHeader(const Model& model, std::size_t total) {
  const svm::SvmModel& svm_model = model.svm_model;
  const svm::Kernel& kernel = svm_model.kernel;
  const bool classes = IsClassification(svm_model.formulation);
  std::string text = fmt::format("svm_type {}\nkernel_type {}\n",
                                 kTypes.at(static_cast<std::size_t>(svm_model.formulation)),
                                 kKernels.at(static_cast<std::size_t>(kernel.kind)));
  const auto line = [&]<class Items, class Get = std::identity>(std::string_view key,
                                                                const Items& items, Get get = {}) {
    text += key;
    for (const auto& item : items) {
      text += fmt::format(" {:.17g}", static_cast<double>(std::invoke(get, item)));
    }
    text += '\n';
  };
  if (kernel.kind == svm::KernelKind::kPolynomial) line("degree", std::array{kernel.degree});
  if (HasGamma(kernel.kind)) line("gamma", std::array{kernel.gamma});
  if (HasCoef0(kernel.kind)) line("coef0", std::array{kernel.coef0});
  line("nr_class", std::array{ColumnsOf(svm_model) + 1});
  line("total_sv", std::array{total});
  line("rho", svm_model.boundaries, &svm::DecisionBoundary::rho);
  if (classes) line("label", model.labels);
  if (model.sigma) line("probA", std::array{*model.sigma});
  if (model.has_sigmoids) {
    line("probA", svm_model.sigmoids, &svm::PlattSigmoid::a);
    line("probB", svm_model.sigmoids, &svm::PlattSigmoid::b);
  }
  if (!model.marks.empty()) line("prob_density_marks", model.marks);
  if (classes) line("nr_sv", svm_model.support_counts);
  return text + "SV\n";
}

// The lines of a model file above "SV", keyed by their first word.
class Header {
 public:
  explicit Header(TextStream& text) : name_(text.bytes().name()) {
    for (std::string_view ahead; !(ahead = text.Peek(1 << 16)).empty();) {
      const std::size_t end = ahead.find_first_of("\r\n");
      std::istringstream words(std::string(ahead.substr(0, end)));
      text.Skip(end + (ahead.substr(end).starts_with("\r\n") ? 2 : 1), 1);
      std::string key;
      if (!(words >> key)) continue;
      if (key == "SV") return;
      if (lines_.empty() && key != "svm_type") break;
      lines_[key].assign(std::istream_iterator<std::string>(words), {});
    }
    Reject("it lacks the lines from svm_type to SV");
  }

  [[noreturn]] void Reject(std::string_view why) const {
    Fail("{} is not a valid LIBSVM model: {}; name a file that svm-train wrote", name_, why);
  }

  [[nodiscard]] bool Has(const std::string& key) const { return lines_.contains(key); }

  [[nodiscard]] std::size_t Choice(const std::string& key, const Names& names) const {
    const auto* found = std::ranges::find(names, Words(key, 1)[0]);
    if (found == names.end()) Reject(fmt::format("its {} is unknown", key));
    return found - names.begin();
  }

  [[nodiscard]] std::vector<double> Numbers(const std::string& key, std::size_t count) const {
    std::vector<double> numbers;
    for (const std::string& word : Words(key, count)) {
      std::optional<double> number = LibsvmNumber(word);
      // LIBSVM writes an infinite rho if I_up or I_low is empty, as when a class has zero weight.
      if (key == "rho" && (word == "inf" || word == "-inf")) {
        number = word == "inf" ? DBL_MAX : -DBL_MAX;
      }
      if (!number) Reject(fmt::format("its {} has {}", key, Quoted(word)));
      numbers.push_back(*number);
    }
    return numbers;
  }

  [[nodiscard]] std::vector<std::size_t> Counts(const std::string& key, std::size_t count,
                                                double most) const {
    const std::vector<double> numbers = Numbers(key, count);
    for (const double number : numbers) {
      if (number < 0 || number > most || number != std::floor(number)) {
        Reject(fmt::format("its {} is {}", key, number));
      }
    }
    return {numbers.begin(), numbers.end()};
  }

 private:
  [[nodiscard]] const std::vector<std::string>& Words(const std::string& key,
                                                      std::size_t count) const {
    if (!Has(key) || lines_.at(key).size() != count) {
      Reject(fmt::format("it needs {} with {}", key, Count(count, "value")));
    }
    return lines_.at(key);
  }

  std::string name_;
  std::map<std::string, std::vector<std::string>> lines_;
};

svm::Kernel KernelOf(const Header& header) {
  svm::Kernel kernel{static_cast<svm::KernelKind>(header.Choice("kernel_type", kKernels))};
  if (kernel.kind == svm::KernelKind::kPolynomial) {
    kernel.degree = static_cast<std::int64_t>(header.Counts("degree", 1, INT32_MAX)[0]);
  }
  if (HasGamma(kernel.kind)) kernel.gamma = header.Numbers("gamma", 1)[0];
  if (HasCoef0(kernel.kind)) kernel.coef0 = header.Numbers("coef0", 1)[0];
  if (kernel.gamma < 0) header.Reject("its gamma is negative");
  return kernel;
}

Model ModelOf(const Header& header) {
  Model model{{static_cast<svm::Formulation>(header.Choice("svm_type", kTypes)), KernelOf(header)}};
  svm::SvmModel& svm_model = model.svm_model;
  const bool classes = IsClassification(svm_model.formulation);
  const std::size_t count = classes ? header.Counts("nr_class", 1, svm::kMaxClasses)[0] : 2;
  if (count == 0) header.Reject("it has no classes");
  const std::size_t pairs = svm::PairsOf(count);
  for (const double rho : header.Numbers("rho", pairs)) {
    svm_model.boundaries.push_back({.rho = rho});
  }
  svm_model.support_counts =
      classes ? header.Counts("nr_sv", count, INT32_MAX) : header.Counts("total_sv", 1, INT32_MAX);
  if (classes) model.labels = header.Numbers("label", count);
  model.has_sigmoids = classes && header.Has("probA") && header.Has("probB");
  if (model.has_sigmoids) {
    const std::vector<double> a = header.Numbers("probA", pairs);
    const std::vector<double> b = header.Numbers("probB", pairs);
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      svm_model.sigmoids.push_back({a[pair], b[pair]});
    }
  }
  if (IsRegression(svm_model.formulation) && header.Has("probA")) {
    model.sigma = header.Numbers("probA", 1)[0];
  }
  if (svm_model.formulation == svm::Formulation::kOneClass && header.Has("prob_density_marks")) {
    model.marks = header.Numbers("prob_density_marks", kDensityMarks);
  }
  return model;
}

}  // namespace

double Model::Predict(std::span<const double> decisions, std::vector<double>* probabilities) const {
  if (IsRegression(svm_model.formulation)) return decisions[0];
  if (svm_model.formulation == svm::Formulation::kOneClass) {
    if (probabilities != nullptr) {
      const auto passed =
          std::ranges::count_if(marks, [&](double mark) { return mark <= decisions[0]; });
      const double normal = std::clamp(static_cast<double>(passed) / kDensityMarks, 0.001, 0.999);
      *probabilities = {normal, 1 - normal};
    }
    return decisions[0] > 0 ? 1 : -1;
  }
  if (probabilities == nullptr) return labels[svm_model.Vote(decisions)];
  *probabilities = svm_model.Probabilities(decisions);
  return labels[std::ranges::max_element(*probabilities) - probabilities->begin()];
}

// Values are written in the fewest digits that read back exactly. LIBSVM rounds them to eight.
std::vector<std::string> WriteModel(const Model& model, const svm::RowSource& support,
                                    ThreadPool& pool) {
  const svm::SvmModel& svm_model = model.svm_model;
  const std::size_t columns = ColumnsOf(svm_model);
  const std::vector<std::size_t> starts = ClassStarts(svm_model);
  std::vector<double> coefficients(support.rows * columns);
  ForEachColumn(svm_model, [&](std::size_t boundary, std::size_t own, std::size_t column) {
    const svm::KernelExpansion& terms = svm_model.boundaries[boundary].terms;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const std::size_t row = terms.rows[i];
      if (row >= starts[own] && row < starts[own + 1]) {
        coefficients[row * columns + column] = terms.coefficients[i];
      }
    }
  });

  constexpr std::size_t kRowsInPiece = 256;
  constexpr std::size_t kLongestItem = 40;
  const bool precomputed = svm_model.kernel.kind == svm::KernelKind::kPrecomputed;
  const std::size_t count = (support.rows + kRowsInPiece - 1) / kRowsInPiece;
  std::vector<std::string> pieces(1 + count);
  pieces[0] = WriteHeader(model, support.rows);
  pool.ForEach(count, [&](std::size_t piece) {
    const IndexRange rows = IndexRange::Even(support.rows, piece, count);
    std::string text;
    std::string line;
    svm::RowBuffer buffer;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const svm::SparseRow entries = support.get(row, buffer);
      const std::size_t written = precomputed ? 1 : entries.indices.size();
      line.resize(std::max(line.size(), (columns + written + 1) * kLongestItem));
      char* at = line.data();
      for (std::size_t i = 0; i < columns; ++i) {
        at = fmt::format_to(at, FMT_COMPILE("{} "), coefficients[row * columns + i]);
      }
      for (std::size_t i = 0; i < written; ++i) {
        at = fmt::format_to(at, FMT_COMPILE("{}:{} "), entries.indices[i], entries.values[i]);
      }
      text.append(line.data(), at) += '\n';
    }
    pieces[1 + piece] = std::move(text);
  });
  return pieces;
}

LoadedModel ReadModel(const std::filesystem::path& path, ThreadPool& pool) {
  TextStream text(ByteStream(path), "utf-8");
  const Header header(text);
  Model model = ModelOf(header);
  svm::SvmModel& svm_model = model.svm_model;
  Data support = Data::ReadAll(text, ColumnsOf(svm_model), pool);
  const std::vector<std::size_t> starts = ClassStarts(svm_model);
  if (text.lacks_last_end()) header.Reject("its last line has no end, so it may be cut short");
  for (const std::size_t stated : {starts.back(), header.Counts("total_sv", 1, INT32_MAX)[0]}) {
    if (support.rows().size() == stated) continue;
    header.Reject(fmt::format("it should have {}, and has {}", Count(stated, "support vector"),
                              support.rows().size()));
  }
  if (svm_model.kernel.kind == svm::KernelKind::kPrecomputed) support.RequireSerials(INT32_MAX);
  ForEachColumn(svm_model, [&](std::size_t boundary, std::size_t own, std::size_t column) {
    for (std::size_t row = starts[own]; row < starts[own + 1]; ++row) {
      svm_model.boundaries[boundary].terms.Add(static_cast<std::uint32_t>(row),
                                               support.rows()[row].labels[column]);
    }
  });
  return {std::move(model), std::move(support)};
}

}  // namespace lamella::libsvm

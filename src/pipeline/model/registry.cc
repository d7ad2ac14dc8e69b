#include "pipeline/model/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "lamella/pipeline/learners.h"
#include "linear/learners.h"
#include "net/learners.h"
#include "net/recurrent/cells/elman.h"
#include "net/recurrent/cells/gamma.h"
#include "net/recurrent/cells/gru.h"
#include "net/recurrent/cells/jordan.h"
#include "net/recurrent/cells/lstm.h"
#include "net/recurrent/recurrent_learner.h"
#include "pnn/learner.h"
#include "svm/learner.h"

namespace lamella {
namespace {

struct Entry {
  std::string_view name;
  std::string_view family;
  std::unique_ptr<Learner> (*make)();
  std::string_view flag;  // the option that selects it over an earlier entry of the same name

  [[nodiscard]] bool Has(std::string_view option) const {
    return std::ranges::count(make()->Declare(), option, &Option::name) > 0;
  }
  [[nodiscard]] Message Called() const {
    return flag.empty() ? Message(name) : MakeMessage("{} --{}", name, flag);
  }
};

// A learner that is listed here gets the command line, the model file and the common tests.
constexpr std::array kLearners = {
    Entry{"mlp", "Networks", net::MakeMlp},
    Entry{"backprop", "Networks", net::MakeBackprop},
    Entry{"svm", "SVMs", [] { return svm::MakeSvm(); }},
    Entry{"pnn", "Probabilistic neural nets", pnn::MakePnn},
    Entry{"linear-svm", "Linear models", linear::MakeLinearSvm},
    Entry{"logistic", "Linear models", linear::MakeLogistic},
    Entry{"perceptron", "Online learners", linear::MakePerceptron},
    Entry{"winnow", "Online learners", linear::MakeWinnow},
    Entry{"lms", "Online learners", linear::MakeLms},
    Entry{"logistic", "Online learners", linear::MakeStreamingLogistic, "stream"},
    Entry{"elman", "Recurrent nets", [] { return net::MakeRecurrent(net::ElmanType()); }},
    Entry{"jordan", "Recurrent nets", [] { return net::MakeRecurrent(net::JordanType()); }},
    Entry{"gamma", "Recurrent nets", [] { return net::MakeRecurrent(net::GammaType()); }},
    Entry{"gru", "Recurrent nets", [] { return net::MakeRecurrent(net::GruType()); }},
    Entry{"lstm", "Recurrent nets", [] { return net::MakeRecurrent(net::LstmType()); }},
};

// Merges the options of the learners in a family, noting where their defaults differ and which
// learners have an option that not all of them have.
std::vector<OptionInfo> OptionsOf(std::string_view family) {
  std::vector<OptionInfo> options;
  struct Uses {
    std::vector<std::string_view> learners;
    std::vector<std::string> defaults;  // each as "learner: value"
    std::set<std::string> values;
  };
  std::map<std::string, Uses> uses;
  for (const Entry& entry : kLearners) {
    if (entry.family != family) continue;
    for (const auto learner = entry.make(); const Option& option : learner->Declare()) {
      auto& [learners, defaults, values] = uses[option.name];
      if (learners.empty()) options.push_back(InfoOf(option));
      learners.push_back(entry.name);
      defaults.push_back(fmt::format("{}: {}", entry.name, option.get()));
      values.insert(option.get());
    }
  }
  for (OptionInfo& option : options) {
    const auto& [learners, defaults, values] = uses[option.name];
    if (values.size() > 1) option.defaults = fmt::to_string(fmt::join(defaults, "; "));
    if (std::ssize(learners) < std::ranges::count(kLearners, family, &Entry::family)) {
      option.help = fmt::format("({}) {}", fmt::join(learners, ", "), option.help);
    }
  }
  return options;
}

void RefuseOptionsOfOthers(const Entry& own, const Settings& settings) {
  for (const auto& setting : settings) {
    if (own.Has(setting.first)) continue;
    Message others;
    for (const Entry& other : kLearners) {
      if (other.Has(setting.first)) others += (others.empty() ? "" : " or ") + other.Called();
    }
    if (others.empty()) continue;
    Fail<UsageError>("{} has no option --{}; it goes with --learner {}", own.Called(),
                     setting.first, others);
  }
}

const Entry& EntryFor(std::string_view name, const Settings& settings) {
  const Entry* entry = nullptr;
  for (const Entry& listed : kLearners) {
    if (listed.name == name && (listed.flag.empty() || settings.contains(listed.flag))) {
      entry = &listed;
    }
  }
  if (entry != nullptr) return *entry;
  Fail<UsageError>("there is no learner {}; there are {}", Quoted(name),
                   QuotedList(LearnerNames()));
}

}  // namespace

bool HasOption(std::string_view name, const Settings& settings, std::string_view option) {
  return EntryFor(name, settings).Has(option);
}

std::unique_ptr<Learner> MakeLearner(std::string_view name, const Settings& settings,
                                     const KernelFunction& kernel) {
  const Entry& entry = EntryFor(name, settings);
  if (kernel && name != "svm") Fail<UsageError>("{} takes no kernel function; svm does", name);
  std::unique_ptr<Learner> learner = kernel ? svm::MakeSvm(kernel) : entry.make();
  RefuseOptionsOfOthers(entry, settings);
  Apply(settings, learner->Declare(), name);
  learner->CheckOptions();
  return learner;
}

std::vector<std::string> LearnerNames() {
  std::vector<std::string> names;
  for (const Entry& entry : kLearners) {
    if (entry.flag.empty()) names.emplace_back(entry.name);
  }
  return names;
}

std::vector<OptionInfo> OptionsOfLearner(std::string_view name, const Settings& settings) {
  return Mapped(MakeLearner(name, settings, nullptr)->Declare(),
                [](const Option& option) { return InfoOf(option); });
}

std::vector<OptionGroup> LearnerOptions() {
  std::vector<OptionGroup> groups;
  for (const Entry& entry : kLearners) {
    if (!groups.empty() && groups.back().family == entry.family) continue;
    groups.push_back({std::string(entry.family), OptionsOf(entry.family)});
  }
  return groups;
}

}  // namespace lamella

#include "pipeline/model/registry.h"

#include <algorithm>
#include <array>
#include <map>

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
  std::map<std::string, std::vector<std::pair<std::string_view, std::string>>> defaults;
  for (const Entry& entry : kLearners) {
    if (entry.family != family) continue;
    const std::unique_ptr<Learner> learner = entry.make();
    for (const Option& option : learner->Declare()) {
      auto& values = defaults[option.name];
      if (values.empty()) options.emplace_back(InfoOf(option)).defaults.clear();
      values.emplace_back(entry.name, option.get());
    }
  }
  for (OptionInfo& option : options) {
    const auto& values = defaults[option.name];
    for (const auto& [learner, value] : values) {
      option.defaults +=
          fmt::format("{}{}: {}", option.defaults.empty() ? "" : "; ", learner, value);
    }
    const auto same = [&](const auto& value) { return value.second == values[0].second; };
    if (std::ranges::all_of(values, same)) option.defaults = values[0].second;
    if (std::cmp_equal(values.size(), std::ranges::count(kLearners, family, &Entry::family))) {
      continue;
    }
    std::string owners;
    for (const auto& value : values) {
      owners += fmt::format("{}{}", owners.empty() ? "" : ", ", value.first);
    }
    option.help = fmt::format("({}) {}", owners, option.help);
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
    Fail<UsageError>("{} has no option {}; it goes with --learner {}", own.Called(),
                     Quoted(setting.first), others);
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
  const std::unique_ptr<Learner> learner = MakeLearner(name, settings, nullptr);
  std::vector<OptionInfo> options;
  for (const Option& option : learner->Declare()) {
    options.push_back(InfoOf(option));
  }
  return options;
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

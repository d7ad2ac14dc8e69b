#include "net/graph/blueprint_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "net/layers/registry.h"

namespace lamella::net {
namespace {

constexpr std::size_t kMaxLayers = 1000;

// Looks up the plan's activation among `choices`.
template <class T, std::size_t kCount>
std::optional<T> FindActivation(const LayerPlan& plan, const Names<T, kCount>& choices) {
  if (plan.activation.empty()) return std::nullopt;
  std::vector<std::string_view> words;
  for (const auto& [word, value] : choices) {
    if (word == plan.activation) return value;
    words.push_back(word);
  }
  FailAt(plan, "its activation must be one of {}, not {}", fmt::join(words, ", "),
         Quoted(plan.activation));
}

// Makes the checks that need no other layer.
void CheckLayer(const LayerPlan& plan) {
  const auto require = [&](bool holds, const Message& fault) {
    if (!holds) FailAt(plan, fault);
  };
  const bool is_output = plan.name == kOutputName;
  require(plan.name != kInputName, "that name stands for all the columns, so choose another");
  require(!plan.from.empty(), "it has no source");
  const LayerType& type = TypeOf(plan.kind);
  require(plan.from.size() == 1 || type.many_sources,
          "it takes only one source; join several first");
  require(!plan.size.empty() || !type.spatial, "it needs a size");
  require(!plan.HasWeights() || plan.units > 0 || !plan.tie.empty() || !plan.weights.empty() ||
              is_output,
          "it needs units");
  require(!plan.transposed || !plan.tie.empty(), "transposed goes with a tie");
  require(plan.tie.empty() || (plan.weights.empty() && plan.mask.empty()),
          "it has a tie, so its weights and mask belong with the other layer");
  for (const std::vector<float>& row : plan.mask) {
    require(std::ranges::all_of(row, [](float link) { return link == 0 || link == 1; }),
            "a mask holds only 0 and 1");
  }
  // These throw for an unknown activation.
  if (is_output) OutputActivationOf(plan);
  if (!is_output) ActivationOf(plan);
}

// Orders the layers by a depth-first search, which also finds cycles and unknown names.
class TopologicalSort {
 public:
  explicit TopologicalSort(const std::vector<LayerPlan>& layers) {
    for (const LayerPlan& plan : layers) {
      CheckLayer(plan);
      const auto [other, is_new] = by_name_.emplace(plan.name, &plan);
      if (!is_new) FailAt(plan, "line {} has that name too", other->second->line);
    }
    if (!by_name_.contains(kOutputName)) Fail<UsageError>("the net has no layer named 'output'");
    for (const LayerPlan& plan : layers) Visit(plan);
  }

  [[nodiscard]] const std::vector<const LayerPlan*>& sorted() const { return sorted_; }

  [[nodiscard]] const LayerPlan& Find(const LayerPlan& asker, const std::string& name) const {
    const auto found = by_name_.find(name);
    if (found != by_name_.end()) return *found->second;
    FailAt(asker, "there is no layer {}; columns(...) takes the data's columns", Quoted(name));
  }

 private:
  void Visit(const LayerPlan& plan) {
    if (std::ranges::count(sorted_, &plan) > 0) return;
    if (const auto start = std::ranges::find(path_, &plan); start != path_.end()) {
      std::string cycle = plan.name;
      for (auto step = path_.end(); step != start;) cycle += " -> " + (*--step)->name;
      FailAt(plan, "it lies on a cycle: " + Printable(cycle));
    }
    path_.push_back(&plan);
    for (const std::string& name : plan.from) {
      if (!TypeOf(plan.kind).reads_columns && name != kInputName) Visit(Find(plan, name));
    }
    path_.pop_back();
    sorted_.push_back(&plan);
  }

  std::map<std::string_view, const LayerPlan*> by_name_;
  std::vector<const LayerPlan*> path_;
  std::vector<const LayerPlan*> sorted_;
};

void CheckTie(const LayerPlan& plan, const LayerPlan& owner) {
  if (!owner.HasWeights() || !owner.tie.empty()) {
    FailAt(plan, "{} has no weights of its own to share", Quoted(owner.name));
  }
  if (Learns(plan) != Learns(owner)) {
    FailAt(plan, "it shares weights with {}, so both must be frozen or neither",
           Quoted(owner.name));
  }
}

}  // namespace

void FailAt(const LayerPlan& plan, const Message& fault) {
  Fail<UsageError>("{}layer {}: {}",
                   plan.line > 0 ? fmt::format("line {} of the net, ", plan.line) : "",
                   Quoted(plan.name), fault);
}

std::vector<LayerPlan> CheckedAndSorted(const std::vector<LayerPlan>& layers) {
  if (layers.size() > kMaxLayers) Fail<UsageError>("a net may have {} layers", kMaxLayers);
  const TopologicalSort sort(layers);
  // For each layer that leads to the output, whether a gradient flows back to it.
  std::map<std::string_view, bool> reached = {{kOutputName, true}};
  for (auto next = sort.sorted().rbegin(); next != sort.sorted().rend(); ++next) {
    const LayerPlan& plan = **next;
    if (!reached.contains(plan.name)) FailAt(plan, "it does not lead to the output");
    if (!plan.tie.empty()) CheckTie(plan, sort.Find(plan, plan.tie));
    if (Learns(plan) && !reached[plan.name]) {
      FailAt(plan, "no gradient reaches it through threshold units, so give it frozen=yes");
    }
    const bool passes =
        reached[plan.name] && (plan.activation != "threshold" || plan.name == kOutputName);
    for (const std::string& name : plan.from) {
      if (!TypeOf(plan.kind).reads_columns) reached[name] |= passes;
    }
  }
  return Mapped(sort.sorted(), [](const LayerPlan* plan) { return *plan; });
}

Blueprint BlueprintOf(const Options& options) {
  if (!options.net.empty()) return Blueprint::Parse(options.net);
  Blueprint stack;
  std::string below(kInputName);
  for (const std::size_t units : *options.hidden) {
    const std::string name = fmt::format("hidden{}", stack.layers.size() + 1);
    stack.layers.push_back({.name = name,
                            .from = {std::exchange(below, name)},
                            .units = static_cast<std::int64_t>(units)});
  }
  stack.layers.push_back({.name = std::string(kOutputName), .from = {below}});
  return stack;
}

std::optional<Activation> ActivationOf(const LayerPlan& hidden) {
  return FindActivation(hidden, kActivationNames);
}

std::optional<OutputActivation> OutputActivationOf(const LayerPlan& output) {
  return FindActivation(output, kOutputActivationNames);
}

bool Learns(const LayerPlan& plan) {
  return plan.HasWeights() && !plan.frozen &&
         (plan.activation != "threshold" || plan.name == kOutputName);
}

bool HasSomethingToLearn(const Options& options) {
  return options.epochs != 0 &&
         (options.net.empty() || std::ranges::any_of(BlueprintOf(options).layers, Learns));
}

bool GivesWeights(const Options& options) {
  const auto gives = [](const LayerPlan& plan) { return !plan.weights.empty(); };
  return !options.net.empty() && std::ranges::any_of(BlueprintOf(options).layers, gives);
}

}  // namespace lamella::net

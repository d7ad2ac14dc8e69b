#include "pipeline/model/ensemble.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/append.h"
#include "base/fail.h"
#include "base/strings.h"
#include "data/readers/registry.h"
#include "learner/distributions/calibration.h"
#include "learner/distributions/parameters.h"
#include "pipeline/model/single_model.h"

namespace lamella {
namespace {

// Calls visit(member, share, warnings) for each member. Each column gets the warnings of the member
// that had the fewest in it, since a category that is new to one member may be known to the others.
template <class Visit>
void ForEachMember(const Ensemble& model, EncodingWarnings& warnings, const Visit& visit) {
  const std::vector<Ensemble::Component> members = model.Components();
  std::vector<EncodingWarnings> own(members.size());
  // For each column, among the members that read it.
  std::map<std::string_view, std::size_t> fewest_warnings;
  for (std::size_t i = 0; i < own.size(); ++i) {
    visit(members[i].model, members[i].share, own[i]);
    for (const FeatureColumn& input : members[i].model.preprocessor.inputs.features) {
      std::size_t& least = fewest_warnings.try_emplace(input.column, i).first->second;
      if (own[i].CellsIn(input.column) < own[least].CellsIn(input.column)) least = i;
    }
  }
  for (const auto& [column, member] : fewest_warnings) {
    warnings.Add(own[member], std::string(column));
  }
}

using ColumnsByName = std::map<std::string_view, const ColumnInfo*>;

ColumnsByName FeaturesOf(const ModelInfo& model) {
  ColumnsByName features;
  for (const ColumnInfo& column : model.columns) {
    if (IsFeature(column.kind)) features[column.name] = &column;
  }
  return features;
}

// Throws Error unless the predictions of two models can be averaged.
void RequireAlike(const ModelInfo& a, const ModelInfo& b) {
  const auto require = [](bool same, std::string_view what) {
    if (!same) Fail("models can be joined only if they have the same {}", what);
  };
  const auto same_name = [](const auto& x, const auto& y) { return x.first == y.first; };
  const auto same_classes = [](const TargetInfo& x, const TargetInfo& y) {
    return x.classes == y.classes && x.one_class == y.one_class;
  };
  const auto has_classes = [](const TargetInfo& target) { return !target.classes.empty(); };
  require(
      a.has_probabilities == b.has_probabilities || std::ranges::none_of(a.targets, has_classes),
      "kind of answer");
  require(a.sequences == b.sequences, "sequences");
  require(std::ranges::equal(FeaturesOf(a), FeaturesOf(b), same_name), "columns");
  require(std::ranges::equal(a.targets, b.targets, same_classes), "targets and classes");
}

// Whether a target has the placeholder name that the labels of an array or a LIBSVM file get.
bool IsUnnamed(const ModelInfo& model, std::size_t target) {
  const std::string number = model.targets.size() > 1 ? fmt::format("_{}", target + 1) : "";
  const std::string& name = model.targets[target].name;
  return name == "target" + number || name == kLabelColumn + number;
}

// Compares two unnamed targets by their data. They differ if the same inputs came with another
// mean, or if their means lie many standard deviations apart.
bool LookLikeDifferentTargets(const ModelImpl& a, const ModelImpl& b, std::size_t target) {
  constexpr double kStandardDeviations = 3;
  const TargetEncoder& one = a.targets()[target];
  const TargetEncoder& other = b.targets()[target];
  const auto same_distribution = [](const FeatureColumn* x, const FeatureColumn* y) {
    return x->distribution && x->distribution == y->distribution;
  };
  if (a.info().training_rows == b.info().training_rows &&
      a.info().preparation == b.info().preparation && a.As<SingleModel>() != nullptr &&
      std::ranges::equal(a.FeatureColumns(), b.FeatureColumns(), same_distribution)) {
    return std::abs(one.baseline[0] - other.baseline[0]) > 1e-9 * std::abs(one.baseline[0]);
  }
  const bool scaled =
      !a.info().preparation.contains("scale") && !b.info().preparation.contains("scale");
  return !one.Output().is_classification() && scaled &&
         std::abs(one.baseline[0] - other.baseline[0]) >
             kStandardDeviations * (one.scaler.scale + other.scaler.scale);
}

// Throws Error unless models that were trained separately all predict the same target.
void RequireSameTarget(std::span<const Model> models, std::size_t target) {
  const TargetInfo& first = models[0].info().targets[target];
  std::string name;
  for (const Model& model : models) {
    const TargetInfo& own = model.info().targets[target];
    if (own.threshold.has_value() != first.threshold.has_value()) {
      Fail("models can be joined only if all or none of them have a threshold for {}",
           Quoted(first.name));
    }
    if (own.costs != first.costs) {
      Fail("models can be joined only if they have the same costs for {}", Quoted(first.name));
    }
    const bool unnamed = IsUnnamed(model.info(), target);
    if ((unnamed || IsUnnamed(models[0].info(), target)) &&
        LookLikeDifferentTargets(models[0].impl(), model.impl(), target)) {
      Fail(
          "models can be joined only if they have the same target, and these were trained on "
          "values that look like different ones; if they are one, give the targets the same name");
    }
    if (unnamed) continue;
    if (name.empty()) name = own.name;
    if (Folded(own.name) != Folded(name)) {
      Fail("models can be joined only if they have the same target, and these predict {} and {}",
           Quoted(name), Quoted(own.name));
    }
  }
}

// Merges one more member's features into `columns`. A column is an input if any member uses it, and
// numeric only if every such member takes it as numbers.
void JoinColumns(const ColumnsByName& more, std::vector<ColumnInfo>& columns) {
  for (ColumnInfo& column : columns) {
    if (!IsFeature(column.kind)) continue;
    const ColumnInfo& other = *more.at(column.name);
    if (IsInput(other.kind) && (!IsInput(column.kind) || column.kind == ColumnKind::kNumber)) {
      column.kind = other.kind;
    }
    column.gaps += other.gaps;
    if (column.detail != other.detail) column.detail.clear();
    column.width = std::max(column.width, other.width);
    column.first_index = std::min(column.first_index, other.first_index);
  }
}

// Returns how far a member's mean training target lies from the mean of all the members, or 0 if
// chance could explain the difference. The ensemble may be biased by that much on rows like that
// member's.
double OffsetOf(const ModelSchema& member, std::size_t index, double joint_mean) {
  constexpr double kStandardErrors = 3;
  const TargetEncoder& target = member.targets[index];
  const double by_chance = kStandardErrors * target.scaler.scale /
                           std::sqrt(static_cast<double>(member.info.training_rows));
  const double offset = target.baseline[0] - joint_mean;
  return std::abs(offset) > by_chance ? offset : 0;
}

DistributionModel PooledDistribution(const Ensemble& joined, std::size_t index, double joint_mean) {
  return Pooled(Mapped(joined.Components(), [&](const Ensemble::Component& member) {
    return JoinedDistributions{member.model.info().targets[index].distribution, member.share,
                               OffsetOf(member.model.schema(), index, joint_mean)};
  }));
}

// Returns the weighted mean of the members' decision thresholds, if every member has one.
std::optional<Threshold> MeanThreshold(const Ensemble& joined, std::size_t index) {
  Threshold mean{.of_class = 1, .probability = 0};
  for (std::size_t i = 0; const Model& member : joined.members()) {
    const std::optional<Threshold>& own = member.info().targets[index].threshold;
    if (!own) return std::nullopt;
    mean.probability +=
        joined.shares()[i++] * (own->of_class == 1 ? own->probability : 1 - own->probability);
  }
  return mean;
}

void JoinTarget(const Ensemble& joined, std::size_t index, ModelSchema& schema) {
  const TargetInfo& first = joined.members()[0].info().targets[index];
  TargetInfo target{first.name, first.classes, first.one_class};
  std::vector<double> baseline;
  for (const auto& [member, share] : joined.Components()) {
    AddMultiple(baseline, member.targets()[index].baseline, share);
  }
  target.distribution = PooledDistribution(joined, index, baseline[0]);
  target.costs = first.costs;
  target.threshold = MeanThreshold(joined, index);
  schema.info.targets[index] = std::move(target);
  schema.targets[index].baseline = std::move(baseline);
  schema.targets[index].scaler = Scaler();
}

}  // namespace

Ensemble::Ensemble(std::vector<Model> members, std::vector<double> shares,
                   std::size_t training_rows)
    : members_(std::move(members)), shares_(std::move(shares)) {
  if (members_.empty() || shares_.size() != members_.size() || !(std::ranges::min(shares_) > 0) ||
      !(std::abs(std::accumulate(shares_.begin(), shares_.end(), 0.0) - 1) < 1e-9)) {
    Fail("the members' shares do not add up to 1");
  }
  for (const auto& [member, share] : Components()) {
    if (member.info().series) Fail("models of a series cannot be joined");
    if (member.preprocessor.kernel_matrix) {
      Fail("a precomputed kernel has columns that no other model shares");
    }
  }
  const ModelInfo& first = members_[0].info();
  schema_ = members_[0].impl().schema();
  ModelInfo& info = schema_.info;
  info.curves = {};
  info.training_rows = training_rows;
  auto rows = static_cast<double>(first.training_rows);
  for (const Model& member : std::span(members_).subspan(1)) {
    const ModelInfo& own = member.info();
    RequireAlike(first, own);
    JoinColumns(FeaturesOf(own), info.columns);
    rows += static_cast<double>(own.training_rows);
    if (own.learner != info.learner) info.learner = kMixture;
    if (own.stop_reason != info.stop_reason) info.stop_reason = "various";
    std::erase_if(info.settings, [&](const auto& setting) {
      const auto found = own.settings.find(setting.first);
      return found == own.settings.end() || *found != setting;
    });
    // The mean is sure to be monotone only if every member is.
    std::erase_if(info.preparation, [&](const auto& option) {
      return option.first == "monotone" && std::ranges::count(own.preparation, option) == 0;
    });
  }
  // Members that were trained on the same rows have each counted the same missing values.
  const double once = std::min(static_cast<double>(training_rows) / std::max(rows, 1.0), 1.0);
  for (ColumnInfo& column : info.columns) {
    column.gaps = std::llround(once * static_cast<double>(column.gaps));
  }
  for (std::size_t i = 0; i < info.targets.size(); ++i) JoinTarget(*this, i, schema_);
}

std::shared_ptr<ModelImpl> Ensemble::Mix(std::span<const Model> models,
                                         std::span<const double> weights,
                                         std::optional<std::size_t> rows) {
  if (models.size() == 1) return models[0].impl().Clone(nullptr);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<Model> members;
  std::vector<double> shares;
  std::size_t most_rows = 0;
  for (std::size_t i = 0; i < models.size(); ++i) {
    most_rows = std::max(most_rows, models[i].info().training_rows);
    const auto* nested = models[i].impl().As<Ensemble>();
    Append(members, nested != nullptr ? nested->members() : models.subspan(i, 1));
    for (const auto& [member, share] : models[i].impl().Components()) {
      shares.push_back(share * weights[i] / total);
    }
  }
  return std::make_shared<Ensemble>(std::move(members), std::move(shares),
                                    rows.value_or(most_rows));
}

Model Model::Join(std::span<const Model> members) {
  constexpr std::size_t kMostRows = std::size_t{1} << 48;  // so that their sum cannot wrap
  if (members.empty()) Fail<UsageError>("there are no models to join");
  std::vector<double> weights;
  std::size_t rows = 0;
  for (const Model& member : members) {
    const ModelInfo& own = member.info();
    if (own.learner != members[0].info().learner ||
        own.has_probabilities != members[0].info().has_probabilities) {
      Fail("models can be joined only if they have the same learner");
    }
    if (own.training_rows == 0 || own.training_rows > kMostRows) {
      Fail("a member has no sound number of rows");
    }
    weights.push_back(static_cast<double>(own.training_rows));
    rows += own.training_rows;
  }
  Model joined(Ensemble::Mix(members, weights, rows));
  for (std::size_t i = 0; i < joined.info().targets.size(); ++i) RequireSameTarget(members, i);
  return joined;
}

std::string Ensemble::Describe() const {
  return fmt::format("{} joined, the first of them with {}", Count(members_.size(), "model"),
                     members_[0].impl().Describe());
}

Predicted Ensemble::Predict(const Table& table, const Rows& rows, ThreadPool& pool,
                            EncodingWarnings& warnings) const {
  Predicted means;
  ForEachMember(*this, warnings, [&](const ModelImpl& member, double share, EncodingWarnings& own) {
    AddWeighted(means, member.Predict(table, rows, pool, own), share);
  });
  ChooseLabels(info().targets, means);
  for (std::size_t i = 0; i < means.size(); ++i) {
    for (Distributions::Batch& batch : means[i].distributions.batches) {
      batch.model = info().targets[i].distribution;
    }
  }
  return means;
}

std::vector<double> Ensemble::Decide(const Table& table, ThreadPool& pool,
                                     EncodingWarnings& warnings) const {
  RefuseIf(info().learner == kMixture, "a mixture of learners has no decision values");
  std::vector<double> means;
  ForEachMember(*this, warnings, [&](const ModelImpl& member, double share, EncodingWarnings& own) {
    AddMultiple(means, member.Decide(table, pool, own), share);
  });
  return means;
}

Predicted Ensemble::Step(const Table& /*rows*/, StepState& /*state*/, ThreadPool& /*pool*/,
                         EncodingWarnings& /*warnings*/) const {
  Fail<UsageError>("a joined model has no state; step its members");
}

std::size_t Ensemble::StateWidth() const {
  std::size_t width = 0;
  for (const Model& member : members_) width += member.impl().StateWidth();
  return width;
}

std::vector<ops::Value> Ensemble::Lower(RawColumns& columns, LoweredState& state) const {
  const auto all =
      Mapped(members_, [&](const Model& member) { return member.impl().Lower(columns, state); });
  std::vector<ops::Value> means(targets().size());
  for (std::size_t target = 0; target < means.size(); ++target) {
    const auto families = Mapped(members_, [&](const Model& member) {
      return member.info().targets[target].distribution.family;
    });
    means[target] =
        LowerAverage(Mapped(all, [&](const auto& own) { return own[target]; }), families, shares_);
  }
  return means;
}

std::shared_ptr<ModelImpl> Ensemble::Clone(const Edit& edit) const {
  auto copy = std::make_shared<Ensemble>(*this);
  if (!edit) return copy;
  for (Model& member : copy->members_) member = Model(member.impl().Clone(edit));
  return copy;
}

std::vector<Ensemble::Component> Ensemble::Components() const {
  std::vector<Component> all;
  all.reserve(members_.size());
  for (std::size_t m = 0; m < members_.size(); ++m) {
    all.push_back({dynamic_cast<const SingleModel&>(members_[m].impl()), shares_[m]});
  }
  return all;
}

}  // namespace lamella

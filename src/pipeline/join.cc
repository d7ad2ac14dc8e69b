#include "pipeline/join.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/strings.h"
#include "learner/metrics.h"

namespace lamella {
namespace {

double ShareOf(const Model& member, const ModelInfo& whole) {
  return static_cast<double>(member.info().training_rows) /
         static_cast<double>(whole.training_rows);
}

template <class T>
void AddShare(std::vector<T>& sums, const std::vector<T>& terms, double share) {
  sums.resize(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += static_cast<T>(share * terms[i]);
}

// Calls visit(member, share, surprises).
template <class Visit>
void ForEachMember(const ModelParts& model, Surprises& surprises, const Visit& visit) {
  std::vector<Surprises> own(model.members.size());
  std::map<std::string_view, std::size_t> least_surprised;  // of those that use a column
  for (std::size_t i = 0; i < own.size(); ++i) {
    const ModelParts& member = model.members[i].parts();
    visit(member, ShareOf(model.members[i], model.info), own[i]);
    for (const InputRule& input : member.inputs.rules) {
      std::size_t& least = least_surprised.try_emplace(input.column, i).first->second;
      if (own[i].CellsIn(input.column) < own[least].CellsIn(input.column)) least = i;
    }
  }
  for (const auto& [column, member] : least_surprised) {
    surprises.Add(own[member], std::string(column));
  }
}

using Features = std::map<std::string_view, const ColumnInfo*>;

Features FeaturesOf(const ModelInfo& model) {
  Features features;
  for (const ColumnInfo& column : model.columns) {
    if (IsFeature(column.kind)) features[column.name] = &column;
  }
  return features;
}

void RequireJoinable(const ModelParts& member) {
  constexpr std::size_t kMostRows = std::size_t{1} << 48;  // so that their sum cannot wrap
  if (member.kernel_matrix) Fail("a precomputed kernel has columns that no other model shares");
  if (member.info.training_rows == 0 || member.info.training_rows > kMostRows) {
    Fail("a member has no sound number of rows");
  }
}

void RequireAlike(const ModelInfo& a, const ModelInfo& b) {
  const auto require = [](bool same, std::string_view what) {
    if (!same) Fail("models can be joined only if they have the same {}", what);
  };
  const auto same_name = [](const auto& x, const auto& y) { return x.first == y.first; };
  const auto same_classes = [](const TargetInfo& x, const TargetInfo& y) {
    return x.classes == y.classes && x.one_class == y.one_class;
  };
  require(a.learner == b.learner && a.has_probabilities == b.has_probabilities, "learner");
  require(std::ranges::equal(FeaturesOf(a), FeaturesOf(b), same_name), "columns");
  require(std::ranges::equal(a.targets, b.targets, same_classes), "targets and classes");
}

// A column is an input if it is one for any member, and numbers only if it is for all of those.
void JoinColumns(const Features& more, std::vector<ColumnInfo>& columns) {
  for (ColumnInfo& column : columns) {
    if (!IsFeature(column.kind)) continue;
    const ColumnInfo& other = *more.at(column.name);
    if (IsInput(other.kind) && (!IsInput(column.kind) || column.kind == ColumnKind::kNumber)) {
      column.kind = other.kind;
    }
    column.gaps += other.gaps;
    column.detail.clear();
    column.width = std::max(column.width, other.width);
    column.first_index = std::min(column.first_index, other.first_index);
  }
}

// The members' errors are, if anything, wider than those of their mean.
void JoinTarget(std::size_t index, ModelParts& joined) {
  const TargetInfo& first = joined.members[0].info().targets[index];
  TargetInfo target{first.name, first.classes, first.one_class};
  std::vector<double> baseline;
  bool all_have_errors = true;
  bool all_have_thresholds = true;
  double bar = 0;  // for the second class
  for (const Model& member : joined.members) {
    const TargetInfo& own = member.info().targets[index];
    const double share = ShareOf(member, joined.info);
    AddShare(baseline, member.parts().targets[index].baseline, share);
    AddShare(target.errors, own.errors, share);
    all_have_errors &= own.errors.size() == first.errors.size();
    all_have_thresholds &= own.threshold.has_value();
    if (!own.threshold) continue;
    const auto [of_class, probability] = *own.threshold;
    bar += share * (of_class == 1 ? probability : 1 - probability);
  }
  if (!all_have_errors) target.errors.clear();
  if (all_have_thresholds) target.threshold = {1, bar};
  joined.info.targets[index] = std::move(target);
  joined.targets[index].baseline = std::move(baseline);
  joined.targets[index].scaler = Scaler();
}

}  // namespace

Model Model::Join(std::span<const Model> members) {
  const auto joined = std::make_shared<ModelParts>();
  for (const Model& model : members) {
    for (const Model& member : model.members().empty() ? std::span(&model, 1) : model.members()) {
      joined->members.push_back(member);
    }
  }
  if (joined->members.empty()) Fail<UsageError>("there are no models to join");
  if (joined->members.size() == 1) return joined->members[0];

  const ModelParts& first = joined->members[0].parts();
  joined->habits = first.habits;
  joined->targets = first.targets;
  ModelInfo& info = joined->info = first.info;
  info.curves = {};
  for (const Model& member : joined->members) RequireJoinable(member.parts());
  for (const Model& member : std::span(joined->members).subspan(1)) {
    const ModelInfo& own = member.info();
    RequireAlike(first.info, own);
    JoinColumns(FeaturesOf(own), info.columns);
    info.training_rows += own.training_rows;
    if (own.stop_reason != info.stop_reason) info.stop_reason = "various";
    std::erase_if(info.settings, [&](const auto& setting) {
      const auto found = own.settings.find(setting.first);
      return found == own.settings.end() || *found != setting;
    });
  }
  for (std::size_t i = 0; i < info.targets.size(); ++i) JoinTarget(i, *joined);
  return Model(joined);
}

std::vector<TargetPredictions> PredictJointly(const ModelParts& model, const Table& table,
                                              const Rows& rows, Team& team, Surprises& surprises) {
  std::vector<TargetPredictions> means(model.targets.size());
  ForEachMember(model, surprises, [&](const ModelParts& member, double share, Surprises& own) {
    for (std::size_t i = 0; const TargetPredictions& one : member.Predict(table, rows, team, own)) {
      AddShare(means[i].values, one.values, share);
      AddShare(means[i].probabilities, one.probabilities, share);
      AddShare(means[i++].scores, one.scores, share);
    }
  });
  for (std::size_t i = 0; i < means.size(); ++i) {
    const TargetInfo& target = model.info.targets[i];
    const std::size_t classes = target.classes.size();
    const std::span ratings(model.info.has_probabilities ? means[i].probabilities
                                                         : means[i].scores);
    for (std::size_t at = 0; at < ratings.size(); at += classes) {
      means[i].labels.push_back(ChosenClass(ratings.subspan(at, classes), target.threshold));
    }
  }
  return means;
}

std::vector<double> DecideJointly(const ModelParts& model, const Table& table, Team& team,
                                  Surprises& surprises) {
  std::vector<double> means;
  ForEachMember(model, surprises, [&](const ModelParts& member, double share, Surprises& own) {
    AddShare(means, member.Decide(table, team, own), share);
  });
  return means;
}

}  // namespace lamella

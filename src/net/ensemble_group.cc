#include "net/ensemble_group.h"

#include <memory>
#include <utility>

#include "net/train/feed_forward_objective.h"

namespace lamella::net {

std::vector<EnsembleGroup> MakeGroups(const Options& options, const InputShape& inputs,
                                      const OutputSpecs& targets, const Knots& knots) {
  const Embedding embedding =
      *options.embedding > 0 ? Embedding(inputs, *options.embedding, knots) : Embedding();
  std::vector<EnsembleGroup> groups;
  const auto add = [&](const Options& group_options) {
    groups.push_back({group_options, Network(inputs, targets, group_options, embedding)});
  };
  if (!*options.twins) {
    add(options);
    return groups;
  }
  // The flexible twin's numeric embeddings learn faster by this factor, and the smooth twin's
  // slower.
  constexpr double kContrast = 4;
  Options flexible = options;
  Options smooth = options;
  flexible.members = smooth.members = GroupSize(options);
  flexible.bend *= kContrast;
  flexible.label_smoothing = 0;
  smooth.bend /= kContrast;
  smooth.hidden = options.smooth_hidden;
  add(flexible);
  add(smooth);
  return groups;
}

std::vector<MemberGroup> MemberGroupsOf(std::span<EnsembleGroup> groups) {
  std::vector<MemberGroup> views;
  for (EnsembleGroup& group : groups) {
    const auto make_objective = [&group](MemberInit init, ThreadPool& pool) {
      return std::make_unique<FeedForwardObjective>(group.network, group.options, std::move(init),
                                                    pool);
    };
    views.push_back({group.options, group.network, group.members, make_objective});
  }
  return views;
}

}  // namespace lamella::net

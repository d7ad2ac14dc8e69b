#include "net/ensemble_group.h"

namespace lamella::net {

std::vector<EnsembleGroup> MakeGroups(const Options& options, const InputShape& inputs,
                                      const OutputSpecs& targets, const Knots& knots) {
  const Embedding embedding =
      *options.embedding > 0 ? Embedding(inputs, *options.embedding, knots) : Embedding();
  std::vector<EnsembleGroup> groups;
  const auto add = [&](const Options& own) {
    groups.push_back({own, Network(inputs, targets, own, embedding)});
  };
  if (!*options.twins) {
    add(options);
    return groups;
  }
  constexpr double kContrast = 4;
  Options bold = options;
  Options smooth = options;
  bold.members = smooth.members = GroupSize(options);
  bold.bend *= kContrast;
  bold.label_smoothing = 0;
  smooth.bend /= kContrast;
  smooth.hidden = options.smooth_hidden;
  add(bold);
  add(smooth);
  return groups;
}

}  // namespace lamella::net

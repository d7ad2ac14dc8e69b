#include "net/breed.h"

namespace lamella::net {

std::vector<Breed> MakeBreeds(const Options& options, const InputShape& inputs,
                              const TargetShape& targets, const Knots& knots) {
  const Embedding embedding =
      *options.embedding > 0 ? Embedding(inputs, *options.embedding, knots) : Embedding();
  std::vector<Breed> breeds;
  const auto add = [&](const Options& own) {
    breeds.push_back({own, Network(inputs, targets, own, embedding)});
  };
  if (!*options.twins) {
    add(options);
    return breeds;
  }
  constexpr double kContrast = 4;
  Options bold = options;
  Options smooth = options;
  bold.members = smooth.members = BreedSize(options);
  bold.bend *= kContrast;
  bold.label_smoothing = 0;
  smooth.bend /= kContrast;
  smooth.hidden = options.smooth_hidden;
  add(bold);
  add(smooth);
  return breeds;
}

}  // namespace lamella::net

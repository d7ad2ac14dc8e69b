#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "net/backprop.h"
#include "net/curves.h"
#include "net/optimizer.h"

namespace lamella::net {

// Some rows of some examples.
struct Selection {
  const Examples* examples = nullptr;
  std::vector<std::uint32_t> rows;
};

// One net of an ensemble in training. It moves a little at a time, so that many can keep abreast.
class Member {
 public:
  // Keeps references to the first two. Requires that no option is still "auto". It goes on from
  // `start`, unless that is empty. Weights that are zero there stay so if the options prune
  // weights.
  Member(const Network& network, const Options& options, Selection training, std::uint64_t seed,
         std::size_t threads, const Floats& start = {});

  // Takes at most so many chunks of rows, and stops at the end of its epoch. The schedule is at
  // least `haste` of the way through.
  void Advance(std::size_t chunks, double haste);
  [[nodiscard]] std::size_t chunk_rows() const { return backprop_.chunk_rows(); }

  [[nodiscard]] bool HasStepped() const { return stepped_; }
  [[nodiscard]] bool EpochIsDone() const { return done_ == order_.size(); }
  // Of the planned epochs.
  [[nodiscard]] double Fraction() const;
  // Returns the mean loss of the rows as they were met.
  double EndEpoch();

  Floats& parameters() { return parameters_; }
  // Those to predict with.
  const Floats& Result();

  // The mean loss of enough training rows to tell a sound net from a ruined one.
  double ProbeLoss(const Floats& parameters);

  // Between epochs, of which it has had so many.
  void Carry(Archive& archive, int epochs);

  Team& team() { return team_; }

 private:
  void Shuffle();

  const Network& network_;
  const Options& options_;
  const Examples& examples_;
  const std::uint64_t seed_;
  const Control control_;
  Team team_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> probe_;
  std::size_t batch_;
  Curves curves_;
  Floats parameters_;
  Backprop backprop_;
  Optimizer optimizer_;

  int epoch_ = 0;
  std::size_t done_ = 0;  // rows of this epoch
  double loss_ = 0;
  bool stepped_ = false;
};

}  // namespace lamella::net

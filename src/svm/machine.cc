#include "svm/machine.h"

#include <algorithm>
#include <cmath>

#include "lamella/svm/votes.h"

namespace lamella::svm {
namespace {

std::vector<double> Votes(std::size_t classes, std::span<const double> decisions) {
  std::vector<double> votes(classes);
  // A class at a time, with its tally in a register: this is most of the work for many classes.
  for (std::size_t a = 0, pair = 0; a < classes; ++a) {
    std::uint32_t wins = 0;
    for (std::size_t b = a + 1; b < classes; ++b) {
      const std::uint32_t won = decisions[pair++] > 0 ? 1 : 0;
      wins += won;
      votes[b] += 1 - won;
    }
    votes[a] += wins;
  }
  return votes;
}

std::size_t Greatest(const std::vector<double>& values) {
  return std::ranges::max_element(values) - values.begin();
}

}  // namespace

std::size_t Machine::Vote(std::span<const double> decisions) const {
  return Greatest(Votes(classes(), decisions));
}

std::vector<double> Machine::Scores(std::span<const double> decisions) const {
  if (classes() <= 2) return {decisions[0], -decisions[0]};
  std::vector<double> scores = VoteScores(decisions, classes());
  const std::size_t winner = Vote(decisions);
  constexpr double kLead = 1e-3;  // of the winner of a tie
  if (const std::size_t best = Greatest(scores); best != winner) {
    scores[winner] = scores[best] + kLead;
  }
  return scores;
}

std::vector<double> Machine::Probabilities(std::span<const double> decisions) const {
  constexpr double kLeast = 1e-7;
  const std::size_t count = classes();
  std::vector<double> wins(count * count);
  ForEachPair(count, [&](std::size_t pair, std::size_t a, std::size_t b) {
    wins[a * count + b] = std::clamp(sigmoids[pair](decisions[pair]), kLeast, 1 - kLeast);
    wins[b * count + a] = 1 - wins[a * count + b];
  });
  return Couple(wins, count);
}

}  // namespace lamella::svm

std::vector<double> lamella::VoteScores(std::span<const double> decisions, std::size_t classes) {
  std::vector<double> sums(classes);
  svm::ForEachPair(classes, [&](std::size_t pair, std::size_t a, std::size_t b) {
    sums[a] += decisions[pair];
    sums[b] -= decisions[pair];
  });
  std::vector<double> scores = svm::Votes(classes, decisions);
  for (std::size_t k = 0; k < classes; ++k) scores[k] += sums[k] / (std::abs(sums[k]) + 1) / 3;
  return scores;
}

// The GRU and LSTM kernels against their equations in double, on every vector target of this CPU.

#include "kernels/gates.h"

#include <array>
#include <cmath>

#include "base/random.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using kernels::Padded;
using kernels::Panels;

constexpr std::size_t kSequences = 5;
constexpr std::size_t kGatedUnits = 19;
constexpr std::size_t kGateBlock = Padded(kGatedUnits);
constexpr double kGateTolerance = 2e-6;

double GateOf(double a) { return 1 / (1 + std::exp(-a)); }

// The central difference of a function of several numbers, with respect to one of them.
template <class Function, std::size_t kCount>
double PartialOf(const Function& function, std::array<double, kCount> at, std::size_t which) {
  constexpr double kStep = 1e-6;
  at[which] += kStep;
  const double above = function(at);
  at[which] -= 2 * kStep;
  return (above - function(at)) / (2 * kStep);
}

class Gates : public OnEachTarget {
 protected:
  // Spare columns hold NaN, which would show wherever it leaked.
  Panels RandomBlocks(std::size_t blocks, double range) {
    Panels matrix(kSequences, (blocks - 1) * kGateBlock + kGatedUnits);
    for (std::size_t r = 0; r < kSequences; ++r) {
      for (std::size_t c = 0; c < blocks * kGateBlock; ++c) {
        const auto value = static_cast<float>(range * (2 * random_.Uniform() - 1));
        matrix.view()(r, c) = c % kGateBlock < kGatedUnits ? value : NAN;
      }
    }
    return matrix;
  }

  // Returns, for each unit of each sequence, the values that `read` takes from the matrices.
  template <class Read>
  static auto ForEachUnit(const Read& read) {
    std::vector<decltype(read(0, 0))> all(kSequences * kGatedUnits);
    for (std::size_t at = 0; at < all.size(); ++at) {
      all[at] = read(at / kGatedUnits, at % kGatedUnits);
    }
    return all;
  }

 private:
  Random random_{1, Purpose::kSample};
};

INSTANTIATE_TEST_SUITE_P(Targets, Gates, OnEachTarget::All(), OnEachTarget::NameOf);

TEST_P(Gates, LstmMatchesItsEquationsAndTheirDerivatives) {
  using Operands = std::array<double, 5>;  // the pre-activations of i, f, g and o, and then c
  const auto next_c = [](const Operands& a) {
    return GateOf(a[1]) * a[4] + GateOf(a[0]) * std::tanh(a[2]);
  };
  const auto next_h = [&](const Operands& a) { return GateOf(a[3]) * std::tanh(next_c(a)); };
  Panels gates = RandomBlocks(5, 12);
  Panels cell = RandomBlocks(1, 2);
  Panels dh = RandomBlocks(1, 1);
  Panels dc = RandomBlocks(1, 1);
  const auto read = [&](Panels& last) {
    return ForEachUnit([&](std::size_t r, std::size_t k) {
      const auto gate = [&](std::size_t block) { return gates.view()(r, block * kGateBlock + k); };
      return Operands{gate(0), gate(1), gate(2), gate(3), last.view()(r, k)};
    });
  };
  const std::vector<Operands> operands = read(cell);
  const std::vector<Operands> given = read(dc);

  Panels c = RandomBlocks(1, 1);
  Panels h = RandomBlocks(1, 1);
  kernels::LstmForward(cell.view(), gates.view(), c.view(), h.view());
  kernels::LstmBackward(cell.view(), gates.view(), dh.view(), dc.view());
  for (std::size_t at = 0; const Operands& gradient : read(dc)) {
    const std::size_t r = at / kGatedUnits;
    const std::size_t k = at % kGatedUnits;
    EXPECT_NEAR(c.view()(r, k), next_c(operands[at]), kGateTolerance);
    EXPECT_NEAR(h.view()(r, k), next_h(operands[at]), kGateTolerance);
    const auto loss = [&](const Operands& a) {
      return dh.view()(r, k) * next_h(a) + given[at][4] * next_c(a);
    };
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      EXPECT_NEAR(gradient[i], PartialOf(loss, operands[at], i), kGateTolerance) << i;
    }
    ++at;
  }
}

TEST_P(Gates, GruMatchesItsEquationsAndTheirDerivatives) {
  using Operands = std::array<double, 5>;  // x W_n, the pre-activations of r and z, m, and then h
  const auto next_h = [](const Operands& a) {
    return std::lerp(std::tanh(a[0] + GateOf(a[1]) * a[3]), a[4], GateOf(a[2]));
  };
  Panels gates = RandomBlocks(4, 6);
  Panels recurrent = RandomBlocks(3, 2);
  Panels hidden = RandomBlocks(1, 1);
  Panels dh = RandomBlocks(1, 1);
  const auto block = [](Panels& matrix, std::size_t which, std::size_t r, std::size_t k) {
    return double{matrix.view()(r, which * kGateBlock + k)};
  };
  const auto operands = ForEachUnit([&](std::size_t r, std::size_t k) {
    return Operands{block(gates, 0, r, k), block(gates, 1, r, k) + block(recurrent, 0, r, k),
                    block(gates, 2, r, k) + block(recurrent, 1, r, k), block(recurrent, 2, r, k),
                    hidden.view()(r, k)};
  });
  const auto given = ForEachUnit([&](std::size_t r, std::size_t k) { return dh.view()(r, k); });

  Panels h = RandomBlocks(1, 1);
  kernels::GruForward(hidden.view(), recurrent.view(), gates.view(), h.view());
  kernels::GruBackward(hidden.view(), gates.view(), dh.view());
  for (std::size_t at = 0; at < operands.size(); ++at) {
    const std::size_t r = at / kGatedUnits;
    const std::size_t k = at % kGatedUnits;
    EXPECT_NEAR(h.view()(r, k), next_h(operands[at]), kGateTolerance);
    for (std::size_t i = 0; i < 5; ++i) {
      EXPECT_NEAR(i < 4 ? block(gates, i, r, k) : dh.view()(r, k),
                  given[at] * PartialOf(next_h, operands[at], i), kGateTolerance)
          << i;
    }
  }
}

TEST_P(Gates, LstmPassesOnNaNFromEachGate) {
  for (std::size_t block = 0; block < 4; ++block) {
    Panels gates = RandomBlocks(5, 1);
    Panels c = RandomBlocks(1, 1);
    Panels h = RandomBlocks(1, 1);
    gates.view()(0, block * kGateBlock) = NAN;
    kernels::LstmForward(RandomBlocks(1, 1).view(), gates.view(), c.view(), h.view());
    EXPECT_TRUE(std::isnan(h.view()(0, 0))) << block;
    EXPECT_TRUE(std::isfinite(h.view()(0, 1))) << block;
  }
}

}  // namespace
}  // namespace lamella::test

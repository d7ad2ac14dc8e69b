// These tests check the neural-net kernels against plain double arithmetic, on every instruction
// set that this CPU has.

#include <hwy/detect_compiler_arch.h>

#include <cfloat>
#include <cmath>
#include <limits>

#include "base/random.h"
#include "kernels/bf16.h"
#include "kernels/dense.h"
#include "kernels/layout.h"
#include "kernels/optimizer.h"
#include "kernels/simd/subnormals.h"
#include "support/reference.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using kernels::Activation;
using kernels::ConstView;
using kernels::Panels;
using kernels::Precision;
using kernels::View;

struct Shape {
  std::size_t rows;
  std::size_t depth;
  std::size_t cols;
};

// Every height of tile at every width, then depths and sizes on both sides of whole panels.
std::vector<Shape> AwkwardShapes() {
  std::vector<Shape> shapes = {{1, 1, 1}, {33, 16, 65}, {17, 47, 130}, {50, 257, 15}, {13, 15, 64}};
  for (std::size_t rows = 1; rows <= 9; ++rows) {
    for (const std::size_t cols : {3, 17, 48, 63}) shapes.push_back({rows, 16 + rows, cols});
  }
  return shapes;
}

// A sum, and the most that float rounding can move it.
struct Sum {
  double value = 0;
  double slack = 0;

  void Add(double term, std::size_t terms) {
    value += term;
    slack += std::abs(term) * static_cast<double>(terms + 1) * FLT_EPSILON;
  }
};

Sum Dot(ConstView x, std::size_t row, ConstView w, std::size_t col, double start = 0) {
  Sum sum;
  sum.Add(start, w.rows);
  for (std::size_t k = 0; k < w.rows; ++k) sum.Add(double{x(row, k)} * w(k, col), w.rows);
  return sum;
}

template <class Check>
void ForEachCell(ConstView matrix, const Check& check) {
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t col = 0; col < matrix.cols && !testing::Test::HasFailure(); ++col) {
      check(row, col);
    }
  }
}

Panels Transposed(ConstView in) {
  Panels out(in.cols, in.rows);
  ForEachCell(in, [&](std::size_t r, std::size_t c) { out.view()(c, r) = in(r, c); });
  return out;
}

class Kernels : public OnEachTarget {
 protected:
  float Draw() { return static_cast<float>(2 * random_.Uniform() - 1); }

  // Spare columns hold NaN, which would show wherever it leaked.
  Panels RandomMatrix(std::size_t rows, std::size_t cols) {
    Panels matrix(rows, cols);
    for (std::size_t r = 0; r < rows; ++r) {
      for (std::size_t c = 0; c < kernels::Padded(cols); ++c) {
        matrix.view()(r, c) = c < cols ? Draw() : NAN;
      }
    }
    return matrix;
  }

  Floats RandomVector(std::size_t size) {
    Floats values(kernels::Padded(size));
    for (float& value : values) value = Draw();
    return values;
  }

 private:
  Random random_{1, Purpose::kWeights};
};

// Rounds to bf16's eight significant bits, with ties away from zero.
Panels RoundedToBf16(ConstView in) {
  Panels out(in.rows, in.cols);
  ForEachCell(in, [&](std::size_t r, std::size_t c) {
    int exponent = 0;
    const float digits = std::round(256 * std::frexp(in(r, c), &exponent));
    out.view()(r, c) = std::ldexp(digits, exponent - 8);
  });
  return out;
}

TEST_P(Kernels, MultiplyInBf16) {
  for (const Shape& shape : AwkwardShapes()) {
    const Panels x = RandomMatrix(shape.rows, shape.depth);
    const Panels turned = Transposed(x.view());
    const Panels w = RandomMatrix(shape.depth, shape.cols);
    const Panels rough_x = RoundedToBf16(x.view());
    const Panels rough_w = RoundedToBf16(w.view());
    std::array rooms = {Panels(shape.rows, shape.depth), Panels(shape.depth, shape.rows),
                        Panels(shape.depth, shape.cols)};
    const ConstView right = kernels::PackBf16Rows(w.view(), rooms[2].view());
    const Floats zeros(kernels::Padded(shape.cols));
    for (const Precision precision : {Precision::kBf16, Precision::kPortableBf16}) {
      Panels y(shape.rows, shape.cols);
      Panels gradient(shape.rows, shape.cols);
      kernels::Prefetcher none;
      kernels::Forward(precision, kernels::PackBf16Columns(x.view(), rooms[0].view()), right,
                       zeros.data(), Activation::kLinear, {}, y.view(), {}, none);
      kernels::WeightGradient(precision, kernels::PackBf16Rows(turned.view(), rooms[1].view()),
                              right, false, gradient.view(), none);
      ForEachCell(y.view(), [&](std::size_t r, std::size_t c) {
        const Sum sum = Dot(rough_x.view(), r, rough_w.view(), c);
        EXPECT_NEAR(y.view()(r, c), sum.value, sum.slack);
        EXPECT_NEAR(gradient.view()(r, c), sum.value, sum.slack);
      });
    }
  }
}

TEST_P(Kernels, ForwardGivesValuesAndDerivatives) {
  for (const Shape& shape : AwkwardShapes()) {
    const Panels x = RandomMatrix(shape.rows, shape.depth);
    const Panels w = RandomMatrix(shape.depth, shape.cols);
    const Floats bias = RandomVector(shape.cols);
    for (const Activation h : kActivations) {
      Panels plain(shape.rows, shape.cols);
      Panels y(shape.rows, shape.cols);
      Panels derivative(shape.rows, shape.cols);
      kernels::Prefetcher ahead;
      ahead.WillRead(w.view());
      ahead.WillWrite(y.view());
      kernels::Prefetcher nothing;
      kernels::Forward(Precision::kF32, x.view(), w.view(), bias.data(), h, {}, plain.view(), {},
                       nothing);
      kernels::Forward(Precision::kF32, x.view(), w.view(), bias.data(), h, {}, y.view(),
                       derivative.view(), ahead);
      ForEachCell(y.view(), [&](std::size_t r, std::size_t c) {
        const auto [a, slack] = Dot(x.view(), r, w.view(), c, bias[c]);
        const double tolerance = 1.1 * slack + 8 * FLT_EPSILON * (1 + std::abs(a));
        EXPECT_NEAR(y.view()(r, c), Unit(h, a), tolerance);
        EXPECT_EQ(y.view()(r, c), plain.view()(r, c));
        if (h == Activation::kRelu && std::abs(a) < slack + 1e-6) return;  // at the kink
        EXPECT_NEAR(derivative.view()(r, c), (Unit(h, a + 1e-6) - Unit(h, a - 1e-6)) / 2e-6,
                    tolerance);
      });
    }
  }
}

TEST_P(Kernels, ActivationsSaturateCleanly) {
  Panels x(1, 1);
  Panels w(1, 1);
  Panels y(1, 1);
  const Floats bias(kernels::kPanel);
  w.view()(0, 0) = 1;
  for (const Activation h : kActivations) {
    for (const float a : {-1e30F, -1000.0F, -89.0F, -20.0F, 0.0F, 20.0F, 89.0F, 105.0F, 1e30F}) {
      x.view()(0, 0) = a;
      kernels::Prefetcher nothing;
      kernels::Forward(Precision::kF32, x.view(), w.view(), bias.data(), h, {}, y.view(), {},
                       nothing);
      EXPECT_NEAR(y.view()(0, 0), Unit(h, a), 1e-6 * (1 + std::abs(Unit(h, a)))) << a;
    }
  }
}

TEST_P(Kernels, ARowIsTheSameInAnyTile) {
  const Panels x = RandomMatrix(29, 70);
  const Panels w = RandomMatrix(70, 83);
  const Floats bias = RandomVector(83);
  Panels together(29, 83);
  Panels alone(29, 83);
  Panels derivative(29, 83);
  kernels::Prefetcher none;
  const auto run = [&](std::size_t first, std::size_t count, View y) {
    kernels::Forward(Precision::kF32, x.view().Rows(first, count), w.view(), bias.data(),
                     Activation::kSilu, {0.3F, 7, first}, y.Rows(first, count),
                     derivative.view().Rows(first, count), none);
  };
  run(0, 29, together.view());
  for (std::size_t row = 0; row < 29; ++row) run(row, 1, alone.view());
  ForEachCell(alone.view(), [&](std::size_t r, std::size_t c) {
    EXPECT_EQ(alone.view()(r, c), together.view()(r, c));
  });
}

TEST_P(Kernels, DropoutZeroesItsFractionIndependently) {
  constexpr std::size_t kSide = 200;
  const Panels x(kSide, 1);
  const Panels w(1, kSide);
  Floats ones(kernels::Padded(kSide));
  std::ranges::fill(ones, 1);
  const auto run = [&](std::uint32_t key) {
    Panels y(kSide, kSide);
    Panels derivative(kSide, kSide);
    kernels::Prefetcher none;
    kernels::Forward(Precision::kF32, x.view(), w.view(), ones.data(), Activation::kLinear,
                     {0.25F, key, 0}, y.view(), derivative.view(), none);
    ForEachCell(y.view(), [&](std::size_t r, std::size_t c) {
      EXPECT_THAT(y.view()(r, c), testing::AnyOf(0.0F, 1 / 0.75F));
      EXPECT_EQ(y.view()(r, c), derivative.view()(r, c));
    });
    return y;
  };
  const Panels first = run(1);
  const Panels second = run(2);
  const auto share_dropped_with = [&](ConstView other, std::size_t down, std::size_t across) {
    double both = 0;
    ForEachCell(other, [&](std::size_t r, std::size_t c) {
      both +=
          first.view()(r, c) == 0 && other((r + down) % kSide, (c + across) % kSide) == 0 ? 1 : 0;
    });
    return both / (kSide * kSide);
  };
  // Four standard errors.
  EXPECT_NEAR(share_dropped_with(first.view(), 0, 0), 0.25, 0.009);
  EXPECT_NEAR(share_dropped_with(second.view(), 0, 0), 0.0625, 0.005);
  EXPECT_NEAR(share_dropped_with(first.view(), 1, 0), 0.0625, 0.005);
  EXPECT_NEAR(share_dropped_with(first.view(), 0, 1), 0.0625, 0.005);
  EXPECT_NEAR(share_dropped_with(first.view(), 0, 16), 0.0625, 0.005);
}

TEST_P(Kernels, BackwardMultipliesByTheDerivatives) {
  for (const Shape& shape : AwkwardShapes()) {
    const Panels delta = RandomMatrix(shape.rows, shape.depth);
    const Panels w = RandomMatrix(shape.depth, shape.cols);
    Panels below = RandomMatrix(shape.rows, shape.cols);
    const Panels derivatives = Transposed(below.view());
    kernels::Backward(Precision::kF32, delta.view(), w.view(), true, below.view());
    ForEachCell(below.view(), [&](std::size_t r, std::size_t c) {
      const Sum sum = Dot(delta.view(), r, w.view(), c);
      EXPECT_NEAR(below.view()(r, c), sum.value * derivatives.view()(c, r), sum.slack);
    });
  }
}

TEST_P(Kernels, GradientsReplaceOrAccumulate) {
  for (const Shape& shape : AwkwardShapes()) {
    const Panels x = RandomMatrix(shape.depth, shape.rows);
    const Panels delta = RandomMatrix(shape.depth, shape.cols);
    const Panels x_transposed = Transposed(x.view());
    Panels weights = RandomMatrix(shape.rows, shape.cols);
    Floats biases = RandomVector(shape.cols);
    for (const int times : {1, 2}) {
      kernels::Prefetcher none;
      kernels::WeightGradient(Precision::kF32, x.view(), delta.view(), times > 1, weights.view(),
                              none);
      kernels::BiasGradient(delta.view(), times > 1, biases.data());
      ForEachCell(weights.view(), [&](std::size_t r, std::size_t c) {
        const Sum sum = Dot(x_transposed.view(), r, delta.view(), c);
        EXPECT_NEAR(weights.view()(r, c), times * sum.value, times * sum.slack);
        Sum column;
        for (std::size_t k = 0; k < shape.depth; ++k) column.Add(delta.view()(k, c), shape.depth);
        EXPECT_NEAR(biases[c], times * column.value, times * times * column.slack);
      });
    }
  }
}

TEST_P(Kernels, TransposeIsExact) {
  for (const Shape& shape : AwkwardShapes()) {
    const Panels in = RandomMatrix(shape.depth, shape.cols);
    Panels out(shape.cols, shape.depth);
    kernels::Transpose(in.view(), out.view());
    ForEachCell(in.view(), [&](std::size_t r, std::size_t c) {
      EXPECT_EQ(out.view()(c, r), in.view()(r, c));
    });
  }
}

TEST_P(Kernels, GatherPicksRowsAndClearsTheRest) {
  const std::vector<std::uint32_t> rows = {4, 0, 4, 2};
  for (const std::size_t cols : {0, 1, 15, 16, 17, 50}) {
    std::vector<float> matrix(5 * cols);
    for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = i % 7 == 3 ? NAN : Draw();
    Panels out = RandomMatrix(rows.size(), cols + 21);
    kernels::GatherRows(matrix.data(), cols, rows, out.view());
    ForEachCell(out.view(), [&](std::size_t r, std::size_t c) {
      const float value = c < cols ? matrix[rows[r] * cols + c] : 0;
      EXPECT_EQ(out.view()(r, c), std::isnan(value) ? 0 : value);
    });
  }
}

TEST_P(Kernels, OptimizerStepsFollowTheirFormulas) {
  constexpr std::size_t kSize = 48;
  const kernels::OptimizerStep step = {.rate = 0.1F,
                                       .penalty = 0.3F,
                                       .shrink = 0.9F,
                                       .averaging = 0.2F,
                                       .beta1 = 0.8F,
                                       .beta2 = 0.7F,
                                       .epsilon = 0.01F};
  const Floats gradient = RandomVector(kSize);
  const Floats start = RandomVector(kSize);
  for (const std::string_view rule : {"sgd", "momentum", "adam"}) {
    Floats weights{std::span<const float>(start)};
    Floats first(kSize);
    Floats second(kSize);
    Floats average(kSize);
    std::ranges::fill(first, -0.5F);
    std::ranges::fill(second, 0.25F);
    std::ranges::fill(average, 2);
    (rule == "adam" ? kernels::AdamStep : kernels::SgdStep)(
        step, {kSize, gradient.data(), weights.data(), rule == "sgd" ? nullptr : first.data(),
               second.data(), average.data()});
    for (std::size_t i = 0; i < kSize; ++i) {
      const double g = gradient[i] + 0.3 * start[i];
      double move = -0.1 * g;
      if (rule == "momentum") {
        move += 0.8 * -0.5;
        EXPECT_NEAR(first[i], move, 1e-6);
      } else if (rule == "adam") {
        const double m = 0.8 * -0.5 + 0.2 * g;
        const double v = 0.7 * 0.25 + 0.3 * g * g;
        move = -0.1 * m / (std::sqrt(v) + 0.01);
        EXPECT_NEAR(first[i], m, 1e-6);
        EXPECT_NEAR(second[i], v, 1e-6);
      }
      EXPECT_NEAR(weights[i], 0.9 * start[i] + move, 1e-6) << rule;
      EXPECT_NEAR(average[i], 0.8 * 2 + 0.2 * weights[i], 1e-6) << rule;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EachTarget, Kernels, OnEachTarget::All(), OnEachTarget::NameOf);

#if HWY_ARCH_X86
TEST(FlushSubnormals, FlushesOnlyWithinItsScope) {
  volatile float least = std::numeric_limits<float>::min();
  volatile float half = 1;
  {
    const kernels::FlushSubnormals flush;
    half = least / 2;
  }
  EXPECT_EQ(half, 0);
  half = least / 2;
  EXPECT_GT(half, 0);
}
#endif

}  // namespace
}  // namespace lamella::test

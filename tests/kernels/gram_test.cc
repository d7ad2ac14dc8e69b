// These tests check the SVM's kernels against plain arithmetic, on every instruction set that this
// CPU has.

#include "kernels/svm/gram.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "base/aligned.h"
#include "base/random.h"
#include "kernels/svm/smo.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using kernels::kTileWidth;
using Gram = OnEachTarget;

template <class T>
constexpr double kUlp = std::numeric_limits<T>::epsilon();

template <class T>
struct Lines {
  explicit Lines(std::size_t count) : values(count * kTileWidth) {
    for (std::size_t i = 0; i < count; ++i) starts.push_back(&values[i * kTileWidth]);
  }

  Aligned<T> values;
  std::vector<T*> starts;
};

std::vector<std::uint32_t> Backwards(std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::iota(rows.rbegin(), rows.rend(), 0);
  return rows;
}

// A matrix with some zeros, stored both densely and sparsely.
template <class T>
struct Sample {
  Sample(std::size_t rows, std::size_t columns)
      : width(columns), stride(RoundUp(width, kernels::kRowPadding)), dense(rows * stride) {
    Random random(rows, Purpose::kSplit);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::uint32_t k = 0; k < width; ++k) {
        if (random.Below(3) == 0) continue;
        indices.push_back(k);
        dense[row * stride + k] = values.emplace_back(2 * random.Uniform() - 1);
      }
      starts.push_back(values.size());
    }
  }

  [[nodiscard]] std::span<const T> Row(std::size_t row) const {
    return {&dense[row * stride], width};
  }

  std::size_t width;
  std::size_t stride;
  Aligned<T> dense;
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> indices;
  std::vector<T> values;
};

template <class T>
void CheckDots(std::size_t count, std::size_t width) {
  const Sample<T> x(count, width);
  const std::vector<std::uint32_t> rows = Backwards(count);
  Aligned<T> tile(x.stride * kTileWidth);
  Lines<T> dense(count);
  kernels::Gram<T>::Gather({x.dense.data(), width, x.stride}, rows, tile.data());
  kernels::Gram<T>::Dots({x.dense.data(), width, x.stride}, rows, tile.data(), dense.starts);

  Lines<T> inputs(1 + width);
  std::vector<std::uint32_t> line_of(width);
  std::iota(line_of.begin(), line_of.end(), 1);
  for (std::size_t lane = 0; lane < count; ++lane) {
    for (std::size_t k = 0; k < width; ++k) inputs.starts[1 + k][lane] = x.Row(rows[lane])[k];
  }
  Lines<T> sparse(count);
  kernels::Gram<T>::Dots({x.starts.data(), x.indices.data(), x.values.data()}, rows,
                         kernels::SparseTile<T>{inputs.values.data(), line_of.data()},
                         sparse.starts);

  for (std::size_t i = 0; i < count; ++i) {
    const auto row = x.Row(rows[i]);
    ASSERT_EQ(dense.starts[i][i], kernels::Gram<T>::Square(row));
    for (std::size_t j = 0; j < count; ++j) {
      const double exact = std::inner_product(row.begin(), row.end(), x.Row(rows[j]).begin(), 0.0);
      ASSERT_NEAR(dense.starts[i][j], exact, static_cast<double>(2 * width) * kUlp<T>);
      ASSERT_EQ(dense.starts[i][j], dense.starts[j][i]);
      ASSERT_EQ(sparse.starts[i][j], dense.starts[i][j]);
    }
  }
}

TEST_P(Gram, DotProductsAreRightSymmetricAndTheSameDenseOrSparse) {
  for (const std::size_t rows : {1, 5, 7, 33, 64}) {
    for (const std::size_t width : {1, 15, 16, 37}) {
      CheckDots<float>(rows, width);
      CheckDots<double>(rows, width);
    }
  }
}

// Applies a kernel to dot products from `low` to `high`, and returns the worst error, in units of
// the last place of `size`.
template <class T, class Apply, class Exact, class Size>
double WorstError(double low, double high, const Apply& apply, const Exact& exact,
                  const Size& size) {
  Lines<T> lines(40);
  const auto dot = [&](std::size_t i) {
    return static_cast<T>(std::lerp(low, high, static_cast<double>(i) / 2559));
  };
  for (std::size_t i = 0; i < lines.values.size(); ++i) lines.values[i] = dot(i);
  apply(lines.starts);
  double worst = 0;
  for (std::size_t i = 0; i < lines.values.size(); ++i) {
    const double error =
        std::abs(lines.values[i] - exact(double{dot(i)})) / size(double{dot(i)}) / kUlp<T>;
    if (!(error <= worst)) worst = error;
  }
  return worst;
}

template <class T>
void CheckFunctions() {
  using Code = kernels::Gram<T>;
  const Aligned<T> zeros(kTileWidth);
  const auto rbf = [&](auto& lines) {
    Code::Rbf(0.5, zeros.data(), Backwards(40), zeros.data(), lines);
  };
  const auto exp = [](double dot) { return std::exp(std::min(dot, 0.0)); };
  const auto one = [](double) { return 1.0; };
  EXPECT_LT(
      WorstError<T>(-50, 1, rbf, exp, [&](double dot) { return exp(dot) * (2 + std::abs(dot)); }),
      2);
  EXPECT_LT(WorstError<T>(-1e30, -60, rbf, exp, one) * kUlp<T>, 1e-24);
  for (const unsigned degree : {0, 1, 2, 3, 10}) {
    const auto power = [&](double dot) { return std::pow(dot / 2 + 1, degree); };
    EXPECT_LE(WorstError<T>(
                  -6, 6, [&](auto& lines) { Code::Polynomial(0.5, 1, degree, lines); }, power,
                  [&](double dot) { return 1 + std::abs(power(dot)); }),
              2 * degree);
  }
  for (const double reach : {10.0, 1e30}) {
    EXPECT_LT(WorstError<T>(
                  -reach, reach, [](auto& lines) { Code::Sigmoid(0.5, 1, lines); },
                  [](double dot) { return std::tanh(dot / 2 + 1); }, one),
              4);
  }
}

TEST_P(Gram, KernelFunctionsAreRightToAFewUnitsInTheLastPlace) {
  CheckFunctions<float>();
  CheckFunctions<double>();
}

TEST_P(Gram, AccumulatesFloatsIntoDoubles) {
  Lines<float> lines(19);
  std::iota(lines.values.begin(), lines.values.end(), 0);
  std::vector<float> coefficients(19);
  std::iota(coefficients.begin(), coefficients.end(), -7);
  Aligned<double> sums(kTileWidth);
  std::ranges::fill(sums, 1e12);
  kernels::Gram<float>::Accumulate(lines.starts, coefficients.data(), 0, {sums.data(), kTileWidth});
  for (std::size_t lane = 0; lane < kTileWidth; ++lane) {
    double exact = 1e12;
    for (std::size_t i = 0; i < 19; ++i) exact += coefficients[i] * lines.starts[i][lane];
    ASSERT_EQ(sums[lane], exact);
  }
}

// With an identity Hessian, each optimal value is its group's multiplier minus its gradient,
// clipped.
template <class T>
void CheckSmo() {
  Lines<T> matrix(7);
  for (std::size_t i = 0; i < 7; ++i) matrix.starts[i][i] = 1;
  const std::vector<double> gradient = {-5, 0.25, 0.5, 0.75, 101, 100, 99.5};
  const std::vector<double> lower(7, -1);
  const std::vector<double> upper(7, 1);
  const kernels::BoxQp<T> problem{matrix.values.data(), kTileWidth, gradient, lower, upper, 4};
  std::vector<double> values(7);
  EXPECT_LT(kernels::Smo(problem, 1e-6, 1000, values), 1000);
  EXPECT_THAT(values, testing::Pointwise(
                          DoubleNear(1e-6 + 4096 * kUlp<T>),
                          {1.0, -1.0 / 12, -4.0 / 12, -7.0 / 12, -5.0 / 6, 1.0 / 6, 4.0 / 6}));
  std::ranges::fill(values, 0);
  EXPECT_EQ(kernels::Smo(problem, 1e-6, 1, values), 1);
  EXPECT_THAT(values, ElementsAre(1, 0, 0, -1, 0, 0, 0));
}

TEST_P(Gram, SmoKeepsTheSumOfEachGroupAndFindsTheOptimum) {
  CheckSmo<float>();
  CheckSmo<double>();
}

INSTANTIATE_TEST_SUITE_P(Targets, Gram, OnEachTarget::All(), OnEachTarget::NameOf);

}  // namespace
}  // namespace lamella::test

#pragma once

// Weighted means with their sampling error, and the report's words for them.

#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <string_view>

#include "report/html/page.h"

namespace lamella::report {

inline constexpr double kZ = 1.96;        // the normal quantile of a 95% interval
inline constexpr double kFewestRows = 5;  // below this, a standard error is not trusted

// The weighted mean of of(row) over the rows, with its standard error.
struct Mean {
  template <class Of>
  Mean(std::span<const double> weights, const Of& of) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    double concentration = 0;
    for (std::size_t row = 0; row < weights.size(); ++row) value += weights[row] / total * of(row);
    for (std::size_t row = 0; row < weights.size(); ++row) {
      error += std::pow(weights[row] / total * (of(row) - value), 2);
      concentration += std::pow(weights[row] / total, 2);
    }
    rows = 1 / concentration;
    error = rows > 1.5 ? std::sqrt(error * rows / (rows - 1)) : 0;
  }

  [[nodiscard]] bool IsClearlyNotZero() const;

  // Returns Wilson's interval, by default that of 95%. The mean must be a proportion.
  [[nodiscard]] Point Interval(double z = kZ) const;

  double value = 0;
  double error = 0;  // its standard error
  double rows = 0;   // Kish's effective sample size
};

// Returns words such as "clearly better than", for a lead over something else.
std::string_view Comparison(double lead, bool clear);

// Shows a proportion with its 95% interval.
Card ShareCard(std::string label, const Mean& share);

}  // namespace lamella::report

#include "pnn/options.h"

#include "base/bind.h"

namespace lamella::pnn {

std::vector<Option> Options::Declare() {
  return {
      BindNumber("sigma", sigma, Between(1e-30, 1e30),
                 "One width of the Gaussian kernel for all the scaled features. Auto fits a width "
                 "for each column, by leave-one-out."),
      BindNumber(
          "sigma-penalty", sigma_penalty, Between(0, 1e12),
          "The strength of an L2 penalty that holds the logarithms of the fitted widths near "
          "their starting values. Raise it if there are many columns and few rows."),
      BindNumber("centres", centres, AtLeast(2),
                 "The most rows that the model keeps. More rows are merged into this many "
                 "clusters. The time of a prediction grows in proportion. Auto is 10,000."),
      BindNumber("tolerance", tolerance, Above(0),
                 "Stop fitting the widths when three L-BFGS steps in a row each lower the negative "
                 "log-likelihood of a row by less than this."),
  };
}

}  // namespace lamella::pnn

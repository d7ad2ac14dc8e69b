#pragma once

// A State is what Model::Step carries from one row of a live sequence or time series to the next:
// the hidden state of a recurrent net, and the recent values that become lags.

#include <memory>

namespace lamella {

// A new State has seen no row. A copy is cheap, and is independent of the original. Its size does
// not grow with the number of rows.
class State {
 private:
  friend class Model;
  struct Parts;

  std::shared_ptr<const Parts> parts_;
};

}  // namespace lamella

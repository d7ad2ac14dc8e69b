#pragma once

#include <memory>

namespace lamella {

// What Model::Step remembers of one sequence or series. A new one has seen no row. A copy is cheap,
// and goes its own way. Its size does not grow with the rows.
class State {
 private:
  friend class Model;
  struct Parts;

  std::shared_ptr<const Parts> parts_;
};

}  // namespace lamella

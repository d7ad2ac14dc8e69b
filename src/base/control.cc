#include "lamella/base/control.h"

#include <fmt/core.h>

#include "base/bind.h"
#include "lamella/base/text.h"

namespace lamella {

std::string Progress::Describe() const {
  std::string line = stage.empty() ? "" : stage + "  ";
  if (epochs > 0) line += fmt::format("epoch {}/{}  ", epoch, epochs);
  line += fmt::format("{:.0f} s", seconds);
  if (epochs > 0 && fraction > 0.02 && seconds >= 1) {
    line += fmt::format(", up to {:.0f} s left", seconds * (1 / fraction - 1));
  }
  if (rows > 0) line += "  " + Count(rows, "row");
  if (gap) line += fmt::format("  gap {:.3g}", *gap);
  if (training_loss) line += fmt::format("  loss {:.4g}", *training_loss);
  if (validation_loss) line += fmt::format("  validation {:.4g}", *validation_loss);
  return line;
}

std::vector<Option> Control::Declare() {
  return {BindNumber("threads", threads, Between(1, 1024),
                     "Threads to use; the result is the same for any number. Auto follows the CPU "
                     "affinity and quota.")};
}

}  // namespace lamella

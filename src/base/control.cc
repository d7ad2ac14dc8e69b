#include "lamella/base/control.h"

#include "base/bind.h"

namespace lamella {

std::vector<Option> Control::Declare() {
  return {BindNumber("threads", threads, Between(1, 1024),
                     "Threads to use; the result is the same for any number. Auto follows the CPU "
                     "affinity and quota.")};
}

}  // namespace lamella

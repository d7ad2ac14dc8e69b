#include "lamella/base/version.h"

namespace lamella {

std::string_view Version() { return LAMELLA_VERSION; }

}  // namespace lamella

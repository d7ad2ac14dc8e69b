#pragma once

// The Learner that all recurrent cells share. It declares their common options, chooses a value for
// each option left on "auto", and trains an ensemble of recurrent nets.

#include <memory>

#include "learner/learner.h"
#include "net/recurrent/cell.h"

namespace lamella::net {

std::unique_ptr<Learner> MakeRecurrent(CellType type);

}  // namespace lamella::net

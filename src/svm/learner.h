#pragma once

#include <memory>

#include "lamella/svm/kernel_function.h"
#include "learner/learner.h"

namespace lamella::svm {

// A kernel machine for each target. With a function, its kernel is "custom".
std::unique_ptr<Learner> MakeSvm(KernelFunction custom = {});

}  // namespace lamella::svm

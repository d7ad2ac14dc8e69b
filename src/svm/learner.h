#pragma once

// This is the entry point of the kernel SVM family: C-SVC, nu-SVC, epsilon-SVR, nu-SVR and the
// one-class SVM. The options and the type of each target choose the formulation.

#include <memory>

#include "lamella/svm/kernel_function.h"
#include "learner/learner.h"

namespace lamella::svm {

// Returns a learner that fits one SVM for each target. If `custom` is given, it is the kernel.
std::unique_ptr<Learner> MakeSvm(KernelFunction custom = {});

}  // namespace lamella::svm

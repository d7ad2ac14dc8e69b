#pragma once

// An SVM as operations.

#include "ir/program.h"
#include "svm/predictor.h"

namespace lamella::svm {

// One for each boundary, in double. Throws UsageError for a kernel function of the caller's.
ops::Value ExpressDecisions(const Head& head, const Inputs& vectors, const ops::Row& row);

// As those of the Machine.
ops::Value ExpressScores(const Machine& machine, ops::Value decisions);
ops::Value ExpressProbabilities(const Machine& machine, ops::Value decisions);

}  // namespace lamella::svm

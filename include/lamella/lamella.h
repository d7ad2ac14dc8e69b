#pragma once

// Includes the whole public interface of the library. A typical use is:
//
//     const lamella::Trained trained = lamella::Train("penguins.csv", {.targets = {"species"}});
//     trained.model.Save("penguins.lamella");
//
//     const lamella::Model model = lamella::Model::Load("penguins.lamella");
//     const lamella::Predictions predictions = model.Predict(lamella::ReadTable("new.csv"));
//
// Failures are thrown as lamella::Error. The library never prints or exits, and its threads end
// with each call.

#include "lamella/base/text.h"
#include "lamella/base/version.h"
#include "lamella/formats/export.h"
#include "lamella/formats/libsvm.h"
#include "lamella/kernels/instruction_set.h"
#include "lamella/net/blueprint.h"
#include "lamella/pipeline/learners.h"
#include "lamella/pipeline/model.h"
#include "lamella/pipeline/train.h"
#include "lamella/report/html.h"
#include "lamella/report/text.h"
#include "lamella/selection/cross_validate.h"
#include "lamella/selection/tune.h"
#include "lamella/svm/votes.h"

// The library's public interface. docs/cpp.md is its guide.
#pragma once

#include "schuss/api/evaluate.h"            // How well a model does on some data.
#include "schuss/api/predictor.h"           // Applying a model.
#include "schuss/api/train.h"               // From files or arrays to a trained model.
#include "schuss/optim/gradient_check.h"    // Testing an objective of your own.
#include "schuss/optim/sparse_objective.h"  // An objective whose rows each touch few weights.
#include "schuss/train/trainer.h"           // minimize, for any objective and any update rule.

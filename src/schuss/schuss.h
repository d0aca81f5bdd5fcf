// The library's public interface. docs/topics/cpp.md is its guide.
#pragma once

#include "schuss/onnx/export.h"             // A trained model as an ONNX graph.
#include "schuss/optim/gradient_check.h"    // Testing an objective of your own.
#include "schuss/optim/sparse_objective.h"  // An objective whose rows each touch few weights.
#include "schuss/pipeline/evaluate.h"       // How well a model does on some data.
#include "schuss/pipeline/predictor.h"      // Applying a model.
#include "schuss/pipeline/train.h"          // From files or arrays to a trained model.
#include "schuss/train/trainer.h"           // minimize, for any objective and any update rule.

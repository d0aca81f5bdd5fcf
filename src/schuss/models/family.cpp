#include "schuss/models/family.h"

#include "schuss/base/limits.h"

namespace schuss {

OptionGroup describe(ModelOptions& options) {
  using namespace syntax;
  return {"Model",
          {{"model", options.model, text("SPEC"),
            "logistic, svm, squared-hinge, perceptron, adaline, least-squares, huber, lasso, "
            "modified-huber, insensitive, squared-insensitive, "
            "elastic-net, kmeans, crf, cnn, cnn-dropout, mlp, or layers such as \"conv(10,5) "
            "maxpool(2) "
            "relu dense(10)\""},
           {"label-smoothing", options.label_smoothing, fraction(),
            "The share of each label that a network spreads over all classes"},
           {"shift", options.shift, integer(0, 1 << 16),
            "Move each training image at random, by up to N pixels each way"},
           {"flip", options.flip, fraction(),
            "The chance of mirroring a training image, left to right"},
           {"clusters", options.clusters, integer(1, limits::kClasses),
            "How many centres kmeans finds"},
           {"huber-delta", options.huber_delta, positive(),
            "The error past which huber's loss is linear, in the target's units"}}};
}

}  // namespace schuss

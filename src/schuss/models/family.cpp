#include "schuss/models/family.h"

#include "schuss/base/limits.h"
#include "schuss/models/spec.h"

namespace schuss {

OptionGroup describe(ModelOptions& options) {
  using namespace syntax;
  Syntax<std::string> spec = text("SPEC");
  spec.rule =
      "ensemble, linear, logistic, svm, squared-hinge, perceptron, adaline, least-squares, huber, "
      "lasso, modified-huber, insensitive, squared-insensitive, elastic-net, sparse-linear, "
      "kmeans, crf, cnn, cnn-dropout, mlp, or layers such as \"conv(10,5) maxpool(2) relu "
      "dense(10)\"";
  return {"Model",
          {{"model", options.model, spec, spec.rule},
           {"label-smoothing", options.label_smoothing, fraction(),
            "The share of each label that a network spreads over all classes"},
           {"shift", options.shift, integer(0, 1 << 16),
            "Move each training image at random, by up to N pixels each way"},
           {"flip", options.flip, fraction(),
            "The share of the epochs in which each training image is mirrored, left to right"},
           {"precision", options.precision, choice({"float32", "bf16"}),
            "The number format of a network's large products in training; bf16 is faster where "
            "the CPU has it"},
           {"clusters", options.clusters, integer(1, limits::kClasses),
            "How many centres kmeans finds"},
           {"starts", options.starts, integer(1),
            "How many sets of starting centres kmeans draws; it trains the best"},
           {"seeding", options.seeding, choice({"k-means++", "random"}),
            "How kmeans picks the rows that its centres start on"},
           {"seeding-rows", options.seeding_rows, integer(1),
            "The size of the sample that kmeans picks them from"},
           {"huber-delta", options.huber_delta, positive(),
            "The error past which huber's loss is linear, in the target's units"}}};
}

void Family::recommend_online(const Problem& problem, const Examples& examples,
                              std::span<const RowIndex> rows, const StreamProfile& /*stream*/,
                              ModelOptions& model, TrainerOptions& trainer) const {
  TrainerOptions for_one_fit = trainer;
  recommend(problem, examples, rows, model, for_one_fit);
  suggest(trainer.optimizer, "adam");
  suggest(trainer.lr, trainer.optimizer->starts_with("adam") ? 0.001 : 0.01);
  suggest(trainer.batch_size, 64U);
}

}  // namespace schuss

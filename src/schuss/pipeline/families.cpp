#include "schuss/pipeline/families.h"

#include "schuss/base/text.h"
#include "schuss/models/crf/family.h"
#include "schuss/models/ensemble/family.h"
#include "schuss/models/kmeans/family.h"
#include "schuss/models/linear/family.h"
#include "schuss/models/net/family.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/sparse_linear/family.h"

namespace schuss {
namespace {

// Whoever sets a penalty, a method or starting weights means them for a plain model.
bool names_method(const TrainOptions& options) {
  const TrainerOptions& trainer = options.trainer;
  return trainer.l2 || trainer.l1 || trainer.optimizer || trainer.rule || trainer.lr ||
         trainer.momentum || trainer.batch_size || trainer.merge_every || trainer.sampling ||
         trainer.tolerance || trainer.gradient_tolerance || options.precondition == true ||
         options.start.fill;
}

}  // namespace

const Family& family_named(std::string_view spec) {
  for (const Family* family : {&linear::family(), &kmeans::family(), &ensemble::family(),
                               &net::family(), &crf::family(), &sparse_linear::family()}) {
    if (family->knows(spec)) return *family;
  }
  if (lower_case(spec).starts_with("resnet"))
    throw UsageError("there is no model named {}; did you mean --pretrained?", quote(spec));
  throw UsageError(
      "there is no model named {}; the usual ones are ensemble, logistic, svm, least-squares, "
      "lasso, mlp, cnn, sparse-linear, kmeans and crf, and schuss train --help lists all",
      quote(spec));
}

// On rare features, such as words, a linear model is about as accurate as a network. Its updates
// touch only a row's own weights, where a network's touch those of every feature.
const Family& default_family(const Problem& problem, const Examples& examples,
                             const TrainOptions& options) {
  if (problem.multi_label) return sparse_linear::family();
  if (!problem.fields.empty()) return ensemble::family();
  if (std::holds_alternative<Sequences>(examples.features)) return crf::family();
  if (std::holds_alternative<Images>(examples.features)) return net::family();
  if (!has_rare_features(RowReader(examples))) return net::family();
  const bool is_free = problem.task == Task::kClassification && !names_method(options);
  return is_free ? sparse_linear::family() : linear::family();
}

void require_suited_encoding(const Family& family, const Problem& problem, std::string_view spec) {
  if (problem.multi_label && !family.takes_label_sets()) {
    throw UsageError("the model {} gives one label to a row; for several, leave out --model",
                     quote(spec));
  }
  if (family.takes_fields() || problem.fields.empty()) return;
  throw UsageError(
      "the model {} cannot go on from an ensemble, which encodes columns in its own way; train it "
      "afresh",
      quote(spec));
}

Problem problem_of(const Preprocessor& preprocessor) {
  return {.task = preprocessor.task(),
          .input = preprocessor.input_shape(),
          .classes = preprocessor.classes().size(),
          .targets = preprocessor.target_moments(),
          .pair_features = preprocessor.pair_features(),
          .fields = preprocessor.fields(),
          .cases = preprocessor.cases(),
          .regression = preprocessor.regression(),
          .multi_label = preprocessor.is_multi_label(),
          .is_transfer = preprocessor.layout().extractor != nullptr};
}

}  // namespace schuss

#include "schuss/pipeline/families.h"

#include "schuss/base/text.h"
#include "schuss/models/crf/family.h"
#include "schuss/models/ensemble/family.h"
#include "schuss/models/kmeans/family.h"
#include "schuss/models/linear/family.h"
#include "schuss/models/net/family.h"
#include "schuss/models/row_reader.h"

namespace schuss {

const Family& family_named(std::string_view spec) {
  for (const Family* family : {&linear::family(), &kmeans::family(), &ensemble::family(),
                               &net::family(), &crf::family()}) {
    if (family->knows(spec)) return *family;
  }
  throw UsageError(
      "there is no model named {}; the usual ones are ensemble, logistic, svm, least-squares, "
      "lasso, mlp, "
      "cnn, kmeans and crf, and schuss train --help lists all",
      quote(spec));
}

// On rare features, such as words, a linear model is about as accurate as a network. Its updates
// touch only a row's own weights, where a network's touch those of every feature.
const Family& default_family(const Problem& problem, const Examples& examples) {
  if (!problem.fields.empty()) return ensemble::family();
  if (std::holds_alternative<Sequences>(examples.features)) return crf::family();
  if (std::holds_alternative<Images>(examples.features)) return net::family();
  return has_rare_features(RowReader(examples)) ? linear::family() : net::family();
}

void require_suited_encoding(const Family& family, const Problem& problem, std::string_view spec) {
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
          .is_transfer = preprocessor.layout().extractor != nullptr};
}

}  // namespace schuss

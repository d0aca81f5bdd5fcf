#include "schuss/pipeline/families.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/models/crf/family.h"
#include "schuss/models/kmeans/family.h"
#include "schuss/models/linear/family.h"
#include "schuss/models/net/family.h"
#include "schuss/models/row_reader.h"

namespace schuss {

const Family& family_named(std::string_view spec) {
  for (const Family* family :
       {&linear::family(), &kmeans::family(), &net::family(), &crf::family()}) {
    if (family->knows(spec)) return *family;
  }
  throw UsageError(
      "there is no model named {}; the usual ones are logistic, svm, least-squares, lasso, mlp, "
      "cnn, kmeans and crf, and schuss train --help lists all",
      quote(spec));
}

// Among many rare features, such as words, a linear model is many times faster than a network, and
// about as accurate. A hidden layer does help several classes share what they learn of a rare
// feature, so they get one if that takes only seconds.
const Family& default_family(const Examples& examples, std::size_t sampled_from) {
  constexpr double kAffordableCells = 2e9;
  if (std::holds_alternative<Sequences>(examples.features)) return crf::family();
  if (std::holds_alternative<Images>(examples.features)) return net::family();
  const RowReader reader(examples);
  if (!has_rare_features(reader)) return net::family();
  const auto columns = static_cast<double>(reader.columns());
  const bool many_classes = std::ranges::any_of(examples.classes, [](int c) { return c > 1; });
  const bool affordable =
      columns * static_cast<double>(std::max(examples.rows(), sampled_from)) <= kAffordableCells;
  return many_classes && affordable ? net::family() : linear::family();
}

Problem problem_of(const Preprocessor& preprocessor) {
  return {preprocessor.task(), preprocessor.input_shape(), preprocessor.classes().size(),
          preprocessor.target_moments(), preprocessor.pair_features()};
}

}  // namespace schuss

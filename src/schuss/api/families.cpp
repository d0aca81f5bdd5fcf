#include "schuss/api/families.h"

#include "schuss/base/text.h"
#include "schuss/models/kmeans/family.h"
#include "schuss/models/linear/family.h"
#include "schuss/models/net/family.h"
#include "schuss/models/row_reader.h"

namespace schuss {

const Family& family_named(std::string_view spec) {
  for (const Family* family : {&linear::family(), &kmeans::family(), &net::family()}) {
    if (family->knows(spec)) return *family;
  }
  throw UsageError("there is no model named {}; schuss train --help lists them", quote(spec));
}

// Among many rare features, such as words, a linear model is as accurate as a network.
const Family& default_family(const Examples& examples) {
  constexpr std::size_t kNarrowColumns = 1024;
  constexpr double kRareShare = 0.1;
  if (std::holds_alternative<Images>(examples.features)) return net::family();
  const RowReader reader(examples);
  const bool wide_and_sparse =
      reader.columns() > kNarrowColumns &&
      reader.profile().non_zeros < kRareShare * static_cast<double>(reader.columns());
  return wide_and_sparse ? linear::family() : net::family();
}

Problem problem_of(const Preprocessor& preprocessor) {
  return {preprocessor.task(), preprocessor.input_shape(), preprocessor.classes().size(),
          preprocessor.target_moments()};
}

}  // namespace schuss

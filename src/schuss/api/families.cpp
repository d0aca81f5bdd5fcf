#include "schuss/api/families.h"

#include "schuss/base/text.h"
#include "schuss/models/net/family.h"

namespace schuss {

const Family& family_named(std::string_view spec) {
  for (const Family* family : {&net::family()}) {
    if (family->knows(spec)) return *family;
  }
  throw UsageError("there is no model named {}; schuss train --help lists them", quote(spec));
}

const Family& default_family(const Examples& /*examples*/) { return net::family(); }

Problem problem_of(const Preprocessor& preprocessor) {
  return {preprocessor.task(), preprocessor.input_shape(), preprocessor.classes().size(),
          preprocessor.target_moments()};
}

}  // namespace schuss

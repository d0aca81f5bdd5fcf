#include "schuss/preprocess/options.h"

namespace schuss {

OptionGroup describe(PreprocessOptions& options) {
  return {"Preprocessing",
          {{"task", options.task, syntax::choice({"classification", "regression"}),
            "Whether labels that are numbers name classes or are amounts. Default: as their values "
            "suggest"},
           {"scale", options.scale, syntax::choice({"auto", "standard", "none"}),
            "auto learns an encoding for each column; standard only centres and scales; none uses "
            "numbers as stored"},
           {"date-order", options.date_order, syntax::choice({"day-first", "month-first"}),
            "How to read a date such as 01/02/2024, where the column does not show it"},
           {"class-weights", options.class_weights, syntax::list("LIST"),
            "Weights in the loss, such as spam=5,ham=1; or balanced, to give each class the same "
            "total"},
           {"template", options.template_file, syntax::text("FILE"),
            "A CRF's feature templates, in the notation of CRF++"},
           {"min-count", options.min_count, syntax::integer(1, UINT32_MAX),
            "A CRF keeps the features that training sees N times or more; 3 if not given"}}};
}

}  // namespace schuss

#include "schuss/pipeline/cautions.h"

#include "schuss/base/text.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {
namespace {

// `data.start` has grown by the new classes already, and so has lost it.
std::optional<double> dropped_threshold(const PreparedData& data, const TrainOptions& options) {
  if (!options.init || !data.start_spec || data.preprocessor.classes().size() <= 2 ||
      data.preprocessor.is_multi_label())
    return std::nullopt;
  return decode_model(Safetensors(*options.init)).decision.threshold;
}

}  // namespace

std::vector<std::string> cautions_for(const PreparedData& data, const TrainOptions& options,
                                      bool sets_aside) {
  std::vector<std::string> notices;
  const bool holds_out = sets_aside || options.folds || options.validation > 0;
  if (options.split_by && options.group && holds_out) {
    notices.push_back(fmt::format(
        "--split-by decides which rows are held out, so a group in {} may have earlier rows that "
        "are learnt; to measure on new groups, leave it out",
        quote(*options.group)));
  }
  if (options.init && holds_out) {
    notices.emplace_back(
        "the --init model may have learnt the rows that are held out here, and then their figures "
        "are too good; measure with --test, on rows that it never saw");
  }
  if (const std::optional<double> threshold = dropped_threshold(data, options)) {
    notices.push_back(fmt::format(
        "the --init model's threshold of {} is dropped, since there are now {} classes; the one "
        "with the highest score is predicted",
        *threshold, data.preprocessor.classes().size()));
  }
  return notices;
}

}  // namespace schuss

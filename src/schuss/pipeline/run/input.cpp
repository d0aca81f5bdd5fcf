#include "schuss/pipeline/run/input.h"

#include "schuss/base/stopwatch.h"
#include "schuss/pipeline/cautions.h"
#include "schuss/pipeline/pretrained/transfer.h"
#include "schuss/pipeline/resume.h"
#include "schuss/train/checkpoint.h"

namespace schuss {
namespace {

// A program may have set the fields to anything.
void check_ranges(TrainOptions& options) {
  for (const OptionGroup& group : describe(options)) {
    for (const Option& option : group.options) {
      if (const std::optional<std::string> value = option.get()) option.set(*value);
    }
  }
}

// A resumed run keeps the preprocessing that it had.
PreparedData prepare_as_requested(const TrainingData& data, const RunRequest& request,
                                  ThreadPool& pool) {
  const auto saved = request.checkpoint ? saved_preprocessor(*request.checkpoint) : std::nullopt;
  if (const auto* images = std::get_if<Images>(&data.train.features);
      saved && images != nullptr && images->shape != saved->input_shape()) {
    throw Error("cannot resume {}: its run had other data, or another --image-size",
                request.checkpoint->name());
  }
  return prepare_data(data, request.asked, pool, {}, saved ? &*saved : nullptr);
}

}  // namespace

RunRequest::RunRequest(const TrainOptions& given, const std::string& resume) : asked(given) {
  check_ranges(asked);
  if (resume.empty()) return;
  checkpoint = open_checkpoint(resume);
  asked = resumed_options(*checkpoint, given);
}

RunData::RunData(const TrainingData& given, const RunRequest& request, ThreadPool& pool,
                 const RunSettings& settings)
    : extracted_(with_features(given, request.asked, pool,
                               {.on_notice = settings.on_notice,
                                .on_extracted = [&](auto... /*counts*/) { settings.poll(); }})),
      source_(extracted_ ? &*extracted_ : &given),
      own_(prepare_as_requested(*source_, request, pool)) {
  const TrainOptions& asked = request.asked;
  add_extraction_seconds(*source_, own_);
  settings.tell(own_.notices);
  settings.tell(cautions_for(own_, asked));
  if (asked.folds) folds_ = plan_folds(*source_, own_, asked, pool);
  if (asked.split_by && folds_.empty() && (own_.held_rows.empty() || source_->validation)) {
    settings.tell({fmt::format("--split-by holds out no rows by itself; add {}--validation 0.2",
                               asked.init ? "" : "--folds 5 or ")});
  }
  if (!source_->large) return;
  const Stopwatch clock;
  settings.tell(fed_.emplace(*source_->large, own_.preprocessor, pool).take_notices());
  own_.train_seconds += clock.seconds();
}

}  // namespace schuss

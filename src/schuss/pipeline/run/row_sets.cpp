#include "schuss/pipeline/run/row_sets.h"

#include "schuss/metrics/choice.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/resume.h"

namespace schuss {

RowSets::RowSets(RunData& data, const TrainOptions& asked, ThreadPool& pool)
    : data_(data.prepared()),
      source_(data.source()),
      fed_(data.fed()),
      pool_(pool),
      training_(spoil(data_.examples, data_.rows, data_.preprocessor.classes().size(), asked.spoil,
                      asked.trainer.seed, data_.preprocessor.fields())) {
  // Starting weights may have learnt any row, the model's own folds ignore time, and spoiled rows
  // are not the data.
  const bool in_memory = !is_one_pass() && !is_fed(RowSet::kTrain);
  const bool has_start = asked.start.fill || data_.start;
  const bool spoiled = asked.spoil.corrupt_labels > 0 || asked.spoil.outliers > 0;
  trusts_out_of_fold_ = in_memory && !has_start && !asked.split_by && !spoiled;
}

const Examples& RowSets::examples(RowSet set) const {
  if (set == RowSet::kTest) return *data_.test_examples;
  return set == RowSet::kValidation && data_.held_examples ? *data_.held_examples : training_;
}

std::span<const RowIndex> RowSets::rows(RowSet set) const {
  if (set == RowSet::kTest) return data_.test_rows;
  return set == RowSet::kValidation ? data_.held_rows : data_.rows;
}

Metrics RowSets::measure(RowSet set, const TrainedModel& trained,
                         std::span<const float> weights) const {
  if (is_fed(set)) return fed_->evaluate(set, trained, weights);
  return evaluate(trained, weights, examples(set), rows(set), pool_);
}

// Which figures there are depends on the model and the rows, and not on the weights.
void RowSets::check_metric(const std::string& metric, const TrainedModel& trained,
                           std::span<const float> weights) const {
  if (has(RowSet::kValidation)) {
    require_metric(metric, measure(RowSet::kValidation, trained, weights), "the validation rows");
  } else {
    require_metric(metric, evaluate(trained, weights, training_, rows(), pool_), "this data");
  }
}

std::optional<Metrics> RowSets::measure_out_of_fold(const TrainedModel& trained) const {
  return evaluate_out_of_fold(trained, training_, rows(), pool_);
}

const Metadata& RowSets::identity() const {
  if (!identity_.empty()) return identity_;
  if (!is_fed(RowSet::kTrain)) identity_ = data_identity(training_);
  if (source_ != nullptr) identity_.merge(portable_identity(*source_, data_, pool_));
  return identity_;
}

}  // namespace schuss

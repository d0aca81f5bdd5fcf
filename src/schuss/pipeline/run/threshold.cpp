#include "schuss/pipeline/run/threshold.h"

namespace schuss {

void set_decision(TrainedModel& trained, const TrainOptions& asked, const RowSets& sets) {
  const PreparedData& data = sets.prepared();
  if (data.start_spec) trained.decision = decision_in(*data.start, trained.preprocessor);
  adopt_decision(trained, asked.decision);
  if (!asked.decision.needs_rows() || asked.folds || sets.has(RowSet::kValidation)) return;
  const bool is_ensemble = !trained.preprocessor.fields().empty();
  if (is_ensemble && sets.trusts_out_of_fold()) return;
  throw UsageError(
      "--threshold {} must be chosen on rows that are not learnt; add --validation 0.2, or "
      "choose it later with schuss eval",
      asked.decision.threshold->text());
}

std::string tune_on_held_rows(TrainedModel& trained, const ThresholdRule& rule,
                              const RowSets& sets) {
  if (sets.has(RowSet::kValidation)) {
    const Metrics metrics = sets.measure(RowSet::kValidation, trained, trained.weights);
    return choose_threshold(trained, rule, metrics, "the validation rows").notice;
  }
  const Metrics metrics = sets.measure_out_of_fold(trained).value_or(Metrics());
  return choose_threshold(trained, rule, metrics, "the out-of-fold rows").notice;
}

}  // namespace schuss

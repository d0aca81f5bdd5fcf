#include "schuss/pipeline/run/evaluation.h"

#include <cmath>

namespace schuss {

void evaluate_run(const RowSets& sets, double loss_ceiling, TrainResult& result) {
  const TrainedModel& trained = result.trained;
  const auto measure = [&](RowSet set) { return sets.measure(set, trained, trained.weights); };
  const Metrics metrics = measure(RowSet::kTrain);
  if (!std::isfinite(metrics.objective) || metrics.loss > loss_ceiling) {
    result.summary.stop_reason = StopReason::kDiverged;
    return;
  }
  if (!sets.is_one_pass()) result.train = metrics;  // A pipe has left only its first rows.
  if (sets.has(RowSet::kValidation)) result.validation = measure(RowSet::kValidation);
  if (sets.prepared().test_examples) {
    result.test = measure(RowSet::kTest);
    const Progress& end = result.summary.progress;
    std::erase_if(result.test_curve,
                  [&](const auto& point) { return point.progress.updates == end.updates; });
    result.test_curve.push_back({end, figures_of(*result.test)});
  } else if (!result.validation && !result.options.folds && sets.trusts_out_of_fold()) {
    result.out_of_fold = sets.measure_out_of_fold(trained);
  }
}

}  // namespace schuss

// Watches a descent. It measures held-out rows after each epoch, and shows the caller the weights.
#pragma once

#include <optional>
#include <span>

#include "schuss/pipeline/run/row_sets.h"

namespace schuss {

/// It takes weights in the preconditioner's units.
class Monitor final : private WeightWatcher {
 public:
  /// It fills in the curves of `result`, whose model is already chosen. The arguments must outlive
  /// it.
  Monitor(const RowSets& sets, const RunSettings& settings, TrainResult& result)
      : sets_(sets), settings_(settings), result_(result) {}

  /// They refer to the monitor. `penalty` is the trainer's own.
  Observers observers(const Penalty& penalty);

  /// The result lasts until the monitor's next call.
  std::span<const float> in_original_units(std::span<const float> weights);

  /// The figure of --metric on the validation rows, or else their loss. Lower is better.
  double validation_cost(std::span<const float> weights);

 private:
  bool is_due(const Progress& progress) override;
  void look(const Progress& progress, std::span<const float> weights) override;

  Metrics measure(RowSet set, std::span<const float> weights);
  double validate(std::span<const float> weights);
  bool ask_caller(const Penalty& penalty, const Progress& progress, std::span<const float> weights);
  void on_epoch(const Progress& progress, std::span<const float> weights);

  const RowSets& sets_;
  const RunSettings& settings_;
  TrainResult& result_;
  Buffer<float> converted_;
  std::optional<Metrics> validation_;  // Of the last epoch.
};

}  // namespace schuss

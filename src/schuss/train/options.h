// How to descend. A field left unset is for the model to choose; what it leaves unset too means the
// textbook method, with nothing added.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "schuss/base/buffer.h"
#include "schuss/base/option.h"
#include "schuss/optim/update_rule.h"

namespace schuss {

inline constexpr std::uint64_t kFullBatch = std::numeric_limits<std::uint64_t>::max();

/// options.cpp says what each field means.
struct TrainerOptions {
  std::optional<std::string> optimizer;
  std::optional<double> lr;
  std::optional<double> momentum;
  std::optional<double> beta2;
  std::optional<std::string> schedule;
  std::optional<double> warmup;
  std::optional<std::uint64_t> batch_size;
  std::optional<double> l2;
  std::optional<double> l1;
  std::optional<double> clip;
  std::optional<double> average_from;
  std::optional<double> average_decay;
  bool no_shuffle = false;
  std::uint64_t seed = 1;

  std::optional<double> effort;
  std::optional<std::uint64_t> epochs;
  std::optional<double> gradient_tolerance;
  std::optional<double> weight_tolerance;
  std::optional<double> time_limit;
  std::optional<std::uint64_t> patience;

  /// Set by a family that fills in `lr` itself: on divergence the run starts again at a lower rate.
  /// With `lr` unset the trainer searches for a rate, and backs off in the same way. A rate that
  /// the user gave is never changed.
  bool lr_is_suggestion = false;

  std::optional<std::uint64_t> merge_every;
  std::optional<std::string> sampling;
  std::optional<double> decay_power;
  std::optional<double> bias_rate;

  std::optional<double> period;
  std::optional<double> tolerance;

  /// Not options, but parts that a program brings. `rule` makes the update rule, in place of
  /// `optimizer`. `gain_factor` multiplies the learning rate that the schedule gives an update.
  std::function<std::unique_ptr<UpdateRule>(const Layout&)> rule;
  std::function<double(std::uint64_t update)> gain_factor;

  /// Given the first batches' loss, the loss above which the run has diverged.
  std::function<double(double first_loss)> loss_ceiling;
  /// See Penalty::scales.
  Array<float> penalty_scales;
  /// `tolerance` is a share of twice the present objective, but of no more than the objective at
  /// the start, and of no less than this share of that.
  double tolerance_floor = 1;

  /// Whoever names both an optimizer and its rate gets that method with no defaults added to it.
  bool is_textbook() const { return optimizer && lr; }
  /// It refers to `penalty_scales`.
  Penalty penalty() const { return {l2.value_or(0), l1.value_or(0), penalty_scales}; }
};

OptionGroup describe_method(TrainerOptions& options);
OptionGroup describe_stopping(TrainerOptions& options);

}  // namespace schuss

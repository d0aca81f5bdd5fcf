// The optimizers that users can name, and the stepper that each one needs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/train/stepper.h"

namespace schuss {

std::vector<std::string> optimizer_names();

/// Fills in what the optimizer's name implies. A rate that must be searched for stays unset. Throws
/// UsageError for an option that the optimizer would ignore.
TrainerOptions with_optimizer_defaults(TrainerOptions options);

/// Whether the schedule is one of those that --period and --tolerance apply to.
bool has_period(const TrainerOptions& options);

/// Whether its first steps are plain SGD's, which is then the cheaper way to try a rate.
bool starts_as_sgd(std::string_view optimizer);

std::unique_ptr<Stepper> make_stepper(Objective& objective, std::span<const float> start,
                                      const TrainerOptions& options, const Plan& plan,
                                      ThreadPool& pool);

}  // namespace schuss

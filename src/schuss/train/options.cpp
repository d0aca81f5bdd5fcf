#include "schuss/train/options.h"

#include "schuss/base/text.h"
#include "schuss/optim/schedule.h"
#include "schuss/train/optimizers.h"

namespace schuss {

OptionGroup describe_method(TrainerOptions& options) {
  using namespace syntax;
  return {"Method",
          {{"optimizer", options.optimizer, choice(optimizer_names()),
            "The update rule: " + join(optimizer_names(), ", ")},
           {"lr", options.lr, positive(),
            "The learning rate, at the schedule's peak; found by trials if not given"},
           {"bias-rate", options.bias_rate, positive(),
            "The biases' share of the rate, under sgd, nesterov and asgd"},
           {"momentum", options.momentum, fraction(), "Momentum, or Adam's beta1"},
           {"beta2", options.beta2, fraction(),
            "The decay of Adam's squared gradients, or of second-order SGD's curvature"},
           {"schedule", options.schedule, choice(schedule_names()),
            "How the rate changes: " + join(schedule_names(), ", ")},
           {"decay-power", options.decay_power, non_negative(),
            "Let the rate fall as t^-X: the schedule 1/t with another exponent"},
           {"period", options.period, positive(),
            "In epochs, the first cycle of the schedule restarts, or the fall of cooldown"},
           {"warmup", options.warmup, fraction(),
            "The share of the run in which the rate climbs from zero"},
           {"batch-size", options.batch_size, count_or("full"),
            "Rows for each update; full is deterministic gradient descent"},
           {"merge-every", options.merge_every, integer(1),
            "Give each row of a batch its own copy of the weights, and its own thread, and average "
            "the copies every N updates"},
           {"l2", options.l2, non_negative(), "Add X/2 * sum(w^2) to the mean loss"},
           {"l1", options.l1, non_negative(), "Add X * sum(|w|) to the mean loss"},
           {"clip", options.clip, positive(), "Shorten any gradient whose norm is above X"},
           {"average-from", options.average_from, non_negative(),
            "Return the mean of the weights after the first X epochs"},
           {"average-decay", options.average_decay, fraction(),
            "Return an exponential moving average of the weights, with this decay for each update"},
           {"sampling", options.sampling, choice({"shuffle", "fresh", "importance"}),
            "How batches are drawn: from a shuffle each epoch (the default); afresh at each step; "
            "or favouring rows of high loss, with weights that undo the bias"},
           {"no-shuffle", options.no_shuffle, flag(), "Take rows in file order"},
           {"seed", options.seed, integer(0), "The seed of every random choice"}}};
}

OptionGroup describe_stopping(TrainerOptions& options) {
  using namespace syntax;
  return {"Stopping",
          {{"effort", options.effort, positive(),
            "Multiply the work of the default recipe by X; 1 if not given"},
           {"epochs", options.epochs, integer(0, 1'000'000'000), "Passes over the training rows"},
           {"tolerance", options.tolerance, non_negative(),
            "Bring the rate to zero and stop, once a further epoch would lower the objective by "
            "less than this share; --epochs is then a limit"},
           {"gradient-tolerance", options.gradient_tolerance, positive(),
            "Stop after an epoch if the whole objective's gradient has a norm of X or less"},
           {"weight-tolerance", options.weight_tolerance, positive(),
            "Stop after an epoch in which no weight changed by more than X"},
           {"time-limit", options.time_limit, positive(), "Stop after X seconds of training"},
           {"patience", options.patience, integer(1),
            "Stop after N epochs without a better validation loss"}}};
}

}  // namespace schuss

#include "schuss/kinetics/network/events.h"

#include <limits>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

// Where the line that `formula` is now following began. Conditions keep their present values.
Expression at_time_zero(const Expression& formula, std::size_t time) {
  const Op op = formula.op();
  if (op == Op::kLess || op == Op::kEqual || !formula.uses(time)) return formula;
  if (op == Op::kSymbol) return 0.0;
  std::vector<Expression> arguments;
  for (const Expression& x : formula.arguments()) arguments.push_back(at_time_zero(x, time));
  return {op, std::move(arguments)};
}

// Adds the turning times within `formula`, and returns its degree in time between them: 0, 1, or 2
// for anything else.
int degree_in_time(const Expression& formula, std::size_t time, std::vector<Expression>& turns) {
  if (formula.op() == Op::kSymbol) return formula.slot() == time ? 1 : 0;
  const std::span<const Expression> x = formula.arguments();
  int degrees[3] = {};
  for (std::size_t i = 0; i < x.size(); ++i) degrees[i] = degree_in_time(x[i], time, turns);
  const int highest = std::ranges::max(degrees);
  const Op op = formula.op();
  if (highest == 0 || op == Op::kAdd || op == Op::kSubtract) return highest;
  if (op == Op::kMultiply) return std::min(degrees[0] + degrees[1], 2);
  if (op == Op::kDivide) return degrees[1] == 0 ? highest : 2;
  if (op == Op::kIf) return degrees[0] == 0 ? highest : 2;
  if ((op != Op::kLess && op != Op::kEqual) || highest > 1) return 2;
  const Expression gap = x[0] - x[1];
  turns.push_back((0 - at_time_zero(gap, time)) / gap.derivative(time));
  return 0;
}

std::vector<double> assigned_values(const Event& event, std::span<const double> values) {
  std::vector<double> results;
  results.reserve(event.assignments.size());
  for (const Event::Assignment& each : event.assignments) {
    results.push_back(each.value(values.data()));
  }
  return results;
}

}  // namespace

std::vector<Expression> turning_times(const Expression& trigger, std::size_t time_slot) {
  std::vector<Expression> turns;
  if (degree_in_time(trigger, time_slot, turns) > 0) {
    throw Error("a trigger that is not linear in time is not supported; write it as time >= ...");
  }
  return turns;
}

EventQueue::EventQueue(const Network& network) : network_(network) {
  for (const Event& event : network.events) {
    for (const Expression& time : turning_times(event.trigger, network.time_slot())) {
      turning_times_.push_back(time);
    }
  }
}

void EventQueue::start_run() {
  pending_.clear();
  holds_.clear();
  for (const Event& event : network_.events) holds_.push_back(event.initial_value);
}

std::size_t EventQueue::settle(std::span<double> values, Random& random) {
  for (std::size_t done = 0;; ++done) {
    look_at_triggers(values);
    const auto due = choose_due(values, random);
    if (due == pending_.end()) return done;
    if (done == limits::kEventCascade) {
      throw Error(
          "{}: at time {:g}, events such as {} trigger one another past the limit of {} in a row",
          network_.source, values.back(), quote(due->event->name),
          with_commas(limits::kEventCascade));
    }
    carry_out(std::move(*due), values);
    pending_.erase(due);
  }
}

double EventQueue::next_time(std::span<const double> values) const {
  double next = std::numeric_limits<double>::infinity();
  const auto offer = [&](double time) {
    next = time > values.back() ? std::min(next, time) : next;
  };
  for (const Pending& pending : pending_) offer(pending.time);
  for (const Expression& turn : turning_times_) {
    const double time = turn(values.data());
    offer(time);
    offer(just_after(time));  // A strict comparison turns only here, as may a rounded one.
  }
  return next;
}

void EventQueue::look_at_triggers(std::span<const double> values) {
  for (std::size_t i = 0; i < holds_.size(); ++i) {
    const Event& event = network_.events[i];
    const bool holds = event.trigger(values.data()) != 0;
    if (holds == holds_[i]) continue;
    holds_[i] = holds;
    if (holds) {
      const double delay = event.delay(values.data());
      if (!(delay >= 0) || pending_.size() == limits::kEventCascade) {
        throw Error("{}: at time {:g}, the event {} {}", network_.source, values.back(),
                    quote(event.name),
                    delay >= 0 ? "is past the limit of " + with_commas(limits::kEventCascade) +
                                     " that wait for their delays"
                               : fmt::format("has a delay of {}", delay));
      }
      pending_.push_back({&event, values.back() + delay});
      if (event.values_from_trigger_time) pending_.back().values = assigned_values(event, values);
    } else if (!event.persistent) {
      std::erase_if(pending_, [&](const Pending& pending) { return pending.event == &event; });
    }
  }
}

std::vector<EventQueue::Pending>::iterator EventQueue::choose_due(std::span<const double> values,
                                                                  Random& random) {
  auto chosen = pending_.end();
  double highest = 0;
  std::uint32_t ties = 0;
  for (auto pending = pending_.begin(); pending != pending_.end(); ++pending) {
    if (pending->time > values.back()) continue;
    const double priority = pending->event->priority(values.data());
    if (ties == 0 || priority > highest) {
      highest = priority;
      ties = 0;
    }
    if ((ties == 0 || priority == highest) && random.below(++ties) == 0) chosen = pending;
  }
  return chosen;
}

void EventQueue::carry_out(Pending pending, std::span<double> values) const {
  const Event& event = *pending.event;
  if (pending.values.empty()) pending.values = assigned_values(event, values);
  for (std::size_t i = 0; i < pending.values.size(); ++i) {
    pending.values[i] *= event.assignments[i].volume(values.data());
  }
  for (std::size_t i = 0; i < pending.values.size(); ++i) {
    const std::size_t slot = event.assignments[i].slot;
    const std::optional<double> count = as_count(pending.values[i]);
    if (slot < network_.species && !count) {
      throw Error("{}: at time {:g}, the event {} sets {} to {}, which is not a count",
                  network_.source, values.back(), quote(event.name), quote(network_.names[slot]),
                  pending.values[i]);
    }
    values[slot] = slot < network_.species ? *count : pending.values[i];
  }
}

}  // namespace schuss::kinetics

#include "schuss/kinetics/network/schedule.h"

#include <set>

#include "schuss/base/error.h"
#include "schuss/kinetics/network/events.h"

namespace schuss::kinetics {
namespace {

struct TimedEvent {
  double time;
  Expression formula;  // Of the time.
  const Event* event;
};

class Scheduler {
 public:
  explicit Scheduler(const Draft& draft) : draft_(draft) {
    for (const Draft::Symbol& symbol : draft.symbols) {
      numbers_.push_back(is_number(symbol) ? symbol.initial->number() : 0);
    }
    for (const Draft::PlacedEvent& placed : draft.events) {
      for (const Event::Assignment& each : placed.event.assignments) targets_.insert(each.slot);
    }
  }

  // Returns nothing if the event is of another kind.
  std::optional<TimedEvent> timed(const Event& event) {
    const auto is_known = [&](std::size_t i) {
      return i == Draft::kTime || (is_given(i) && !targets_.contains(i));
    };
    const auto is_simple = [&](const Event::Assignment& each) {
      return each.volume.is(1) && is_parameter(each.slot) &&
             std::ranges::all_of(each.value.slots(), [&](auto i) { return is_parameter(i); });
    };
    if (!event.delay.is(0) || !event.priority.is(0) ||
        !std::ranges::all_of(event.trigger.slots(), is_known) ||
        !std::ranges::all_of(event.assignments, is_simple)) {
      return std::nullopt;
    }
    std::vector<Expression> turns;
    try {
      turns = turning_times(event.trigger, Draft::kTime);
    } catch (const Error&) {
      return std::nullopt;  // It is refused later, with its line.
    }
    const double time = turns.size() == 1 ? turns[0](numbers_.data()) : 0;
    if (!(time > 0) || holds_at(event, 0) || !holds_at(event, time * (1 + 1e-9))) {
      return std::nullopt;
    }
    return TimedEvent{time, turns[0], &event};
  }

 private:
  static bool is_number(const Draft::Symbol& symbol) {
    return symbol.initial && symbol.initial->op() == Op::kNumber;
  }

  bool is_given(std::size_t i) const {
    return draft_.symbols[i].kind == Draft::Kind::kParameter && is_number(draft_.symbols[i]);
  }

  // One that is a number, or a formula of such.
  bool is_parameter(std::size_t i) const {
    const Draft::Symbol& symbol = draft_.symbols[i];
    return symbol.kind == Draft::Kind::kParameter && symbol.initial &&
           std::ranges::all_of(symbol.initial->slots(), [&](auto j) { return is_given(j); });
  }

  bool holds_at(const Event& event, double time) {
    numbers_[Draft::kTime] = time;
    return event.trigger(numbers_.data()) != 0;
  }

  const Draft& draft_;
  std::vector<double> numbers_;
  std::set<std::size_t> targets_;
};

}  // namespace

void schedule_events(Draft& draft) {
  constexpr std::size_t kMostEvents = 100;  // Each nests the formulas deeper.
  if (draft.events.size() > kMostEvents) return;
  Scheduler scheduler(draft);
  std::vector<TimedEvent> events;
  for (const Draft::PlacedEvent& placed : draft.events) {
    const std::optional<TimedEvent> timed = scheduler.timed(placed.event);
    if (!timed) return;
    events.push_back(*timed);
  }
  std::ranges::stable_sort(events, {}, &TimedEvent::time);
  std::map<std::size_t, Expression> latest;
  for (const auto& [time, formula, event] : events) {
    const std::map<std::size_t, Expression> before = latest;
    const Expression is_early(Op::kLess, {Expression::symbol(Draft::kTime), formula});
    for (const Event::Assignment& each : event->assignments) {
      latest[each.slot] = each.value.substitute(
          [&](std::size_t i) { return before.contains(i) ? before.at(i) : Expression::symbol(i); });
      std::optional<Expression>& schedule = draft.symbols[each.slot].schedule;
      schedule = Expression(
          Op::kIf, {is_early, schedule.value_or(Expression::symbol(each.slot)), latest[each.slot]});
    }
  }
  draft.events.clear();
}

}  // namespace schuss::kinetics

// A stochastic reaction network, whichever format it came from.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/limits.h"
#include "schuss/kinetics/network/distribution.h"

namespace schuss::kinetics {

struct Term {
  std::size_t species;
  int count;
};

struct Reaction {
  std::string name;
  std::vector<Term> reactants;  ///< It cannot fire without these, whatever `rate` says.
  std::vector<Term> changes;    ///< Products less reactants.
  Expression rate;              ///< The whole propensity.
};

/// Sets values when its trigger turns from false to true. The fields are SBML's.
struct Event {
  struct Assignment {
    std::size_t slot;
    Expression value;
    /// Turns a concentration into an amount. It is read just before the event is carried out, even
    /// if `value` is from the time of the trigger.
    Expression volume = 1;
  };
  std::string name;
  Expression trigger;
  Expression delay;
  Expression priority;
  std::vector<Assignment> assignments;
  bool initial_value = true;  ///< Of the trigger, just before time 0.
  bool persistent = true;     ///< Whether it goes ahead if the trigger turns false in the delay.
  bool values_from_trigger_time = true;
};

/// A column of a simulation: a species, or what an assignment rule defines.
struct Output {
  std::string name;
  Expression value;
};

/// A noisy observation, which is a column of the data.
struct View {
  std::string name;
  Distribution distribution;
};

/// A starting count that is drawn.
struct RandomStart {
  std::size_t species;
  Distribution distribution;
};

/// A starting count that is worked out from some that are drawn.
struct FollowingStart {
  std::size_t species;
  Expression value;
};

struct NamedValue {
  std::string name;
  double value;
};

/// Formulas refer to slots: the species, then the parameters, then the time. Assignment rules are
/// written out wherever they are used.
struct Network {
  std::string source;  ///< The name to use in messages.
  std::size_t species = 0;
  std::vector<std::string> names;  ///< For each slot.
  std::vector<double> values;      ///< For each slot, at time 0.
  /// The parameters that could be fitted: those that rates and distributions use, but not
  /// compartments' sizes, nor any that a starting count is worked out from.
  std::vector<std::size_t> rate_parameters;
  std::vector<Reaction> reactions;
  std::vector<Event> events;
  std::vector<Output> outputs;
  std::vector<Output> tied;  ///< Parameters that are worked out from others.
  std::vector<View> views;
  std::vector<RandomStart> random_starts;  ///< Each after those that it depends on.
  std::vector<FollowingStart> following_starts;
  /// Species that stand for `firings(NAME)`. The reaction adds to one, and each row resets it.
  std::vector<std::size_t> counters;
  std::vector<std::size_t> unstated;  ///< Species that start at 0 since the file gives no count.
  std::vector<std::string> split;     ///< Reactions whose net rate became two reactions.

  bool is_sbml = false;
  /// The text that the network was read from, with other values for these parameters.
  std::function<std::string(std::span<const NamedValue>)> rewrite;

  std::size_t time_slot() const { return names.size() - 1; }

  /// Whether it has a distribution. Its counts are then those at the start of time.
  bool is_noisy() const { return !views.empty() || !random_starts.empty(); }

  bool uses_counts(const Expression& formula) const {
    const std::vector<std::size_t> slots = formula.slots();
    return !slots.empty() && slots.front() < species;
  }

  bool is_constant(const Expression& formula) const {
    return !uses_counts(formula) && !formula.uses(time_slot());
  }

  bool depends_on_time() const {
    return std::ranges::any_of(reactions,
                               [&](const Reaction& each) { return each.rate.uses(time_slot()); });
  }

  /// The columns of a simulation: the outputs, and then the views.
  std::vector<std::string> columns() const;

  /// Whether a view depends on the species' count. Counts of firings are left out.
  bool is_viewed(std::size_t slot) const {
    return std::ranges::count(counters, slot) == 0 &&
           std::ranges::any_of(views,
                               [&](const View& view) { return view.distribution.uses(slot); });
  }

  bool affects_start(std::size_t slot) const {
    return std::ranges::any_of(
        random_starts, [&](const RandomStart& each) { return each.distribution.uses(slot); });
  }

  bool affects_rates(std::size_t slot) const {
    return std::ranges::any_of(reactions, [&](const Reaction& reaction) {
      return reaction.rate.uses(slot) ||
             std::ranges::count(reaction.reactants, slot, &Term::species) > 0;
    });
  }
};

/// Draws the starting counts that are uncertain into `values`, which has one for each slot. Returns
/// a species that got no count, as when its distribution's arguments are invalid.
std::optional<std::size_t> draw_start(const Network& network, std::span<double> values,
                                      Random& random);

/// Tells of net rates that were split, and of a rate that may be a constant by mistake: other
/// programs take "A -> B; k" for mass action.
std::vector<std::string> rate_notices(const Network& network);

/// Such as ", with A = 3, B = 0", for a message. `counts` has one for each species.
std::string describe_counts(const Network& network, std::span<const std::size_t> species,
                            std::span<const double> counts);

/// The count that `amount` is, if it is one but for rounding, as a concentration times a volume is.
inline std::optional<double> as_count(double amount) {
  const double whole = std::round(amount);
  const bool near = std::abs(amount - whole) <= std::min(1e-6 * std::max(whole, 1.0), 0.01);
  return near && whole >= 0 && whole <= limits::kSpeciesCount ? std::optional(std::abs(whole))
                                                              : std::nullopt;
}

}  // namespace schuss::kinetics

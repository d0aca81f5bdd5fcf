#include "schuss/kinetics/network/draft.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/network/events.h"
#include "schuss/kinetics/network/net_rate.h"
#include "schuss/kinetics/network/schedule.h"

namespace schuss::kinetics {
namespace {

class Resolver {
 public:
  explicit Resolver(const Draft& draft) : draft_(draft), entries_(draft.symbols.size()) {}

  Network run() {
    if (draft_.reactions.empty()) throw Error("{} has no reactions", draft_.source);
    if (draft_.reactions.size() > limits::kReactions) {
      throw Error("{} has more than the limit of {} reactions", draft_.source,
                  with_commas(limits::kReactions));
    }
    try {
      lay_out_slots();
      for (std::size_t i = 0; i < entries_.size(); ++i) add_symbol(i);
      NetRateSplitter splitter(network_, first_constant_, boundary_);
      for (const Draft::Step& step : draft_.reactions) add_step(step, splitter);
      for (const auto& [line, event] : draft_.events) add_event(line, event);
      for (std::size_t i = 0; i < entries_.size(); ++i) connect_counter(i);
    } catch (const Error& error) {
      throw Error("{}, line {}: {}", draft_.source, line_, error.what());
    }
    for (const std::size_t slot : in_rates_) {
      if (slot >= network_.species && slot != network_.time_slot() && !held_.contains(slot)) {
        network_.rate_parameters.push_back(slot);
      }
    }
    return std::move(network_);
  }

 private:
  using Kind = Draft::Kind;
  struct Entry {
    std::size_t slot = 0;
    bool set_by_event = false;
    bool open = false;  // Its definition is being followed.
    std::optional<Expression> origin;
    std::optional<Expression> meaning;
  };

  void lay_out_slots() {
    network_.source = draft_.source;
    for (const Kind kind : {Kind::kSpecies, Kind::kParameter, Kind::kConstant, Kind::kTime}) {
      for (std::size_t i = 0; i < entries_.size(); ++i) {
        const Draft::Symbol& symbol = draft_.symbols[i];
        if (symbol.kind != kind || symbol.rule || symbol.is_view()) continue;
        entries_[i].slot = network_.names.size();
        if (symbol.counts) network_.counters.push_back(entries_[i].slot);
        if (kind == Kind::kConstant) held_.insert(entries_[i].slot);
        if (kind == Kind::kSpecies) boundary_.push_back(symbol.boundary);
        network_.names.push_back(symbol.name);
        const bool given = symbol.initial && symbol.initial->op() == Op::kNumber;
        network_.values.push_back(given ? symbol.initial->number() : 0);
      }
      if (kind == Kind::kSpecies) network_.species = network_.names.size();
      if (kind == Kind::kParameter) first_constant_ = network_.names.size();
    }
    for (const Draft::PlacedEvent& placed : draft_.events) {
      for (const Event::Assignment& assignment : placed.event.assignments) {
        entries_[assignment.slot].set_by_event = true;
        changing_.insert(entries_[assignment.slot].slot);
      }
    }
  }

  // The value at time 0, in terms of the symbols whose values are plain numbers.
  Expression origin(std::size_t i) {
    Entry& entry = entries_[i];
    const Draft::Symbol& symbol = draft_.symbols[i];
    if (entry.origin) return *entry.origin;
    if (symbol.is_view()) {
      throw Error("{} is observed with noise, so no formula can use it", quote(symbol.name));
    }
    if (symbol.distribution) return *(entry.origin = add_random_start(i));
    const std::optional<Expression>& definition = symbol.rule ? symbol.rule : symbol.initial;
    if (!definition && symbol.kind != Kind::kSpecies) {
      line_ = symbol.line;
      throw Error("{} has no value; give it one", quote(symbol.name));
    }
    if (!definition || (!symbol.rule && definition->op() == Op::kNumber)) {
      return *(entry.origin = Expression::symbol(entry.slot));
    }
    if (std::exchange(entry.open, true)) {
      throw Error("{} is defined in terms of itself", quote(symbol.name));
    }
    return *(entry.origin = follow(*definition, &Resolver::origin));
  }

  Distribution resolved(Distribution distribution, Expression (Resolver::*lookup)(std::size_t)) {
    for (Expression& argument : distribution.arguments) {
      argument = follow(argument, lookup);
      for (const std::size_t slot : argument.slots()) in_rates_.insert(slot);
    }
    return distribution;
  }

  // The species gets its usual count as its value.
  Expression add_random_start(std::size_t i) {
    const std::size_t slot = entries_[i].slot;
    if (std::exchange(entries_[i].open, true)) {
      throw Error(
          "{} is a species, so this gives its starting count, which cannot depend on itself. To "
          "observe it with noise, give the species another name than the data's column",
          quote(draft_.symbols[i].name));
    }
    const Distribution distribution = resolved(*draft_.symbols[i].distribution, &Resolver::origin);
    network_.values[slot] = std::round(distribution.centre()(network_.values.data()));
    network_.random_starts.push_back({slot, distribution});
    return Expression::symbol(slot);
  }

  bool is_drawn(const Expression& start) const {
    return std::ranges::any_of(network_.random_starts,
                               [&](const RandomStart& each) { return start.uses(each.species); });
  }

  // The value at any time. A parameter that is worked out from others stays tied to them if none
  // can change, so that it follows them in a fit.
  Expression meaning(std::size_t i) {
    Entry& entry = entries_[i];
    const Draft::Symbol& symbol = draft_.symbols[i];
    if (entry.meaning) return *entry.meaning;
    const Expression start = origin(i);
    if (symbol.rule) return *(entry.meaning = follow(*symbol.rule, &Resolver::meaning));
    if (symbol.schedule) return *(entry.meaning = follow(*symbol.schedule, &Resolver::origin));
    const std::vector<std::size_t> sources = start.slots();
    const bool tied = symbol.kind != Kind::kSpecies && !entry.set_by_event &&
                      std::ranges::all_of(sources, [&](std::size_t slot) {
                        return slot >= network_.species && slot != network_.time_slot() &&
                               !changing_.contains(slot);
                      });
    if (tied) return *(entry.meaning = start);
    if (symbol.initial && symbol.initial->op() != Op::kNumber) {
      held_.insert(sources.begin(), sources.end());
      held_.insert(entry.slot);
    }
    return *(entry.meaning = Expression::symbol(entry.slot));
  }

  Expression follow(const Expression& formula, Expression (Resolver::*lookup)(std::size_t)) {
    if (++links_ > limits::kDefinitionChain) {
      throw Error("definitions are chained past the limit of {} deep", limits::kDefinitionChain);
    }
    // Looking each symbol up first keeps the depth of one formula off the stack of the next.
    for (const std::size_t i : formula.slots()) (this->*lookup)(i);
    --links_;
    return formula.substitute([&](std::size_t i) { return (this->*lookup)(i); });
  }

  Expression in_slots(const Expression& formula) { return follow(formula, &Resolver::meaning); }

  void add_symbol(std::size_t i) {
    const Draft::Symbol& symbol = draft_.symbols[i];
    const bool species = symbol.kind == Kind::kSpecies;
    line_ = symbol.line;
    if (symbol.is_view()) {
      network_.views.push_back({symbol.name, resolved(*symbol.distribution, &Resolver::meaning)});
      return;
    }
    const Expression value = meaning(i);
    if (symbol.counts) return;
    if (species || symbol.rule) network_.outputs.push_back({symbol.name, value});
    if (symbol.rule) return;
    if (!species && !value.uses(entries_[i].slot)) network_.tied.push_back({symbol.name, value});
    if (!symbol.distribution && is_drawn(origin(i))) {
      if (!species) {
        throw Error("{} depends on a starting count that is uncertain; write := in place of =",
                    quote(symbol.name));
      }
      network_.following_starts.push_back({entries_[i].slot, origin(i)});
    }
    double& start = network_.values[entries_[i].slot] = origin(i)(network_.values.data());
    if (std::isnan(start)) throw Error("the value of {} is not a number", quote(symbol.name));
    if (!species) return;
    if (!symbol.initial && !symbol.distribution) network_.unstated.push_back(entries_[i].slot);
    if (const std::optional<double> count = as_count(start)) {
      start = *count;
    } else if (!symbol.boundary || !(start >= 0 && start <= limits::kSpeciesCount)) {
      throw Error("{} starts at {}, but a count is a whole number from 0 to {:g}",
                  quote(symbol.name), start, limits::kSpeciesCount);
    }
  }

  // For each species that reactions may change, the total count.
  std::map<std::size_t, int> totals(std::span<const Draft::Part> parts) const {
    std::map<std::size_t, int> counts;
    for (const auto& [i, count] : parts) {
      const Draft::Symbol& symbol = draft_.symbols[i];
      if (symbol.boundary) continue;
      if (symbol.rule) {
        throw Error("both a rule and a reaction set {}; make it a boundary species",
                    quote(symbol.name));
      }
      int& total = counts[entries_[i].slot];
      if (count != std::floor(count) || count < 0 || total + count > limits::kStoichiometry) {
        throw Error("the stoichiometry of {} is {}, but it must be a whole number from 0 to {}",
                    quote(symbol.name), total + count, with_commas(limits::kStoichiometry));
      }
      total += static_cast<int>(count);
    }
    return counts;
  }

  // Boundary species count here, but not those that rules define, which have no slot.
  std::map<std::size_t, double> as_written(std::span<const Draft::Part> parts) const {
    std::map<std::size_t, double> counts;
    for (const auto& [i, count] : parts) {
      if (!draft_.symbols[i].rule && count > 0) counts[entries_[i].slot] += count;
    }
    return counts;
  }

  void add_step(const Draft::Step& step, NetRateSplitter& splitter) {
    line_ = step.line;
    const Expression law = in_slots(step.rate);
    for (const std::size_t counter : network_.counters) {
      if (law.uses(counter)) throw Error("a rate cannot use {}", quote(network_.names[counter]));
    }
    const std::optional<Propensities> both = splitter.split(
        {step.name, law, as_written(step.reactants), as_written(step.products), step.reversible});
    add_reaction(step.name, step.reactants, step.products, both ? both->forward : law);
    if (!both) return;
    add_reaction(step.name + " (reverse)", step.products, step.reactants, both->reverse);
    network_.split.push_back(step.name);
  }

  void add_reaction(const std::string& name, std::span<const Draft::Part> from,
                    std::span<const Draft::Part> to, const Expression& rate) {
    Reaction reaction = {.name = name, .rate = rate};
    std::map<std::size_t, int> changes = totals(to);
    for (const auto& [species, count] : totals(from)) {
      if (count > 0) reaction.reactants.push_back({species, count});
      changes[species] -= count;
    }
    for (const auto& [species, count] : changes) {
      if (count != 0) reaction.changes.push_back({species, count});
    }
    for (const std::size_t slot : reaction.rate.slots()) in_rates_.insert(slot);
    network_.reactions.push_back(std::move(reaction));
  }

  void connect_counter(std::size_t i) {
    const Draft::Symbol& symbol = draft_.symbols[i];
    if (!symbol.counts) return;
    line_ = symbol.line;
    if (std::ranges::count(network_.reactions, *symbol.counts, &Reaction::name) == 0) {
      throw Error("no reaction is called {}; to name one, write \"{}: \" before it",
                  quote(*symbol.counts), printable(*symbol.counts));
    }
    for (Reaction& reaction : network_.reactions) {
      if (reaction.name == *symbol.counts) reaction.changes.push_back({entries_[i].slot, 1});
    }
  }

  void add_event(std::size_t line, Event event) {
    line_ = line;
    for (Expression* formula : {&event.trigger, &event.delay, &event.priority}) {
      *formula = in_slots(*formula);
    }
    turning_times(event.trigger, network_.time_slot());  // Refuses what it cannot solve.
    for (auto& [target, value, volume] : event.assignments) {
      const Draft::Symbol& symbol = draft_.symbols[target];
      if (symbol.rule || symbol.is_view() || symbol.kind == Kind::kTime) {
        throw Error("an event cannot set {}", quote(symbol.name));
      }
      target = entries_[target].slot;
      value = in_slots(value);
      volume = in_slots(volume);
    }
    network_.events.push_back(std::move(event));
  }

  const Draft& draft_;
  std::vector<Entry> entries_;
  Network network_;
  std::set<std::size_t> in_rates_;  // These three hold slots.
  std::set<std::size_t> held_;
  std::set<std::size_t> changing_;
  std::vector<bool> boundary_;  // For each species.
  std::size_t first_constant_ = 0;
  std::size_t line_ = 0;
  int links_ = 0;
};

}  // namespace

std::size_t Draft::intern(const std::string& name, std::size_t line) {
  const auto [place, is_new] = places.try_emplace(name, symbols.size());
  if (is_new) symbols.push_back({name, line});
  return place->second;
}

Network resolve(Draft draft) {
  schedule_events(draft);
  return Resolver(draft).run();
}

}  // namespace schuss::kinetics

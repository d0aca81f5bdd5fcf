// A network as a file states it: names in any order, defined in terms of one another. Both readers
// fill in a Draft, so the two formats share one meaning and one set of checks.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// Slots, in formulas and elsewhere, are places in `symbols`. A `line` is for messages.
struct Draft {
  /// A constant, such as a compartment's size, is a parameter that is never fitted.
  enum class Kind { kTime, kParameter, kConstant, kSpecies };
  struct Symbol {
    std::string name;
    std::size_t line = 0;
    Kind kind = Kind::kParameter;
    bool boundary = false;  ///< A species that reactions do not change.
    std::optional<Expression> initial;
    std::optional<Expression> rule;
    /// Of a species' starting count. Anything else that has one is a view.
    std::optional<Distribution> distribution;
    /// A parameter's value at each time, in terms of the values at time 0.
    std::optional<Expression> schedule;
    std::optional<std::string> counts;  ///< The reaction whose firings this species counts.

    bool is_view() const { return distribution && kind != Kind::kSpecies; }
  };
  struct Part {
    std::size_t symbol;
    double count;
  };
  struct Step {
    std::string name;
    std::size_t line;
    std::vector<Part> reactants;
    std::vector<Part> products;
    Expression rate;
    /// As the file says. SBML Level 2 says so by default, so this alone does not make a net rate.
    bool reversible = false;
  };
  struct PlacedEvent {
    std::size_t line;
    Event event;
  };
  static constexpr std::size_t kTime = 0;

  /// Finds the symbol, or adds it as a parameter.
  std::size_t intern(const std::string& name, std::size_t line);

  std::string source;
  std::vector<Symbol> symbols = {{"time", 0, Kind::kTime, false, 0.0}};
  std::map<std::string, std::size_t> places;
  std::vector<Step> reactions;
  std::vector<PlacedEvent> events;
};

/// Throws Error, with the line, if the draft is incomplete or cannot be simulated.
Network resolve(Draft draft);

}  // namespace schuss::kinetics

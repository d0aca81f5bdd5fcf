// The reactions' propensities, in a form that is quick to work out after every firing.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "schuss/kernels/gillespie.h"
#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// Remembers `width` numbers for recent states of some species. Counts wander slowly and come back,
/// so a Hill law's powers are seldom worked out twice.
class StateMemo {
 public:
  StateMemo() = default;
  StateMemo(std::vector<std::size_t> species, std::size_t width, std::size_t log2_size);

  std::span<const std::size_t> species() const { return species_; }
  void forget() { ++age_; }

  /// The numbers for the counts in `x`. If they are new, `fill` is given the place for them.
  template <class Fill>
  const double* find(const double* x, const Fill& fill) {
    std::uint64_t place = 0;
    for (const std::size_t s : species_) place = place * 37 + static_cast<std::int64_t>(x[s]);
    double* entry = &entries_[(place & mask_) * stride_];
    bool known = *entry++ == age_;
    for (const std::size_t s : species_) known &= std::exchange(*entry++, x[s]) == x[s];
    if (!known) {
      *(entry - species_.size() - 1) = age_;
      fill(entry);
    }
    return entry;
  }

 private:
  std::vector<std::size_t> species_;
  std::vector<double> entries_;  ///< Each is an age, the counts, and the numbers.
  std::size_t stride_ = 0;
  std::size_t mask_ = 0;
  double age_ = 1;
};

/// A state `x` holds a count for each species, and then a 1. Each thread needs its own copy of this
/// class.
class Hazards {
 public:
  explicit Hazards(const Network& network);

  /// `values` has one for each slot.
  void set_parameters(std::span<const double> values);

  std::size_t size() const { return laws_.size(); }

  double operator()(std::size_t reaction, const double* x) {
    const kernels::MassAction& law = laws_[reaction];
    if (law.order < 0) [[unlikely]] {
      return general(reaction, x);
    }
    return (law.scale * (x[law.species[0]] - law.less[0])) *
           ((x[law.species[1]] - law.less[1]) * (x[law.species[2]] - law.less[2]));
  }

  bool is_mass_action(std::size_t reaction) const { return laws_[reaction].order >= 0; }
  /// Those that are not mass action have an order of -1.
  std::span<const kernels::MassAction> mass_action() const { return laws_; }
  /// For mass action, the rate constant. Otherwise the whole propensity.
  const Expression& formula(std::size_t reaction) const { return formulas_[reaction]; }
  /// The species on which a reaction's propensity depends.
  std::span<const std::size_t> inputs(std::size_t reaction) const { return inputs_[reaction]; }

 private:
  double general(std::size_t reaction, const double* x);

  std::vector<kernels::MassAction> laws_;
  std::vector<Expression> formulas_;
  std::vector<std::vector<std::size_t>> inputs_;
  std::vector<StateMemo> memos_;
  std::vector<double> values_;
};

/// The state that the first `species` of `values` stand for.
std::vector<double> state_of(std::span<const double> values, std::size_t species);

/// What a firing does. In a small network every reaction's lists have one length, since a
/// mispredicted branch costs more than the work that exact lists would save.
struct Effect {
  std::vector<kernels::Change> changes;
  std::vector<std::uint32_t> affected;  ///< The reactions whose propensity may change.

  void apply(double* x, double times = 1) const {
    for (const kernels::Change& change : changes) x[change.species] += times * change.amount;
  }
};

std::vector<Effect> effects_of(const Network& network, const Hazards& hazards);

}  // namespace schuss::kinetics

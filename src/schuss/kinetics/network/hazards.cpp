#include "schuss/kinetics/network/hazards.h"

#include <map>
#include <numeric>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

// A rate as a constant times factors of the form (count - whole number).
struct Factors {
  Expression constant = 1;
  std::multimap<std::size_t, double> less;

  // Returns false if `formula` has another form.
  bool multiply_by(const Expression& formula, std::size_t species) {
    const auto is_constant = [&](const Expression& x) {
      return std::ranges::all_of(x.slots(), [&](std::size_t slot) { return slot >= species; });
    };
    const std::span<const Expression> x = formula.arguments();
    const Op op = formula.op();
    if (is_constant(formula)) {
      constant = constant * formula;
    } else if (op == Op::kSymbol) {
      less.emplace(formula.slot(), 0);
    } else if (op == Op::kSubtract && x[0].op() == Op::kSymbol && x[1].op() == Op::kNumber) {
      less.emplace(x[0].slot(), x[1].number());
    } else if (op == Op::kDivide && is_constant(x[1])) {
      constant = constant / x[1];
      return multiply_by(x[0], species);
    } else if (op == Op::kPower && x[1].is(2)) {
      return multiply_by(x[0] * x[0], species);
    } else {
      return op == Op::kMultiply && multiply_by(x[0], species) && multiply_by(x[1], species);
    }
    return less.size() <= kernels::MassAction::kMostOrder;
  }

  // Whether the product is 0 at each of the counts below `count`.
  bool vanishes_below(std::size_t species, double count) const {
    std::set<double> roots;
    for (const auto& [s, root] : less) {
      if (s == species && root >= 0 && root < count && root == std::floor(root)) roots.insert(root);
    }
    return static_cast<double>(roots.size()) == count;
  }
};

// True mass action is never negative, and is 0 without the reactants, so it needs no checks.
std::optional<Factors> as_mass_action(const Network& network, const Reaction& reaction) {
  Factors factors;
  if (!factors.multiply_by(reaction.rate, network.species)) return std::nullopt;
  for (const auto& [species, root] : factors.less) {
    const bool whole = root == 0 || as_count(network.values[species]);
    if (!whole || !factors.vanishes_below(species, root)) return std::nullopt;
  }
  for (const Term& term : reaction.reactants) {
    if (!factors.vanishes_below(term.species, term.count)) return std::nullopt;
  }
  return factors;
}

Expression guarded_rate(const Reaction& reaction) {
  Expression rate = reaction.rate;
  for (const Term& term : reaction.reactants) {
    const Expression needed = static_cast<double>(term.count);
    rate = {Op::kIf, {call("lt", {Expression::symbol(term.species), needed}), 0, rate}};
  }
  return rate;
}

}  // namespace

StateMemo::StateMemo(std::vector<std::size_t> species, std::size_t width, std::size_t log2_size)
    : species_(std::move(species)),
      entries_((1 + species_.size() + width) << log2_size),
      stride_(1 + species_.size() + width),
      mask_((std::size_t{1} << log2_size) - 1) {}

Hazards::Hazards(const Network& network) : memos_(network.reactions.size()) {
  const auto one = static_cast<std::uint32_t>(network.species);
  const std::size_t log2_memo = network.reactions.size() <= 200 ? 9 : 2;
  for (const Reaction& reaction : network.reactions) {
    kernels::MassAction law = {.order = -1, .species = {one, one, one}};
    std::vector<std::size_t> inputs;
    if (const std::optional<Factors> factors = as_mass_action(network, reaction)) {
      formulas_.push_back(factors->constant);
      law.order = 0;
      for (const auto& [species, root] : factors->less) {
        inputs.push_back(species);
        law.species[law.order] = static_cast<std::uint32_t>(species);
        law.less[law.order++] = root;
      }
    } else {
      formulas_.push_back(guarded_rate(reaction));
      inputs = formulas_.back().slots();
      std::erase_if(inputs, [&](std::size_t slot) { return slot >= network.species; });
      memos_[laws_.size()] = StateMemo(inputs, 1, log2_memo);
    }
    laws_.push_back(law);
    inputs_.push_back(std::move(inputs));
  }
  set_parameters(network.values);
}

void Hazards::set_parameters(std::span<const double> values) {
  values_.assign(values.begin(), values.end());
  for (std::size_t r = 0; r < laws_.size(); ++r) {
    if (is_mass_action(r)) laws_[r].scale = formulas_[r](values_.data());
    memos_[r].forget();
  }
}

double Hazards::general(std::size_t reaction, const double* x) {
  return *memos_[reaction].find(x, [&](double* hazard) {
    for (const std::size_t species : inputs_[reaction]) values_[species] = x[species];
    *hazard = formulas_[reaction](values_.data());
  });
}

std::vector<double> state_of(std::span<const double> values, std::size_t species) {
  std::vector<double> x(species + 1, 1);
  std::copy_n(values.begin(), species, x.begin());
  return x;
}

std::vector<Effect> effects_of(const Network& network, const Hazards& hazards) {
  constexpr std::size_t kSmallNetwork = 8;
  std::vector<std::vector<std::uint32_t>> readers(network.species);
  std::size_t most_changes = 0;
  for (std::uint32_t r = 0; r < hazards.size(); ++r) {
    for (const std::size_t species : hazards.inputs(r)) readers[species].push_back(r);
    most_changes = std::max(most_changes, network.reactions[r].changes.size());
  }
  std::vector<Effect> effects;
  std::size_t links = 0;
  for (const Reaction& reaction : network.reactions) {
    Effect& effect = effects.emplace_back();
    std::vector<std::uint32_t>& affected = effect.affected;
    for (const auto& [species, count] : reaction.changes) {
      effect.changes.push_back({static_cast<std::uint32_t>(species), static_cast<double>(count)});
      affected.insert(affected.end(), readers[species].begin(), readers[species].end());
    }
    std::ranges::sort(affected);
    affected.erase(std::unique(affected.begin(), affected.end()), affected.end());
    if ((links += affected.size()) > limits::kReactionLinks) {
      throw Error(
          "{} has more than the limit of {} pairs of reactions of which one affects the other",
          network.source, with_commas(limits::kReactionLinks));
    }
    if (hazards.size() > kSmallNetwork) continue;
    effect.changes.resize(most_changes, {static_cast<std::uint32_t>(network.species), 0});
    affected.resize(hazards.size());
    std::iota(affected.begin(), affected.end(), 0);
  }
  return effects;
}

}  // namespace schuss::kinetics

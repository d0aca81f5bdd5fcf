#include "schuss/kinetics/network/parameters.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

bool is_symbol(const Expression& formula, std::size_t slot) {
  return formula.op() == Op::kSymbol && formula.slot() == slot;
}

// Whether the formula is the parameter times a sum of counts, and perhaps a background.
bool is_share_of_counts(const Network& network, const Expression& formula, std::size_t slot) {
  const std::span<const Expression> x = formula.arguments();
  if (formula.op() == Op::kAdd) {
    return is_share_of_counts(network, x[0], slot) || is_share_of_counts(network, x[1], slot);
  }
  const auto is_sum_of_counts = [&](const Expression& sum) {
    return network.uses_counts(sum) && std::ranges::all_of(sum.slots(), [&](std::size_t s) {
             return s < network.species ? sum.derivative(s).is(1) : s != slot;
           });
  };
  return formula.op() == Op::kMultiply && ((is_symbol(x[0], slot) && is_sum_of_counts(x[1])) ||
                                           (is_symbol(x[1], slot) && is_sum_of_counts(x[0])));
}

}  // namespace

Parameters::Parameters(const Network& network, std::vector<std::size_t> slots)
    : network_(network), slots_(std::move(slots)) {
  for (const std::size_t slot : slots_) {
    const auto is_chance = [&](const auto& each) {
      return each.distribution.family == Distribution::Family::kBinomial &&
             is_symbol(each.distribution.arguments[1], slot);
    };
    const auto is_reporting_rate = [&](const View& view) {
      return view.distribution.is_discrete() && network.values[slot] < 1 &&
             is_share_of_counts(network, view.distribution.arguments[0], slot);
    };
    const bool is_binomial = std::ranges::any_of(network.views, is_chance) ||
                             std::ranges::any_of(network.random_starts, is_chance);
    is_bounded_by_start_.push_back(!is_binomial &&
                                   std::ranges::any_of(network.views, is_reporting_rate));
    is_probability_.push_back(is_binomial || is_bounded_by_start_.back());
  }
}

VectorXd Parameters::given() const {
  VectorXd weights(size());
  for (Index i = 0; i < size(); ++i) {
    const double value = network_.values[slots_[i]];
    if (!(value > 0 && std::isfinite(value))) {
      throw Error(
          "{}: {} starts at {}, but rates are fitted in logarithms; start it above 0, or --fix it",
          network_.source, quote(name(i)), value);
    }
    if (is_probability_[i] && value > 1) {
      throw Error("{}: {} starts at {}, but it is a probability", network_.source, quote(name(i)),
                  value);
    }
    weights[i] = std::log(!is_probability_[i] ? value : value == 1 ? 99 : value / (1 - value));
  }
  return weights;
}

double Parameters::value(Index i, double weight) const {
  return is_probability_[i] ? 1 / (1 + std::exp(-weight)) : std::exp(weight);
}

double Parameters::slope(Index i, double weight) const {
  return value(i, weight) * (is_probability_[i] ? value(i, -weight) : 1);
}

std::vector<double> Parameters::values_at(const VectorXd& weights) const {
  std::vector<double> values = network_.values;
  for (Index i = 0; i < size(); ++i) values[slots_[i]] = value(i, weights[i]);
  return values;
}

Expression Parameters::of_weights(const Expression& formula) const {
  return formula.substitute([&](std::size_t slot) -> Expression {
    Expression symbol = Expression::symbol(slot);
    if (slot < network_.species || slot >= network_.time_slot()) return symbol;
    const auto found = std::ranges::find(slots_, slot);
    if (found == slots_.end()) return network_.values[slot];
    if (!is_probability_[found - slots_.begin()]) return {Op::kExp, {symbol}};
    return 1 / (1 + Expression(Op::kExp, {0 - symbol}));
  });
}

double Parameters::evaluate(const Expression& formula, const VectorXd& weights) const {
  std::vector<double> values = network_.values;
  for (Index i = 0; i < size(); ++i) values[slots_[i]] = weights[i];
  return formula(values.data());
}

VectorXd Parameters::gradient(const Expression& formula, const VectorXd& weights) const {
  return VectorXd::NullaryExpr(
      size(), [&](Index i) { return evaluate(formula.derivative(slots_[i]), weights); });
}

std::vector<Output> Parameters::results() const {
  std::vector<Output> all;
  all.reserve(slots_.size());
  for (const std::size_t slot : slots_) {
    all.push_back({network_.names[slot], Expression::symbol(slot)});
  }
  for (const std::vector<Output>* formulas : {&network_.outputs, &network_.tied}) {
    for (const Output& each : *formulas) {
      const auto is_in_it = [&](std::size_t slot) { return each.value.uses(slot); };
      if (network_.is_constant(each.value) && std::ranges::any_of(slots_, is_in_it)) {
        all.push_back(each);
      }
    }
  }
  return all;
}

}  // namespace schuss::kinetics

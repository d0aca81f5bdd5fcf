#include "schuss/kinetics/network/net_rate.h"

#include <iterator>
#include <utility>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

// Formulas are tried with plenty of every species, and far more of a reaction's products.
constexpr double kPlenty = 1e3;
constexpr double kFlood = 1e9;
constexpr std::size_t kMostTerms = 256;

struct SignedTerm {
  Expression magnitude;
  bool negative = false;
};
using SignedTerms = std::vector<SignedTerm>;

Expression sum_of(const SignedTerms& terms, bool negated = false) {
  Expression sum = 0;
  for (const auto& [magnitude, negative] : terms) {
    sum = negative == negated ? sum + magnitude : sum - magnitude;
  }
  return sum;
}

// max, abs and ceil are built as 0 - min(...) and 0 - floor(...), which subtract nothing.
bool is_sum(const Expression& formula) {
  if (formula.op() != Op::kSubtract) return formula.op() == Op::kAdd;
  const std::span<const Expression> x = formula.arguments();
  return !x[0].is(0) || (x[1].op() != Op::kMin && x[1].op() != Op::kFloor);
}

}  // namespace

class NetRateSplitter::Analysis {
 public:
  Analysis(NetRateSplitter& splitter, const WrittenReaction& reaction)
      : splitter_(splitter), probe_(splitter.probe_), reaction_(reaction) {
    for (const auto& [s, count] : reaction.reactants) {
      if (!reaction.products.contains(s) && reaction.law.uses(s)) used_up_.push_back(s);
    }
    for (const auto& [s, count] : reaction.products) {
      const auto before = reaction.reactants.find(s);
      if (before == reaction.reactants.end() || before->second < count) made_.push_back(s);
    }
  }

  std::optional<Propensities> run() {
    for (const std::size_t s : made_) probe_[s] = kFlood;
    const SignedTerms terms = expand(reaction_.law, false);
    std::optional<Propensities> result =
        used_up_.empty() ? split_by_products(terms) : split_by_reactants(terms);
    for (const std::size_t s : made_) probe_[s] = kPlenty;
    return result;
  }

 private:
  // A propensity tends to 0 as a reactant runs out. What is left of a net rate is its reverse.
  std::optional<Propensities> split_by_reactants(const SignedTerms& terms) {
    const auto absent = std::ranges::find_if(used_up_, [&](std::size_t s) {
      return value_with(reaction_.law, s, 1e-100) < 0 && !vanishes(reaction_.law, s);
    });
    if (absent == used_up_.end()) return std::nullopt;
    if (std::ranges::none_of(terms, &SignedTerm::negative)) {
      if (!has_whole_factor_ || (reaction_.reversible && has_capacity_)) refuse();
      return std::nullopt;
    }
    return directions(terms, [&](const SignedTerm& term) {
      if (vanishes(term.magnitude, *absent)) return false;
      if (!std::isfinite(value_with(term.magnitude, *absent, 0))) refuse();
      return true;
    });
  }

  // With nothing to run out, as in "-> X; k - d*X", only the file can say that there is a reverse.
  std::optional<Propensities> split_by_products(const SignedTerms& terms) {
    const auto opposes = [&](const SignedTerm& term) {
      const auto in_term = [&](std::size_t s) { return term.magnitude.uses(s); };
      if (!term.negative) return false;
      if (!made_.empty()) return std::ranges::any_of(made_, in_term);
      return std::ranges::any_of(reaction_.products, [&](auto& p) { return in_term(p.first); });
    };
    if (std::ranges::none_of(terms, opposes)) {
      if (reaction_.reversible && has_capacity_ && reaction_.law(probe_.data()) < 0) refuse();
      return std::nullopt;
    }
    if (!can_outweigh(partition(terms, opposes))) return std::nullopt;
    if (!reaction_.reversible) refuse();
    return directions(terms, opposes);
  }

  // Whether the reverse can be the larger, if need be with larger constants of its own.
  bool can_outweigh(const Propensities& both) const {
    std::vector<double> values = probe_;
    const auto outweighs = [&] {
      return both.reverse(values.data()) > (1 + 1e-9) * both.forward(values.data());
    };
    if (outweighs()) return true;
    for (const std::size_t slot : both.reverse.slots()) {
      if (is_rate_constant(slot) && !both.forward.uses(slot)) values[slot] *= kFlood;
    }
    return outweighs();
  }

  static Propensities partition(const SignedTerms& terms, const auto& is_reverse) {
    SignedTerms forward;
    SignedTerms reverse;
    for (const SignedTerm& term : terms) (is_reverse(term) ? reverse : forward).push_back(term);
    return {sum_of(forward), sum_of(reverse, true)};
  }

  // The reverse must stop when any product runs out, or it is no propensity either.
  Propensities directions(const SignedTerms& terms, const auto& is_reverse) {
    Propensities both = partition(terms, is_reverse);
    for (const std::size_t s : made_) {
      if (!splitter_.boundary_[s] && !vanishes(both.reverse, s)) refuse();
    }
    return both;
  }

  [[noreturn]] void refuse() const {
    throw Error(
        "the rate of {} can be negative, like a net rate; split {} into one reaction for each "
        "direction or, if it only goes forward, write its rate as max(0, ...)",
        quote(reaction_.name), quote(reaction_.name));
  }

  // `nested` says that `formula` is a factor of something.
  SignedTerms expand(const Expression& formula, bool nested) {
    if (is_forcing(formula)) return {{formula}};
    if (is_sum(formula)) return expand_sum(formula, nested);
    const std::span<const Expression> x = formula.arguments();
    SignedTerms terms;
    if (formula.op() == Op::kMultiply) {
      const SignedTerms left = expand(x[0], true);
      const SignedTerms right = expand(x[1], true);
      if (left.size() * right.size() > kMostTerms) return {{formula}};
      for (const SignedTerm& a : left) {
        for (const SignedTerm& b : right) {
          terms.push_back({a.magnitude * b.magnitude, a.negative != b.negative});
        }
      }
    } else if (formula.op() == Op::kDivide) {
      const bool flips = is_negative_constant(x[1]);
      for (const auto& [magnitude, negative] : expand(x[0], true)) {
        terms.push_back({magnitude / (flips ? 0 - x[1] : x[1]), negative != flips});
      }
    } else if (formula.op() == Op::kIf) {
      for (const auto& [magnitude, negative] : expand(x[1], nested)) {
        terms.push_back({{Op::kIf, {x[0], magnitude, 0}}, negative});
      }
      for (const auto& [magnitude, negative] : expand(x[2], nested)) {
        terms.push_back({{Op::kIf, {x[0], 0, magnitude}}, negative});
      }
    } else if (is_negative_constant(formula)) {
      terms.push_back({0 - formula, true});
    }
    return std::ranges::any_of(terms, &SignedTerm::negative) ? terms : SignedTerms{{formula}};
  }

  SignedTerms expand_sum(const Expression& sum, bool nested) {
    SignedTerms terms;
    gather(sum, false, terms);
    if (has_counts(sum) || !is_per_capita()) join_constants(terms);
    if (std::ranges::none_of(terms, &SignedTerm::negative)) return {{sum}};
    if (!nested || !is_factor_of_propensity(sum, terms)) return terms;
    has_whole_factor_ = true;
    return {{sum}};
  }

  void gather(const Expression& formula, bool negated, SignedTerms& terms) {
    if (is_sum(formula)) {
      gather(formula.arguments()[0], negated, terms);
      gather(formula.arguments()[1], negated != (formula.op() == Op::kSubtract), terms);
    } else if (!formula.is(0)) {
      for (const auto& [magnitude, negative] : expand(formula, false)) {
        terms.push_back({magnitude, negative != negated});
      }
    }
  }

  // Constants of both signs, as in k1 - k0 and N - M - X, are one number whose sign is known.
  void join_constants(SignedTerms& terms) const {
    const auto is_constant = [&](const SignedTerm& term) { return !has_counts(term.magnitude); };
    SignedTerms constants;
    std::ranges::copy_if(terms, std::back_inserter(constants), is_constant);
    const auto negatives = std::ranges::count_if(constants, &SignedTerm::negative);
    if (negatives == 0 || negatives == std::ssize(constants)) return;
    const bool negative = sum_of(constants)(splitter_.values_.data()) < 0;
    std::erase_if(terms, is_constant);
    terms.push_back({sum_of(constants, negative), negative});
  }

  // Whether the law is in proportion to a product, so that b - d in it is births less deaths.
  bool is_per_capita() {
    return std::ranges::any_of(made_, [&](std::size_t s) {
      const double twice = 2 * value_with(reaction_.law, s, kPlenty);
      const double doubled = value_with(reaction_.law, s, 2 * kPlenty);
      return reaction_.law.uses(s) && std::abs(doubled - twice) <= 1e-12 * std::abs(twice);
    });
  }

  bool is_factor_of_propensity(const Expression& sum, const SignedTerms& terms) {
    struct Side {
      bool exists = false;
      bool has_counts = false;
      bool has_rate_constants = false;

      bool is_number() const { return !has_counts && !has_rate_constants; }
      bool is_count() const { return has_counts && !has_rate_constants; }
    } plus, minus;
    for (const SignedTerm& term : terms) {
      Side& side = term.negative ? minus : plus;
      side.exists = true;
      for (const std::size_t slot : term.magnitude.slots()) {
        side.has_counts |= slot < splitter_.species_;
        side.has_rate_constants |= is_rate_constant(slot);
      }
    }
    if (!plus.exists) return false;
    if (plus.is_count() && minus.is_number()) return true;   // A - 1
    if (plus.is_number() && !minus.has_counts) return true;  // 1 - p
    // 1 - X/K and N - X, but not 1 - B/(K*A), which compares the two sides of the reaction.
    const auto turns_without = [&](std::size_t s) {
      return sum.uses(s) && value_with(sum, s, 1e-100) < 0;
    };
    const bool room = (plus.is_number() || (!plus.has_counts && minus.is_count())) &&
                      std::ranges::none_of(used_up_, turns_without);
    const bool excess = plus.is_count() && !minus.has_counts;  // X - N
    has_capacity_ |= room || excess;
    return room || excess;
  }

  bool is_rate_constant(std::size_t slot) const {
    return slot >= splitter_.species_ && slot < splitter_.first_constant_;
  }

  bool is_negative_constant(const Expression& formula) const {
    return formula(probe_.data()) < 0 && !has_counts(formula) && !is_forcing(formula);
  }

  // Such as 1 - a*cos(time), which is one number at any time.
  bool is_forcing(const Expression& formula) const {
    return formula.uses(probe_.size() - 1) && !has_counts(formula);
  }

  bool has_counts(const Expression& formula) const {
    const std::vector<std::size_t> slots = formula.slots();
    return !slots.empty() && slots.front() < splitter_.species_;
  }

  double value_with(const Expression& formula, std::size_t species, double count) {
    const double usual = std::exchange(probe_[species], count);
    const double value = formula(probe_.data());
    probe_[species] = usual;
    return value;
  }

  // Whether `formula` tends to 0 with the count. At 0 itself it may be 0/0.
  bool vanishes(const Expression& formula, std::size_t species) {
    return std::abs(value_with(formula, species, 1e-100)) <=
           std::abs(value_with(formula, species, 1e-50)) / 2;
  }

  const NetRateSplitter& splitter_;
  std::vector<double>& probe_;
  const WrittenReaction& reaction_;
  std::vector<std::size_t> used_up_;  // Reactants in the law that are not products too.
  std::vector<std::size_t> made_;
  bool has_whole_factor_ = false;  // Whether a difference was kept whole.
  bool has_capacity_ = false;      // Whether that was one like N - X, which may be meant as net.
};

NetRateSplitter::NetRateSplitter(const Network& network, std::size_t first_constant,
                                 std::vector<bool> boundary)
    : species_(network.species),
      first_constant_(first_constant),
      boundary_(std::move(boundary)),
      values_(network.values),
      probe_(network.values) {
  std::fill_n(probe_.begin(), species_, kPlenty);
  std::ranges::replace(probe_, 0.0, 1.0);  // An event may switch a direction on.
}

std::optional<Propensities> NetRateSplitter::split(const WrittenReaction& reaction) {
  return Analysis(*this, reaction).run();
}

}  // namespace schuss::kinetics

#include "schuss/kinetics/network/forcing.h"

#include <limits>
#include <numbers>

#include "schuss/base/error.h"
#include "schuss/base/quantile.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

constexpr double kMostChange = 0.02;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// Interval arithmetic: bounds on a formula over a window, which no pulse can slip through.
struct Range {
  double low;
  double high;
  bool jumps = false;  // Whether it may.

  bool is_single() const { return !(low < high); }
  bool holds(double x) const { return low <= x && x <= high; }
};

Range hull(std::initializer_list<double> ends, bool jumps) {
  return {std::min(ends), std::max(ends), jumps};
}

Range range_of_sine(const Range& x) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const auto passes = [&](double angle) {
    return x.holds(angle + kTurn * std::ceil((x.low - angle) / kTurn));
  };
  const Range ends = hull({std::sin(x.low), std::sin(x.high)}, x.jumps);
  return {passes(-kTurn / 4) ? -1 : ends.low, passes(kTurn / 4) ? 1 : ends.high, x.jumps};
}

Range range_of_power(const Range& a, const Range& b) {
  const Range corners = hull({std::pow(a.low, b.low), std::pow(a.low, b.high),
                              std::pow(a.high, b.low), std::pow(a.high, b.high)},
                             a.jumps || b.jumps);
  if (!(a.low < 0 && a.high > 0)) return corners;
  return hull({corners.low, corners.high, std::pow(0.0, b.low)}, corners.jumps);
}

Range range_of(const Expression& formula, std::span<const double> values, Window window) {
  const auto argument = [&](std::size_t i) {
    return range_of(formula.arguments()[i], values, window);
  };
  const Op op = formula.op();
  if (op == Op::kSymbol && formula.slot() + 1 == values.size()) return {window.from, window.to};
  if (formula.arguments().empty()) return hull({formula(values.data())}, false);
  const Range a = argument(0);
  if (op == Op::kIf && (a.is_single() || !a.holds(0))) return argument(a.holds(0) ? 2 : 1);
  const Range b = formula.arguments().size() > 1 ? argument(1) : a;
  const bool jumps = a.jumps || b.jumps;
  const auto steps = [](double low, double high) { return Range{low, high, low != high}; };
  switch (op) {
    case Op::kAdd:
      return {a.low + b.low, a.high + b.high, jumps};
    case Op::kSubtract:
      return {a.low - b.high, a.high - b.low, jumps};
    case Op::kMultiply:
      return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}, jumps);
    case Op::kDivide:
      if (b.holds(0) && !b.is_single()) return {-kUnlimited, kUnlimited, jumps};
      return hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high}, jumps);
    case Op::kPower:
      return range_of_power(a, b);
    case Op::kMin:
      return {std::min(a.low, b.low), std::min(a.high, b.high), jumps};
    case Op::kExp:
      return {std::exp(a.low), std::exp(a.high), jumps};
    case Op::kLog:
      return {std::log(std::max(a.low, 0.0)), std::log(a.high), jumps};
    case Op::kSin:
      return range_of_sine(a);
    case Op::kFloor:
      return steps(std::floor(a.low), std::floor(a.high));
    case Op::kLess:
      return steps(a.high < b.low ? 1 : 0, a.low < b.high ? 1 : 0);
    case Op::kEqual:
      return steps(a.is_single() && b.is_single() && a.low == b.low ? 1 : 0,
                   a.low <= b.high && b.low <= a.high ? 1 : 0);
    default: {
      const Range c = argument(2);
      return hull({b.low, b.high, c.low, c.high}, true);
    }
  }
}

void gather_terms(const Network& network, const Expression& formula, std::vector<Expression>& to) {
  if (!formula.uses(network.time_slot())) return;
  if (!network.uses_counts(formula)) return to.push_back(formula);
  for (const Expression& part : formula.arguments()) gather_terms(network, part, to);
}

// A hundredth of the median size over `span`, where it is not 0.
double negligible_size(const Expression& term, std::span<const double> given, Window span) {
  constexpr int kLooks = 31;
  std::vector<double> values(given.begin(), given.end());
  std::vector<double> sizes;
  for (int i = 1; i <= kLooks; ++i) {
    // The golden ratio falls in step with no period.
    values.back() = span.from + (span.to - span.from) * std::fmod(i * std::numbers::phi, 1.0);
    if (const double size = std::abs(term(values.data())); size > 0) sizes.push_back(size);
  }
  return sizes.empty() ? 0 : median_of(sizes) / 100;
}

}  // namespace

Forcing::Forcing(const Network& network, std::span<const double> values, Window span)
    : network_(network),
      shortest_(std::max(1e-10 * (span.to - span.from), 1e-14 * std::abs(span.from))) {
  std::vector<Expression> terms;
  for (const Reaction& reaction : network.reactions) gather_terms(network, reaction.rate, terms);
  terms_.reserve(terms.size());
  for (const Expression& term : terms) {
    terms_.push_back({term, negligible_size(term, values, span)});
  }
}

Window Forcing::first_window(std::span<const double> values, Window rest) const {
  enum class Fault { kNone, kChanges, kJumps };
  const auto fault_until = [&](double to) {
    // A jump at either end is none within.
    const Window inside = {rest.from + shortest_, std::max(to - shortest_, rest.from + shortest_)};
    Fault fault = Fault::kNone;
    for (const auto& [formula, negligible] : terms_) {
      const auto [low, high, jumps] = range_of(formula, values, inside);
      const double size = std::max(std::min(std::abs(low), std::abs(high)), negligible);
      // A term that has overflowed is left for the simulator to refuse.
      const auto is_finite = [&](const Expression& term) {
        return std::isfinite(range_of(term, values, {inside.from, inside.from}).low);
      };
      if (!std::isfinite(high - low) ? is_finite(formula) : high - low > kMostChange * size) {
        fault = Fault::kChanges;
      }
      if (jumps && low < high) return Fault::kJumps;
    }
    return fault;
  };
  Fault fault = fault_until(rest.to);
  if (fault == Fault::kNone) return rest;
  // A jump is found precisely. Otherwise a window that is nearly the longest will do.
  double good = rest.from;
  for (double bad = rest.to;
       bad - good > (fault == Fault::kJumps ? shortest_ / 2 : (good - rest.from) / 4);) {
    const double middle = good + (bad - good) / 2;
    const Fault found = fault_until(middle);
    (found == Fault::kNone ? good : bad) = middle;
    if (found != Fault::kNone) fault = found;
  }
  return {rest.from, good};
}

std::vector<Window> Forcing::windows(std::span<const double> values, Window interval) const {
  std::vector<Window> all;
  for (; interval.from < interval.to; interval.from = all.back().to) {
    if (all.size() == limits::kTimeWindows) {
      throw Error("{}: near time {:g}, the rates change too often; the limit is {} steps of 2%",
                  network_.source, interval.from, with_commas(limits::kTimeWindows));
    }
    all.push_back(first_window(values, interval));
  }
  return all;
}

}  // namespace schuss::kinetics

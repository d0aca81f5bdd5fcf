#include "schuss/kinetics/network/distribution.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

struct Signature {
  std::string_view name;
  std::size_t arguments;
  std::string_view form;
};

// In the order of Distribution::Family.
constexpr Signature kSignatures[] = {{"normal", 2, "normal(mean, sd)"},
                                     {"poisson", 1, "poisson(mean)"},
                                     {"binomial", 2, "binomial(n, p)"},
                                     {"negbinomial", 2, "negbinomial(mean, size)"},
                                     {"lognormal", 2, "lognormal(median, sigma)"}};

const double kLogRootOfTwoPi = std::log(2 * std::numbers::pi) / 2;
constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();

Expression ln(const Expression& x) { return {Op::kLog, {x}}; }
Expression is_less(const Expression& a, const Expression& b) { return {Op::kLess, {a, b}}; }
Expression if_else(const Expression& condition, const Expression& then, const Expression& other) {
  return {Op::kIf, {condition, then, other}};
}
Expression times_log(const Expression& count, const Expression& x) {
  return if_else(count, count * ln(x), 0);
}

// By Stirling's series four places further on, which is right to 1e-7 for any positive x.
Expression log_gamma(const Expression& x) {
  const Expression z = x + 4;
  const Expression inverse = 1 / z;
  const Expression square = inverse * inverse;
  const Expression series = inverse * (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260)));
  const Expression outer = x * (x + 3);  // The two between them multiply to 2 more.
  return (z - 0.5) * ln(z) - z + series + kLogRootOfTwoPi - ln(outer * (outer + 2));
}

Expression log_factorial(const Expression& n) { return log_gamma(n + 1); }

// 0 where there is no spread and no gap, which the formula would leave undefined.
Expression normal_log_density(const Expression& gap, const Expression& deviation) {
  const Expression z = gap * (1 / deviation);
  return if_else(deviation, z * z * -0.5 - (ln(deviation) + kLogRootOfTwoPi),
                 if_else(gap, kLogOfZero, 0));
}

// Marsaglia and Tsang (2000), with a scale of 1.
double draw_gamma(double shape, Random& random) {
  if (shape < 1) return draw_gamma(shape + 1, random) * std::pow(1 - random.uniform(), 1 / shape);
  const double d = shape - 1.0 / 3;
  while (true) {
    const double z = random.normal();
    const double step = z / std::sqrt(9 * d);
    if (step <= -1) continue;
    const double rise = step * (3 + step * (3 + step));  // (1 + step)^3 - 1.
    if (std::log(1 - random.uniform()) < z * z / 2 + d * (3 * std::log1p(step) - rise)) {
      return d * (1 + rise);
    }
  }
}

// The successes are the uniform numbers below p. The middle one of those numbers has a beta
// distribution, and settles half of them at once.
double draw_binomial(double trials, double p, Random& random) {
  double successes = 0;
  while (trials > 16) {
    const double rank = std::floor(trials / 2) + 1;
    const double below = draw_gamma(rank, random);
    const double middle = below / (below + draw_gamma(trials + 1 - rank, random));
    if (middle < p) successes += rank;
    trials = middle < p ? trials - rank : rank - 1;
    p = middle < p ? (p - middle) / (1 - middle) : p / middle;
  }
  for (; trials > 0; --trials) successes += random.uniform() < p ? 1 : 0;
  return successes;
}

// The arrivals of a Poisson process by the time `mean`. A gamma wait skips most of them.
double draw_poisson(double mean, Random& random) {
  double count = 0;
  while (mean > 16) {
    const double skipped = std::max(std::floor(mean - 2 * std::sqrt(mean)), 1.0);
    const double wait = draw_gamma(skipped, random);
    if (wait > mean) return count + draw_binomial(skipped - 1, mean / wait, random);
    count += skipped;
    mean -= wait;
  }
  const double least = std::exp(-mean);
  for (double product = random.uniform(); product > least; product *= random.uniform()) ++count;
  return count;
}

}  // namespace

Distribution Distribution::named(std::string_view name, std::vector<Expression> arguments) {
  const auto* found = std::ranges::find(kSignatures, lower_case(name), &Signature::name);
  if (found == std::end(kSignatures)) {
    std::vector<std::string> forms;
    for (const Signature& signature : kSignatures) forms.emplace_back(signature.form);
    throw Error("{} is no distribution; there are {}", quote(name), join(forms, ", "));
  }
  if (arguments.size() != found->arguments) throw Error("write it as {}", found->form);
  return {static_cast<Family>(found - kSignatures), std::move(arguments)};
}

std::string_view Distribution::name() const { return kSignatures[static_cast<int>(family)].name; }

Expression Distribution::centre() const {
  return family == Family::kBinomial ? arguments[0] * arguments[1] : arguments[0];
}

// Terms without counts are kept together, so that they are worked out once for all particles.
Expression Distribution::log_density(const Expression& value) const {
  const Expression& a = arguments.front();
  const Expression& b = arguments.back();
  const auto unless = [](const Expression& invalid, const Expression& density) {
    return if_else(invalid, kLogOfZero, density);
  };
  switch (family) {
    case Family::kNormal:
      return normal_log_density(value - a, b);
    case Family::kPoisson:
      return unless(is_less(a, 0), times_log(value, a) - a - log_factorial(value));
    case Family::kBinomial: {
      const Expression trials(Op::kFloor, {a + 0.5});
      const Expression rest = trials - value;
      return unless(is_less(rest, 0) + (is_less(b, 0) + is_less(1, b)),
                    log_factorial(trials) - log_factorial(rest) + times_log(rest, 1 - b) +
                        (times_log(value, b) - log_factorial(value)));
    }
    case Family::kNegativeBinomial:
      return unless(is_less(a, 0),
                    times_log(value, a) - (value + b) * ln(a + b) +
                        (log_gamma(value + b) - log_gamma(b) - log_factorial(value) + b * ln(b)));
    case Family::kLogNormal:
      break;
  }
  return if_else(value, normal_log_density(ln(value) - ln(a), b) - ln(value),
                 if_else(a, kLogOfZero, 0));
}

double Distribution::draw(const double* values, Random& random) const {
  constexpr double kInvalid = std::numeric_limits<double>::quiet_NaN();
  constexpr double kLargest = 1e30;
  const double a = arguments.front()(values);
  const double b = arguments.back()(values);
  const bool valid = std::abs(a) < kLargest && b >= 0 && b < kLargest;
  if (!valid || (a < 0 && family != Family::kNormal)) return kInvalid;
  switch (family) {
    case Family::kNormal:
      return a + b * random.normal();
    case Family::kPoisson:
      return draw_poisson(a, random);
    case Family::kBinomial:
      return b <= 1 ? draw_binomial(std::floor(a + 0.5), b, random) : kInvalid;
    case Family::kNegativeBinomial:
      return b > 0 ? draw_poisson(a * (draw_gamma(b, random) / b), random) : kInvalid;
    case Family::kLogNormal:
      break;
  }
  return a * std::exp(b * random.normal());
}

}  // namespace schuss::kinetics

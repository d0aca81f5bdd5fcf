#include "schuss/kinetics/fit/answer.h"

#include <limits>

#include "schuss/base/text.h"
#include "schuss/kinetics/fit/findings.h"
#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

Start::Verdict verdict_of(const Comparison& comparison) {
  using enum Start::Verdict;
  if (comparison.close) return kAgrees;
  if (sure_gain(comparison.gain) > 0) return kMoreLikely;
  const bool is_less = comparison.gain.value == -kEndless ||
                       comparison.gain.value < -0.5 - 2 * comparison.gain.error;
  return is_less ? kLessLikely : kAsLikely;
}

std::vector<double> rates_at(const Parameters& parameters, const VectorXd& weights) {
  std::vector<double> rates(weights.size());
  for (Index i = 0; i < weights.size(); ++i) rates[i] = parameters.value(i, weights[i]);
  return rates;
}

// Returns the gain. One that is promising but not sure is measured again, more precisely.
double challenge(Likelihood& likelihood, Answer& answer, const VectorXd& rival, double most_work) {
  const Measured own = answer.likelihood.log_likelihood;
  if (!std::isfinite(own.value)) return -kEndless;
  const auto gain_within = [&](double error, double work) {
    return likelihood.measure(rival, error, work, own.value).log_likelihood - own;
  };
  Measured gain = gain_within(0.2, most_work);
  if (gain.value > 0.1 + gain.error) gain = gain_within(0.07, 8 * most_work);
  if (!(sure_gain(gain) > 0.1)) return gain.value;
  std::vector<std::string> parts;
  for (Index i = 0; i < rival.size(); ++i) {
    const Parameters& parameters = likelihood.parameters();
    parts.push_back(fmt::format("{} = {:.3g}", parameters.name(i), parameters.value(i, rival[i])));
  }
  answer.is_beaten = true;
  answer.findings.push_back(
      fmt::format("The log-likelihood is about {:.1f} higher at {}, so fit again from there.",
                  gain.value, join(parts, "; ")));
  return gain.value;
}

FittedRate fitted_rate(const Parameters& parameters, const Answer& answer, Index i) {
  const double weight = answer.weights[i];
  const double error = answer.estimate.standard_errors[i];
  const double slope = parameters.slope(i, weight);
  return {parameters.name(i),
          parameters.value(i, weight),
          slope * error,
          slope * answer.estimate.monte_carlo_errors[i],
          parameters.value(i, weight - kIntervalErrors * error),
          parameters.value(i, weight + kIntervalErrors * error),
          parameters.is_near_one(i, weight) && error > 1};
}

// By the delta method, in the logarithm unless a difference could make the value 0.
FittedRate derived_value(const Parameters& parameters, const Answer& answer,
                         const Output& derived) {
  const Expression formula = parameters.of_weights(derived.value);
  const double value = parameters.evaluate(formula, answer.weights);
  const VectorXd slopes = parameters.gradient(formula, answer.weights);
  const double error = answer.estimate.standard_error_along(slopes);
  const double reach = kIntervalErrors * error;
  if (!(value > 0) || derived.value.has(Op::kSubtract) || derived.value.has(Op::kLog)) {
    return {derived.name, value, error, 0, value - reach, value + reach};
  }
  const double factor = std::exp(reach / value);
  return {derived.name, value, error, 0, value / factor, value * factor};
}

void state_likelihood(const Likelihood& likelihood, const Measurement& measured, Fit& fit) {
  const Network& network = fit.network;
  if (measured.miss != nullptr) {
    fit.log_likelihood = fit.log_likelihood_error = std::numeric_limits<double>::quiet_NaN();
    fit.findings.push_back(
        fmt::format("The log-likelihood is too low to estimate: no simulated run came near {}.",
                    describe_row(network, *measured.miss)));
    return;
  }
  fit.log_likelihood = measured.log_likelihood.value;
  fit.log_likelihood_error = measured.log_likelihood.error;
  fit.leaped = measured.leaped;
  if (measured.leaped >= 0.01 && fit.particles > 0) {
    fit.findings.push_back(fmt::format(
        "Counts are large, so {:.0f}% of the firings were simulated in leaps, which change a count "
        "by about {:g}% at most; --leap 0 keeps paths exact.",
        100 * measured.leaped, 100 * likelihood.tolerance));
  }
}

}  // namespace

void Outcome::transfer(Archive& archive) {
  archive(end, refined);
  archive.list(trace, end, [&](VectorXd& weights) { archive(weights); });
  archive.require(!trace.empty());
}

void compare_with_given(Likelihood& likelihood, Answer& answer, double most_work) {
  const VectorXd given = likelihood.parameters().given();
  // Close by, the information tells more than a filter could.
  const VectorXd step = given - answer.weights;
  const bool is_near =
      (step.array().abs() < 0.1).all() && quadratic_form(answer.estimate.information, step) < 0.2;
  if (!is_near) challenge(likelihood, answer, given, most_work);
}

// A slope that is lost in the noise may add up over a long way. So may the slope in the logarithm
// of a rate that is nearly 0, however much the data call for that reaction.
void look_along_weak_directions(Likelihood& likelihood, Answer& answer, double most_work) {
  constexpr Index kMostDirections = 4;
  constexpr double kStride = 3;  // In the weight that changes most.
  constexpr int kMostStrides = 4;
  const Spectrum spectrum(answer.estimate.information);
  for (Index i = 0; i < std::min(answer.weights.size(), kMostDirections); ++i) {
    if (spectrum.values[i] >= kWeakInformation) return;
    const VectorXd direction =
        spectrum.vectors.col(i) / spectrum.vectors.col(i).cwiseAbs().maxCoeff();
    Index main = 0;
    direction.cwiseAbs().maxCoeff(&main);
    if (likelihood.parameters().is_near_one(main, answer.weights[main])) continue;
    for (const double stride : {kStride, -kStride}) {
      for (int strides = 1; strides <= kMostStrides && !answer.is_beaten; ++strides) {
        const double work_before = likelihood.work();
        const VectorXd far = answer.weights + strides * stride * direction;
        const double gain = challenge(likelihood, answer, far, most_work);
        // Faster rates take longer to simulate.
        if (gain < -1 || likelihood.work() > work_before + 2 * most_work) break;
      }
    }
  }
}

Fit fit_of(const Likelihood& likelihood, const Answer& answer, std::span<const Outcome> outcomes,
           std::size_t best_start) {
  const Parameters& parameters = likelihood.parameters();
  const MatrixXd& covariance = answer.estimate.covariance;
  Fit fit = {.best_start = best_start,
             .converged = answer.converged,
             .particles = answer.particles,
             .network = parameters.network(),
             .sampling = {parameters.slots(),
                          {answer.weights.begin(), answer.weights.end()},
                          {covariance.data(), covariance.data() + covariance.size()},
                          likelihood.tolerance}};
  fit.network.values = parameters.values_at(answer.weights);
  const std::vector<Output> results = parameters.results();
  for (Index i = 0; i < std::ssize(results); ++i) {
    FittedRate& result =
        i < parameters.size()
            ? fit.rates.emplace_back(fitted_rate(parameters, answer, i))
            : fit.derived.emplace_back(derived_value(parameters, answer, results[i]));
    if (i < answer.intervals.cols() && answer.intervals(0, i) < result.value &&
        result.value < answer.intervals(1, i)) {
      result.low = answer.intervals(0, i);
      result.high = answer.intervals(1, i);
    }
    // Another peak, or a far part of a ridge, may be likely enough to belong in the interval.
    for (const Outcome& outcome : outcomes) {
      const auto [gain, error] = outcome.with_best.gain;
      if (!(gain - error > -kIntervalErrors * kIntervalErrors / 2)) continue;
      const double there =
          parameters.evaluate(parameters.of_weights(results[i].value), outcome.end);
      result.low = std::min(result.low, there);
      result.high = std::max(result.high, there);
    }
  }
  for (const Outcome& outcome : outcomes) {
    Start& start = fit.starts.emplace_back(Start{.rates = rates_at(parameters, outcome.end),
                                                 .shortfall = -outcome.with_best.gain.value,
                                                 .shortfall_error = outcome.with_best.gain.error,
                                                 .verdict = verdict_of(outcome.with_best)});
    for (const VectorXd& weights : outcome.trace) {
      start.trace.push_back(rates_at(parameters, weights));
    }
    fit.converged &= start.verdict != Start::Verdict::kMoreLikely;
  }
  if (parameters.size() > 0) state_findings(parameters, answer.estimate, fit);
  if (answer.is_on_open_ridge) std::erase(fit.findings, kAllDetermined);
  if (answer.is_on_open_ridge) {
    fit.findings.emplace_back(
        "The likelihood has a ridge that stays high as far as it was followed, so the widest "
        "intervals may go on beyond their ends. To shorten it, --fix a parameter that you know.");
  }
  fit.findings.insert(fit.findings.end(), answer.findings.begin(), answer.findings.end());
  state_likelihood(likelihood, answer.likelihood, fit);
  fit.converged &= !answer.is_beaten;
  return fit;
}

}  // namespace schuss::kinetics

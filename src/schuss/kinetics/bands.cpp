#include "schuss/kinetics/bands.h"

#include <limits>

#include "schuss/base/text.h"
#include "schuss/kinetics/filter/particle_filter.h"
#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

constexpr std::size_t kFilters = 128;
constexpr Index kPathsOfEach = 16;
constexpr double kCurveSteps = 100;

// The trajectory, with empty rows for a forecast and, unless they would cut short a count of
// firings, for a smooth curve.
Trajectory extended(const Network& network, Trajectory trajectory, double forecast) {
  std::vector<Observation> given = std::exchange(trajectory.observations, {});
  const double end = given.back().time;
  const double gap = end - given.rbegin()[1].time;
  const double rows = std::ceil(forecast / gap - 1e-9);
  if (rows > static_cast<double>(limits::kForecastRows)) {
    throw Error("a forecast of {:g} is past the limit of {} rows, {:g} apart", forecast,
                with_commas(limits::kForecastRows), gap);
  }
  for (double k = 1; k <= rows; ++k) given.push_back(empty_observation(network, end + k * gap));
  const double longest = (given.back().time - given.front().time) / kCurveSteps;
  for (std::size_t k = 0; k < given.size(); ++k) {
    const double length = k > 0 && network.counters.empty() ? given[k].time - given[k - 1].time : 0;
    const double parts = std::round(length / longest);
    for (double part = 1; part < parts; ++part) {
      trajectory.observations.push_back(
          empty_observation(network, given[k - 1].time + length * part / parts));
    }
    trajectory.observations.push_back(given[k]);
  }
  return trajectory;
}

struct Draw {
  VectorXd weights;
  std::vector<Particles> paths;
  double share = 0;  // Its log at first.
};

// The normal approximation proposes the weights, and the filters' likelihoods correct it where a
// ridge bends. Those are noisy, so the largest shares are cut (Ionides 2008).
std::vector<Draw> draw_paths(const Fit& fit, const Parameters& parameters,
                             const Trajectory& trajectory, std::size_t particles, double spread,
                             ThreadPool& pool) {
  const Index size = parameters.size();
  MatrixXd root(size, size);
  if (size > 0) {
    const Spectrum covariance(
        Eigen::Map<const MatrixXd>(fit.sampling.covariance.data(), size, size));
    root = spread * covariance.with_values(covariance.values.cwiseMax(0).cwiseSqrt());
  }
  const ParticleModel model(parameters, false);
  std::vector<Draw> draws(kFilters);
  std::vector<Filtered> runs(kFilters);
  pool.run(kFilters, [&](std::size_t i, int /*thread*/) {
    Random random(0, Purpose::kSampling, i);
    const VectorXd x = VectorXd::NullaryExpr(size, [&] { return random.normal(); });
    draws[i].weights = Eigen::Map<const VectorXd>(fit.sampling.weights.data(), size) + root * x;
    runs[i] = ParticleFilter(parameters, model)
                  .draw_paths(trajectory, draws[i].weights, {particles, fit.sampling.tolerance},
                              random, kPathsOfEach, draws[i].paths);
    draws[i].share = runs[i].log_likelihood + spread * x.squaredNorm() / 2;
  });
  std::vector<std::size_t> misses;
  misses.reserve(kFilters);
  for (const Filtered& run : runs) misses.push_back(run.misses.size());
  std::ranges::sort(misses);
  std::vector<Draw> kept;
  for (std::size_t i = 0; i < kFilters; ++i) {
    if (runs[i].misses.size() <= misses[kFilters / 4]) kept.push_back(std::move(draws[i]));
  }
  std::ranges::stable_sort(kept, {}, &Draw::share);
  const double cut = kept[kept.size() * 3 / 4].share;
  for (Draw& draw : kept) draw.share = std::exp(std::min(draw.share - cut, 0.0));
  return kept;
}

// Of pairs of a value and its share.
Bands::Quantiles quantiles_of(std::vector<std::pair<double, double>>& values) {
  std::erase_if(values, [](const auto& each) { return !std::isfinite(each.first); });
  std::ranges::sort(values);
  double total = 0;
  for (auto& [value, share] : values) share = total += share;
  const auto at = [&](double share) {
    const auto found =
        std::ranges::lower_bound(values, share * total, {}, &std::pair<double, double>::second);
    return found != values.end() ? found->first : std::numeric_limits<double>::quiet_NaN();
  };
  return {at(0.025), at(0.5), at(0.975)};
}

Bands bands_of(const Fit& fit, const Trajectory& trajectory, std::size_t particles, double spread,
               ThreadPool& pool) {
  const Network& network = fit.network;
  const Parameters parameters(network, fit.sampling.slots);
  const std::vector<Draw> draws = draw_paths(fit, parameters, trajectory, particles, spread, pool);
  const std::size_t rows = trajectory.observations.size();
  Bands bands;
  for (const Observation& each : trajectory.observations) bands.times.push_back(each.time);
  std::vector<const Output*> outputs;
  for (const Output& output : network.outputs) {
    if (network.is_constant(output.value)) continue;
    outputs.push_back(&output);
    bands.columns.push_back({output.name, std::vector<Bands::Quantiles>(rows)});
  }
  for (const View& view : network.views) {
    bands.columns.push_back({view.name, std::vector<Bands::Quantiles>(rows)});
  }
  pool.run(rows, [&](std::size_t k, int /*thread*/) {
    Random random(1, Purpose::kSampling, k);
    std::vector<std::vector<std::pair<double, double>>> columns(bands.columns.size());
    for (const Draw& draw : draws) {
      std::vector<double> values = parameters.values_at(draw.weights);
      values.back() = bands.times[k];
      for (Index path = 0; path < kPathsOfEach; ++path) {
        std::copy_n(draw.paths[k].col(path).begin(), network.species, values.begin());
        auto column = columns.begin();
        for (const Output* output : outputs) {
          column++->emplace_back(output->value(values.data()), draw.share);
        }
        for (const View& view : network.views) {
          column++->emplace_back(view.distribution.draw(values.data(), random), draw.share);
        }
      }
    }
    for (std::size_t c = 0; c < columns.size(); ++c) {
      bands.columns[c].rows[k] = quantiles_of(columns[c]);
    }
  });
  return bands;
}

}  // namespace

Option forecast_option(std::optional<double>& forecast) {
  return {"forecast", forecast, syntax::non_negative(),
          "How long bands go on after the last row; by default a quarter of the data's span"};
}

Bands smoothed_bands(const Fit& fit, const Trajectory& trajectory, std::optional<double> forecast,
                     ThreadPool& pool) {
  const double span = trajectory.observations.back().time - trajectory.observations.front().time;
  return bands_of(fit, extended(fit.network, trajectory, forecast.value_or(span / 4)),
                  std::clamp<std::size_t>(fit.particles, 256, 2048), 1, pool);
}

Bands simulated_bands(const Fit& fit, const Trajectory& trajectory, ThreadPool& pool) {
  Trajectory blank = extended(fit.network, trajectory, 0);
  for (Observation& each : blank.observations) each = empty_observation(fit.network, each.time);
  return bands_of(fit, blank, kBlockParticles, 0, pool);
}

}  // namespace schuss::kinetics

#include "schuss/kinetics/fit/misfit.h"

#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

constexpr Index kReplicates = 128;

struct Residual {
  const Observation* row;
  double expected;
  double size;  // In standard deviations.
};

// Against values drawn from the paths, on a scale on which those are nearly normal.
Residual residual_of(const Distribution& distribution, double value, const Observation& row,
                     const Particles& paths, std::vector<double>& values, Random& random) {
  const auto scaled = [&](double x) {
    if (distribution.is_discrete()) return std::cbrt(x + 0.5);
    return distribution.family == Distribution::Family::kLogNormal ? std::log(x) : x;
  };
  Eigen::ArrayXd draws(kReplicates);
  values.back() = row.time;
  for (Index i = 0; i < kReplicates; ++i) {
    std::copy_n(paths.col(i).begin(), paths.rows(), values.begin());
    draws[i] = distribution.draw(values.data(), random);
  }
  const double expected = draws.mean();
  draws = draws.unaryExpr(scaled);
  // A count may always be off by one.
  const double unit = distribution.is_discrete() ? scaled(expected + 1) - scaled(expected) : 0;
  const double variance = (draws - draws.mean()).square().mean() + unit * unit / 4;
  const double size = std::abs(scaled(value) - draws.mean()) / std::sqrt(variance);
  return {&row, expected, std::isfinite(size) ? size : 0};
}

}  // namespace

std::vector<std::string> misfit_findings(Likelihood& likelihood, const VectorXd& weights) {
  constexpr double kFarOff = 4.5;
  const Network& network = likelihood.parameters().network();
  const std::vector<Trajectory>& data = likelihood.data().trajectories;
  std::vector<std::string> findings;
  if (network.views.empty()) return findings;
  std::vector<std::vector<Residual>> residuals(network.views.size());
  std::vector<double> values = likelihood.parameters().values_at(weights);
  for (const Trajectory& trajectory : data) {
    std::vector<Particles> paths;
    likelihood.run(1, false, [&](std::size_t /*index*/, ParticleFilter& filter, Random& random) {
      return filter.draw_paths(trajectory, weights, {1024, likelihood.tolerance}, random,
                               kReplicates, paths);
    });
    Random random = likelihood.new_random();
    for (std::size_t k = 0; k < paths.size(); ++k) {
      const Observation& row = trajectory.observations[k];
      for (std::size_t v = 0; v < row.views.size(); ++v) {
        if (!is_seen(row.views[v])) continue;
        residuals[v].push_back(residual_of(network.views[v].distribution, row.views[v], row,
                                           paths[k], values, random));
      }
    }
  }
  for (std::size_t v = 0; v < residuals.size(); ++v) {
    if (residuals[v].empty()) continue;
    const auto count = static_cast<double>(residuals[v].size());
    const Residual worst = std::ranges::max(residuals[v], {}, &Residual::size);
    double scatter = 0;  // No single row can make it large.
    for (const Residual& each : residuals[v]) {
      scatter += std::min(each.size * each.size, 9.0) / count;
    }
    if (scatter > 1.2 + 3 * std::sqrt(2 / count)) {
      findings.push_back(fmt::format(
          "{} scatters more than the network allows, so the intervals are too short. Allow more "
          "noise, as with negbinomial, or change the model.",
          network.views[v].name));
    } else if (worst.size > kFarOff) {
      findings.push_back(fmt::format(
          "The network expects {} to be about {:.3g} in {}. Check that row: it can pull the fit.",
          network.views[v].name, worst.expected, describe_row(network, *worst.row)));
    }
  }
  return findings;
}

}  // namespace schuss::kinetics

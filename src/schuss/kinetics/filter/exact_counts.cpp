#include "schuss/kinetics/filter/exact_counts.h"

#include "schuss/kinetics/paths/lattice.h"

namespace schuss::kinetics {
namespace {

// The particles' offsets from the counts, in steps of a basis. Each coordinate is then taken less
// what those before it predict, so that a box in them lies along the cloud of particles.
struct Cloud {
  explicit Cloud(const MatrixXd& offsets) : residuals(offsets), spreads(offsets.cols()) {
    centre = offsets.colwise().mean();
    const auto count = static_cast<double>(offsets.rows());
    for (Index k = 0; k < residuals.cols(); ++k) {
      const VectorXd centred = residuals.col(k).array() - centre[k];
      const double variance = centred.squaredNorm() / count + 1.0 / 12;
      spreads[k] = std::sqrt(variance);
      for (Index j = k + 1; j < residuals.cols(); ++j) {
        const double slope = centred.dot(residuals.col(j)) / count / variance;
        residuals.col(j) -= slope * residuals.col(k);
        centre[j] -= slope * centre[k];
      }
    }
  }

  // A box holds 2 * width + 1 states along each coordinate.
  std::vector<Index> within(const VectorXd& widths) const {
    std::vector<Index> inside;
    for (Index i = 0; i < residuals.rows(); ++i) {
      Index k = 0;
      while (k < widths.size() && std::abs(residuals(i, k) + 1e-9) < widths[k] + 0.5) ++k;
      if (k == widths.size()) inside.push_back(i);
    }
    return inside;
  }

  // The log of the fitted density at the counts, over that at a particle.
  double log_tilt(Index i) const {
    const auto r = residuals.row(i).transpose().array();
    return (r * (r / 2 - centre.array()) / spreads.array().square()).sum();
  }

  MatrixXd residuals;
  VectorXd centre;
  VectorXd spreads;
};

void weigh_by_distance(const Observation& observation, std::span<const std::size_t> seen,
                       Particles& particles, VectorXd& log_weights) {
  for (const std::size_t s : seen) {
    auto counts = particles.row(static_cast<Index>(s)).array();
    const double variance = (counts - counts.mean()).square().mean() + 1;
    log_weights.array() -= (counts - observation.counts[s]).square().transpose() / (2 * variance);
    counts = observation.counts[s];
  }
}

}  // namespace

const ExactCounts::Basis& ExactCounts::basis_for(const Observation& observation) {
  std::vector<std::size_t> order;
  std::vector<std::size_t> hidden;
  for (std::size_t s = 0; s < network_.species; ++s) {
    (is_seen(observation.counts[s]) ? order : hidden).push_back(s);
  }
  const auto [place, is_new] = bases_.try_emplace(order, Basis{order});
  Basis& basis = place->second;
  if (!is_new) return basis;

  // A step leaves hidden counts alone where it can, and above all those that bear on rates.
  std::ranges::stable_sort(hidden, {}, [&](std::size_t s) { return !network_.affects_rates(s); });
  order.insert(order.end(), hidden.begin(), hidden.end());
  std::vector<Integers> columns;
  for (const Reaction& reaction : network_.reactions) {
    Integers& column = columns.emplace_back(order.size());
    for (const auto& [s, by] : reaction.changes) {
      column[std::ranges::find(order, s) - order.begin()] = by;
    }
  }
  const std::vector<Integers> steps = Lattice(columns).basis_of_first(basis.seen.size());
  basis.steps.resize(std::ssize(order), std::ssize(steps));
  for (Index k = 0; k < std::ssize(steps); ++k) {
    for (std::size_t i = 0; i < order.size(); ++i) {
      basis.steps(static_cast<Index>(order[i]), k) = static_cast<double>(steps[k][i]);
    }
    const auto pivot = std::ranges::find_if(steps[k], [](std::int64_t by) { return by != 0; });
    basis.pivots.push_back(order[pivot - steps[k].begin()]);
  }
  return basis;
}

bool ExactCounts::weigh(const Observation& observation, Particles& particles,
                        VectorXd& log_weights) {
  const Basis& basis = basis_for(observation);
  const Index rank = basis.steps.cols();
  const Index species = basis.steps.rows();

  MatrixXd offsets(particles.cols(), rank);
  Particles moved = particles.topRows(species);
  for (Index k = 0; k < rank; ++k) {
    const auto pivot = static_cast<Index>(basis.pivots[k]);
    offsets.col(k) =
        ((moved.row(pivot).array() - observation.counts[pivot]) / basis.steps(pivot, k)).floor();
    for (Index s = 0; s < species; ++s) {
      if (basis.steps(s, k) != 0) moved.row(s) -= basis.steps(s, k) * offsets.col(k).transpose();
    }
  }
  std::vector<Index> able;  // To reach the counts by whole steps.
  for (Index i = 0; i < particles.cols(); ++i) {
    const auto is_met = [&](std::size_t s) { return moved(s, i) == observation.counts[s]; };
    if (log_weights[i] > kNoWeight && std::ranges::all_of(basis.seen, is_met)) able.push_back(i);
  }

  std::vector<Index> inside;
  VectorXd weights = VectorXd::Constant(particles.cols(), kNoWeight);
  if (!able.empty()) {
    const Cloud cloud(offsets(able, Eigen::all));
    VectorXd room = VectorXd::Constant(rank, limits::kSpeciesCount);  // Windows keep clear of 0.
    for (Index k = 0; k < rank; ++k) {
      for (const std::size_t s : basis.seen) {
        const double step = std::abs(basis.steps(s, k));
        if (step > 0) room[k] = std::min(room[k], observation.counts[s] / step / 2);
      }
    }
    const double enough = 4 * std::sqrt(static_cast<double>(particles.cols()));
    // In standard deviations. The widest window holds some 6% of a normal cloud around its centre.
    const double widest =
        std::clamp(1.25 * std::pow(0.06, 1.0 / static_cast<double>(rank)), 0.2, 0.8);
    VectorXd widths;
    for (const double share : {0.0, 0.125, 0.25, 0.5, 0.75, 1.0}) {
      widths = (share * widest * cloud.spreads).cwiseMin(room).array().floor();
      inside = cloud.within(widths);
      if (static_cast<double>(inside.size()) >= enough) break;
    }
    const double log_states = (2 * widths.array() + 1).log().sum();
    for (const Index i : inside) weights[able[i]] = cloud.log_tilt(i) - log_states;
  }
  if (inside.empty()) {
    weigh_by_distance(observation, basis.seen, particles, log_weights);
    return false;
  }
  log_weights += weights;
  particles.topRows(species) = moved.cwiseMax(0);
  return true;
}

}  // namespace schuss::kinetics

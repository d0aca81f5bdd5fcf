#include "schuss/kinetics/filter/guide.h"

#include <Eigen/Cholesky>

#include "schuss/kinetics/filter/particle_filter.h"

namespace schuss::kinetics {
namespace {

constexpr double kLeastBoost = 0.5;
constexpr double kMostBoost = 256;
constexpr double kMostTilt = 2;
constexpr std::size_t kMostFeatures = 12;

VectorXd mean_spreads(std::span<const Filtered> runs) {
  VectorXd sum = VectorXd::Zero(runs[0].spreads.size());
  for (const Filtered& run : runs) sum += run.spreads;
  return sum / static_cast<double>(runs.size());
}

}  // namespace

Guide::Guide(const Network& network, const Observations& data) {
  for (const Trajectory& trajectory : data.trajectories) {
    for (const Observation& observation : trajectory.observations) rows_.push_back(&observation);
  }
  for (std::size_t s = 0; s < network.species && species_.size() < kMostFeatures; ++s) {
    if (network.affects_rates(s) || network.is_viewed(s)) species_.push_back(static_cast<Index>(s));
  }
  tilts_.setZero(std::ssize(network.reactions), std::ssize(rows_));
  boosts_.setOnes(std::ssize(rows_));
  slopes_.setZero(std::ssize(species_), std::ssize(rows_));
}

VectorXd Guide::lookahead(Index row, const Particles& particles) const {
  constexpr double kWidest = 4;  // Slopes that were learnt at other weights may be far too steep.
  VectorXd logs = VectorXd::Zero(particles.cols());
  for (Index f = 0; f < features(); ++f) {
    logs += slopes_(f, row) * particles.row(species_[f]).transpose();
  }
  logs.array() -= logs.mean();
  const double deviation = std::sqrt(logs.squaredNorm() / static_cast<double>(logs.size()));
  // A growing count has a long tail, which must not take all the weight.
  return logs.cwiseMin(4 * deviation) * (kWidest / std::max(deviation, kWidest));
}

void Guide::study(Index row, const Particles& earlier, std::span<const Index> parents,
                  const Particles& firings, const VectorXd& weights, Lesson& lesson) const {
  const VectorXd means = firings * weights / weights.sum();
  for (Index r = 0; r < tilts_.rows(); ++r) {
    // A prior of one firing, at the network's own rate.
    lesson.tilts(r, row) =
        std::log((means[2 * r] + 1) / (means[2 * r + 1] + std::exp(tilts_(r, row))));
  }
  if (rows_[row - 1]->is_complete) return;

  constexpr Index kSampled = 64;
  const Index count = weights.size();
  VectorXd shift(features());
  MatrixXd sample(kSampled, features());
  const VectorXd surplus = weights.array() / weights.sum() - 1 / static_cast<double>(count);
  for (Index f = 0; f < features(); ++f) {
    const double* counts = &earlier(species_[f], 0);
    shift[f] = 0;
    for (Index i = 0; i < count; ++i) shift[f] += surplus[i] * counts[parents[i]];
    for (Index i = 0; i < kSampled; ++i) sample(i, f) = counts[parents[i * count / kSampled]];
    sample.col(f).array() -= sample.col(f).mean();
  }
  MatrixXd covariance = sample.transpose().lazyProduct(sample) / kSampled;
  // Large slopes that cancel, on counts that go together, would stop cancelling at other weights.
  constexpr double kRidge = 0.015;
  const VectorXd ridge = kRidge * (covariance.diagonal().array() + 1);
  covariance.diagonal() += ridge;
  shift -= ridge.cwiseProduct(slopes_.col(row - 1));
  const VectorXd step = covariance.ldlt().solve(shift);
  lesson.slopes.col(row - 1) = step / std::max(std::sqrt(std::abs(step.dot(shift))), 1.0);
}

void Guide::learn_lessons(std::span<const Filtered> runs) {
  for (const Filtered& run : runs) {
    slopes_ += run.lesson.slopes / static_cast<double>(runs.size());
    tilts_ += run.lesson.tilts / static_cast<double>(runs.size());
  }
  tilts_ = tilts_.cwiseMax(-kMostTilt).cwiseMin(kMostTilt);
}

// The variance is about the sum of the spreads over the particles, which is least when the
// particles go by the spreads' square roots. A hard row needs varied particles before it too.
void Guide::learn_boosts(std::span<const Filtered> runs) {
  VectorXd needs = mean_spreads(runs).array() + 1;
  for (Index k = needs.size() - 1; k-- > 0;) {
    const double share = rows_[k]->is_empty() ? 1 : rows_[k]->is_complete ? 0 : 0.5;
    needs[k] = std::max(needs[k], share * needs[k + 1]);
  }
  needs = needs.cwiseSqrt();
  boosts_ =
      (needs / std::exp(needs.array().log().mean())).cwiseMax(kLeastBoost).cwiseMin(kMostBoost);
}

void Guide::transfer(Archive& archive) {
  archive(boosts_, slopes_, tilts_);
  archive.require((boosts_.array() >= kLeastBoost && boosts_.array() <= kMostBoost).all() &&
                  slopes_.allFinite() && (tilts_.array().abs() <= kMostTilt).all());
}

}  // namespace schuss::kinetics

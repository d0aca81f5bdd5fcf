#include "schuss/kinetics/fit/exact_search.h"

#include <algorithm>

#include "schuss/optim/spectrum.h"
#include "schuss/train/lbfgs.h"

namespace schuss::kinetics {
namespace {

// The L2 penalty on the distance from the sampled result. It stops a climb towards infinite or zero
// rates once a factor of e gains only about 0.005.
constexpr double kPullToSampled = 5e-4;

VectorXd exact_score(MasterEquation& master, const VectorXd& weights) {
  constexpr double kNudge = 0.01;  // The log-likelihood has about five decimals.
  VectorXd score(weights.size());
  for (Index i = 0; i < weights.size(); ++i) {
    const VectorXd nudge = kNudge * VectorXd::Unit(weights.size(), i);
    const double rise =
        master.log_likelihood(weights + nudge) - master.log_likelihood(weights - nudge);
    score[i] = std::isfinite(rise) ? rise / (2 * kNudge) : 0;
  }
  return score;
}

// Minus the second derivatives, by differences along each of the columns of `steps`, which are
// orthogonal.
MatrixXd exact_information(MasterEquation& master, const VectorXd& weights, const MatrixXd& steps) {
  const double centre = master.log_likelihood(weights);
  const auto bend = [&](const VectorXd& step) {
    const double drop =
        2 * centre - master.log_likelihood(weights + step) - master.log_likelihood(weights - step);
    return std::isfinite(drop) ? drop : 0;
  };
  const Index size = weights.size();
  MatrixXd information = MatrixXd::Zero(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const VectorXd u = steps.col(i);
      const VectorXd v = steps.col(j);
      const double drop = i == j ? bend(u) / 2 : (bend(u + v) - bend(u - v)) / 4;
      const MatrixXd half = drop / (u.squaredNorm() * v.squaredNorm()) * u * v.transpose();
      information += half + half.transpose();
    }
  }
  return information;
}

// Minus the log-likelihood, as one row. The weights are log-rates less `origin`.
class ExactObjective final : public Objective {
 public:
  ExactObjective(MasterEquation master, VectorXd origin, double most_work)
      : master_(std::move(master)), origin_(std::move(origin)), most_work_(most_work) {
    layout_.add({"log_rates", {static_cast<std::size_t>(origin_.size())}});
  }

  const Layout& layout() const override { return layout_; }

  double loss(std::span<const float> weights, const Batch& /*batch*/) override {
    move_to(weights);
    return loss_;
  }

  double add_gradient(std::span<const float> weights, const Batch& /*batch*/, float scale,
                      std::span<float> target) override {
    move_to(weights);
    if (score_.size() == 0) score_ = exact_score(master_, at_);
    Eigen::Map<Eigen::VectorXf>(target.data(), score_.size()) -= scale * score_.cast<float>();
    return loss_;
  }

  bool converged(std::span<const float> /*weights*/) override { return is_spent(); }
  bool is_spent() const { return master_.work() > most_work_; }

  VectorXd log_rates(std::span<const float> weights) const {
    return origin_ +
           Eigen::Map<const Eigen::VectorXf>(weights.data(), origin_.size()).cast<double>();
  }

 private:
  // A line search asks for the same point several times.
  void move_to(std::span<const float> weights) {
    const VectorXd next = log_rates(weights);
    if (at_.size() > 0 && next == at_) return;
    at_ = next;
    loss_ = -master_.log_likelihood(at_);
    score_.resize(0);
  }

  MasterEquation master_;
  VectorXd origin_;
  double most_work_;
  Layout layout_;
  VectorXd at_;
  double loss_ = 0;
  VectorXd score_;
};

ExactPeak climb(const MasterEquation& master, const VectorXd& sampled, const VectorXd& start,
                double most_work) {
  ExactObjective objective(master, sampled, master.work() + most_work);
  Buffer<float> weights(objective.layout().size());
  Eigen::Map<Eigen::VectorXf>(weights.data(), start.size()) = (start - sampled).cast<float>();
  ThreadPool alone(1);
  const StopReason reason =
      minimize_by_lbfgs(objective, weights, all_rows(1), {.l2 = kPullToSampled},
                        {.absolute_tolerance = 2e-4, .longest_step = 2}, alone)
          .stop_reason;
  const bool converged = reason == StopReason::kConverged && !objective.is_spent();
  return {objective.log_rates(weights), -objective.loss(weights, {}), converged};
}

// Each rate in turn, far above and below its value. A climb cannot leave a rate that is nearly 0,
// however much the data call for it, since the slope in its logarithm is nearly 0 too.
std::vector<ExactPeak> far_points(MasterEquation master, const VectorXd& weights) {
  std::vector<ExactPeak> points;
  for (Index i = 0; i < weights.size(); ++i) {
    for (const double distance : {3, -3, 6, -6, 9, -9, 12, -12}) {
      const VectorXd far = weights + distance * VectorXd::Unit(weights.size(), i);
      points.push_back({far, master.log_likelihood(far)});
    }
  }
  return points;
}

}  // namespace

ExactPeak highest_exact_peak(const MasterEquation& master, const VectorXd& sampled,
                             const std::vector<VectorXd>& starts, double most_work,
                             ThreadPool& pool) {
  std::vector<ExactPeak> peaks(starts.size() + 1);
  pool.run(peaks.size(), [&](std::size_t i, int /*thread*/) {
    peaks[i] = climb(master, sampled, i == 0 ? sampled : starts[i - 1], most_work);
  });
  const auto merit = [&](const ExactPeak& peak) {
    return peak.log_likelihood - kPullToSampled / 2 * (peak.weights - sampled).squaredNorm();
  };
  ExactPeak highest = std::ranges::max(peaks, {}, merit);
  const ExactPeak beyond = std::ranges::max(far_points(master, highest.weights), {}, merit);
  if (!(merit(beyond) > merit(highest))) return highest;
  return climb(master, sampled, beyond.weights, most_work);
}

Sample exact_sample(MasterEquation& master, const VectorXd& weights) {
  // Short steps find the directions. Each then gets a step that suits its own curvature, so that
  // neither rounding nor a steep direction's higher derivatives blur a flat one.
  const Index size = weights.size();
  const Spectrum rough(exact_information(master, weights, 0.05 * MatrixXd::Identity(size, size)));
  MatrixXd steps = rough.vectors;
  for (Index i = 0; i < size; ++i) steps.col(i) *= 0.1 / std::sqrt(std::max(rough.values[i], 0.5));
  Sample sample(size);
  sample.mean = {exact_score(master, weights), exact_information(master, weights, steps)};
  std::ranges::fill(sample.chains, sample.mean);
  return sample;
}

}  // namespace schuss::kinetics

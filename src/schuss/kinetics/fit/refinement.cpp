#include "schuss/kinetics/fit/refinement.h"

#include "schuss/base/quantile.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/fit/profile.h"
#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

// Along an axis, the points have a standard deviation of this many standard errors,
constexpr double kReach = 0.9;
// but no more than this in the weights.
constexpr double kWidest = 0.8;
constexpr double kLongestMove = 2.5;  // In those deviations.
constexpr double kFewestParticles = 128;
constexpr double kMostFilterParticles = 1 << 17;
constexpr std::size_t kKeptSurveys = 16;

}  // namespace

Refinement::Refinement(Likelihood& likelihood, const Aim& aim)
    : likelihood_(likelihood),
      aim_(aim),
      size_(likelihood.parameters().size()),
      frame_(size_),
      estimate_(size_),
      intervals_(MatrixXd::Zero(2, std::ssize(likelihood.parameters().results()))),
      accepted_(VectorXd::Zero(size_)) {
  const Parameters& parameters = likelihood.parameters();
  for (Index i = 0; i < size_; ++i) {
    if (has_path_score(parameters.network(), parameters.slots()[i])) scored_.push_back(i);
  }
}

void Refinement::start_at(const VectorXd& weights, double reach) {
  likelihood_.adapt_to(weights);
  frame_.shrink(reach);
  work_before_ = likelihood_.work();
  particles_ = kFewestParticles;
  accepted_ = estimate_.maximum = weights;
}

// Points come in opposite pairs. Each has two filters, whose difference shows the noise.
Survey Refinement::take_survey() {
  const Index pairs = std::max<Index>(12, 4 * size_);
  Random random = likelihood_.new_random();
  std::vector<VectorXd> points;
  for (Index i = 0; i < pairs; ++i) {
    const VectorXd x =
        VectorXd::NullaryExpr(size_, [&] { return std::clamp(random.normal(), -2.2, 2.2); });
    points.insert(points.end(), {frame_.weights_at(x), frame_.weights_at(-x)});
  }
  const std::vector<Filtered> runs = likelihood_.run_at(points, 2, particles(), true);

  Survey survey = {
      particles_, MatrixXd(size_, 2 * pairs),  VectorXd(2 * pairs), MatrixXd(size_, 2 * pairs),
      0,          MatrixXd::Zero(size_, size_)};
  VectorXd gaps(2 * pairs);
  Index kept = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Filtered& a = runs[2 * i];
    const Filtered& b = runs[2 * i + 1];
    const double value = pooled_log_likelihood({&a, 2});
    const auto share = [&](const Filtered& run) {
      return run.misses.empty() ? std::exp(run.log_likelihood - value) / 2 : 0;
    };
    if (!std::isfinite(value)) continue;
    gaps[kept] = a.misses.empty() && b.misses.empty() ? a.log_likelihood - b.log_likelihood : 3;
    if (!a.score.allFinite() || !b.score.allFinite()) scored_.clear();
    survey.points.col(kept) = points[i];
    survey.values[kept] = value;
    survey.scores.col(kept++) = share(a) * a.score + share(b) * b.score;
    const VectorXd gap = (a.score - b.score) / 2;
    survey.score_variance += gap.lazyProduct(gap.transpose()) / static_cast<double>(points.size());
  }
  survey.points.conservativeResize(Eigen::NoChange, kept);
  survey.scores.conservativeResize(Eigen::NoChange, kept);
  survey.values.conservativeResize(kept);
  survey.value_variance =
      kept > 0 ? median_of(VectorXd(gaps.head(kept).cwiseAbs2())) / (4 * 0.455) : HUGE_VAL;
  likelihood_.learn_boosts(runs);
  return survey;
}

VectorXd Refinement::score_at(const VectorXd& weights) {
  trace_.push_back(weights);
  frame_.centre = weights;
  Survey survey = take_survey();
  const double value =
      survey.values.size() > 2 * size_ ? median_of(VectorXd(survey.values)) : -HUGE_VAL;
  const double variance = survey.value_variance;
  const bool fell = !(value > accepted_value_ - 3 - static_cast<double>(size_) / 2 - variance);
  surface_.reset();
  if (!fell) {
    accepted_ = weights;
    accepted_value_ = std::max(value, accepted_value_ - 0.5);
    if (surveys_.size() == kKeptSurveys) surveys_.erase(surveys_.begin());
    surveys_.push_back(std::move(survey));
    surface_.emplace(surveys_, frame_, scored_);
  }
  // Filters are efficient, and nearly unbiased, once their log-likelihood has a variance near 1.
  const bool is_noisy = variance > 0.7 && (!fell || surveys_.empty());
  const bool can_afford = work() < aim_.most_work / 8 || surveys_with_these_ >= 4;
  if ((++surveys_with_these_ >= kKeptSurveys / 2 || is_noisy) && can_afford &&
      particles_ < kMostFilterParticles) {
    if (is_noisy && !fell && surveys_.size() > 1) likelihood_.adapt_to(weights);
    particles_ *= 2;
    surveys_with_these_ = 0;
  }
  const VectorXd origin = VectorXd::Zero(size_);
  return fell ? origin : frame_.inverse_jacobian(origin).transpose() * surface_->slope(origin);
}

VectorXd Refinement::step_for(const VectorXd& score) {
  reached_goal_ = false;
  if (!surface_) {
    frame_.shrink(surveys_.empty() ? 0.25 : 0.6);
    accepted_value_ -= 1;  // It may have been luck.
    return 0.7 * (accepted_ - trace_.back());
  }
  const VectorXd peak = climb(frame_.jacobian(VectorXd::Zero(size_)).transpose() * score);
  VectorXd step = frame_.weights_at(peak) - frame_.centre;
  if (held_.size() == 0) judge(peak);
  if (held_.size() == 0 && is_done()) {
    intervals_ = profile_intervals(likelihood_.parameters(), likelihood_.data(), *surface_, frame_,
                                   peak, estimate_);
  }
  reshape(peak);
  return step;
}

VectorXd Refinement::stride_along(const VectorXd& direction) {
  constexpr double kStride = 1.5;  // In the frame.
  constexpr int kMostUpdates = 4;
  const VectorXd origin = VectorXd::Zero(size_);
  held_ = direction;
  frame_.reshape(kStride * (frame_.jacobian(origin).transpose() * direction).normalized(),
                 MatrixXd::Identity(size_, size_), kWidest);
  VectorXd weights = accepted_ = frame_.centre;
  accepted_value_ = -HUGE_VAL;
  for (int i = 0; i < kMostUpdates; ++i) {
    surveys_with_these_ = 0;
    const VectorXd step = step_for(score_at(weights));
    weights += step;
    if ((frame_.inverse_jacobian(origin) * step).norm() < 0.5) break;
  }
  return weights;
}

// Damped Newton steps on the surface. Where its curvature is unsure, only a sure slope is followed.
VectorXd Refinement::climb(VectorXd slope) const {
  constexpr int kSteps = 6;
  VectorXd x = VectorXd::Zero(size_);
  for (int step = 0; step < kSteps; ++step, slope = surface_->slope(x)) {
    MatrixXd information = surface_->information(x);
    if (held_.size() > 0) {
      const VectorXd normal = (frame_.jacobian(x).transpose() * held_).normalized();
      information += 1e3 * normal * normal.transpose();
    }
    const Spectrum spectrum(information);
    VectorXd slopes = spectrum.vectors.transpose() * slope;
    VectorXd curvatures = spectrum.values;
    for (Index i = 0; i < size_; ++i) {
      const VectorXd v = spectrum.vectors.col(i);
      const double least = std::max(2 * surface_->information_error(x, v), 0.01);
      if (curvatures[i] >= least) continue;
      curvatures[i] = least;
      const double noise = surface_->slope_error(x, v) + 0.003;
      slopes[i] -= std::clamp(slopes[i], -noise, noise);
    }
    const double here = surface_->value(x);
    for (double damping = 0; damping < 1e9; damping = 2 * damping + 0.02) {
      const VectorXd next =
          x + spectrum.vectors * VectorXd(slopes.array() / (curvatures.array() + damping));
      if (next.norm() > kLongestMove || surface_->value(next) < here) continue;
      x = next;
      break;
    }
  }
  return x;
}

void Refinement::judge(const VectorXd& peak) {
  const MatrixXd inverse = frame_.inverse_jacobian(peak);
  const MatrixXd half = surface_->information(peak).lazyProduct(inverse);
  estimate_ = Estimate(
      frame_.weights_at(peak), inverse.transpose() * surface_->slope(peak),
      inverse.transpose().lazyProduct(half),
      [&](const VectorXd& v) { return surface_->slope_error(peak, inverse * v); },
      [&](const VectorXd& v) { return surface_->information_error(peak, inverse * v); });
  const VectorXd rest = frame_.coordinates_of(estimate_.maximum);
  if (!(rest.norm() < kLongestMove)) estimate_.maximum = frame_.weights_at(peak);

  // The errors that will do grow with their cost, up to twice these.
  const double slack = std::clamp(std::cbrt(8 * work() / aim_.patience), 1.0, 2.0);
  bool precise = slack < 2 ? estimate_.information_error <= 0.15 * slack
                           : estimate_.overlooked < kWeakInformation;
  precise &= estimate_.flat_noise <= 0.04 * slack;
  for (Index i = 0; i < size_; ++i) {
    const double allowed = 0.1 * slack * std::min(estimate_.standard_errors[i], 3.0);
    precise &=
        estimate_.monte_carlo_errors[i] <= std::min(allowed, aim_.precision.value_or(allowed));
  }
  // A gentle slope can add up over a long way, so while filters are cheap it must be finer. A
  // probability near 1 has no such way to go.
  double open = estimate_.flat.trace();
  for (Index i = 0; i < size_; ++i) {
    if (likelihood_.parameters().is_near_one(i, estimate_.maximum[i])) open -= estimate_.flat(i, i);
  }
  const bool is_cheap = open > 0.5 && work() < aim_.cheap_work;
  precise &= !is_cheap || estimate_.flat_noise <= 0.01;
  const bool arrived = rest.norm() < 0.7 && estimate_.flat_slope < (is_cheap ? 0.005 : 0.03);
  reached_goal_ = precise && arrived && surveys_.size() >= 4;
}

// The axes follow the mean information across the cloud, and bend with the ridge.
void Refinement::reshape(const VectorXd& peak) {
  const VectorXd origin = VectorXd::Zero(size_);
  const double spread = std::sqrt(static_cast<double>(size_));
  MatrixXd information = MatrixXd::Zero(size_, size_);
  std::vector<MatrixXd> third_derivatives;
  for (Index i = 0; i < size_; ++i) {
    const MatrixXd above = surface_->information(spread * VectorXd::Unit(size_, i));
    const MatrixXd below = surface_->information(-spread * VectorXd::Unit(size_, i));
    information += (above + below) / static_cast<double>(2 * size_);
    third_derivatives.emplace_back((below - above) / (2 * spread));
  }
  const Spectrum spectrum(information);
  MatrixXd steps = spectrum.vectors;
  for (Index i = 0; i < size_; ++i) {
    const double error = surface_->information_error(origin, steps.col(i));
    const double curvature =
        std::max({std::abs(spectrum.values[i]), std::min(error, 1.0) / 2, 1e-6});
    steps.col(i) *= std::clamp(std::pow(kReach * kReach / curvature, 0.35), 0.25, 2.0);
  }
  for (Index i = 0; i < size_; ++i) {
    if (information(i, i) > kReach * kReach / 2) {
      frame_.bend(i, third_derivatives[i] / (2 * information(i, i)));
    }
  }
  frame_.reshape(peak, steps, kWidest);
}

bool Refinement::is_done() { return reached_goal_ || work() > aim_.most_work; }

std::string Refinement::progress() const {
  return fmt::format("refining: update {}, with filters of {} particles", trace_.size() + 1,
                     with_commas(particles()));
}

void Refinement::transfer(Archive& archive) {
  bool has_scores = !scored_.empty();
  archive(work_before_, particles_, surveys_with_these_, intervals_, reached_goal_, accepted_,
          accepted_value_, has_scores);
  if (!has_scores) scored_.clear();
  frame_.transfer(archive);
  estimate_.transfer(archive);
  const MatrixXd none(size_, 0);
  archive.list(surveys_, {0, none, {}, none, 0, MatrixXd(size_, size_)},
               [&](Survey& each) { each.transfer(archive); });
  archive.list(trace_, accepted_, [&](VectorXd& weights) { archive(weights); });
  archive.require(particles_ >= kFewestParticles && particles_ <= kMostFilterParticles &&
                  surveys_.size() <= kKeptSurveys);
}

}  // namespace schuss::kinetics

#include "schuss/models/sparse_linear/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/kernels/arrays.h"

namespace schuss::sparse_linear {
namespace {

template <std::size_t kSize>
using Point = std::array<double, kSize>;

// A convex function's value and its first two derivatives.
template <std::size_t kSize>
struct Expansion {
  double value = 0;
  Point<kSize> gradient = {};
  std::array<Point<kSize>, kSize> hessian = {};

  // By Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
  Point<kSize> newton_step() const {
    Point<kSize> step = gradient;
    auto matrix = hessian;
    for (std::size_t i = 0; i < kSize; ++i) {
      for (std::size_t j = 0; j < kSize; ++j) {
        const double times = i == j ? 0 : matrix[j][i] / matrix[i][i];
        for (std::size_t k = 0; k < kSize; ++k) matrix[j][k] -= times * matrix[i][k];
        step[j] -= times * step[i];
      }
    }
    for (std::size_t i = 0; i < kSize; ++i) step[i] /= -matrix[i][i];
    return step;
  }
};

// A normal prior on one parameter. A slope has a floor, so that the order of the margins stays.
struct Prior {
  double mean;
  double deviation;
  double least = -HUGE_VAL;
};

// `loss_at(point)` gives the Expansion of the negative log-likelihood.
template <std::size_t kSize, class Loss>
Point<kSize> most_probable(const std::array<Prior, kSize>& priors, const Loss& loss_at) {
  constexpr int kMostTrials = 40;
  constexpr double kNoGain = 0.01;
  const auto expand = [&](const Point<kSize>& point) {
    Expansion<kSize> sum = loss_at(point);
    for (std::size_t i = 0; i < kSize; ++i) {
      const double precision = 1 / (priors[i].deviation * priors[i].deviation);
      const double gap = point[i] - priors[i].mean;
      sum.value += precision * gap * gap / 2;
      sum.gradient[i] += precision * gap;
      sum.hessian[i][i] += precision;
      if (point[i] <= priors[i].least && sum.gradient[i] > 0) sum.hessian[i][i] = 1e30;
    }
    return sum;
  };
  Point<kSize> best = {};
  std::ranges::transform(priors, best.begin(), &Prior::mean);
  Expansion<kSize> here = expand(best);
  double length = 1;
  for (int trial = 0; trial < kMostTrials; ++trial) {
    const Point<kSize> step = here.newton_step();
    Point<kSize> next = best;
    double gain = 0;
    for (std::size_t i = 0; i < kSize; ++i) {
      next[i] = std::max(best[i] + length * step[i], priors[i].least);
      gain -= step[i] * here.gradient[i];
    }
    if (!(gain > kNoGain)) break;
    const Expansion<kSize> there = expand(next);
    length = there.value < here.value ? 1 : length / 2;
    if (there.value < here.value) std::tie(best, here) = std::pair(next, there);
  }
  return best;
}

// Each row's weight over the mean weight.
std::vector<double> relative_weights(const HeldRows& held) {
  double total = 0;
  for (const RowIndex row : held.rows) total += held.examples.weight(row);
  std::vector<double> weights(held.rows.size());
  std::ranges::transform(held.rows, weights.begin(), [&](RowIndex row) {
    return held.examples.weight(row) * static_cast<double>(weights.size()) / total;
  });
  return weights;
}

}  // namespace

Mix fit_mix(const HeldRows& held, std::span<const float> bayes_margins,
            std::span<const float> log_shares) {
  const std::size_t classes = log_shares.size();
  const std::vector<double> weights = relative_weights(held);
  Buffer<float> evidence(classes);
  Buffer<float> chances(classes);
  Buffer<float> products(classes);
  const auto loss_at = [&](const Point<3>& point) {
    Expansion<3> sum;
    for (std::size_t row = 0; row < held.rows.size(); ++row) {
      std::copy_n(&held.margins[row * classes], classes, evidence.data());
      kernels::add_scaled(-1, log_shares.data(), evidence.data(), classes);
      const std::array<const float*, 3> terms = {evidence.data(), &bayes_margins[row * classes],
                                                 log_shares.data()};
      for (std::size_t i = 0; i < 3; ++i)
        kernels::blend(static_cast<float>(point[i]), terms[i], i > 0 ? 1 : 0, chances.data(),
                       classes);
      const std::int32_t right = held.examples.classes[held.rows[row]];
      const double own = chances[right];
      sum.value += weights[row] * (kernels::softmax(chances.data(), classes) - own);
      Point<3> means = {};
      for (std::size_t i = 0; i < 3; ++i) {
        means[i] = kernels::dot(chances.data(), terms[i], classes);
        sum.gradient[i] += weights[row] * (means[i] - terms[i][right]);
        kernels::multiply_each(chances.data(), terms[i], products.data(), classes);
        for (std::size_t j = 0; j <= i; ++j) {
          const double moment = kernels::dot(products.data(), terms[j], classes);
          sum.hessian[j][i] = sum.hessian[i][j] += weights[row] * (moment - means[i] * means[j]);
        }
      }
    }
    return sum;
  };
  const auto [margins, bayes, shares] =
      most_probable<3>({Prior{0.7, 0.4, 0.01}, Prior{0.25, 0.06, 0}, Prior{1, 0.2}}, loss_at);
  return {static_cast<float>(margins), static_cast<float>(bayes), static_cast<float>(shares)};
}

// The squared hinge aims at a margin of 2p - 1, so the log-odds fall steeply as it nears -1. Two
// straight pieces follow that. All labels share them, as most have too few rows for their own.
void calibrate_sigmoids(const HeldRows& held, const Parts<float>& parts) {
  const std::size_t classes = parts.shifts.size();
  constexpr float kReach = 4;
  constexpr std::size_t kBins = 512;
  struct Bin {
    double pairs = 0;
    double right = 0;
    double margins = 0;
  };
  std::vector<Bin> bins(kBins + 1);
  const auto bin_of = [&](float margin) -> Bin& {
    const float place = std::fmin(std::fmax(margin, -kReach), kReach) / kReach + 1;
    return bins[static_cast<std::size_t>(place * kBins / 2)];
  };
  const std::vector<double> weights = relative_weights(held);
  for (std::size_t row = 0; row < held.rows.size(); ++row) {
    const auto margins = std::span(held.margins).subspan(row * classes, classes);
    for (const float margin : margins) {
      Bin& bin = bin_of(margin);
      bin.pairs += weights[row];
      bin.margins += weights[row] * margin;
    }
    for (const std::int32_t k : held.examples.classes_of(held.rows[row])) {
      if (k != kUnknownClass) bin_of(margins[k]).right += weights[row];
    }
  }
  std::erase_if(bins, [](const Bin& bin) { return bin.pairs == 0; });

  const auto loss_at = [&](const Point<3>& point) {
    Expansion<3> sum;
    for (const auto& [pairs, right, margins] : bins) {
      const double beyond = margins / pairs - kKnee;
      const Point<3> terms = {std::min(beyond, 0.0), std::max(beyond, 0.0), 1};
      const double score = point[0] * terms[0] + point[1] * terms[1] + point[2];
      const double chance = 1 / (1 + std::exp(-score));
      sum.value +=
          pairs * (std::max(score, 0.0) + std::log1p(std::exp(-std::abs(score)))) - right * score;
      for (std::size_t i = 0; i < 3; ++i) {
        sum.gradient[i] += (pairs * chance - right) * terms[i];
        for (std::size_t j = 0; j < 3; ++j)
          sum.hessian[i][j] += pairs * chance * (1 - chance) * terms[i] * terms[j];
      }
    }
    return sum;
  };
  const auto [below, above, at_knee] =
      most_probable<3>({Prior{8, 4, 0.01}, Prior{3, 2, 0.01}, Prior{-1.5, 1}}, loss_at);
  parts.slope = static_cast<float>(below);
  parts.bend = static_cast<float>(above - below);
  std::ranges::fill(parts.shifts, static_cast<float>(at_knee - below * kKnee));
}

}  // namespace schuss::sparse_linear

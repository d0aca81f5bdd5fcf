#include "schuss/kinetics/paths/controls.h"

#include "schuss/kinetics/fit/algebra.h"

namespace schuss::kinetics {

Controls::Controls(std::size_t count, std::size_t parameters)
    : count_(count),
      recent_{std::vector<double>(count), std::vector<double>(parameters * count),
              std::vector<double>(parameters * count)},
      squares_(count * count),
      products_(parameters * count),
      multiples_(parameters * count) {}

void Controls::add(const Imbalance& imbalance, std::span<const double> score) {
  add_scaled(recent_.controls, 1, imbalance.controls);
  add_scaled(recent_.drifts, 1, imbalance.drifts);
  for (std::size_t p = 0; p < score.size(); ++p) {
    add_scaled(row(recent_.products, p), score[p], imbalance.controls);
  }
  add_outer(squares_, 1, imbalance.controls);
  variation_ += dot(score, score);
}

void Controls::correct(std::span<double> mean_score, std::span<double> information,
                       std::size_t count) {
  constexpr double kSurePaths = 200;
  constexpr double kMemory = 0.8;
  const auto paths = static_cast<double>(count);
  const std::size_t size = mean_score.size();
  add_scaled(recent_.drifts, 1, recent_.products);
  add_scaled(products_, 1, recent_.products);
  for (std::size_t p = 0; p < size; ++p) {
    // By how much these paths' covariance of the controls and the score exceeds the true one.
    const std::span<double> excess = row(recent_.drifts, p);
    add_scaled(excess, -mean_score[p], recent_.controls);
    for (std::size_t q = 0; q < size; ++q) {
      const double half = dot(excess, row(multiples_, q)) / 2;
      information[p * size + q] += half;
      information[q * size + p] += half;
    }
    const double plain = mean_score[p];
    mean_score[p] -= dot(recent_.controls, row(multiples_, p)) / paths;
    // The fit measures scores from the corrected mean, which is far nearer the true one.
    add_scaled(row(products_, p), -mean_score[p], recent_.controls);
    variation_ -= paths * mean_score[p] * (2 * plain - mean_score[p]);
  }
  for (auto* sums : {&recent_.controls, &recent_.drifts, &recent_.products}) {
    std::ranges::fill(*sums, 0);
  }
  if ((paths_ += paths) < 10 + 5 * static_cast<double>(count_)) return;
  refit();
  if (paths_ >= kSurePaths && !(dot(multiples_, products_) > variation_ / 2)) *this = {};
  for (std::vector<double>* sums : {&squares_, &products_}) add_scaled(*sums, kMemory - 1, *sums);
  variation_ *= kMemory;
  paths_ *= kMemory;
}

// Least squares, by Gauss and Seidel's iteration from the last fit. The ridge keeps a control that
// has hardly varied yet from getting a huge multiple.
void Controls::refit() {
  constexpr double kRidge = 0.02;
  for (int round = 0; round < 10; ++round) {
    for (std::size_t place = 0; place < multiples_.size(); ++place) {
      const std::size_t i = place % count_;
      const std::span<const double> squares = row(squares_, i);
      const double residual = products_[place] - dot(squares, row(multiples_, place / count_));
      multiples_[place] += (residual - kRidge * multiples_[place]) / (squares[i] + kRidge);
    }
  }
}

}  // namespace schuss::kinetics

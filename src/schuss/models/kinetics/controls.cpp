#include "schuss/models/kinetics/controls.h"

#include "schuss/models/kinetics/algebra.h"

namespace schuss::kinetics {

Controls::Controls(std::size_t count, std::size_t parameters)
    : count_(count),
      sums_(count),
      squares_(count * count),
      products_(parameters * count),
      multiples_(parameters * count) {}

void Controls::add(std::span<const double> controls, std::span<const double> offset) {
  add_scaled(sums_, 1, controls);
  add_outer(squares_, 1, controls);
  for (std::size_t p = 0; p < offset.size(); ++p) {
    add_scaled(std::span(products_).subspan(p * count_, count_), offset[p], controls);
  }
  variation_ += dot(offset, offset);
  ++paths_;
}

void Controls::correct(std::span<double> mean_score, std::size_t paths) {
  constexpr double kEnoughPaths = 20;
  constexpr double kSurePaths = 200;
  constexpr double kMemory = 0.8;
  for (std::size_t p = 0; p < mean_score.size(); ++p) {
    mean_score[p] -=
        dot(sums_, std::span(multiples_).subspan(p * count_)) / static_cast<double>(paths);
  }
  sums_.assign(count_, 0);
  if (paths_ < kEnoughPaths) return;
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
      const auto row = std::span(squares_).subspan(i * count_, count_);
      const double residual = products_[place] - dot(row, std::span(multiples_).subspan(place - i));
      multiples_[place] += (residual - kRidge * multiples_[place]) / (row[i] + kRidge);
    }
  }
}

}  // namespace schuss::kinetics

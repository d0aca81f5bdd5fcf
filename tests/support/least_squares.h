#pragma once

#include "schuss/base/buffer.h"
#include "schuss/optim/objective.h"
#include "support/testing.h"

namespace schuss {

/// Linear regression on random features, whose targets the weights 1, 2, 3, ... fit exactly.
class LeastSquares : public Objective {
 public:
  LeastSquares(std::size_t rows, std::size_t columns)
      : columns_(columns), features_(random_floats(rows * columns, 7)) {
    layout_.add({"w", {columns}});
  }

  const Layout& layout() const override { return layout_; }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    double loss = 0;
    for (const RowIndex row : batch.rows) {
      const float* x = &features_[row * columns_];
      double error = 0;
      for (std::size_t j = 0; j < columns_; ++j) error += (weights[j] - (j + 1.0)) * x[j];
      for (std::size_t j = 0; j < columns_; ++j) {
        target[j] += scale * error * x[j] / batch.rows.size();
      }
      loss += error * error / 2;
      seen.push_back(row);
    }
    return loss / batch.rows.size();
  }

  std::vector<RowIndex> seen;

 private:
  std::size_t columns_;
  Buffer<float> features_;
  Layout layout_;
};

}  // namespace schuss

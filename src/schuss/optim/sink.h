// What a sparse model reads its weights through, and emits its gradient into.
//
// The model cannot tell what becomes of the gradient. It may update the weights on the spot, add up
// a batch, or be dropped. Stored values need not be the weights either, which is how decay, L1 and
// averaging cost nothing for the weights that an example does not touch.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <span>

#include "schuss/base/prefetch.h"
#include "schuss/kernels/class_rows.h"
#include "schuss/kernels/feature_rows.h"
#include "schuss/optim/weight_table.h"

namespace schuss {

class Sink {
 public:
  // For models. Within one example, all reading must come before any `add_gradient`.

  /// scores[k] += sum over features j of x[j] * weight[j][k]
  void add_scores(const WeightTable& table, const FeatureRow& x, float* scores) const {
    kernels::add_scores(x, wiring_.stored + table.offset, table.width, terms(table).reading,
                        scores);
  }

  /// The same where each feature has weights for only some outputs. The table's width is 1.
  void add_scores(const WeightTable& table, const kernels::ClassRows& rows, const FeatureRow& x,
                  float* scores) const {
    kernels::add_class_scores(x, rows, wiring_.stored + table.offset, terms(table).reading, scores);
  }

  /// Starts to load the rows that add_scores will read for `x`, which needs `indices`.
  void prefetch(const WeightTable& table, const FeatureRow& x) const {
    prefetch_rows(wiring_.stored, table, x);
  }
  /// The same for the rows that add_gradient will write, apart from those.
  void prefetch_gradient(const WeightTable& table, const FeatureRow& x) const {
    if (terms(table).second_step != 0) prefetch_rows(wiring_.second_target, table, x);
  }

  /// Copies out a whole tensor, such as the biases or a matrix of transitions.
  void read(const WeightTable& table, float* weights) const {
    read(table, std::span(weights, table.size));
  }

  template <std::size_t kSize>
  void read(const WeightTable& table, std::span<float, kSize> weights) const {
    const auto [scale, threshold] = terms(table).reading;
    const float* stored = wiring_.stored + table.offset;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = scale * kernels::soft_threshold(stored[i], threshold);
    }
  }

  /// False if only the loss is wanted, so that the work for a gradient may be skipped.
  bool wants_gradient() const { return wiring_.target != nullptr; }

  /// gradient[j][k] += x[j] * slopes[k]. An example may emit into one row many times, unless `x`
  /// has a memo.
  void add_gradient(const WeightTable& table, const FeatureRow& x, const float* slopes) {
    emit(table, x, [&](float step, float* to) {
      const bool in_place = to == wiring_.stored + table.offset;
      kernels::add_outer({x.indices, x.values, x.count, in_place ? x.memo : nullptr}, slopes,
                         table.width, step, to);
    });
  }

  void add_gradient(const WeightTable& table, const kernels::ClassRows& rows, const FeatureRow& x,
                    const float* slopes) {
    emit(table, {x.indices, nullptr, 0},
         [&](float step, float* to) { kernels::add_class_outer(x, rows, slopes, step, to); });
    for (std::size_t i = 0; wiring_.touched != nullptr && i < x.count; ++i) {
      const kernels::ClassRows::Start* const start = rows.starts + x.indices[i];
      wiring_.touched->touch_run(table, start[0].weight, start[1].weight);
    }
  }

  /// Adds to the gradient of a whole tensor.
  void add_gradient(const WeightTable& table, const float* gradient) {
    add_gradient(table, std::span(gradient, table.size));
  }

  template <class Float, std::size_t kSize>
  void add_gradient(const WeightTable& table, std::span<Float, kSize> gradient) {
    emit(table, {}, [&](float step, float* to) {
      for (std::size_t i = 0; i < gradient.size(); ++i) to[i] += step * gradient[i];
    });
  }

  /// For a loss that is quadratic along an example's own gradient, with this curvature: the share
  /// of the gradient to emit, so that an automatic rate does not overshoot on one outsized example.
  /// It is 1 wherever the gradient must be exact.
  float safe_share(float curvature) const {
    return 1 / std::max(1.0F, (*wiring_.steps)[0].step * -wiring_.caution * curvature);
  }

  /// What an update on the spot multiplies the gradient by. It is exact if there is no decay.
  float rate(const WeightTable& table) const { return -terms(table).step; }

  /// Whether an unbiased estimate of the gradient will do. It does under an automatic rate.
  bool takes_estimates() const { return wiring_.caution != 0; }

  /// Must follow every example, even one that emitted nothing.
  void finish_example() {
    wiring_.steps += wiring_.step_stride;
    if (wiring_.after_example) wiring_.after_example();
  }

  // For steppers.

  /// How to treat a tensor during one example.
  struct Terms {
    kernels::Reading reading;
    float step = 1;         ///< target += step * gradient
    float second_step = 0;  ///< second_target += second_step * gradient
  };
  /// For tensors that are not penalised, and for those that are.
  using Step = std::array<Terms, 2>;

  /// The pointers to floats follow the objective's layout.
  struct Wiring {
    const float* stored;
    const Step* steps;
    std::size_t step_stride = 0;  ///< 1 if each example has a Step of its own.
    float* target = nullptr;      ///< May be `stored` itself.
    float* second_target = nullptr;
    SparseGradient* touched = nullptr;    ///< Is told of the rows that are written.
    std::function<void()> after_example;  ///< For rules that must see a whole gradient.
    float caution = 0;  ///< The rate over the biases' rate, to turn safe_share on.
  };

  explicit Sink(Wiring wiring) : wiring_(std::move(wiring)) {}

 private:
  const Terms& terms(const WeightTable& table) const { return (*wiring_.steps)[table.penalised]; }

  // The hardware follows a long row by itself.
  static void prefetch_rows(const float* values, const WeightTable& table, const FeatureRow& x) {
    const std::size_t last = std::min(table.width, 2 * kAlignedFloats) - 1;
    for (std::size_t i = 0; i < x.count; ++i) {
      const float* row = values + table.offset + x.indices[i] * table.width;
      prefetch_line(row);
      prefetch_line(row + last / 2);
      prefetch_line(row + last);
    }
  }

  template <class Add>
  void emit(const WeightTable& table, const FeatureRow& x, const Add& add) {
    if (!wants_gradient()) return;
    const Terms& now = terms(table);
    add(now.step, wiring_.target + table.offset);
    if (now.second_step != 0) add(now.second_step, wiring_.second_target + table.offset);
    if (wiring_.touched != nullptr) wiring_.touched->touch(table, x);
  }

  Wiring wiring_;
};

}  // namespace schuss

// The losses of linear models, as functions of a score s = w.x + b and its target y.
//
// Two classes share one score, with y = -1 or 1. More classes have a score each: the logistic loss
// becomes the softmax's, and the others add up each class against the rest.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>

#include "schuss/base/prefetch.h"
#include "schuss/data/examples.h"
#include "schuss/kernels/arrays.h"
#include "schuss/models/regression_head.h"

namespace schuss::linear {

enum class LossKind {
  kLogistic,            ///< log(1 + exp(-ys))
  kHinge,               ///< max(0, 1 - ys)
  kSquaredHinge,        ///< max(0, 1 - ys)^2
  kPerceptron,          ///< max(0, -ys)
  kSquared,             ///< (y - s)^2 / 2
  kHuber,               ///< The same up to |y - s| = delta, and straight from there.
  kModifiedHuber,       ///< The squared hinge down to ys = -1, and -4ys from there (Zhang 2004).
  kInsensitive,         ///< max(0, |y - s| - delta)
  kSquaredInsensitive,  ///< Its square.
  kOfHead,              ///< That of a RegressionHead, for any regression but a plain one.
};

struct Loss {
  LossKind kind;
  std::size_t classes = 0;  ///< 0 for regression.
  double delta = 0;
  std::shared_ptr<const RegressionHead> head;  ///< For kOfHead.

  std::size_t width() const { return head ? head->scores() : classes > 2 ? classes : 1; }
  bool is_softmax() const { return kind == LossKind::kLogistic && classes > 2; }
  bool is_quadratic() const {
    return kind == LossKind::kSquared || kind == LossKind::kSquaredHinge ||
           kind == LossKind::kSquaredInsensitive;
  }
  bool has_dual() const { return classes > 0 && kind != LossKind::kPerceptron; }
  bool has_curvature() const {
    if (head) return head->is_smooth();
    return kind != LossKind::kHinge && kind != LossKind::kPerceptron &&
           kind != LossKind::kInsensitive;
  }

  /// The y of a row's k-th score.
  float target(const Examples& examples, RowIndex row, std::size_t k) const {
    if (classes == 0) return examples.targets[row];
    const auto positive = static_cast<std::int32_t>(classes == 2 ? 1 : k);
    return static_cast<float>(2 * static_cast<int>(examples.classes[row] == positive) - 1);
  }

  /// Starts loading what `differentiate` reads of a row.
  void prefetch(const Examples& examples, RowIndex row) const {
    if (classes > 0) {
      prefetch_line(&examples.classes[row]);
    } else {
      prefetch_line(&examples.targets[row]);
    }
    if (!examples.weights.empty()) prefetch_line(&examples.weights[row]);
  }

  /// The part of a row's loss that its k-th score has.
  LossPoint<double> at(std::size_t k, float score, const Examples& examples, RowIndex row) const {
    return head ? head->at(k, score, examples, row) : at<double>(score, target(examples, row, k));
  }

  /// Not for kOfHead, and nor is `differentiate`.
  template <class T>
  LossPoint<T> at(T s, T y) const {
    const T margin = y * s;
    switch (kind) {
      case LossKind::kLogistic: {
        const T odds = std::exp(-std::abs(margin));  // Never overflows.
        const T likelier = 1 / (1 + odds);
        const T wrong = likelier * std::max(odds, static_cast<T>(margin < 0));
        return {std::max<T>(-margin, 0) + std::log(1 + odds), -y * wrong, wrong * (1 - wrong)};
      }
      case LossKind::kHinge:
        return {std::max<T>(1 - margin, 0), margin < 1 ? -y : 0, 0};
      case LossKind::kSquaredHinge: {
        const T gap = std::max<T>(1 - margin, 0);
        return {gap * gap, -2 * y * gap, static_cast<T>(gap > 0 ? 2 : 0)};
      }
      case LossKind::kPerceptron:  // A tie counts as a mistake, or nothing would leave zero.
        return {std::max<T>(-margin, 0), margin <= 0 ? -y : 0, 0};
      case LossKind::kModifiedHuber: {
        const T gap = std::clamp<T>(1 - margin, 0, 2);
        return {gap * (2 * (1 - margin) - gap), -2 * y * gap, static_cast<T>(gap > 0 ? 2 : 0)};
      }
      case LossKind::kInsensitive:
      case LossKind::kSquaredInsensitive: {
        const T gap = std::max<T>(std::abs(s - y) - delta, 0);
        const T sign = gap > 0 ? std::copysign(T{1}, s - y) : 0;
        if (kind == LossKind::kInsensitive) return {gap, sign, 0};
        return {gap * gap, 2 * sign * gap, 2 * sign * sign};
      }
      case LossKind::kSquared:
      case LossKind::kOfHead:
        break;
      case LossKind::kHuber: {
        // Past delta the true curvature is 0. This one is of the parabola that touches the loss
        // from above, as in reweighted least squares.
        const T slope = std::clamp<T>(s - y, -delta, delta);
        return {slope * (s - y - slope / 2), slope, s == y ? 1 : slope / (s - y)};
      }
    }
    return {(s - y) * (s - y) / 2, s - y, 1};
  }

  /// Replaces a row's scores with the slopes of its weighted loss, and returns that loss.
  template <std::size_t kWidth>
  float differentiate(std::span<float, kWidth> scores, const Examples& examples,
                      RowIndex row) const {
    const float weight = examples.weight(row);
    float value = 0;
    if (kWidth != 1 && is_softmax()) {
      float& right = scores[examples.classes[row]];
      value = -right;
      value += kernels::softmax(scores.data(), scores.size());
      right -= 1;
      if (weight != 1) kernels::scale(weight, scores.data(), scores.size());
    } else {
      for (std::size_t k = 0; k < scores.size(); ++k) {
        const LossPoint<float> point = at(scores[k], target(examples, row, k));
        value += point.value;
        scores[k] = weight * point.slope;
      }
    }
    return weight * value;
  }
};

}  // namespace schuss::linear

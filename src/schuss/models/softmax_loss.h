// The negative log-likelihood of a softmax over one row's scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"

namespace schuss {

inline double softmax_loss(std::span<const float> scores, std::int32_t label) {
  const float largest = *std::max_element(scores.begin(), scores.end());
  double sum = 0;
  for (const float score : scores) sum += std::exp(score - largest);
  return std::log(sum) + largest - scores[label];
}

/// Returns the loss of a smoothed label, and replaces the scores with `factor` times its gradient.
inline double differentiate_softmax_loss(std::span<float> scores, std::int32_t label,
                                         float smoothing, float factor) {
  const float spread = smoothing / static_cast<float>(scores.size());
  float aimed_at = (1 - smoothing) * scores[label];
  if (smoothing > 0) aimed_at += spread * std::accumulate(scores.begin(), scores.end(), 0.0F);
  const float log_sum = kernels::softmax(scores.data(), scores.size());
  kernels::scale_values(scores.data(), scores.size(), spread, factor, scores.data());
  scores[label] -= factor * (1 - smoothing);
  return static_cast<double>(log_sum) - aimed_at;
}

/// Two classes may share one score, the second's. This spreads those in the first half of `scores`
/// into pairs, in which the first class has 0.
inline void add_first_class(std::span<float> scores) {
  for (std::size_t i = scores.size() / 2; i-- > 0;) {
    scores[2 * i + 1] = scores[i];
    scores[2 * i] = 0;
  }
}

}  // namespace schuss

#include "schuss/models/crf/log_sums.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace schuss::crf {
namespace {

// exp(x), without the cost where it could not show in a sum of 1 or more.
double share_of(double x) { return x < -40 ? 0 : std::exp(x); }

// log of the sum of exp(term(i)).
template <class Term>
double log_sum(std::size_t count, const Term& term) {
  double largest = term(0);
  for (std::size_t i = 1; i < count; ++i) largest = std::max(largest, term(i));
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += share_of(term(i) - largest);
  return largest + std::log(sum);
}

}  // namespace

double forward_backward_in_logs(const kernels::Chain& chain, float* marginals,
                                float* pair_marginals, std::vector<double>& alpha) {
  const std::size_t tags = chain.tags;
  const auto step = [&](std::size_t t, std::size_t from, std::size_t to) {
    return double{chain.transitions[chain.transition(t, from, to)]} +
           chain.scores[t * chain.stride() + to];
  };
  alpha.resize(chain.length * tags);
  std::copy_n(chain.scores, tags, alpha.begin());
  for (std::size_t t = 1; t < chain.length; ++t) {
    for (std::size_t j = 0; j < tags; ++j) {
      alpha[t * tags + j] =
          log_sum(tags, [&](std::size_t i) { return alpha[(t - 1) * tags + i] + step(t, i, j); });
    }
  }
  const double log_z =
      log_sum(tags, [&](std::size_t j) { return alpha[(chain.length - 1) * tags + j]; });

  if (pair_marginals != nullptr) std::fill_n(pair_marginals, chain.matrices() * tags * tags, 0.0F);
  std::vector<double> beta(tags, -log_z);
  std::vector<double> earlier(tags);
  for (std::size_t t = chain.length; t-- > 0; beta.swap(earlier)) {
    for (std::size_t j = 0; j < tags; ++j) {
      marginals[t * chain.stride() + j] = share_of(alpha[t * tags + j] + beta[j]);
    }
    for (std::size_t i = 0; t > 0 && i < tags; ++i) {
      const auto onward = [&](std::size_t j) { return step(t, i, j) + beta[j]; };
      earlier[i] = log_sum(tags, onward);
      for (std::size_t j = 0; pair_marginals != nullptr && j < tags; ++j) {
        pair_marginals[chain.transition(t, i, j)] +=
            share_of(alpha[(t - 1) * tags + i] + onward(j));
      }
    }
  }
  return log_z;
}

}  // namespace schuss::crf

// Dynamic programming along one sentence of a linear-chain model, in which a path of tags y scores
//
//     sum over t of scores[t][y_t]  +  sum over t > 0 of transitions[t - 1][y_{t-1}][y_t].
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "schuss/base/buffer.h"

namespace schuss::kernels {

struct Chain {
  std::size_t length;  ///< 1 or more.
  std::size_t tags;
  const float* scores;       ///< [length][stride()]
  const float* transitions;  ///< [matrices()][tags][tags]
  bool shared;               ///< One matrix of transitions serves every token.

  /// Rows are padded to whole vectors.
  std::size_t stride() const { return round_up(tags, kAlignedFloats); }
  std::size_t matrices() const { return shared ? 1 : length - 1; }
  /// The matrix that leads into token t.
  std::size_t matrix_into(std::size_t t) const { return shared ? 0 : t - 1; }
  /// The place in `transitions` of a step into token t.
  std::size_t transition(std::size_t t, std::size_t from, std::size_t to) const {
    return (matrix_into(t) * tags + from) * tags + to;
  }
  std::size_t scratch_floats() const {
    return (2 * length + (matrices() + 1) * tags) * stride() + length;
  }
};

/// Returns log Z, the log of the sum over all paths of exp(score). `marginals`, shaped as the
/// scores, gets each tag's probability at each token. `pair_marginals`, null or shaped as the
/// transitions, gets the expected count of each transition.
///
/// It multiplies probabilities that are rescaled at each token (Rabiner 1989), so length is no
/// danger. It returns nothing if transitions lie so far apart that a path which matters may have
/// underflowed. Otherwise `scratch` starts with the forward probabilities, shaped as the scores:
/// each tag's at each token, given the tokens up to that.
std::optional<double> forward_backward(const Chain& chain, float* marginals, float* pair_marginals,
                                       float* scratch);

/// Viterbi's path of the highest score. Ties go to the lower tag.
void best_path(const Chain& chain, std::int32_t* path, float* scratch);

}  // namespace schuss::kernels

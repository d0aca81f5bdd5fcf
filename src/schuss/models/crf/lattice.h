// A linear-chain conditional random field (Lafferty, McCallum and Pereira 2001) on one sentence:
//
//     p(y | x) = exp(sum over t of u_t[y_t] + b_t[y_{t-1}][y_t]) / Z
//
// u_t sums the rows of "features.weight" that token t's features name, and b_t likewise the
// matrices of "transitions.weight" that its pair features name.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/data/features.h"
#include "schuss/data/sentences.h"
#include "schuss/kernels/chain.h"
#include "schuss/optim/sink.h"

namespace schuss::crf {

Layout make_layout(std::size_t features, std::size_t pair_features, std::size_t tags);

/// One thread's workspace. What it gives lasts until the next `read`.
class Lattice {
 public:
  /// The sequences must outlive it.
  Lattice(const Layout& layout, const Sequences& sequences);

  /// Takes up a sentence, with the weights as they are now.
  void read(std::size_t row, const Sink& sink);

  std::size_t length() const { return chain_.length; }
  /// The sentence's own tags, if the sequences have any.
  std::span<const std::int32_t> given_path() const {
    return std::span(sequences_.tags).subspan(first_token_, chain_.length);
  }
  std::span<const std::int32_t> best_path();

  /// Finds the marginals, and returns log Z. Any call of best_path must come first.
  double sum_paths() { return sum_paths(nullptr); }
  /// Each tag's probability at the sentence's t-th token, after sum_paths.
  std::span<const float> marginals(std::size_t t) const {
    return {&marginals_[t * chain_.stride()], chain_.tags};
  }

  /// Whether a path may step from one tag to another at token t. Before the first token and after
  /// the last, the tag is -1.
  using StepTest = std::function<bool(std::size_t t, std::int32_t from, std::int32_t to)>;
  /// After sum_paths, the probability of all the paths that pass the test at each token from
  /// `first` to `last`. That may be the one past the end.
  double probability(std::size_t first, std::size_t last, const StepTest& allows) const;

  /// The log of a path's probability, plus log Z. With an unknown tag it is minus infinity.
  double score(std::span<const std::int32_t> path) const;

  /// Returns `weight` times -log p(given_path), and emits the gradient of that if the sink wants
  /// it.
  double differentiate(float weight, Sink& sink);

 private:
  double sum_paths(float* pair_marginals);
  void find_odds_before(std::size_t t, std::size_t tag, std::span<double> odds) const;
  template <class Use>
  void for_each_pair_row(const Use& use) const;

  const Sequences& sequences_;
  WeightTable features_;
  std::optional<WeightTable> transitions_;

  std::size_t first_token_ = 0;
  kernels::Chain chain_;
  Buffer<float> scores_;
  Buffer<float> pair_scores_;
  Buffer<float> marginals_;
  Buffer<float> pair_marginals_;
  Buffer<float> scratch_;
  std::vector<double> log_forward_;  // Empty if the kernel served, and left its own in scratch_.
  Buffer<std::int32_t> path_;
  std::vector<std::size_t> emitted_;
};

/// Calls `use(i, lattice)` with the sentence rows[i] read, on the pool's threads.
void for_each_lattice(const Layout& layout, std::span<const float> weights,
                      const Sequences& sequences, std::span<const RowIndex> rows, ThreadPool& pool,
                      const std::function<void(std::size_t, Lattice&)>& use);

}  // namespace schuss::crf

#include "schuss/kernels/chain.h"

#include <cmath>
#include <limits>

#include "schuss/kernels/multiply.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/chain.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

constexpr float kNoPath = -std::numeric_limits<float>::infinity();

// Floats underflow below 1e-38. Divided by a forward sum above 1 / kSafe, and multiplied by a
// backward value below kSafe, what was lost is still below their precision.
constexpr float kSafe = 1e15F;

// The two semirings: of forward-backward, and of Viterbi.
struct SumOfProducts {
  static HWY_INLINE Vec none() { return zero(); }
  static HWY_INLINE Vec take(Vec a, Vec b, Vec total) { return hn::MulAdd(a, b, total); }
  static HWY_INLINE Vec join(Vec a, Vec b) { return hn::Add(a, b); }
};

struct MaxOfSums {
  static HWY_INLINE Vec none() { return splat(kNoPath); }
  static HWY_INLINE Vec take(Vec a, Vec b, Vec total) { return hn::Max(hn::Add(a, b), total); }
  static HWY_INLINE Vec join(Vec a, Vec b) { return hn::Max(a, b); }
};

// Each token depends on the one before, so latency is the limit. The rows alternate among enough
// accumulators to keep eight operations in flight.
template <class Semiring, size_t kVectors, class Use>
HWY_INLINE void times_strip(const float* x, const float* matrix, size_t rows, size_t stride,
                            size_t first, const Use& use) {
  constexpr size_t kTurns = kVectors > 2 ? 2 : 4;
  Vec totals[kTurns][kVectors];
  SCHUSS_UNROLL for (auto& turn : totals) {
    SCHUSS_UNROLL for (Vec& total : turn) total = Semiring::none();
  }
  const auto take_row = [&](size_t i, Vec* turn) SCHUSS_INLINE_LAMBDA {
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      turn[v] =
          Semiring::take(splat(x[i]), load(matrix + i * stride + first + v * kLanes), turn[v]);
    }
  };
  size_t i = 0;
  for (; i + kTurns <= rows; i += kTurns) {
    SCHUSS_UNROLL for (size_t turn = 0; turn < kTurns; ++turn) take_row(i + turn, totals[turn]);
  }
  SCHUSS_UNROLL for (size_t turn = 0; turn + 1 < kTurns; ++turn) {
    if (i + turn < rows) take_row(i + turn, totals[turn]);
  }
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    Vec total = Semiring::join(totals[0][v], totals[1][v]);
    if constexpr (kTurns == 4)
      total = Semiring::join(total, Semiring::join(totals[2][v], totals[3][v]));
    use(first + v * kLanes, total);
  }
}

// Calls `use(j, y)` with each vector of the row `x` times a square matrix with padded rows.
template <class Semiring, class Use>
HWY_INLINE void times_matrix(const float* x, const float* matrix, size_t tags, size_t stride,
                             const Use& use) {
  size_t j = 0;
  for (; j + 3 * kLanes < tags; j += 4 * kLanes) {
    times_strip<Semiring, 4>(x, matrix, tags, stride, j, use);
  }
  if (j + 2 * kLanes < tags) return times_strip<Semiring, 3>(x, matrix, tags, stride, j, use);
  if (j + kLanes < tags) return times_strip<Semiring, 2>(x, matrix, tags, stride, j, use);
  if (j < tags) times_strip<Semiring, 1>(x, matrix, tags, stride, j, use);
}

// The vector at `j` of a row of `count` values, with kNoPath in the lanes past its end.
HWY_INLINE Vec load_scores(const float* row, size_t j, size_t count) {
  if (j + kLanes <= count) return load(row + j);
  return hn::IfThenElse(hn::FirstN(kFloats, count - j), Part(count - j).load(row + j),
                        splat(kNoPath));
}

HWY_INLINE float largest_of(const float* x, size_t count) {
  Vec largest = splat(kNoPath);
  for (size_t j = 0; j < count; j += kLanes) largest = hn::Max(largest, load_scores(x, j, count));
  return hn::GetLane(hn::MaxOfLanes(kFloats, largest));
}

// out = exp(row - shift), with zeros in the spare lanes.
HWY_INLINE void exponentiate(const float* row, size_t count, float shift, float* out) {
  constexpr float kLeastExponent = -87;
  for (size_t j = 0; j < count; j += kLanes) {
    const Vec x = hn::Sub(load_scores(row, j, count), splat(shift));
    const auto vanishes = hn::Lt(x, splat(kLeastExponent));
    store(hn::IfThenZeroElse(vanishes, hn::Exp(kFloats, hn::IfThenZeroElse(vanishes, x))), out + j);
  }
}

class Passes {
 public:
  Passes(const Chain& chain, float* scratch)
      : chain_(chain),
        tags_(chain.tags),
        stride_(chain.stride()),
        alpha_(scratch),
        psi_(alpha_ + chain.length * stride_),
        transposed_(psi_ + chain.length * stride_),
        factors_(transposed_ + tags_ * stride_),
        scales_(factors_ + chain.matrices() * tags_ * stride_) {}

  // Exponentiates each row of scores and each matrix, less its largest value, and returns the sum
  // that this subtracts from every path's score.
  double exponentiate_all() {
    double taken = 0;
    for (size_t t = 0; t < chain_.length; ++t) {
      const float largest = largest_of(chain_.scores + t * stride_, tags_);
      exponentiate(chain_.scores + t * stride_, tags_, largest, psi_ + t * stride_);
      taken += largest;
    }
    const double uses = chain_.shared ? static_cast<double>(chain_.length - 1) : 1;
    for (size_t m = 0; m < chain_.matrices(); ++m) {
      const float* matrix = chain_.transitions + m * tags_ * tags_;
      const float largest = largest_of(matrix, tags_ * tags_);
      for (size_t i = 0; i < tags_; ++i) {
        exponentiate(matrix + i * tags_, tags_, largest, factors(m) + i * stride_);
      }
      taken += uses * largest;
    }
    return taken;
  }

  // alpha[t] = (alpha[t-1] M) * psi[t] * scales[t], which sums to 1. Returns log Z.
  std::optional<double> forward() {
    double log_z = 0;
    double product = 1;
    for (size_t t = 0; t < chain_.length; ++t) {
      float* alpha = alpha_ + t * stride_;
      const float* psi = psi_ + t * stride_;
      Vec sums = zero();
      const auto weigh = [&](size_t j, Vec arriving) SCHUSS_INLINE_LAMBDA {
        const Vec mass = hn::Mul(arriving, load(psi + j));
        store(mass, alpha + j);
        sums = hn::Add(sums, mass);
      };
      if (t == 0) {
        for (size_t j = 0; j < tags_; j += kLanes) weigh(j, splat(1));
      } else {
        times_matrix<SumOfProducts>(alpha - stride_, factors(chain_.matrix_into(t)), tags_, stride_,
                                    weigh);
      }
      const float sum = sum_lanes(sums);
      if (!(sum > 1 / kSafe)) return std::nullopt;
      const Vec scale = splat(scales_[t] = 1 / sum);
      for (size_t j = 0; j < tags_; j += kLanes) store(hn::Mul(load(alpha + j), scale), alpha + j);
      product *= sum;
      if (t % 16 == 15) log_z += std::log(std::exchange(product, 1));
    }
    return log_z + std::log(product);
  }

  // beta[t-1] = M (psi[t] * beta[t] * scales[t]), and the term in brackets replaces psi[t]. Returns
  // whether it stayed within range.
  bool backward(float* marginals) {
    Vec total = zero();
    const auto finish = [&](size_t t, size_t j, Vec beta) SCHUSS_INLINE_LAMBDA {
      const size_t at = t * stride_ + j;
      store(hn::Mul(load(alpha_ + at), beta), marginals + at);
      store(hn::Mul(hn::Mul(load(psi_ + at), splat(scales_[t])), beta), psi_ + at);
      total = hn::Add(total, beta);
    };
    std::fill_n(transposed_, tags_ * stride_, 0.0F);
    for (size_t j = 0; j < tags_; j += kLanes) finish(chain_.length - 1, j, splat(1));
    for (size_t t = chain_.length - 1; t > 0; --t) {
      if (!chain_.shared || t + 1 == chain_.length) {
        transpose(tags_, tags_, factors(chain_.matrix_into(t)), stride_, transposed_, stride_);
      }
      times_matrix<SumOfProducts>(psi_ + t * stride_, transposed_, tags_, stride_,
                                  [&](size_t j, Vec beta)
                                      SCHUSS_INLINE_LAMBDA { finish(t - 1, j, beta); });
    }
    return sum_lanes(total) < kSafe;
  }

  // M * (alpha[t-1]' psi[t]). Summed over the tokens that share M, the bracket is a matrix product.
  void count_pairs(float* counts) {
    if (chain_.length == 1) {
      std::fill_n(counts, chain_.matrices() * tags_ * tags_, 0.0F);
      return;
    }
    for (size_t m = 0; m < chain_.matrices(); ++m) {
      multiply({.m = tags_,
                .n = tags_,
                .k = chain_.shared ? chain_.length - 1 : 1,
                .a = {alpha_ + m * stride_, 1},
                .b = {psi_ + (m + 1) * stride_, stride_},
                .c = {transposed_, stride_},
                .a_step = stride_});
      for (size_t i = 0; i < tags_; ++i, counts += tags_) {
        for_each_vector(tags_, [&](size_t j, auto memory) SCHUSS_INLINE_LAMBDA {
          const size_t at = i * stride_ + j;
          memory.store(hn::Mul(load(transposed_ + at), load(factors(m) + at)), counts + j);
        });
      }
    }
  }

 private:
  float* factors(size_t matrix) const { return factors_ + matrix * tags_ * stride_; }

  Chain chain_;
  size_t tags_;
  size_t stride_;
  float* alpha_;
  float* psi_;
  float* transposed_;
  float* factors_;  // M
  float* scales_;
};

std::optional<double> forward_backward(const Chain& chain, float* marginals, float* pair_marginals,
                                       float* scratch) {
  Passes passes(chain, scratch);
  const double taken = passes.exponentiate_all();
  const std::optional<double> log_z = passes.forward();
  if (!log_z || !passes.backward(marginals)) return std::nullopt;
  if (pair_marginals != nullptr) passes.count_pairs(pair_marginals);
  return taken + *log_z;
}

// The first i at which x[i] + y[i * step] is largest.
HWY_INLINE std::int32_t best_sum(const float* x, const float* y, size_t step, size_t count) {
  size_t best = 0;
  float most = x[0] + y[0];
  for (size_t i = 1; i < count; ++i) {
    const float sum = x[i] + y[i * step];
    best = sum > most ? i : best;
    most = std::max(most, sum);
  }
  return static_cast<std::int32_t>(best);
}

// The forward pass keeps no backpointers. The backtrace recomputes the one that it needs at each
// token, which is cheaper than storing them all.
void best_path(const Chain& chain, std::int32_t* path, float* scratch) {
  const size_t tags = chain.tags;
  const size_t stride = chain.stride();
  float* padded = scratch + chain.length * stride;
  const auto matrix_into = [&](size_t t) { return chain.transitions + chain.transition(t, 0, 0); };
  std::copy_n(chain.scores, tags, scratch);
  for (size_t t = 1; t < chain.length; ++t) {
    for (size_t i = 0; i < tags && (t == 1 || !chain.shared); ++i) {
      for (size_t j = 0; j < tags; j += kLanes) {
        store(load_scores(matrix_into(t) + i * tags, j, tags), padded + i * stride + j);
      }
    }
    float* best = scratch + t * stride;
    // Left to grow, the scores of a long sentence would lose their precision.
    const Vec shift = splat(largest_of(best - stride, tags));
    times_matrix<MaxOfSums>(
        best - stride, padded, tags, stride, [&](size_t j, Vec arriving) SCHUSS_INLINE_LAMBDA {
          store(hn::Add(hn::Sub(arriving, shift), load(chain.scores + t * stride + j)), best + j);
        });
  }
  const float nothing = 0;
  path[chain.length - 1] = best_sum(padded - stride, &nothing, 0, tags);
  for (size_t t = chain.length - 1; t > 0; --t) {
    path[t - 1] = best_sum(scratch + (t - 1) * stride, matrix_into(t) + path[t], tags, tags);
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(std::optional<double>, forward_backward,
                (const Chain& chain, float* marginals, float* pair_marginals, float* scratch),
                (chain, marginals, pair_marginals, scratch))
SCHUSS_DISPATCH(void, best_path, (const Chain& chain, std::int32_t* path, float* scratch),
                (chain, path, scratch))

}  // namespace schuss::kernels
#endif

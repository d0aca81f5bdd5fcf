// The four transforms of winograd.h in one dimension, between a polynomial's coefficients c and its
// values v at kSide points: 0, pairs p and -p, and infinity, where the value is the last
// coefficient.
#if defined(SCHUSS_KERNELS_WINOGRAD_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_WINOGRAD_POINTS_INL_H
#undef SCHUSS_KERNELS_WINOGRAD_POINTS_INL_H
#else
#define SCHUSS_KERNELS_WINOGRAD_POINTS_INL_H
#endif

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

template <size_t kSide>
struct Points {
  static constexpr size_t kPairs = kSide / 2 - 1;

  float power[kPairs][kSide] = {};
  /// The polynomial in u = x^2 that is zero at every pair.
  float all[kPairs + 1] = {};
  /// The Lagrange polynomial of p, over the finite points, is scale x (x + p) others(x^2).
  float others[kPairs][kPairs + 1] = {};
  float scale[kPairs] = {};

  constexpr Points() {
    // With six points, these give half the rounding error of the customary 1 and 2.
    const float points[] = {kSide == 6 ? 0.625F : 0.5F, kSide == 6 ? 1.5F : 1, 2};
    const auto expand = [&](float* coefficients, size_t without) {
      coefficients[0] = 1;
      for (size_t pair = 0; pair < kPairs; ++pair) {
        for (size_t k = kPairs + 1; pair != without && k-- > 0;) {
          coefficients[k] =
              (k > 0 ? coefficients[k - 1] : 0) - points[pair] * points[pair] * coefficients[k];
        }
      }
    };
    expand(all, kPairs);
    for (size_t pair = 0; pair < kPairs; ++pair) {
      expand(others[pair], pair);
      for (size_t k = 0; k < kSide; ++k) {
        power[pair][k] = k == 0 ? 1 : power[pair][k - 1] * points[pair];
      }
      float at_p = 0;
      for (size_t k = 0; k < kPairs; ++k) at_p += 2 * others[pair][k] * power[pair][2 * k + 2];
      scale[pair] = 1 / at_p;
    }
  }
};

template <size_t kSide>
inline constexpr Points<kSide> kPointsOf;

/// a * x + y. Once loops are unrolled, `a` is a constant and the test costs nothing.
HWY_INLINE Vec scaled_sum(float a, Vec x, Vec y) {
  return a == 1 ? hn::Add(x, y) : a == -1 ? hn::Sub(y, x) : hn::MulAdd(splat(a), x, y);
}
HWY_INLINE Vec scaled(float a, Vec x) { return a == 1 ? x : hn::Mul(splat(a), x); }

/// The sums and the differences of each pair's values.
template <size_t kSide>
HWY_INLINE void fold_pairs(const Vec (&v)[kSide], Vec (&folded)[2][kSide / 2 - 1]) {
  SCHUSS_UNROLL for (size_t pair = 0; pair < kSide / 2 - 1; ++pair) {
    folded[0][pair] = hn::Add(v[1 + 2 * pair], v[2 + 2 * pair]);
    folded[1][pair] = hn::Sub(v[1 + 2 * pair], v[2 + 2 * pair]);
  }
}

template <size_t kSide, size_t kTerms>
struct Evaluate {
  static constexpr size_t kIn = kTerms, kOut = kSide;
  static HWY_INLINE void apply(const Vec (&c)[kIn], Vec (&v)[kOut]) {
    constexpr const Points<kSide>& kP = kPointsOf<kSide>;
    v[0] = c[0];
    SCHUSS_UNROLL for (size_t pair = 0; pair < kP.kPairs; ++pair) {
      Vec halves[] = {c[0], c[1]};  // The even terms, and the odd ones over p.
      SCHUSS_UNROLL for (size_t i = 2; i < kTerms; ++i) {
        halves[i % 2] = scaled_sum(kP.power[pair][i - i % 2], c[i], halves[i % 2]);
      }
      v[1 + 2 * pair] = scaled_sum(kP.power[pair][1], halves[1], halves[0]);
      v[2 + 2 * pair] = scaled_sum(-kP.power[pair][1], halves[1], halves[0]);
    }
    v[kSide - 1] = c[kTerms - 1];
  }
};

template <size_t kSide, size_t kTerms>
struct EvaluateAdjoint {
  static constexpr size_t kIn = kSide, kOut = kTerms;
  static HWY_INLINE void apply(const Vec (&v)[kIn], Vec (&c)[kOut]) {
    constexpr const Points<kSide>& kP = kPointsOf<kSide>;
    Vec folded[2][kP.kPairs];
    fold_pairs(v, folded);
    SCHUSS_UNROLL for (size_t i = 0; i < kTerms; ++i) {
      // The second pair comes first, since it may be 1 and -1.
      c[i] = i == 0            ? hn::Add(folded[0][1], v[0])
             : i == kTerms - 1 ? scaled_sum(kP.power[1][i], folded[i % 2][1], v[kSide - 1])
                               : scaled(kP.power[1][i], folded[i % 2][1]);
      SCHUSS_UNROLL for (size_t pair = 0; pair < kP.kPairs; ++pair) {
        if (pair != 1) c[i] = scaled_sum(kP.power[pair][i], folded[i % 2][pair], c[i]);
      }
    }
  }
};

template <size_t kSide>
struct Interpolate {
  static constexpr size_t kIn = kSide, kOut = kSide;
  static HWY_INLINE void apply(const Vec (&v)[kIn], Vec (&c)[kOut]) {
    constexpr const Points<kSide>& kP = kPointsOf<kSide>;
    Vec folded[2][kP.kPairs];
    fold_pairs(v, folded);
    c[0] = v[0];
    SCHUSS_UNROLL for (size_t k = 0; k < kP.kPairs; ++k) {
      Vec& odd = c[2 * k + 1] = scaled(kP.all[k], v[kSide - 1]);
      Vec& even = c[2 * k + 2] = scaled(kP.all[k + 1] / kP.all[0], v[0]);
      SCHUSS_UNROLL for (size_t pair = 0; pair < kP.kPairs; ++pair) {
        const float factor = kP.scale[pair] * kP.others[pair][k];
        odd = scaled_sum(factor * kP.power[pair][1], folded[1][pair], odd);
        even = scaled_sum(factor, folded[0][pair], even);
      }
    }
    c[kSide - 1] = v[kSide - 1];
  }
};

template <size_t kSide>
struct InterpolateAdjoint {
  static constexpr size_t kIn = kSide, kOut = kSide;
  static HWY_INLINE void apply(const Vec (&c)[kIn], Vec (&v)[kOut]) {
    constexpr const Points<kSide>& kP = kPointsOf<kSide>;
    // Every second coefficient from `first`, weighted by a polynomial whose last weight is 1.
    const auto dot = [&](const float* weights, size_t degree, size_t first) SCHUSS_INLINE_LAMBDA {
      Vec sum = c[first + 2 * degree];
      SCHUSS_UNROLL for (size_t k = 0; k < degree; ++k) {
        sum = scaled_sum(weights[k], c[first + 2 * k], sum);
      }
      return sum;
    };
    v[0] = scaled(1 / kP.all[0], dot(kP.all, kP.kPairs, 0));
    SCHUSS_UNROLL for (size_t pair = 0; pair < kP.kPairs; ++pair) {
      const Vec even = scaled(kP.scale[pair], dot(kP.others[pair], kP.kPairs - 1, 2));
      const Vec odd = dot(kP.others[pair], kP.kPairs - 1, 1);
      const float factor = kP.scale[pair] * kP.power[pair][1];
      v[1 + 2 * pair] = hn::MulAdd(splat(factor), odd, even);
      v[2 + 2 * pair] = hn::NegMulAdd(splat(factor), odd, even);
    }
    v[kSide - 1] = dot(kP.all, kP.kPairs, 1);
  }
};

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

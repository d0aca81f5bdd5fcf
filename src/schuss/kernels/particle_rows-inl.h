// Rows of a block of particles: formulas over them, and random numbers for them. Highway includes
// this once for each instruction set.
#if defined(SCHUSS_KERNELS_PARTICLE_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_PARTICLE_ROWS_INL_H
#undef SCHUSS_KERNELS_PARTICLE_ROWS_INL_H
#else
#define SCHUSS_KERNELS_PARTICLE_ROWS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "schuss/kernels/particles.h"
#include "schuss/kernels/xoshiro-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

inline constexpr hn::Rebind<float, Doubles> kNarrow;
inline constexpr hn::RebindToUnsigned<Floats> kWords;
inline constexpr size_t kRow = kBlockParticles;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

HWY_INLINE DoubleVec get(const double* from) { return hn::Load(kDoubles, from); }
HWY_INLINE DoubleVec get(const float* from) {
  return hn::PromoteTo(kDoubles, hn::Load(kNarrow, from));
}
HWY_INLINE void put(DoubleVec x, double* to) { hn::Store(x, kDoubles, to); }
HWY_INLINE void put(DoubleVec x, float* to) { hn::Store(hn::DemoteTo(kNarrow, x), kNarrow, to); }
HWY_INLINE bool any(hn::Mask<Doubles> mask) { return !hn::AllFalse(kDoubles, mask); }
HWY_INLINE DoubleVec flag(hn::Mask<Doubles> mask) { return hn::IfThenElseZero(mask, real(1)); }
HWY_INLINE hn::Mask<Doubles> positive(DoubleVec x) { return hn::Gt(x, real(0)); }

// Loops over the vectors of a row, with `i` at the first particle of each.
#define SCHUSS_OVER_ROW(i) \
  _Pragma("GCC unroll 4") for (size_t i = 0; (i) < kRow; (i) += kDoubleLanes)

// Highway's own functions hold only for ordinary arguments.
HWY_INLINE DoubleVec exponential(DoubleVec x) {
  const auto usual = hn::Le(x, real(706));
  return hn::IfThenElse(usual, hn::Exp(kDoubles, x), hn::Mul(x, real(kInfinity)));
}

HWY_INLINE DoubleVec logarithm(DoubleVec x) {
  const DoubleVec beyond = hn::IfThenElse(hn::Eq(x, real(0)), real(-kInfinity), hn::Sqrt(x));
  const auto usual = hn::And(positive(x), hn::Lt(x, real(kInfinity)));
  const DoubleVec log = hn::Log(kDoubles, x);
  return hn::AllTrue(kDoubles, usual) ? log : hn::IfThenElse(usual, log, beyond);
}

HWY_INLINE DoubleVec sine(DoubleVec x) {
  constexpr double kTurn = 2 * std::numbers::pi;
  return hn::Sin(kDoubles, hn::NegMulAdd(hn::Round(hn::Mul(x, real(1 / kTurn))), real(kTurn), x));
}

// These are long, so they stay out of the loop over instructions.
HWY_NOINLINE inline void evaluate_function(Op op, const double* a, const double* b, double* out) {
  for (size_t i = 0; i < kRow; i += kDoubleLanes) {
    const DoubleVec x = get(a + i);
    if (op == Op::kExp) {
      put(exponential(x), out + i);
    } else if (op == Op::kLog) {
      put(logarithm(x), out + i);
    } else if (op == Op::kSin) {
      put(sine(x), out + i);
    } else if (!any(hn::Or(hn::Lt(x, real(0)), hn::Eq(get(b + i), real(0))))) {
      put(exponential(hn::Mul(get(b + i), logarithm(x))), out + i);
    } else {
      for (size_t k = i; k < i + kDoubleLanes; ++k) out[k] = std::pow(a[k], b[k]);
    }
  }
}

HWY_NOINLINE inline void run_code(std::span<const Instruction> code, double* rows) {
  for (const Instruction& instruction : code) {
    const double* a = rows + instruction.in[0] * kRow;
    const double* b = rows + instruction.in[1] * kRow;
    double* out = rows + instruction.out * kRow;
    // clang-format off
    switch (instruction.op) {
      case Op::kAdd:      SCHUSS_OVER_ROW(i) put(hn::Add(get(a + i), get(b + i)), out + i); break;
      case Op::kSubtract: SCHUSS_OVER_ROW(i) put(hn::Sub(get(a + i), get(b + i)), out + i); break;
      case Op::kMultiply: SCHUSS_OVER_ROW(i) put(hn::Mul(get(a + i), get(b + i)), out + i); break;
      case Op::kDivide:   SCHUSS_OVER_ROW(i) put(hn::Div(get(a + i), get(b + i)), out + i); break;
      case Op::kMin:      SCHUSS_OVER_ROW(i) put(hn::Min(get(b + i), get(a + i)), out + i); break;
      case Op::kFloor:    SCHUSS_OVER_ROW(i) put(hn::Floor(get(a + i)), out + i); break;
      case Op::kLess:     SCHUSS_OVER_ROW(i) put(flag(hn::Lt(get(a + i), get(b + i))), out + i); break;
      case Op::kEqual:    SCHUSS_OVER_ROW(i) put(flag(hn::Eq(get(a + i), get(b + i))), out + i); break;
      // clang-format on
      case Op::kIf: {
        const double* c = rows + instruction.in[2] * kRow;
        SCHUSS_OVER_ROW(i) {
          put(hn::IfThenElse(hn::Eq(get(a + i), real(0)), get(c + i), get(b + i)), out + i);
        }
        break;
      }
      default:
        evaluate_function(instruction.op, a, b, out);
    }
  }
}

// Random numbers are made in single precision, which is twice as quick.

// Uniform between 0 and 1, and never either, for the particles from `first`. Near 0 it keeps 31
// bits, so that tails are long and rare choices are made.
HWY_INLINE Vec draw_uniform(Generators& generators, size_t first) {
  const auto plus_plus = [](auto a, auto d) SCHUSS_INLINE_LAMBDA {
    return hn::Add(hn::RotateRight<25>(hn::Add(a, d)), a);
  };
  const auto bits =
      hn::ShiftRight<1>(xoshiro_next<9, 21>(kWords, generators.words, first, plus_plus));
  const Vec whole = hn::ConvertTo(kFloats, hn::BitCast(kInts, bits));
  return hn::Min(hn::MulAdd(whole, splat(0x1p-31F), splat(0x1p-32F)), splat(1 - 0x1p-24F));
}

HWY_INLINE Vec draw_exponential(Generators& generators, size_t first) {
  return hn::Neg(hn::Log(kFloats, draw_uniform(generators, first)));
}

// Box and Muller (1958). Each pair serves one particle from either half of the row.
HWY_INLINE void draw_normal_row(Generators& generators, float* row) {
  for (size_t i = 0; i < kRow / 2; i += kLanes) {
    const Vec half_square = draw_exponential(generators, i);
    const Vec radius = hn::Sqrt(hn::Add(half_square, half_square));
    const Vec angle =
        hn::Mul(draw_uniform(generators, i + kRow / 2), splat(2 * std::numbers::pi_v<float>));
    store(hn::Mul(radius, hn::Sin(kFloats, angle)), row + i);
    store(hn::Mul(radius, hn::Cos(kFloats, angle)), row + i + kRow / 2);
  }
}

// Below this mean a Poisson number is found by adding up its probabilities. Above it, the
// Cornish-Fisher expansion of the quantile is within 0.001 in probability.
inline constexpr float kLargeMean = 3;

HWY_INLINE Vec poisson_by_inversion(Vec mean, Vec uniform) {
  constexpr int kMostTerms = 18;
  Vec term = hn::Exp(kFloats, hn::Neg(mean));
  Vec rest = hn::Sub(uniform, term);
  Vec count = zero();
  SCHUSS_UNROLL for (int k = 1; k <= kMostTerms; ++k) {
    const auto beyond = hn::Gt(rest, splat(1e-7F));  // What is less may be rounding.
    if (k % 3 == 1 && hn::AllFalse(kFloats, beyond)) break;
    count = hn::Add(count, hn::IfThenElseZero(beyond, splat(1)));
    term = hn::Mul(term, hn::Mul(mean, splat(1.0F / static_cast<float>(k))));
    rest = hn::Sub(rest, term);
  }
  return count;
}

HWY_INLINE Vec poisson_by_expansion(Vec mean, Vec z) {
  const Vec root = hn::Sqrt(mean);
  const Vec square = hn::Mul(z, z);
  const Vec third = hn::Mul(z, hn::MulAdd(square, splat(-1.0F / 72), splat(-1.0F / 36)));
  const Vec fourth = hn::MulAdd(hn::MulAdd(square, splat(1.0F / 270), splat(7.0F / 810)), square,
                                splat(-8.0F / 405));
  Vec offset = hn::Div(hn::MulAdd(third, root, fourth), mean);
  offset = hn::Add(offset, hn::MulAdd(square, splat(1.0F / 6), splat(1.0F / 3)));
  return hn::Max(hn::Floor(hn::Add(mean, hn::MulAdd(root, z, offset))), zero());
}

// Replaces a row of means with Poisson numbers.
HWY_NOINLINE inline void draw_poisson_row(Generators& generators, float* row) {
  alignas(64) float normals[kRow];
  Vec largest = zero();
  for (size_t i = 0; i < kRow; i += kLanes) largest = hn::Max(largest, load(row + i));
  const bool any_large = !hn::AllTrue(kFloats, hn::Lt(largest, splat(kLargeMean)));
  if (any_large) draw_normal_row(generators, normals);
  for (size_t i = 0; i < kRow; i += kLanes) {
    const Vec mean = load(row + i);
    const auto small = hn::Lt(mean, splat(kLargeMean));
    const Vec small_mean = hn::IfThenElseZero(small, mean);
    Vec count = zero();
    if (!hn::AllFalse(kFloats, hn::Gt(small_mean, zero()))) {
      count = poisson_by_inversion(small_mean, draw_uniform(generators, i));
    }
    if (any_large) {
      count = hn::IfThenElse(small, count, poisson_by_expansion(mean, load(normals + i)));
    }
    store(count, row + i);
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "schuss/kernels/activations.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/activations.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec one() { return splat(1); }
HWY_INLINE Vec by_sign(Vec x, Vec positive, Vec other) {
  return hn::IfThenElse(hn::Gt(x, zero()), positive, other);
}

HWY_INLINE Vec sigmoid(Vec x) {
  return hn::Div(one(), hn::Add(one(), hn::Exp(kFloats, hn::Min(hn::Neg(x), splat(80)))));
}

// The polynomial with these terms, from the highest, squared `kSquarings` times.
template <int kSquarings, size_t kTerms>
HWY_INLINE Vec power_of_polynomial(const float (&terms)[kTerms], Vec x) {
  Vec y = splat(terms[0]);
  SCHUSS_UNROLL for (size_t i = 1; i < kTerms; ++i) y = hn::MulAdd(y, x, splat(terms[i]));
  SCHUSS_UNROLL for (int i = 0; i < kSquarings; ++i) y = hn::Mul(y, y);
  return y;
}

// The standard normal's upper tail and density at |x|. Their 8th and 16th roots are so smooth that
// short minimax polynomials fit them, with no exponential or division. Each is within 6e-7 of the
// truth, even when multiplied by |x|.
struct Normal {
  Vec size;  // Past 5.5, both are that close to zero.

  HWY_INLINE explicit Normal(Vec x) : size(hn::Min(hn::Abs(x), splat(5.5F))) {}

  HWY_INLINE Vec tail() const {
    constexpr float kRoot[] = {3.59700925e-6F,  -4.01026518e-5F, -1.869273e-5F,  1.57932413e-3F,
                               -7.27856299e-4F, -0.0319081396F,  -0.0914601237F, 0.917004108F};
    return power_of_polynomial<3>(kRoot, size);
  }
  HWY_INLINE Vec density() const {
    constexpr float kRoot[] = {3.14185016e-8F, -4.7482813e-6F, 4.60847717e-4F, -0.0295055788F,
                               0.944184482F};
    return power_of_polynomial<4>(kRoot, hn::Mul(size, size));
  }
};

// Calls `use(function, derivative)`. The derivative takes what Activation::needs_input says.
template <class Use>
HWY_INLINE void with_activation(Activation activation, const Use& use) {
  const Vec slope = splat(activation.slope);
  switch (activation.kind) {
    case Activation::kRelu:  // In this order, x86's maximum passes a NaN on.
      return use([](Vec x) SCHUSS_INLINE_LAMBDA { return hn::Max(zero(), x); },
                 [](Vec y) SCHUSS_INLINE_LAMBDA { return by_sign(y, one(), zero()); });
    case Activation::kLeakyRelu:
      return use([=](Vec x) SCHUSS_INLINE_LAMBDA { return by_sign(x, x, hn::Mul(slope, x)); },
                 [=](Vec y) SCHUSS_INLINE_LAMBDA { return by_sign(y, one(), slope); });
    case Activation::kElu:
      return use(
          [](Vec x) SCHUSS_INLINE_LAMBDA {
            return by_sign(x, x, hn::Sub(hn::Exp(kFloats, hn::Min(x, zero())), one()));
          },
          [](Vec y) SCHUSS_INLINE_LAMBDA { return by_sign(y, one(), hn::Add(y, one())); });
    case Activation::kTanh:
      return use([](Vec x) SCHUSS_INLINE_LAMBDA { return hn::Tanh(kFloats, x); },
                 [](Vec y) SCHUSS_INLINE_LAMBDA { return hn::NegMulAdd(y, y, one()); });
    case Activation::kSigmoid:
      return use([](Vec x) SCHUSS_INLINE_LAMBDA { return sigmoid(x); },
                 [](Vec y) SCHUSS_INLINE_LAMBDA { return hn::NegMulAdd(y, y, y); });
    case Activation::kSilu:
      return use([](Vec x) SCHUSS_INLINE_LAMBDA { return hn::Mul(x, sigmoid(x)); },
                 [](Vec x) SCHUSS_INLINE_LAMBDA {
                   const Vec s = sigmoid(x);
                   return hn::MulAdd(x, hn::NegMulAdd(s, s, s), s);
                 });
    case Activation::kGelu:
      return use(
          [](Vec x) SCHUSS_INLINE_LAMBDA {
            const Normal normal(x);
            return hn::NegMulAdd(normal.size, normal.tail(), hn::Max(zero(), x));
          },
          [](Vec x) SCHUSS_INLINE_LAMBDA {
            const Normal normal(x);
            const Vec left = hn::NegMulAdd(normal.size, normal.density(), normal.tail());
            return by_sign(x, hn::Sub(one(), left), left);
          });
  }
}

}  // namespace

void activate(Activation activation, const float* x, float* y, size_t count) {
  with_activation(activation, [=](auto function, auto /*derivative*/) SCHUSS_INLINE_LAMBDA {
    for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
      memory.store(function(memory.load(x + i)), y + i);
    });
  });
}

void activation_gradient(Activation activation, const float* saved, const float* dy, float* dx,
                         size_t count) {
  with_activation(activation, [=](auto /*function*/, auto derivative) SCHUSS_INLINE_LAMBDA {
    for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
      memory.store(hn::Mul(memory.load(dy + i), derivative(memory.load(saved + i))), dx + i);
    });
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, activate, (Activation activation, const float* x, float* y, size_t count),
                (activation, x, y, count))
SCHUSS_DISPATCH(void, activation_gradient,
                (Activation activation, const float* saved, const float* dy, float* dx,
                 size_t count),
                (activation, saved, dy, dx, count))

}  // namespace schuss::kernels
#endif

#include "schuss/kernels/activations.h"

#include <numbers>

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

// The standard normal's density and distribution function. The second is Abramowitz and Stegun's
// formula 26.2.17, whose error is under 1e-7.
struct Normal {
  Vec density;
  Vec below;

  HWY_INLINE explicit Normal(Vec x) {
    constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
    density = hn::Mul(splat(kPeak), hn::Exp(kFloats, hn::Mul(splat(-0.5F), hn::Mul(x, x))));
    const Vec t = hn::Div(one(), hn::MulAdd(splat(0.2316419F), hn::Abs(x), one()));
    Vec series = splat(1.330274429F);
    for (const float term : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F}) {
      series = hn::MulAdd(series, t, splat(term));
    }
    const Vec tail = hn::Mul(density, hn::Mul(series, t));
    below = by_sign(x, hn::Sub(one(), tail), tail);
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
      return use([](Vec x) SCHUSS_INLINE_LAMBDA { return hn::Mul(x, Normal(x).below); },
                 [](Vec x) SCHUSS_INLINE_LAMBDA {
                   const Normal normal(x);
                   return hn::MulAdd(x, normal.density, normal.below);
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

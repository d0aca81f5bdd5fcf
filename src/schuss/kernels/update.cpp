#include "schuss/kernels/update.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/update.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

// A rule's answer for one vector: w -= rate * direction, and the pull of L1 is `l1_rate * l1`.
struct Move {
  Vec direction;
  Vec rate;
  Vec l1_rate;
};

template <class Rule>
HWY_INLINE void descend(const UpdateOperands step, float shrink, const Rule rule) {
  for_each_vector(step.count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    Vec w = hn::Mul(memory.load(step.weights + i), splat(shrink));
    const Move move =
        rule(hn::MulAdd(splat(step.l2), w, memory.load(step.gradient + i)), i, memory);
    w = hn::NegMulAdd(move.rate, move.direction, w);
    if (step.l1 > 0) {
      const Vec pull = hn::Mul(move.l1_rate, splat(step.l1));
      w = hn::Sub(w, hn::Clamp(w, hn::Neg(pull), pull));
    }
    memory.store(w, step.weights + i);
    memory.store(zero(), step.gradient + i);
  });
}

void sgd_update(const UpdateOperands& step) {
  const Vec learning_rate = splat(step.learning_rate);
  descend(step, 1, [=](Vec g, size_t /*i*/, auto /*memory*/) SCHUSS_INLINE_LAMBDA {
    return Move{g, learning_rate, learning_rate};
  });
}

void momentum_update(const UpdateOperands& step, float* velocity, float momentum, bool nesterov) {
  const Vec learning_rate = splat(step.learning_rate);
  // The effective rate of a constant gradient, such as that of L1.
  const Vec steady_rate = splat(step.learning_rate / (1 - momentum));
  descend(step, 1, [=](Vec g, size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec v = hn::MulAdd(splat(momentum), memory.load(velocity + i), g);
    memory.store(v, velocity + i);
    return Move{nesterov ? hn::MulAdd(splat(momentum), v, g) : v, learning_rate, steady_rate};
  });
}

void adagrad_update(const UpdateOperands& step, float* squares, float epsilon) {
  const Vec learning_rate = splat(step.learning_rate);
  descend(step, 1, [=](Vec g, size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec sum = hn::MulAdd(g, g, memory.load(squares + i));
    memory.store(sum, squares + i);
    const Vec rate = hn::Div(learning_rate, hn::Add(hn::Sqrt(sum), splat(epsilon)));
    return Move{g, rate, rate};
  });
}

void adam_update(const UpdateOperands& step, float* mean, float* square, const AdamStep& settings) {
  const AdamStep adam = settings;  // A copy that the stores below cannot alias.
  const Vec learning_rate = splat(step.learning_rate);
  descend(step, adam.shrink, [=](Vec g, size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec m =
        hn::MulAdd(splat(adam.beta1), memory.load(mean + i), hn::Mul(splat(1 - adam.beta1), g));
    const Vec v = hn::MulAdd(splat(adam.beta2), memory.load(square + i),
                             hn::Mul(splat(1 - adam.beta2), hn::Mul(g, g)));
    memory.store(m, mean + i);
    memory.store(v, square + i);
    const Vec spread = hn::Sqrt(hn::Mul(v, splat(adam.square_correction)));
    const Vec rate = hn::Div(learning_rate, hn::Add(spread, splat(adam.epsilon)));
    return Move{hn::Mul(m, splat(adam.mean_correction)), rate, rate};
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, sgd_update, (const UpdateOperands& step), (step))
SCHUSS_DISPATCH(void, momentum_update,
                (const UpdateOperands& step, float* velocity, float momentum, bool nesterov),
                (step, velocity, momentum, nesterov))
SCHUSS_DISPATCH(void, adagrad_update, (const UpdateOperands& step, float* squares, float epsilon),
                (step, squares, epsilon))
SCHUSS_DISPATCH(void, adam_update,
                (const UpdateOperands& step, float* mean, float* square, const AdamStep& adam),
                (step, mean, square, adam))

}  // namespace schuss::kernels
#endif

#include "schuss/kernels/flows.h"

#include <bit>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/flows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/softplus-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

void narrow_to_floats(std::span<const double> x, float limit, float missing, float* out) {
  const auto narrow = [&](auto doubles, size_t i) SCHUSS_INLINE_LAMBDA {
    const auto value = hn::LoadU(doubles, &x[i]);
    const auto within = hn::Clamp(value, hn::Set(doubles, -limit), hn::Set(doubles, limit));
    const auto known = hn::IfThenElse(hn::IsNaN(value), hn::Set(doubles, missing), within);
    const hn::Rebind<float, decltype(doubles)> floats;
    hn::StoreU(hn::DemoteTo(floats, known), floats, out + i);
  };
  size_t i = 0;
  for (; i + kDoubleLanes <= x.size(); i += kDoubleLanes) narrow(kDoubles, i);
  for (; i < x.size(); ++i) narrow(hn::CappedTag<double, 1>(), i);
}

void log_scale_columns(Extent extent, const float* x, const float* centre, const float* scale,
                       float limit, float* out) {
  for_each_vector(extent.columns, [=](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec middle = memory.load(centre + c);
    const Vec factor = memory.load(scale + c);
    for (size_t i = c; i < extent.rows * extent.columns; i += extent.columns) {
      const Vec value = memory.load(x + i);
      const Vec damped = hn::CopySign(hn::Log1p(kFloats, hn::Abs(value)), value);
      const Vec scaled = hn::Mul(hn::Sub(damped, middle), factor);
      memory.store(hn::Min(hn::Max(scaled, splat(-limit)), splat(limit)), out + i);
    }
  });
}

struct FlowGroup {
  const float* numbers;
  size_t number_count;
  const std::uint32_t* hot;
  size_t categories;
  float* out;
};

// A bit for each of up to 64 numbers from `first` on, which is set if any flow's value
// differs from that number's origin.
HWY_INLINE std::uint64_t moved_numbers(const FlowGroup& group, const float* origins, size_t first,
                                       size_t end) {
  std::uint64_t bits = 0;
  const size_t count = std::min<size_t>(64, end - first);
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec origin = memory.load(origins + first + i);
    const float* const numbers = group.numbers + first + i;
    auto moved = hn::Ne(memory.load(numbers), origin);
    SCHUSS_UNROLL for (size_t r = 1; r < kFlowsInGroup; ++r) {
      moved = hn::Or(moved, hn::Ne(memory.load(numbers + r * group.number_count), origin));
    }
    std::uint64_t part = 0;
    hn::StoreMaskBits(kFloats, moved, reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << i;
  });
  return bits;
}

// The outputs from `column` on, for one group. Their sums stay in registers.
template <size_t kVectors, bool kIsQuadratic, class Memory>
HWY_INLINE void apply_to_group(const Polynomials& p, const FlowGroup& group, size_t column,
                               Memory memory) {
  const auto weights = [&](const float* table, size_t row, size_t v) SCHUSS_INLINE_LAMBDA {
    return memory.load(table + row * p.outputs + column + v * kLanes);
  };
  Vec sums[kFlowsInGroup][kVectors];
  SCHUSS_UNROLL for (auto& row : sums) {
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) row[v] = weights(p.constants, 0, v);
  }
  for (size_t i = 0; i < group.categories; ++i) {
    SCHUSS_UNROLL for (size_t r = 0; r < kFlowsInGroup; ++r) {
      const size_t feature = group.hot[r * group.categories + i];
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::Add(sums[r][v], weights(p.linear, feature, v));
      }
    }
  }
  const size_t end = group.number_count - p.ignored;
  const size_t first_hinge = end - p.hinges;
  for (size_t first = 0; first < first_hinge; first += 64) {
    for (auto bits = moved_numbers(group, p.origins, first, first_hinge); bits != 0;
         bits &= bits - 1) {
      const size_t j = first + std::countr_zero(bits);
      Vec moves[kFlowsInGroup];
      SCHUSS_UNROLL for (size_t r = 0; r < kFlowsInGroup; ++r) {
        moves[r] = hn::Sub(splat(group.numbers[r * group.number_count + j]), splat(p.origins[j]));
      }
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Vec linear = weights(p.linear, j, v);
        const Vec quadratic = kIsQuadratic ? weights(p.quadratic, j, v) : zero();
        SCHUSS_UNROLL for (size_t r = 0; r < kFlowsInGroup; ++r) {
          const Vec slope = kIsQuadratic ? hn::MulAdd(quadratic, moves[r], linear) : linear;
          sums[r][v] = hn::MulAdd(slope, moves[r], sums[r][v]);
        }
      }
    }
  }
  for (size_t j = first_hinge; kIsQuadratic && j < end; ++j) {
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Vec offset = weights(p.linear, j, v);
      const Vec slope = weights(p.quadratic, j, v);
      SCHUSS_UNROLL for (size_t r = 0; r < kFlowsInGroup; ++r) {
        const Vec x = splat(group.numbers[r * group.number_count + j]);
        const Vec excess = hn::Max(hn::MulAdd(slope, x, offset), zero());
        sums[r][v] = hn::MulAdd(excess, excess, sums[r][v]);
      }
    }
  }
  SCHUSS_UNROLL for (size_t r = 0; r < kFlowsInGroup; ++r) {
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      memory.store(sums[r][v], group.out + r * p.outputs + column + v * kLanes);
    }
  }
}

template <bool kIsQuadratic>
void apply_to_groups(const Polynomials& p, size_t flows, FlowGroup group) {
  constexpr size_t kVectors = kRegisters / 2 / kFlowsInGroup;
  for (size_t flow = 0; flow < flows; flow += kFlowsInGroup) {
    size_t c = 0;
    for (; c + kVectors * kLanes <= p.outputs; c += kVectors * kLanes) {
      apply_to_group<kVectors, kIsQuadratic>(p, group, c, Whole());
    }
    for (; c < p.outputs; c += kLanes) {
      apply_to_group<1, kIsQuadratic>(p, group, c, Part(std::min(kLanes, p.outputs - c)));
    }
    group.numbers += kFlowsInGroup * group.number_count;
    group.hot += kFlowsInGroup * group.categories;
    group.out += kFlowsInGroup * p.outputs;
  }
}

void apply_polynomials(const Polynomials& polynomials, Extent extent, const float* numbers,
                       const std::uint32_t* hot, size_t categories, float* out) {
  const FlowGroup first = {numbers, extent.columns, hot, categories, out};
  polynomials.quadratic != nullptr ? apply_to_groups<true>(polynomials, extent.rows, first)
                                   : apply_to_groups<false>(polynomials, extent.rows, first);
}

void log_sum_exp_columns(Extent extent, const float* x, float* log_sums, float* best_rows) {
  for_each_vector(extent.columns, [=](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    Vec largest = memory.load(x + c);
    Vec best = zero();
    for (size_t r = 1; r < extent.rows; ++r) {
      const Vec value = memory.load(x + r * extent.columns + c);
      best = hn::IfThenElse(hn::Gt(value, largest), splat(static_cast<float>(r)), best);
      largest = hn::Max(largest, value);
    }
    Vec sum = zero();
    for (size_t r = 0; r < extent.rows; ++r) {
      const Vec below = hn::Sub(memory.load(x + r * extent.columns + c), largest);
      sum = hn::Add(sum, hn::Exp(kFloats, below));
    }
    memory.store(hn::Add(largest, hn::Log(kFloats, sum)), log_sums + c);
    memory.store(best, best_rows + c);
  });
}

// No branch depends on the values, so the processor works on several rows at once.
void apply_ramp(const Ramp& ramp, const float* x, size_t count, float* out) {
  for_each_vector(count, [&ramp, x, out](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec value = memory.load(x + i);
    const size_t last = ramp.places.size() - 1;
    Vec result = zero();
    for (size_t k = 0; k <= last; ++k) {
      const Vec past = hn::Sub(value, splat(ramp.places[k]));
      const Vec rise = k < last ? hn::Mul(past, splat((ramp.values[k + 1] - ramp.values[k]) /
                                                      (ramp.places[k + 1] - ramp.places[k])))
                                : hn::Log1p(kFloats, hn::Div(hn::Abs(past), splat(ramp.tail)));
      result = hn::IfThenElse(hn::Lt(past, zero()), result, hn::Add(splat(ramp.values[k]), rise));
    }
    memory.store(result, out + i);
  });
}

void add_soft_plus(const float* x, float shift, const float* y, size_t count, float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec value = hn::Add(memory.load(x + i), splat(shift));
    memory.store(hn::Add(memory.load(y + i), softplus(value)), out + i);
  });
}

void subtract_shares(Extent extent, const float* x, const float* totals, float* out) {
  for (size_t r = 0; r < extent.rows; ++r, x += extent.columns, out += extent.columns) {
    Vec sum = zero();
    for_each_vector(extent.columns, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      sum = hn::Add(sum, memory.load(x + c));
    });
    const Vec factor = splat(totals[r] / std::max(sum_lanes(sum), 1.0F));
    for_each_vector(extent.columns, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      memory.store(hn::NegMulAdd(factor, memory.load(x + c), memory.load(out + c)), out + c);
    });
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, narrow_to_floats,
                (std::span<const double> x, float limit, float missing, float* out),
                (x, limit, missing, out))
SCHUSS_DISPATCH(void, log_scale_columns,
                (Extent extent, const float* x, const float* centre, const float* scale,
                 float limit, float* out),
                (extent, x, centre, scale, limit, out))
SCHUSS_DISPATCH(void, apply_polynomials,
                (const Polynomials& polynomials, Extent extent, const float* numbers,
                 const std::uint32_t* hot, size_t categories, float* out),
                (polynomials, extent, numbers, hot, categories, out))
SCHUSS_DISPATCH(void, log_sum_exp_columns,
                (Extent extent, const float* x, float* log_sums, float* best_rows),
                (extent, x, log_sums, best_rows))
SCHUSS_DISPATCH(void, apply_ramp, (const Ramp& ramp, const float* x, size_t count, float* out),
                (ramp, x, count, out))
SCHUSS_DISPATCH(void, add_soft_plus,
                (const float* x, float shift, const float* y, size_t count, float* out),
                (x, shift, y, count, out))
SCHUSS_DISPATCH(void, subtract_shares,
                (Extent extent, const float* x, const float* totals, float* out),
                (extent, x, totals, out))

}  // namespace schuss::kernels
#endif

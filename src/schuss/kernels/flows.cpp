#include "schuss/kernels/flows.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/flows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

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
  constexpr hn::ScalableTag<double> kWide;
  size_t i = 0;
  for (; i + hn::Lanes(kWide) <= x.size(); i += hn::Lanes(kWide)) narrow(kWide, i);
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

void sum_picked_rows(Extent extent, const float* bias, const float* table,
                     const std::uint32_t* picks, size_t count, float* out) {
  const size_t width = extent.columns;
  for (size_t r = 0; r < extent.rows; ++r, picks += count, out += width) {
    const auto sum = [=]<size_t kVectors>(size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      Vec sums[kVectors];
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = memory.load(bias + c + v * kLanes);
      }
      for (size_t i = 0; i < count; ++i) {
        const float* const row = table + picks[i] * width + c;
        SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          sums[v] = hn::Add(sums[v], memory.load(row + v * kLanes));
        }
      }
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        memory.store(sums[v], out + c + v * kLanes);
      }
    };
    size_t c = 0;
    for (; c + 4 * kLanes <= width; c += 4 * kLanes) sum.operator()<4>(c, Whole());
    for (; c < width; c += kLanes) sum.operator()<1>(c, Part(std::min(kLanes, width - c)));
  }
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
void least_of_rows(Extent extent, const float* x, Least* out) {
  const size_t count = extent.columns;
  for (size_t r = 0; r < extent.rows; ++r, x += count) {
    if (count < kLanes) {
      const float* const least = std::min_element(x, x + count);
      out[r] = {static_cast<std::uint32_t>(least - x), *least};
      continue;
    }
    Vec least = load(x);
    Vec starts = zero();
    for (size_t i = kLanes; i < count; i += kLanes) {
      const size_t start = std::min(i, count - kLanes);  // The last may overlap the one before it.
      const Vec values = load(x + start);
      const Vec here = hn::BitCast(kFloats, hn::Set(kInts, static_cast<std::int32_t>(start)));
      starts = hn::IfThenElse(hn::Lt(values, least), here, starts);
      least = hn::Min(least, values);
    }
    const Vec lowest = hn::MinOfLanes(kFloats, least);
    const IntVec places = hn::IfThenElse(hn::RebindMask(kInts, hn::Eq(least, lowest)),
                                         hn::Add(hn::BitCast(kInts, starts), hn::Iota(kInts, 0)),
                                         hn::Set(kInts, static_cast<std::int32_t>(count - 1)));
    out[r] = {static_cast<std::uint32_t>(hn::GetLane(hn::MinOfLanes(kInts, places))),
              hn::GetLane(lowest)};
  }
}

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
    const Vec bend = hn::Log1p(kFloats, hn::Exp(kFloats, hn::Neg(hn::Abs(value))));
    memory.store(hn::Add(memory.load(y + i), hn::Add(hn::Max(value, zero()), bend)), out + i);
  });
}

void weigh_differences(const float* x, const float* centre, const float* weights, size_t count,
                       float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec difference = hn::Sub(memory.load(x + i), memory.load(centre + i));
    memory.store(hn::Mul(memory.load(weights + i), difference), out + i);
  });
}

void weigh_squared_differences(const float* x, const float* centre, const float* weights,
                               size_t count, float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec difference = hn::Sub(memory.load(x + i), memory.load(centre + i));
    memory.store(hn::Mul(memory.load(weights + i), hn::Mul(difference, difference)), out + i);
  });
}

float sum_weighed_differences(const float* x, const float* centre, const float* weights,
                              size_t count) {
  Vec sum = zero();
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec difference = hn::Sub(memory.load(x + i), memory.load(centre + i));
    sum = hn::MulAdd(memory.load(weights + i), difference, sum);
  });
  return sum_lanes(sum);
}

void weigh_relu_secants(const float* x, const float* centre, const float* weights, size_t count,
                        float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec to = memory.load(x + i);
    const Vec from = memory.load(centre + i);
    const Vec run = hn::Sub(to, from);
    const Vec secant = hn::Div(hn::Sub(hn::Max(to, zero()), hn::Max(from, zero())), run);
    memory.store(hn::IfThenZeroElse(hn::Eq(run, zero()), hn::Mul(memory.load(weights + i), secant)),
                 out + i);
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
SCHUSS_DISPATCH(void, sum_picked_rows,
                (Extent extent, const float* bias, const float* table, const std::uint32_t* picks,
                 size_t count, float* out),
                (extent, bias, table, picks, count, out))
SCHUSS_DISPATCH(void, log_sum_exp_columns,
                (Extent extent, const float* x, float* log_sums, float* best_rows),
                (extent, x, log_sums, best_rows))
SCHUSS_DISPATCH(void, least_of_rows, (Extent extent, const float* x, Least* out), (extent, x, out))
SCHUSS_DISPATCH(void, apply_ramp, (const Ramp& ramp, const float* x, size_t count, float* out),
                (ramp, x, count, out))
SCHUSS_DISPATCH(void, add_soft_plus,
                (const float* x, float shift, const float* y, size_t count, float* out),
                (x, shift, y, count, out))
SCHUSS_DISPATCH(void, weigh_differences,
                (const float* x, const float* centre, const float* weights, size_t count,
                 float* out),
                (x, centre, weights, count, out))
SCHUSS_DISPATCH(void, weigh_squared_differences,
                (const float* x, const float* centre, const float* weights, size_t count,
                 float* out),
                (x, centre, weights, count, out))
SCHUSS_DISPATCH(float, sum_weighed_differences,
                (const float* x, const float* centre, const float* weights, size_t count),
                (x, centre, weights, count))
SCHUSS_DISPATCH(void, weigh_relu_secants,
                (const float* x, const float* centre, const float* weights, size_t count,
                 float* out),
                (x, centre, weights, count, out))
SCHUSS_DISPATCH(void, subtract_shares,
                (Extent extent, const float* x, const float* totals, float* out),
                (extent, x, totals, out))

}  // namespace schuss::kernels
#endif

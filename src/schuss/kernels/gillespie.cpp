#include "schuss/kernels/gillespie.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/gillespie.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/xoshiro-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

constexpr hn::RebindToUnsigned<Doubles> kWords;
constexpr size_t kVectors = kRunsAbreast / kDoubleLanes;

HWY_INLINE DoubleVec read(const double* rows, size_t row, size_t v) {
  return hn::Load(kDoubles, rows + row * kRunsAbreast + v * kDoubleLanes);
}
HWY_INLINE void write(DoubleVec x, double* rows, size_t row, size_t v) {
  hn::Store(x, kDoubles, rows + row * kRunsAbreast + v * kDoubleLanes);
}

// Uniform on [1, 2), with 52 random bits.
HWY_INLINE DoubleVec draw(std::uint64_t* generators, size_t v) {
  const auto plus = [](auto a, auto d) SCHUSS_INLINE_LAMBDA { return hn::Add(a, d); };
  auto* const state = reinterpret_cast<std::uint64_t(*)[kRunsAbreast]>(generators);
  const auto bits = xoshiro_next<17, 19>(kWords, state, v * kDoubleLanes, plus);
  return hn::Or(hn::BitCast(kDoubles, hn::ShiftRight<12>(bits)), real(1));
}

HWY_INLINE DoubleVec draw_uniform(std::uint64_t* generators, size_t v) {
  return hn::Sub(draw(generators, v), real(1));
}

HWY_INLINE DoubleVec draw_exponential(std::uint64_t* generators, size_t v) {
  return hn::Abs(hn::Log(kDoubles, hn::Sub(real(2), draw(generators, v))));
}

void draw_waits_and_shares(std::uint64_t* generators, double* waits, double* shares, size_t count) {
  for (size_t row = 0; row < count / kRunsAbreast; ++row) {
    for (size_t v = 0; v < kVectors; ++v) {
      write(draw_exponential(generators, v), waits, row, v);
      write(draw_uniform(generators, v), shares, row, v);
    }
  }
}

HWY_INLINE void sum_hazards(const RunsAbreast& runs, DoubleVec (&total)[kVectors]) {
  SCHUSS_UNROLL for (DoubleVec& sum : total) sum = real(0);
  size_t r = 0;
  for (const MassAction& law : runs.laws) {
    DoubleVec hazard[kVectors];
    SCHUSS_UNROLL for (DoubleVec& h : hazard) h = real(law.scale);
    SCHUSS_UNROLL for (int i = 0; i < MassAction::kMostOrder; ++i) {
      if (i >= law.order) break;
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const DoubleVec factor = hn::Sub(read(runs.counts, law.species[i], v), real(law.less[i]));
        hazard[v] = hn::Mul(hazard[v], factor);
      }
    }
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      total[v] = hn::Add(total[v], hazard[v]);
      write(total[v], runs.sums, r, v);
    }
    ++r;
  }
}

// In each run, the reaction fires whose running sum is the first above `mark`.
HWY_INLINE void fire(const RunsAbreast& runs, const DoubleVec (&mark)[kVectors]) {
  DoubleVec passed[kVectors];
  SCHUSS_UNROLL for (DoubleVec& flag : passed) flag = real(0);
  const Change* change = runs.changes.data();
  size_t r = 0;
  for (const std::uint32_t end : runs.change_ends) {
    DoubleVec fires[kVectors];
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const DoubleVec above = hn::IfThenElseZero(hn::Lt(mark[v], read(runs.sums, r, v)), real(1));
      fires[v] = hn::Sub(above, passed[v]);
      passed[v] = above;
    }
    for (; change != runs.changes.data() + end; ++change) {
      const Change copy = *change;
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const DoubleVec count = read(runs.counts, copy.species, v);
        write(hn::MulAdd(fires[v], real(copy.amount), count), runs.counts, copy.species, v);
      }
    }
    ++r;
  }
}

bool advance_runs(const RunsAbreast& given, double until, double most_firings) {
  const RunsAbreast runs = given;  // Vector stores may alias anything but a local copy.
  while (true) {
    DoubleVec total[kVectors];
    DoubleVec mark[kVectors];
    sum_hazards(runs, total);
    bool any_running = false;
    bool any_exploded = false;
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      // A wait that passes `until` is dropped, which is exact since waits have no memory.
      const DoubleVec before = read(runs.times, 0, v);
      const DoubleVec time =
          hn::Add(before, hn::Div(draw_exponential(runs.generators, v), total[v]));
      const auto running = hn::Lt(time, real(until));
      write(hn::IfThenElse(running, time, hn::Max(before, real(until))), runs.times, 0, v);
      const DoubleVec share = draw_uniform(runs.generators, v);
      mark[v] = hn::IfThenElse(running, hn::Mul(share, total[v]), total[v]);
      const DoubleVec firings =
          hn::Add(read(runs.firings, 0, v), hn::IfThenElseZero(running, real(1)));
      write(firings, runs.firings, 0, v);
      any_running |= !hn::AllFalse(kDoubles, running);
      any_exploded |= !hn::AllFalse(kDoubles, hn::Gt(firings, real(most_firings)));
    }
    if (any_exploded || !any_running) return !any_exploded;
    fire(runs, mark);
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(bool, advance_runs, (const RunsAbreast& runs, double until, double most_firings),
                (runs, until, most_firings))
SCHUSS_DISPATCH(void, draw_waits_and_shares,
                (std::uint64_t * generators, double* waits, double* shares, std::size_t count),
                (generators, waits, shares, count))

}  // namespace schuss::kernels
#endif

#include "schuss/kernels/gillespie.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/gillespie.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

using Doubles = hn::CappedTag<double, kRunsAbreast>;
using Reals = hn::Vec<Doubles>;
constexpr Doubles kDoubles;
constexpr hn::RebindToUnsigned<Doubles> kWords;
constexpr size_t kWidth = hn::MaxLanes(kDoubles);
constexpr size_t kVectors = kRunsAbreast / kWidth;

HWY_INLINE Reals real(double x) { return hn::Set(kDoubles, x); }
HWY_INLINE Reals read(const double* rows, size_t row, size_t v) {
  return hn::Load(kDoubles, rows + row * kRunsAbreast + v * kWidth);
}
HWY_INLINE void write(Reals x, double* rows, size_t row, size_t v) {
  hn::Store(x, kDoubles, rows + row * kRunsAbreast + v * kWidth);
}

// Uniform on [1, 2), with 52 random bits.
HWY_INLINE Reals draw(std::uint64_t* generators, size_t v) {
  std::uint64_t* state = generators + v * kWidth;
  const auto a = hn::Load(kWords, state);
  const auto b = hn::Load(kWords, state + kRunsAbreast);
  const auto c = hn::Xor(hn::Load(kWords, state + 2 * kRunsAbreast), a);
  const auto d = hn::Load(kWords, state + 3 * kRunsAbreast);
  const auto e = hn::Xor(d, b);
  hn::Store(hn::Xor(a, e), kWords, state);
  hn::Store(hn::Xor(b, c), kWords, state + kRunsAbreast);
  hn::Store(hn::Xor(c, hn::ShiftLeft<17>(b)), kWords, state + 2 * kRunsAbreast);
  hn::Store(hn::RotateRight<19>(e), kWords, state + 3 * kRunsAbreast);
  return hn::Or(hn::BitCast(kDoubles, hn::ShiftRight<12>(hn::Add(a, d))), real(1));
}

HWY_INLINE Reals draw_share(std::uint64_t* generators, size_t v) {
  return hn::Sub(draw(generators, v), real(1));
}

HWY_INLINE Reals draw_wait(std::uint64_t* generators, size_t v) {
  return hn::Abs(hn::Log(kDoubles, hn::Sub(real(2), draw(generators, v))));
}

void draw_waits_and_shares(std::uint64_t* generators, double* waits, double* shares, size_t count) {
  for (size_t row = 0; row < count / kRunsAbreast; ++row) {
    for (size_t v = 0; v < kVectors; ++v) {
      write(draw_wait(generators, v), waits, row, v);
      write(draw_share(generators, v), shares, row, v);
    }
  }
}

HWY_INLINE void sum_hazards(const RunsAbreast& runs, Reals (&total)[kVectors]) {
  SCHUSS_UNROLL for (Reals& sum : total) sum = real(0);
  size_t r = 0;
  for (const MassAction& law : runs.laws) {
    Reals hazard[kVectors];
    SCHUSS_UNROLL for (Reals& h : hazard) h = real(law.scale);
    SCHUSS_UNROLL for (int i = 0; i < MassAction::kMostOrder; ++i) {
      if (i >= law.order) break;
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Reals factor = hn::Sub(read(runs.counts, law.species[i], v), real(law.less[i]));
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
HWY_INLINE void fire(const RunsAbreast& runs, const Reals (&mark)[kVectors]) {
  Reals passed[kVectors];
  SCHUSS_UNROLL for (Reals& flag : passed) flag = real(0);
  const Change* change = runs.changes.data();
  size_t r = 0;
  for (const std::uint32_t end : runs.change_ends) {
    Reals fires[kVectors];
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Reals above = hn::IfThenElseZero(hn::Lt(mark[v], read(runs.sums, r, v)), real(1));
      fires[v] = hn::Sub(above, passed[v]);
      passed[v] = above;
    }
    for (; change != runs.changes.data() + end; ++change) {
      const Change copy = *change;
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Reals count = read(runs.counts, copy.species, v);
        write(hn::MulAdd(fires[v], real(copy.amount), count), runs.counts, copy.species, v);
      }
    }
    ++r;
  }
}

bool advance_runs(const RunsAbreast& given, double until, double most_firings) {
  const RunsAbreast runs = given;  // Vector stores may alias anything but a local copy.
  while (true) {
    Reals total[kVectors];
    Reals mark[kVectors];
    sum_hazards(runs, total);
    bool any_running = false;
    bool any_exploded = false;
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      // A wait that passes `until` is dropped, which is exact since waits have no memory.
      const Reals before = read(runs.times, 0, v);
      const Reals time = hn::Add(before, hn::Div(draw_wait(runs.generators, v), total[v]));
      const auto running = hn::Lt(time, real(until));
      write(hn::IfThenElse(running, time, hn::Max(before, real(until))), runs.times, 0, v);
      const Reals share = draw_share(runs.generators, v);
      mark[v] = hn::IfThenElse(running, hn::Mul(share, total[v]), total[v]);
      const Reals firings = hn::Add(read(runs.firings, 0, v), hn::IfThenElseZero(running, real(1)));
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

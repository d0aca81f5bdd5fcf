// Each particle partitions its reactions anew at every step. Those that change only large counts
// leap: their firings are Poisson numbers, in the two stages of the trapezoidal method, which is of
// second order (Anderson and Mattingly 2011). The others fire one at a time, and end the leap (Cao,
// Gillespie and Petzold 2005). Where none leaps, this is Gillespie's direct method.
#include "schuss/kernels/particles.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/particles.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/particle_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

// A count may leap if the tolerance lets it change by this many firings.
constexpr double kLeastLeap = 3;
// What flows in and out of a species in a leap may be this many times what it may change by. That
// keeps leaps shorter than the relaxation time of a fast equilibrium.
constexpr double kTurnover = 3;
// A leap takes as long as this many exact steps.
constexpr double kLeapCost = 3;
// If no particle gains from a leap, this many exact steps are taken before leaps are tried again.
constexpr int kExactRun = 12;
// A particle that expects more firings than this in one step has exploded.
constexpr double kMostFirings = 1e13;

class Mover {
 public:
  Mover(const Kinetics& kinetics, double tolerance, double* rows, double* scratch,
        Generators& generators)
      : kinetics_(kinetics),
        tolerance_(tolerance),
        rows_(rows),
        singles_(scratch),
        leaping_(singles_ + kinetics.reactions.size() * kRow),
        may_leap_(leaping_ + kinetics.reactions.size() * kRow),
        flows_(may_leap_ + kinetics.reactions.size() * kRow),
        generators_(generators) {}

  void run(const Advance& advance, double* alive, Advanced& tally) {
    draw_for_firing();
    SCHUSS_OVER_ROW(i) {
      put(hn::IfThenElseZero(positive(get(alive + i)), real(advance.duration)), left_ + i);
      put(get(waits_ + i), clock_ + i);
    }
    std::uint64_t steps = 0;
    for (bool running = true; running;) {
      find_hazards();
      const bool leaps = tolerance_ > 0 && plan_leap();
      drop_lost(leaps, steps > advance.most_steps, alive);
      if (leaps) {
        running = leap();
        ++tally.leaps;
        ++steps;
        continue;
      }
      for (int k = 0; k < kExactRun && running; ++k, ++steps) {
        find_hazards();
        running = step_exactly();
      }
    }
    tally.steps += static_cast<double>(steps);
    for (size_t i = 0; i < kRow; ++i) {
      tally.exact += exact_[i];
      tally.leaped += leaped_[i];
    }
    if (!tally.invalid) tally.invalid = invalid_;
  }

 private:
  using Reaction = Kinetics::Reaction;

  double* row(std::uint32_t number) const { return rows_ + number * kRow; }

  HWY_INLINE void draw_for_firing() {
    for (size_t i = 0; i < kRow; i += kLanes) {
      store(draw_exponential(generators_, i), waits_ + i);
      store(draw_uniform(generators_, i), shares_ + i);
    }
  }

  // Puts every reaction's hazard in `singles_`, and their sum in `total_`.
  HWY_INLINE void find_hazards() {
    run_code(kinetics_.rate_code, rows_);
    DoubleVec total[kRow / kDoubleLanes];
    SCHUSS_OVER_ROW(i) total[i / kDoubleLanes] = real(0);
    double* out = singles_;
    for (const Reaction& reaction : kinetics_.reactions) {
      const double* hazards = row(reaction.hazard);
      auto all_valid = hn::Eq(real(0), real(0));
      SCHUSS_OVER_ROW(i) {
        const auto valid = hn::Ge(get(hazards + i), real(0));
        const DoubleVec hazard = hn::IfThenElseZero(valid, get(hazards + i));
        all_valid = hn::And(all_valid, valid);
        total[i / kDoubleLanes] = hn::Add(total[i / kDoubleLanes], hazard);
        put(hazard, out + i);
      }
      if (!hn::AllTrue(kDoubles, all_valid)) invalid_ = &reaction - kinetics_.reactions.data();
      out += kRow;
    }
    SCHUSS_OVER_ROW(i) put(total[i / kDoubleLanes], total_ + i);
  }

  HWY_INLINE void apply(const Reaction& reaction, const DoubleVec (&firings)[kRow / kDoubleLanes],
                        const auto& expected) const {
    for (const Kinetics::Change change : reaction.changes) {
      double* counts = row(change.species);
      SCHUSS_OVER_ROW(i) {
        put(hn::MulAdd(firings[i / kDoubleLanes], real(change.amount), get(counts + i)),
            counts + i);
      }
    }
    for (const Kinetics::Link link : reaction.links) {
      const double* gains = row(link.per_firing);
      const double* losses = row(link.per_expected);
      double* sums = row(link.sum);
      SCHUSS_OVER_ROW(i) {
        const DoubleVec mean = expected(i);
        const DoubleVec gain =
            hn::MulSub(firings[i / kDoubleLanes], get(gains + i), hn::Mul(mean, get(losses + i)));
        // Where a hazard is 0, its derivatives may be NaN.
        put(hn::Add(get(sums + i), hn::IfThenElseZero(positive(mean), gain)), sums + i);
      }
    }
  }

  // Ends a step of the length `step_`. Where `fires_` is 1, one of `singles_` fires. Returns
  // whether any particle has time left.
  HWY_INLINE bool fire_single() {
    DoubleVec mark[kRow / kDoubleLanes];
    DoubleVec passed[kRow / kDoubleLanes];
    DoubleVec longest = real(0);
    SCHUSS_OVER_ROW(i) {
      const DoubleVec fires = get(fires_ + i);
      const DoubleVec share = hn::Mul(get(shares_ + i), get(total_ + i));
      mark[i / kDoubleLanes] = hn::IfThenElse(positive(fires), share, real(kInfinity));
      passed[i / kDoubleLanes] = real(0);
      put(hn::Add(get(exact_ + i), fires), exact_ + i);
      put(hn::MulAdd(fires, get(waits_ + i), get(clock_ + i)), clock_ + i);
      put(hn::Sub(get(left_ + i), get(step_ + i)), left_ + i);
      longest = hn::Max(longest, get(left_ + i));
    }
    const double* hazards = singles_;
    for (const Reaction& reaction : kinetics_.reactions) {
      DoubleVec firings[kRow / kDoubleLanes];
      SCHUSS_OVER_ROW(i) {
        mark[i / kDoubleLanes] = hn::Sub(mark[i / kDoubleLanes], get(hazards + i));
        const DoubleVec reached = flag(hn::Lt(mark[i / kDoubleLanes], real(0)));
        firings[i / kDoubleLanes] = hn::Sub(reached, passed[i / kDoubleLanes]);
        passed[i / kDoubleLanes] = reached;
      }
      apply(reaction, firings, [&](size_t i) SCHUSS_INLINE_LAMBDA {
        return hn::Mul(get(hazards + i), get(step_ + i));
      });
      hazards += kRow;
    }
    return any(positive(longest));
  }

  // The time until the next single firing, if hazards stay as they are.
  HWY_INLINE DoubleVec wait(size_t i) const {
    return hn::Div(hn::Max(get(clock_ + i), real(1e-30)), get(total_ + i));
  }

  HWY_INLINE bool step_exactly() {
    draw_for_firing();
    SCHUSS_OVER_ROW(i) {
      const DoubleVec time = wait(i);
      put(flag(hn::Lt(time, get(left_ + i))), fires_ + i);
      put(hn::Min(time, get(left_ + i)), step_ + i);
      put(real(0), clock_ + i);
    }
    return fire_single();
  }

  // Moves the hazards of the reactions that may leap to `leaping_`, and puts the longest leap that
  // the tolerance allows in `step_`. Returns whether that is quicker than exact steps.
  bool plan_leap() {
    run_code(kinetics_.size_code, rows_);
    std::fill_n(flows_, 2 * kinetics_.sizes.size() * kRow, 0.0);
    SCHUSS_OVER_ROW(i) {
      put(real(0), total_ + i);
      put(real(0), leaping_total_ + i);
    }
    for (size_t r = 0; r < kinetics_.reactions.size(); ++r) set_apart(r);
    bool pays = false;
    SCHUSS_OVER_ROW(i) {
      DoubleVec speed = real(0);
      const double* flows = flows_ + i;
      for (const std::uint32_t size : kinetics_.sizes) {
        const DoubleVec turnover = hn::Mul(get(flows + kRow), real(1 / kTurnover));
        const DoubleVec flow = hn::Max(hn::Abs(get(flows)), turnover);
        speed =
            hn::Max(speed, hn::IfThenElseZero(positive(flow), hn::Div(flow, get(row(size) + i))));
        flows += 2 * kRow;
      }
      const DoubleVec step = hn::Min(hn::Div(real(tolerance_), speed), get(left_ + i));
      put(step, step_ + i);
      const DoubleVec gain =
          hn::NegMulAdd(real(kLeapCost), get(total_ + i), get(leaping_total_ + i));
      pays |= any(hn::Gt(hn::Mul(gain, step), real(kLeapCost)));
    }
    return pays;
  }

  // Finds the particles in which reaction r may leap, and adds to its species' flows there.
  HWY_INLINE void set_apart(size_t r) {
    const std::span<const Kinetics::Change> changes = kinetics_.reactions[r].changes;
    DoubleVec may[kRow / kDoubleLanes];
    SCHUSS_OVER_ROW(i) may[i / kDoubleLanes] = real(1);
    for (const Kinetics::Change change : changes) {
      if (change.input == Kinetics::kNoInput) continue;
      const double* sizes = row(kinetics_.sizes[change.input]);
      const DoubleVec least = real(kLeastLeap * std::abs(change.amount) / tolerance_);
      SCHUSS_OVER_ROW(i) {
        may[i / kDoubleLanes] =
            hn::IfThenElseZero(hn::Ge(get(sizes + i), least), may[i / kDoubleLanes]);
      }
    }
    double* leaping = leaping_ + r * kRow;
    SCHUSS_OVER_ROW(i) {
      const auto leaps = positive(may[i / kDoubleLanes]);
      const DoubleVec hazard = get(singles_ + r * kRow + i);
      put(may[i / kDoubleLanes], may_leap_ + r * kRow + i);
      put(hn::IfThenElseZero(leaps, hazard), leaping + i);
      put(hn::Add(get(leaping_total_ + i), get(leaping + i)), leaping_total_ + i);
      put(hn::Add(get(total_ + i), hn::IfThenZeroElse(leaps, hazard)), total_ + i);
    }
    for (const Kinetics::Change change : changes) {
      if (change.input == Kinetics::kNoInput) continue;
      double* net = flows_ + 2 * kRow * change.input;
      double* gross = net + kRow;
      SCHUSS_OVER_ROW(i) {
        put(hn::MulAdd(get(leaping + i), real(change.amount), get(net + i)), net + i);
        put(hn::MulAdd(get(leaping + i), real(std::abs(change.amount)), get(gross + i)), gross + i);
      }
    }
  }

  // Kills the particles that have exploded or, if `out_of_steps`, all that still have time left.
  void drop_lost(bool leaps, bool out_of_steps, double* alive) {
    SCHUSS_OVER_ROW(i) {
      auto kept = hn::Lt(get(total_ + i), real(kInfinity));
      if (leaps) {
        const DoubleVec firings = hn::Mul(get(leaping_total_ + i), get(step_ + i));
        kept = hn::And(kept, hn::Lt(firings, real(kMostFirings)));
      }
      if (out_of_steps) kept = hn::Not(positive(get(left_ + i)));
      put(hn::IfThenElseZero(kept, get(alive + i)), alive + i);
      put(hn::IfThenElseZero(kept, get(left_ + i)), left_ + i);
      put(hn::IfThenElseZero(kept, get(step_ + i)), step_ + i);
    }
  }

  // Half a step, at the hazards in `leaping_`.
  void leap_half() {
    const double* hazards = leaping_;
    for (const Reaction& reaction : kinetics_.reactions) {
      DoubleVec means[kRow / kDoubleLanes];
      DoubleVec largest = real(0);
      SCHUSS_OVER_ROW(i) {
        const DoubleVec mean = hn::Mul(hn::Mul(get(hazards + i), get(step_ + i)), real(0.5));
        means[i / kDoubleLanes] = hn::IfThenElseZero(positive(mean), mean);
        largest = hn::Max(largest, means[i / kDoubleLanes]);
        put(means[i / kDoubleLanes], draws_ + i);
      }
      hazards += kRow;
      if (!any(positive(largest))) continue;
      draw_poisson_row(generators_, draws_);
      DoubleVec firings[kRow / kDoubleLanes];
      SCHUSS_OVER_ROW(i) firings[i / kDoubleLanes] = get(draws_ + i);
      for (const Kinetics::Change change : reaction.changes) {
        if (change.amount > 0) continue;
        const double* counts = row(change.species);
        const DoubleVec each = real(-1 / change.amount);
        SCHUSS_OVER_ROW(i) {
          const DoubleVec most = hn::Floor(hn::Mul(hn::Add(get(counts + i), real(0.5)), each));
          firings[i / kDoubleLanes] = hn::Min(firings[i / kDoubleLanes], most);
        }
      }
      SCHUSS_OVER_ROW(i) put(hn::Add(get(leaped_ + i), firings[i / kDoubleLanes]), leaped_ + i);
      apply(reaction, firings,
            [&](size_t i) SCHUSS_INLINE_LAMBDA { return means[i / kDoubleLanes]; });
    }
  }

  bool leap() {
    SCHUSS_OVER_ROW(i) {
      const DoubleVec time = wait(i);
      put(flag(hn::Lt(time, get(step_ + i))), fires_ + i);
      put(hn::Min(time, get(step_ + i)), step_ + i);
    }
    leap_half();
    find_hazards();
    SCHUSS_OVER_ROW(i) {
      DoubleVec total = real(0);
      for (size_t at = i; at < kinetics_.reactions.size() * kRow; at += kRow) {
        const auto leaps = positive(get(may_leap_ + at));
        const DoubleVec hazard = get(singles_ + at);
        put(hn::IfThenElseZero(leaps, hn::MulSub(hazard, real(2), get(leaping_ + at))),
            leaping_ + at);
        put(hn::IfThenZeroElse(leaps, hazard), singles_ + at);
        total = hn::Add(total, get(singles_ + at));
      }
      // Single firings were timed by the hazards at the start, but the integrated hazard is taken
      // at the midpoint. The difference stays in `clock_`, so that their number is of second order
      // too.
      const DoubleVec clock = hn::NegMulAdd(total, get(step_ + i), get(clock_ + i));
      const auto due = hn::Or(positive(get(fires_ + i)), hn::Lt(clock, real(0)));
      put(flag(hn::And(due, hn::And(positive(total), positive(get(step_ + i))))), fires_ + i);
      put(clock, clock_ + i);
      put(total, total_ + i);
    }
    draw_for_firing();
    const bool running = fire_single();
    leap_half();
    return running;
  }

  const Kinetics kinetics_;
  const double tolerance_;
  double* const rows_;
  // These three have a row for each reaction.
  double* const singles_;
  double* const leaping_;
  double* const may_leap_;
  double* const flows_;  // For each input, the net flow and the gross one.
  Generators& generators_;
  std::optional<std::uint32_t> invalid_;

  alignas(64) double left_[kRow] = {};
  alignas(64) double step_[kRow] = {};
  alignas(64) double clock_[kRow] = {};  // The integral of `total_` until the next single firing.
  alignas(64) double total_[kRow] = {};  // Of `singles_`.
  alignas(64) double leaping_total_[kRow] = {};
  alignas(64) double fires_[kRow] = {};
  alignas(64) double exact_[kRow] = {};
  alignas(64) double leaped_[kRow] = {};
  alignas(64) float waits_[kRow] = {};
  alignas(64) float shares_[kRow] = {};
  alignas(64) float draws_[kRow] = {};
};

void advance_particles(const Kinetics& kinetics, const Advance& advance, double* rows,
                       double* alive, double* scratch, Generators& generators, Advanced& tally) {
  Mover(kinetics, advance.tolerance, rows, scratch, generators).run(advance, alive, tally);
}

void evaluate(std::span<const Instruction> code, double* rows) { run_code(code, rows); }

void draw_normals(Generators& generators, double* row) {
  alignas(64) float normals[kRow];
  draw_normal_row(generators, normals);
  SCHUSS_OVER_ROW(i) put(get(normals + i), row + i);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, evaluate, (std::span<const Instruction> code, double* rows), (code, rows))
SCHUSS_DISPATCH(void, draw_normals, (Generators & generators, double* row), (generators, row))
SCHUSS_DISPATCH(void, advance_particles,
                (const Kinetics& kinetics, const Advance& advance, double* rows, double* alive,
                 double* scratch, Generators& generators, Advanced& tally),
                (kinetics, advance, rows, alive, scratch, generators, tally))

}  // namespace schuss::kernels
#endif

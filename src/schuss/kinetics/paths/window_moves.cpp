#include "schuss/kinetics/paths/window_moves.h"

#include <numeric>

namespace schuss::kinetics {
namespace {

constexpr double kWantedAcceptance = 0.6;

}  // namespace

WindowMoves::WindowMoves(const Problem& problem, Walker& walker)
    : problem_(problem),
      walker_(walker),
      reactions_(problem.hazards.size()),
      intensities_(3 * reactions_),
      means_(2 * reactions_),
      numbers_(2 * reactions_) {}

void WindowMoves::sweep(const Stretch& stretch, Path& path, Random& random) {
  state_ = path.start;
  const double adaptation = 6 / (10 + static_cast<double>(path.sweeps++));
  Part parts[2];
  std::size_t count = 0;
  for (std::size_t k = 0; k < stretch.intervals.size(); ++k) {
    std::vector<Firing>& old = old_[k % 2];
    old.assign(path.firings[k].begin(), path.firings[k].end());
    path.firings[k].clear();
    const double duration = stretch.intervals[k].duration;
    // Now and then a window is the whole interval, which every path can be reached from.
    const double width = random.below(32) == 0 ? HUGE_VAL : duration * std::exp(path.widths[k]);
    auto next = old.begin();
    for (double from = 0, cut = width * open_uniform(random); from < duration; cut += width) {
      const double to = std::min(cut, duration);
      const auto first = next;
      next = to == duration ? old.end()
                            : std::find_if(next, old.end(), [&](auto f) { return f.time >= to; });
      parts[count++] = {k, std::exchange(from, to), to, {first, next}};
      const bool joins = to == duration && count == 1 && k + 1 < stretch.intervals.size();
      if (joins && random.below(4) != 0) break;

      const std::span<Part> window(parts, std::exchange(count, 0));
      const double surprise = (offer(stretch, window, random) ? 1 : 0) - kWantedAcceptance;
      for (const Part& part : window) {
        std::vector<Firing>& firings = path.firings[part.interval];
        firings.insert(firings.end(), part.firings.begin(), part.firings.end());
        const double share = (part.to - part.from) / stretch.intervals[part.interval].duration;
        double& log_width = path.widths[part.interval];
        log_width = std::clamp(log_width + adaptation * share * surprise, kLeastLogWidth, 3.0);
      }
    }
  }
}

// Leaves the accepted firings in `parts`, and the state after them in state_.
bool WindowMoves::offer(const Stretch& stretch, std::span<Part> parts, Random& random) {
  const std::size_t size = parts.size() * reactions_;
  std::fill_n(numbers_.begin(), size, 0);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const Firing& firing : parts[i].firings) ++numbers_[i * reactions_ + firing.reaction];
  }
  const auto find_end = [&] {
    end_ = state_;
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t r = i < reactions_ ? i : i - reactions_;
      problem_.effects[r].apply(end_.data(), static_cast<double>(numbers_[i]));
    }
  };
  find_end();

  const Interval& interval = stretch.intervals[parts[0].interval];
  const bool open = parts[0].interval + 1 == stretch.intervals.size() && stretch.ends_open() &&
                    parts[0].to == interval.duration;
  set_proposal(interval, parts, open);

  const Pattern& pattern = *interval.pattern;
  move_numbers(open                ? pattern.open
               : parts.size() == 2 ? pattern.across
                                   : problem_.closed,
               size, random);
  Part drawn[2];
  bool empty = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    draw_firings(parts[i], i, random);
    drawn[i] = {parts[i].interval, parts[i].from, parts[i].to, drawn_[i]};
    empty &= drawn_[i].empty() && parts[i].firings.empty();
  }
  if (empty) return true;
  const double weight = log_weight({drawn, parts.size()});
  const bool accepted =
      std::isfinite(weight) && std::log(open_uniform(random)) < weight - log_weight(parts);
  if (accepted) {
    std::copy_n(drawn, parts.size(), parts.begin());
    if (open) find_end();
  }
  std::swap(state_, end_);
  return accepted;
}

// Sets intensities_ and means_, which may depend only on what the move cannot change. If the window
// is `open`, the state at its end is not such a thing.
void WindowMoves::set_proposal(const Interval& interval, std::span<const Part> parts, bool open) {
  const auto length = [&](std::size_t i) { return parts[i].to - parts[i].from; };
  const double duration = length(0) + (parts.size() == 2 ? length(1) : 0);
  set_intensities(state_, 0, duration);
  if (!open) set_intensities(end_, parts.size(), duration);
  if (open || parts.size() == 2) {
    anchor_ = state_;
    for (std::size_t s = 0; s < problem_.network.species; ++s) {
      const double drift = open ? 0 : std::round((end_[s] - state_[s]) * length(0) / duration);
      anchor_[s] = is_seen(interval.end->counts[s]) ? interval.end->counts[s] : state_[s] + drift;
    }
    set_intensities(anchor_, 1, duration);
  }
  for (std::size_t i = 0; i < parts.size() * reactions_; ++i) {
    means_[i] =
        length(i < reactions_ ? 0 : 1) * (intensities_[i] + intensities_[i + reactions_]) / 2;
  }
}

// A reaction that cannot fire at a window's ends may still do so inside, so no intensity is 0. Nor
// is any infinite, as a formula may be in a state that no likely path visits.
void WindowMoves::set_intensities(std::span<const double> state, std::size_t knot,
                                  double duration) {
  for (std::size_t r = 0; r < reactions_; ++r) {
    double intensity = walker_.hazard(r, state.data());
    if (!std::isnormal(intensity)) {
      shifted_.assign(state.begin(), state.end());
      for (const std::size_t s : problem_.hazards.inputs(r)) shifted_[s] = state[s] + 2;
      const double nearby = walker_.hazard(r, shifted_.data());
      intensity = std::isnormal(nearby) ? std::min(0.1 * nearby, 0.3 / duration) : 0.05 / duration;
    }
    intensities_[knot * reactions_ + r] = intensity;
  }
}

// Takes some moves in turn. The reverse order is as likely, which keeps the whole reversible.
void WindowMoves::move_numbers(const Moves& moves, std::size_t size, Random& random) {
  if (moves.basic == 0) return;
  const auto choices =
      static_cast<std::uint32_t>(random.below(4) == 0 ? moves.all.size() : moves.basic);
  const double expected = std::accumulate(means_.begin(), means_.begin() + size, 0.0);
  auto count = static_cast<std::uint32_t>(std::min<double>(moves.basic, 2 + expected));
  if (random.below(2) == 0) count = 1 + random.below(count);
  const std::uint32_t stride = random.below(2) == 0 ? 1 : choices - 1;
  for (std::uint32_t i = random.below(choices); count-- > 0; i = (i + stride) % choices) {
    move_along(moves.all[i], random);
  }
}

// Along one move, the numbers have a law with a single peak. This goes to the point on the other
// side of it whose rank is about the mirror of the present one. Successive paths then err in
// opposite directions, so their mean settles sooner than that of independent draws (Neal 1998).
void WindowMoves::move_along(std::span<const Moves::Step> steps, Random& random) {
  constexpr double kNegligible = 1e-6;
  constexpr double kFarOff = 1e30;  // Bounds a step when the rates have just changed a great deal.
  double sums[2] = {};
  for (const int side : {0, 1}) {
    const std::int64_t sign = side == 0 ? -1 : 1;
    odds_[side].clear();
    for (double odds = 1; odds > kNegligible * (1 + sums[side]) && odds < kFarOff;) {
      const std::int64_t taken = std::ssize(odds_[side]);
      for (const auto& [i, count] : steps) {
        const std::int64_t by = sign * count;
        const auto n = static_cast<double>(numbers_[i] + taken * by);
        for (double j = 1; j <= by; ++j) odds *= means_[i] / (n + j);
        for (double j = 0; j < -by; ++j) odds *= std::max(n - j, 0.0) / means_[i];
      }
      odds = odds >= 0 ? std::min(odds, kFarOff) : 0;
      odds_[side].push_back(odds);
      sums[side] += odds;
    }
  }
  const double total = sums[0] + 1 + sums[1];
  if (total == 1) return;
  // rank -> (c - rank) mod 1 is its own inverse, whatever c is.
  const double rank = random.uniform(-0.15, 0.15) - (sums[0] + random.uniform()) / total;
  double mark = (rank - std::floor(rank)) * total - sums[0];
  const int side = mark < 0 ? 0 : 1;
  mark = side == 0 ? -mark : mark - 1;
  std::int64_t taken = 0;
  for (const double odds : odds_[side]) {
    if (mark <= 0 || odds == 0) break;
    mark -= odds;
    taken += side == 0 ? -1 : 1;
  }
  for (const auto& [i, count] : steps) numbers_[i] += taken * count;
}

void WindowMoves::draw_firings(const Part& part, std::size_t index, Random& random) {
  unsorted_.clear();
  for (std::uint32_t r = 0; r < reactions_; ++r) {
    const std::size_t i = index * reactions_ + r;
    // The inverse of the distribution function of a density that is linear from a to 1 - a.
    const double a = intensities_[i] / (intensities_[i] + intensities_[i + reactions_]);
    for (std::int64_t j = 0; j < numbers_[i]; ++j) {
      const double u = open_uniform(random);
      unsorted_.push_back({u / (a + std::sqrt(a * a + (1 - 2 * a) * u)), r});
    }
  }
  // The times are spread evenly, so dealing them into buckets leaves little to sort.
  std::vector<Firing>& sorted = drawn_[index];
  const std::size_t count = unsorted_.size();
  const auto bucket = [&](const Firing& f) { return static_cast<std::size_t>(f.time * 2 * count); };
  buckets_.assign(2 * count + 2, 0);
  for (const Firing& firing : unsorted_) ++buckets_[bucket(firing) + 1];
  std::partial_sum(buckets_.begin(), buckets_.end(), buckets_.begin());
  sorted.resize(count);
  for (const Firing& firing : unsorted_) {
    sorted[buckets_[bucket(firing)]++] = {part.from + firing.time * (part.to - part.from),
                                          firing.reaction};
  }
  for (std::size_t i = 1; i < count; ++i) {
    for (std::size_t j = i; j > 0 && sorted[j].time < sorted[j - 1].time; --j) {
      std::swap(sorted[j], sorted[j - 1]);
    }
  }
}

double WindowMoves::log_weight(std::span<const Part> parts) {
  walker_.start(state_);
  double sum = 0;
  for (std::size_t i = 0; i < parts.size() && sum > kImpossible; ++i) {
    const Part& part = parts[i];
    const double* before = &intensities_[i * reactions_];
    const double* after = before + reactions_;
    const double scale = 1 / (part.to - part.from);
    sum += walker_.log_density(part.firings, part.from, part.to, [&](const Firing& firing) {
      const std::size_t r = firing.reaction;
      return before[r] + (after[r] - before[r]) * (firing.time - part.from) * scale;
    });
  }
  return sum;
}

}  // namespace schuss::kinetics

#include "schuss/kinetics/paths/jump_moves.h"

#include "schuss/kinetics/paths/jump.h"

namespace schuss::kinetics {
namespace {

// How many times over to take a move. Counts near n spread by about sqrt(n), so single steps would
// need n jumps to cross that.
int draw_multiple(const Observation& nearby, Random& random) {
  double largest = 1;
  for (const double count : nearby.counts) largest = std::fmax(largest, count);
  const double u = random.uniform();
  return static_cast<int>(std::pow(std::min(std::sqrt(largest), 64.0), u * u));
}

}  // namespace

void JumpMoves::sweep(const Stretch& stretch, Path& path, Random& random) {
  const std::size_t count = stretch.intervals.size();
  visits_.resize(std::max(visits_.size(), count));
  trial_.resize(visits_.size());
  walker_.start(path.start);
  for (std::size_t k = 0; k < count; ++k) {
    visits_[k].start = walker_.x;
    visits_[k].log_density = log_density(path.firings[k], stretch.intervals[k].duration);
  }
  for (std::size_t k = 0; k < count; ++k) offer(stretch, path, random);
}

// The first half of a move goes to the interval `first`, where -1 stands for the unknown starting
// counts. The second goes to `last`, or is dropped if that is past an open end.
void JumpMoves::offer(const Stretch& stretch, Path& path, Random& random) {
  const std::ptrdiff_t count = std::ssize(stretch.intervals);
  const bool at_start = stretch.start_pattern != nullptr && random.below(count + 4) < 2;
  const std::ptrdiff_t first = at_start ? -1 : static_cast<std::ptrdiff_t>(random.below(count));
  const Pattern& pattern = at_start ? *stretch.start_pattern : *stretch.intervals[first].pattern;
  const bool within = pattern.complete || (!at_start && random.below(8) == 0);
  // A change that lasts to an open end, such as one more case in all, costs a walk to there. So a
  // sweep offers a few. The best of them are sums of basic moves, so those get no preference.
  const bool lasting = !within && stretch.ends_open() && random.below(count + 12) < 4;
  const Moves& moves = within ? problem_.closed : lasting ? pattern.open : pattern.across;
  if (moves.basic == 0) return;
  const std::span<const Moves::Step> steps =
      moves.all[random.below(lasting || random.below(2) == 0 ? moves.all.size() : moves.basic)];
  const std::ptrdiff_t begin = std::max<std::ptrdiff_t>(first, 0);
  const int size = within ? 1 : draw_multiple(*stretch.intervals[begin].end, random);
  const int multiple = random.below(2) == 0 ? size : -size;
  // A distance above d has the chance 1 / d, so every scale gets the same work.
  const auto distance = static_cast<std::ptrdiff_t>(within ? 0 : 1 / (1 - random.uniform()));
  const std::ptrdiff_t last = lasting ? count : std::min(first + distance, count);
  if (last == count && !stretch.ends_open()) return;
  if (!find_shift(stretch, steps, multiple, first, last)) return;

  double log_odds = 0;
  const std::ptrdiff_t halves[] = {first, within ? -1 : last};
  const auto is_interval = [&](std::ptrdiff_t k) { return k >= 0 && k < count; };
  for (const std::size_t half : {0, 1}) {
    if (!is_interval(halves[half])) continue;
    edited_[half] = path.firings[halves[half]];
    log_odds += jump(edited_[half], stretch.intervals[halves[half]].duration, steps, multiple, half,
                     problem_.effects.size(), [&] { return random.uniform(); });
    if (log_odds == kImpossible) return;
  }
  const std::ptrdiff_t end = std::min(last + 1, count);
  state_ = visits_[begin].start;
  if (at_start) {
    log_odds += start_odds(stretch, state_);
    for (std::size_t s = 0; s < problem_.network.species; ++s) state_[s] += shift_[s];
  }
  walker_.start(state_);
  for (std::ptrdiff_t k = begin; k < end && log_odds > kImpossible; ++k) {
    const auto& firings = k == first ? edited_[0] : k == last ? edited_[1] : path.firings[k];
    trial_[k].start = walker_.x;
    trial_[k].log_density = log_density(firings, stretch.intervals[k].duration);
    log_odds += trial_[k].log_density - visits_[k].log_density;
  }
  if (!(std::log(1 - random.uniform()) < log_odds)) return;

  std::swap_ranges(trial_.begin() + begin, trial_.begin() + end, visits_.begin() + begin);
  path.start = visits_[0].start;
  for (const std::size_t half : {0, 1}) {
    if (is_interval(halves[half])) path.firings[halves[half]] = edited_[half];
  }
}

// Returns false if the shift would change a count that was seen.
bool JumpMoves::find_shift(const Stretch& stretch, std::span<const Moves::Step> steps, int multiple,
                           std::ptrdiff_t first, std::ptrdiff_t last) {
  shift_.assign(problem_.network.species + 1, 0);
  for (const auto& [r, count] : steps) {
    if (r < problem_.effects.size()) problem_.effects[r].apply(shift_.data(), multiple * count);
  }
  for (std::size_t s = 0; s < problem_.network.species; ++s) {
    for (std::ptrdiff_t k = first + 1; k < last && shift_[s] != 0; ++k) {
      if (is_seen(stretch.intervals[k].end->counts[s])) return false;
    }
  }
  return true;
}

double JumpMoves::start_odds(const Stretch& stretch, std::span<const double> start) const {
  double log_odds = 0;
  for (std::size_t s = 0; s < problem_.network.species; ++s) {
    if (start[s] + shift_[s] < 0) return kImpossible;
    log_odds += shift_[s] * stretch.trajectory->log_prior_slope(s);
  }
  return log_odds;
}

double JumpMoves::log_density(std::span<const Firing> firings, double duration) {
  return walker_.log_density(firings, 0, duration, [](const Firing& /*firing*/) { return 1.0; });
}

}  // namespace schuss::kinetics

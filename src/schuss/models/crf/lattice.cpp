#include "schuss/models/crf/lattice.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "schuss/io/appender.h"
#include "schuss/models/crf/log_sums.h"

namespace schuss::crf {
namespace {

// Tokens between a prefetch and the use of its rows.
constexpr std::size_t kAhead = 2;

// About p (1 - p), for a token of a model that is partly trained.
constexpr float kTokenCurvature = 1.0F / 16;

FeatureRow row_of(const FeatureLists& lists, std::size_t token) {
  const std::size_t first = lists.starts[token];
  return {lists.indices.data() + first, lists.values.empty() ? nullptr : &lists.values[first],
          lists.starts[token + 1] - first};
}

// Most tokens are soon almost surely right, and writing their tiny gradients would be half the
// work. So one whose error is below kSmallError counts as if it were that, with the chance that
// keeps its mean. This gives the factor. The error's own bits are the random draw, so there is no
// state.
float roulette(float error, std::size_t token) {
  constexpr float kSmallError = 1.0F / 32;
  if (!(error < kSmallError)) return 1;
  const std::uint64_t bits =
      (token << 32 | std::bit_cast<std::uint32_t>(error)) * 0x9e3779b97f4a7c15;
  const float draw = static_cast<float>((bits >> 40) + 1) / (1 << 24);
  return draw * kSmallError <= error ? kSmallError / error : 0;
}

void scale(std::span<float> values, float factor) {
  if (factor == 1) return;
  for (float& value : values) value *= factor;
}

float* zeros_in(Buffer<float>& memory, std::size_t count) {
  float* zeros = room_for(memory, count);
  std::fill_n(zeros, count, 0.0F);
  return zeros;
}

}  // namespace

Layout make_layout(std::size_t features, std::size_t pair_features, std::size_t tags) {
  Layout layout;
  layout.add({"features.weight", {features, tags}});
  if (pair_features > 0) layout.add({"transitions.weight", {pair_features, tags, tags}});
  return layout;
}

Lattice::Lattice(const Layout& layout, const Sequences& sequences)
    : sequences_(sequences),
      features_(layout, 0, layout.tensors().front().shape.back()),
      chain_{.tags = features_.width, .shared = sequences.pair_features.starts.empty()} {
  if (layout.tensors().size() > 1) transitions_.emplace(layout, 1, chain_.tags * chain_.tags);
}

// Calls `use(x, offset)` for the pair features `x` that add to the chain's matrix at `offset`.
template <class Use>
void Lattice::for_each_pair_row(const Use& use) const {
  static constexpr std::uint32_t kSharedPair = 0;
  for (std::size_t m = 0; transitions_ && m < chain_.matrices(); ++m) {
    const std::size_t offset = m * transitions_->width;
    if (sequences_.shared_pair) use(FeatureRow{&kSharedPair, nullptr, 1}, offset);
    if (!chain_.shared) use(row_of(sequences_.pair_features, first_token_ + m + 1), offset);
  }
}

void Lattice::read(std::size_t row, const Sink& sink) {
  first_token_ = sequences_.starts[row];
  chain_.length = sequences_.length(row);
  chain_.scores = zeros_in(scores_, chain_.length * chain_.stride());
  chain_.transitions = zeros_in(pair_scores_, chain_.matrices() * chain_.tags * chain_.tags);
  for (std::size_t t = 0; t < chain_.length; ++t) {
    if (t + kAhead < chain_.length) {
      sink.prefetch(features_, row_of(sequences_.features, first_token_ + t + kAhead));
    }
    sink.add_scores(features_, row_of(sequences_.features, first_token_ + t),
                    &scores_[t * chain_.stride()]);
  }
  for_each_pair_row([&](const FeatureRow& x, std::size_t offset) {
    sink.add_scores(*transitions_, x, &pair_scores_[offset]);
  });
}

std::span<const std::int32_t> Lattice::best_path() {
  kernels::best_path(chain_, room_for(path_, chain_.length),
                     room_for(scratch_, chain_.scratch_floats()));
  return {path_.data(), chain_.length};
}

double Lattice::sum_paths(float* pair_marginals) {
  float* marginals = room_for(marginals_, chain_.length * chain_.stride());
  const std::optional<double> log_z = kernels::forward_backward(
      chain_, marginals, pair_marginals, room_for(scratch_, chain_.scratch_floats()));
  log_forward_.clear();
  return log_z ? *log_z : forward_backward_in_logs(chain_, marginals, pair_marginals, log_forward_);
}

// Given the tag at t, each tag before it has a chance in proportion to its forward probability
// times the transition's factor. What follows t tells no more.
void Lattice::find_odds_before(std::size_t t, std::size_t tag, std::span<double> odds) const {
  for (std::size_t i = 0; i < chain_.tags; ++i) {
    odds[i] = pair_scores_[chain_.transition(t, i, tag)] +
              (log_forward_.empty() ? std::log(scratch_[(t - 1) * chain_.stride() + i])
                                    : log_forward_[(t - 1) * chain_.tags + i]);
  }
  const double largest = std::ranges::max(odds);
  for (double& value : odds) value = std::exp(value - largest);
}

// The tags are a Markov chain from right to left too. So it starts from the marginals at `last`,
// and passes each tag's mass back along the steps that are allowed.
double Lattice::probability(std::size_t first, std::size_t last, const StepTest& allows) const {
  constexpr double kNegligible = 1e-10;
  const auto tags = static_cast<std::int32_t>(chain_.tags);
  const auto keep_if = [&](std::vector<double>& mass, const auto& test) {
    for (std::int32_t tag = 0; tag < tags; ++tag) mass[tag] = test(tag) ? mass[tag] : 0;
  };
  std::size_t t = std::min(last, length() - 1);
  std::vector<double> mass(marginals(t).begin(), marginals(t).end());
  if (last > t) keep_if(mass, [&](std::int32_t tag) { return allows(last, tag, -1); });
  std::vector<double> earlier(tags);
  std::vector<double> odds(tags);
  for (; t >= std::max<std::size_t>(first, 1); --t, mass.swap(earlier)) {
    std::ranges::fill(earlier, 0);
    for (std::int32_t to = 0; to < tags; ++to) {
      if (mass[to] < kNegligible) continue;
      find_odds_before(t, to, odds);
      const double scale = mass[to] / std::reduce(odds.begin(), odds.end());
      for (std::int32_t from = 0; from < tags; ++from) {
        if (allows(t, from, to)) earlier[from] += scale * odds[from];
      }
    }
  }
  if (first == 0) keep_if(mass, [&](std::int32_t tag) { return allows(0, -1, tag); });
  return std::min(1.0, std::reduce(mass.begin(), mass.end()));
}

double Lattice::score(std::span<const std::int32_t> path) const {
  double total = 0;
  for (std::size_t t = 0; t < path.size(); ++t) {
    if (std::cmp_greater_equal(path[t], chain_.tags)) return -HUGE_VAL;
    total += scores_[t * chain_.stride() + path[t]];
    if (t > 0) total += pair_scores_[chain_.transition(t, path[t - 1], path[t])];
  }
  return total;
}

// The gradient in the scores is the expected count of each tag and pair, less the path's own.
double Lattice::differentiate(float weight, Sink& sink) {
  const std::span<const std::int32_t> path = given_path();
  if (!sink.wants_gradient()) return weight * (sum_paths() - score(path));
  const std::size_t pairs = chain_.matrices() * chain_.tags * chain_.tags;
  const double loss = sum_paths(room_for(pair_marginals_, pairs)) - score(path);
  // Tokens share features, so a step on a very long sentence would overshoot.
  const float factor = weight * sink.safe_share(weight * kTokenCurvature * path.size());
  emitted_.clear();
  for (std::size_t t = 0; t < path.size(); ++t) {
    if (t > 0) pair_marginals_[chain_.transition(t, path[t - 1], path[t])] -= 1;
    const std::span<float> slopes(&marginals_[t * chain_.stride()], chain_.tags);
    slopes[path[t]] -= 1;
    const std::size_t token = first_token_ + t;
    const float own = factor * (sink.takes_estimates() ? roulette(-slopes[path[t]], token) : 1);
    if (own == 0) continue;
    scale(slopes, own);
    sink.prefetch_gradient(features_, row_of(sequences_.features, token));
    emitted_.push_back(t);
  }
  for (const std::size_t t : emitted_) {
    sink.add_gradient(features_, row_of(sequences_.features, first_token_ + t),
                      marginals(t).data());
  }
  scale(std::span(pair_marginals_).first(pairs), factor);
  for_each_pair_row([&](const FeatureRow& x, std::size_t offset) {
    sink.add_gradient(*transitions_, x, &pair_marginals_[offset]);
  });
  return weight * loss;
}

void for_each_lattice(const Layout& layout, std::span<const float> weights,
                      const Sequences& sequences, std::span<const RowIndex> rows, ThreadPool& pool,
                      const std::function<void(std::size_t, Lattice&)>& use) {
  const Sink::Step as_stored{};
  const Sink sink({.stored = weights.data(), .steps = &as_stored});
  pool.run_ranges(rows.size(), 128, [&](std::size_t first, std::size_t count) {
    Lattice lattice(layout, sequences);
    for (std::size_t i = first; i < first + count; ++i) {
      lattice.read(rows[i], sink);
      use(i, lattice);
    }
  });
}

}  // namespace schuss::crf

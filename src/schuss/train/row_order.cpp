#include "schuss/train/row_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "schuss/base/thread_pool.h"

namespace schuss {

void shuffle_in_runs(std::span<const RowIndex> rows, Random random, std::span<RowIndex> order) {
  constexpr std::size_t kStretches = 64;
  constexpr std::size_t kRunRows = 16;
  const std::size_t windows = divide_up(rows.size(), kStretches * kRunRows);
  std::vector<std::uint32_t> runs(kStretches * windows);  // [stretch][window]
  std::iota(runs.begin(), runs.end(), 0);
  for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
    random.shuffle(std::span(runs).subspan(stretch * windows, windows));
  }

  std::array<std::span<const RowIndex>, kStretches> hand;
  auto next = order.begin();
  for (std::size_t window = 0; window < windows; ++window) {
    for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
      const Share run(rows.size(), runs.size(), runs[stretch * windows + window]);
      hand[stretch] = rows.subspan(run.first, run.count);
    }
    random.shuffle(std::span<std::span<const RowIndex>>(hand));
    for (std::size_t i = 0; i < kRunRows; ++i) {
      for (const auto& run : hand) {
        if (i < run.size()) *next++ = run[i];
      }
    }
  }
}

RowOrder::RowOrder(std::span<const RowIndex> rows, const TrainerOptions& options, const Plan& plan,
                   const Importance& importance)
    : rows_(rows),
      importance_(importance),
      kind_(kind_of(options, plan)),
      seed_(options.seed),
      batch_size_(plan.batch_size),
      order_(kind_ == Kind::kAsGiven ? 0 : rows.size()),
      factors_(kind_ == Kind::kImportance ? rows.size() : 0) {
  if (kind_ == Kind::kImportance && !importance.losses) {
    throw UsageError("this kind of training has no --sampling importance");
  }
}

RowOrder::Kind RowOrder::kind_of(const TrainerOptions& options, const Plan& plan) {
  if (options.no_shuffle || plan.batch_size == plan.rows) return Kind::kAsGiven;
  if (options.sampling == "fresh") return Kind::kFresh;
  if (options.sampling == "importance") return Kind::kImportance;
  return plan.merge_every ? Kind::kShuffleInRuns : Kind::kShuffle;
}

std::span<const RowIndex> RowOrder::start_epoch(std::uint64_t epoch, bool resumed,
                                                Stepper& stepper) {
  Random random(seed_, Purpose::kShuffle, epoch);
  switch (kind_) {
    case Kind::kAsGiven:
      return rows_;
    case Kind::kShuffle:
      std::copy(rows_.begin(), rows_.end(), order_.begin());
      random.shuffle(std::span(order_));
      break;
    case Kind::kShuffleInRuns:
      shuffle_in_runs(rows_, random, order_);
      break;
    case Kind::kFresh:
      draw_fresh(random);
      break;
    case Kind::kImportance:
      if (!resumed) find_factors(stepper.result());
      importance_.reweight(factors_);
      draw_by_importance(random);
      break;
  }
  return order_;
}

void RowOrder::end_epoch() {
  if (kind_ == Kind::kImportance) importance_.reweight({});
}

void RowOrder::list_state(State& state) { state.add("importance_factors", factors_); }

// Each batch is the start of a new shuffle, so no row comes twice within it.
void RowOrder::draw_fresh(Random random) {
  std::vector<RowIndex> deck(rows_.begin(), rows_.end());
  for (std::size_t i = 0; i < order_.size(); ++i) {
    const std::size_t dealt = i % batch_size_;
    const auto left = static_cast<std::uint32_t>(deck.size() - dealt);
    std::swap(deck[dealt], deck[dealt + random.below(left)]);
    order_[i] = deck[dealt];
  }
}

void RowOrder::find_factors(std::span<const float> weights) {
  std::vector<float> sizes = importance_.losses(weights);
  for (float& size : sizes) size = std::isfinite(size) ? std::sqrt(std::max(size, 0.0F)) : 0;
  const double mean = std::accumulate(sizes.begin(), sizes.end(), 0.0) / sizes.size();
  std::transform(sizes.begin(), sizes.end(), factors_.begin(), [mean](float size) {
    return mean > 0 ? static_cast<float>(2 / (1 + size / mean)) : 1;
  });
}

// Systematic sampling: n evenly spaced marks on the line of the chances, from a random start. A row
// comes n p_i times, rounded up or down, so equal chances give a plain shuffle.
void RowOrder::draw_by_importance(Random random) {
  double reach = random.uniform();
  std::size_t drawn = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    reach += 1.0 / factors_[i];
    const bool last = i + 1 == rows_.size();
    while (drawn < order_.size() && (last || drawn + 1 <= reach)) order_[drawn++] = rows_[i];
  }
  random.shuffle(std::span(order_));
}

}  // namespace schuss

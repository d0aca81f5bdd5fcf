#include "schuss/pipeline/explain/walks.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/split_mix.h"

namespace schuss {
namespace {

constexpr std::size_t kQueuedRows = 256;
// A long walk is scored in stretches, each of which goes into the queue whole. They
// count from the walk's start, so rounding does not depend on the other walks.
constexpr std::size_t kStretch = 32;

std::uint32_t turn_of(std::uint64_t column, std::uint64_t shuffle) {
  return split_mix_draw(0, shuffle << 32 | column);
}

// Two missing values are the same.
bool is_same_value(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

template <class T>
Array<T> view_of(const std::vector<T>& values) {
  return {values, nullptr};
}

}  // namespace

Walker::Walker(const TrainedModel& trained, const Examples& like,
               std::span<const Background::Row> background, std::size_t walks)
    : like_(like),
      background_(background),
      walks_(walks),
      features_(trained.preprocessor.input_shape().size()),
      outputs_(trained.model->outputs()),
      loss_(trained.preprocessor.regression().loss),
      scorer_(trained.model->scorer(trained.weights)) {
  for (const Background::Row& row : background) {
    std::vector<std::uint32_t> features;
    std::vector<float> values;
    for (const auto [feature, value] : row) {
      features.push_back(feature);
      values.push_back(value);
    }
    queue(features, values, {});
  }
  score_queue();
  starts_ = scores_;
}

void Walker::credit(std::span<Comparison> rows) {
  scores_.clear();
  steps_.clear();
  walk_ends_.clear();
  for (const Comparison& row : rows) {
    for (std::size_t walk = 0; walk < walks_; ++walk) queue_walk(row, walk);
  }
  score_queue();

  std::size_t step = 0;
  auto end = walk_ends_.begin();
  for (Comparison& row : rows) {
    row.credits.assign(row.players.size() * outputs_, 0);
    for (std::size_t walk = 0; walk < walks_; ++walk, ++end) {
      const float* before = &starts_[walk / 2 % background_.size() * outputs_];
      for (; step < *end; ++step) {
        const float* const after = &scores_[step * outputs_];
        double* const credits = &row.credits[steps_[step] * outputs_];
        for (std::size_t k = 0; k < outputs_; ++k) credits[k] += double{after[k]} - before[k];
        before = after;
      }
    }
    for (double& credit : row.credits) credit /= static_cast<double>(walks_);
  }
}

// Each second walk takes the one before it in reverse order. The two together share out an
// interaction of two columns exactly (Mitchell et al. 2022).
void Walker::queue_walk(const Comparison& row, std::size_t walk) {
  mixture_.assign(row.features.size(), 0);
  std::size_t place = 0;
  for (const auto [feature, value] : background_[walk / 2 % background_.size()]) {
    while (row.features[place] < feature) ++place;
    mixture_[place] = value;
  }
  turns_.clear();
  for (std::uint32_t player = 0; player < row.players.size(); ++player) {
    const auto [column, first, end] = row.players[player];
    if (std::equal(row.values.begin() + first, row.values.begin() + end, mixture_.begin() + first,
                   is_same_value)) {
      continue;
    }
    turns_.push_back(std::uint64_t{turn_of(column, walk / 2)} << 32 | player);
  }
  std::ranges::sort(turns_);
  if (walk % 2 == 1) std::ranges::reverse(turns_);
  for (std::size_t i = 0; i < turns_.size(); ++i) {
    const Comparison::Player& player = row.players[steps_.emplace_back(turns_[i] & UINT32_MAX)];
    std::copy(row.values.begin() + player.first, row.values.begin() + player.end,
              mixture_.begin() + player.first);
    WalkStep step = {row.features[player.first], row.features[player.end - 1] + 1};
    if (i % kStretch == 0) {
      if (waiting_.size() + std::min(kStretch, turns_.size() - i) > kQueuedRows) score_queue();
      step = {};
    }
    queue(row.features, mixture_, step);
  }
  walk_ends_.push_back(steps_.size());
}

void Walker::queue(std::span<const std::uint32_t> features, std::span<const float> values,
                   WalkStep step) {
  if (std::holds_alternative<SparseMatrix>(like_.features)) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == 0) continue;
      indices_.push_back(features[i]);
      values_.push_back(values[i]);
    }
    row_starts_.push_back(values_.size());
  } else if (values.size() == features_) {
    values_.insert(values_.end(), values.begin(), values.end());
  } else {
    values_.resize(values_.size() + features_);
    for (std::size_t i = 0; i < values.size(); ++i)
      values_[waiting_.size() * features_ + features[i]] = values[i];
  }
  waiting_.push_back(step);
  if (waiting_.size() == kQueuedRows) score_queue();
}

void Walker::score_queue() {
  const std::size_t count = waiting_.size();
  if (count == 0) return;
  Examples mixtures = {DenseMatrix{count, features_, view_of(values_)}, like_.scaling};
  if (std::holds_alternative<SparseMatrix>(like_.features)) {
    mixtures.features =
        SparseMatrix{count, features_, view_of(row_starts_), view_of(indices_), view_of(values_)};
  }
  // A network lays out its pass anew for another number of rows, so the last is repeated.
  std::vector<RowIndex> rows(kQueuedRows);
  for (RowIndex i = 0; i < rows.size(); ++i) rows[i] = std::min<RowIndex>(i, count - 1);
  const std::size_t done = scores_.size();
  scores_.resize(done + rows.size() * outputs_);
  scorer_->score_walks(mixtures, rows, waiting_, std::span(scores_).subspan(done), alone_);
  scores_.resize(done + count * outputs_);
  for (float& score : std::span(scores_).subspan(done))
    score = static_cast<float>(loss_.score_of(score));
  waiting_.clear();
  values_.clear();
  indices_.clear();
  row_starts_.resize(1);
}

}  // namespace schuss

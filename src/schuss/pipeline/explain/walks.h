// The arithmetic behind Explainer, in the units of a model's own scores, before any link.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "schuss/pipeline/explain/background.h"

namespace schuss {

/// A row beside the background, on the features that either of them has.
struct Comparison {
  /// A run of those features that come from one column.
  struct Player {
    std::uint32_t column;
    std::uint32_t first;
    std::uint32_t end;
  };

  std::vector<std::uint32_t> features;
  std::vector<float> values;
  std::vector<Player> players;
  std::vector<double> credits;  ///< [player][score]
};

/// Scores mixtures of rows and the background, on one thread.
class Walker {
 public:
  /// The mixtures get the form and the scaling of `like`. The arguments must outlive it.
  Walker(const TrainedModel& trained, const Examples& like,
         std::span<const Background::Row> background, std::size_t walks);

  /// Sets the credits of each row to their mean over the walks.
  void credit(std::span<Comparison> rows);
  /// The scores of the background's rows, as [row][score].
  const std::vector<float>& starts() const { return starts_; }

 private:
  void queue_walk(const Comparison& row, std::size_t walk);
  void queue(std::span<const std::uint32_t> features, std::span<const float> values, WalkStep step);
  void score_queue();

  const Examples& like_;
  std::span<const Background::Row> background_;
  std::size_t walks_;
  std::size_t features_;
  std::size_t outputs_;
  TargetLoss loss_;
  std::unique_ptr<Scorer> scorer_;
  ThreadPool alone_{1};
  std::vector<float> starts_;

  // The mixtures that wait to be scored, as a dense or a sparse matrix.
  std::vector<WalkStep> waiting_;
  std::vector<float> values_;
  std::vector<std::uint32_t> indices_;
  std::vector<std::uint64_t> row_starts_ = {0};

  std::vector<float> scores_;           // After each step.
  std::vector<std::uint32_t> steps_;    // The player that each step brings in.
  std::vector<std::size_t> walk_ends_;  // In `steps_`.
  std::vector<float> mixture_;
  std::vector<std::uint64_t> turns_;
};

}  // namespace schuss

// What a configuration's runs come to, over its seeds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schuss/study/statistics.h"
#include "schuss/study/study.h"

namespace schuss::study {

/// Each Estimate is over the runs that have the figure, and may be empty.
struct Outcome {
  const Configuration* configuration;
  std::string name;
  std::size_t diverged = 0;  ///< Runs.
  double batch_size = 0;

  /// The mean of `score`, titled as in "test accuracy". There is none if every run diverged.
  std::optional<Figure> figure;
  Estimate score;
  /// Those that every run has, by key.
  std::map<std::string, Estimate> fine_scores;
  Estimate loss;
  Estimate train_loss;

  Estimate seconds;
  Estimate updates;
  Estimate samples_seen;
  Estimate target_seconds;
  Estimate target_updates;

  /// Between each seed's run and the next.
  Estimate agreement;
  Estimate weight_distance;

  Estimate batch_variance;
  Estimate useful_batch;

  bool always_reached_target() const {
    return target_seconds.count() == configuration->runs.size();
  }

  /// These take the key of `figure`, or of a fine score.
  const Estimate& score_in(const std::string& key) const {
    return key == figure->key ? score : fine_scores.at(key);
  }
  Figure figure_in(const std::string& key) const;
  bool beats_guessing_in(const std::string& key) const;
  /// In any of them.
  bool beats_guessing() const;
};

/// It has a run, and must outlive the result.
Outcome outcome_of(const Configuration& configuration);
/// For the configurations that have a run. The study must outlive them.
std::vector<Outcome> outcomes_of(const Study& study);

/// Whether two configurations' scores differ by no more than another draw of the test rows could
/// explain, at the 95% level.
bool scores_match(const Outcome& a, const Outcome& b, const std::string& key);
/// The same, or by no more than their seeds could.
bool scores_tie(const Outcome& a, const Outcome& b, const std::string& key);

/// Whether two times differ by under a tenth, as a machine's speed drifts by that much.
bool times_match(const Estimate& a, const Estimate& b);
/// The same, or by no more than their seeds could explain.
bool times_tie(const Estimate& a, const Estimate& b);

}  // namespace schuss::study

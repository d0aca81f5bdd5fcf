// A finished run as a plain record: no weights, no pointers, and the same after a trip as text.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/options.h"
#include "schuss/train/history.h"
#include "schuss/train/stop_rules.h"

namespace schuss::study {

/// How some weights along a run did on the rows that the study judges by.
struct CurvePoint {
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;
  double seconds = 0;
  double loss = 0;
  double score = 0;  ///< The figure to judge by, such as the accuracy.
};

struct NoisePoint {
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;
  double scale = 0;  ///< The batch size at which a gradient is as much noise as signal.
};

/// See fine_scores.h.
struct FineScore {
  double value = 0;
  /// A sketch of how far each judged row moves the value. The distance between two runs' sketches
  /// is the standard error of their difference.
  std::vector<float> influence;
};

struct Run {
  std::uint64_t configuration = 0;  ///< Its place in choices_of(design).
  std::uint64_t seed_index = 0;
  std::uint64_t seed = 0;
  std::string key;  ///< A hash of the data, the options and what was to be measured.

  OptionValues tuned;     ///< What the study chose for the configuration: "lr" or "epochs".
  OptionValues settings;  ///< All options as used.
  std::string details;    ///< The JSON that `schuss train` would print.

  StopReason stop_reason = StopReason::kEpochs;
  std::uint64_t rows = 0;  ///< Those trained on.
  std::uint64_t parameters = 0;
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;

  double train_seconds = 0;  ///< Without preparing the data, which runs share.
  double eval_seconds = 0;   ///< All measuring, of which the next is a part.
  double curve_seconds = 0;
  double tuning_seconds = 0;  ///< The configuration's trials. Only one of its runs has them.

  /// By the names of named_metrics, and "guessing". A run that diverged has none.
  std::map<std::string, std::vector<Figure>> figures;
  std::vector<HistoryPoint> history;

  /// The rest is from the first of these that there is: "cross_validation", "test", a file for
  /// "validation", and "train".
  std::string judged_on;
  std::uint64_t judged_rows = 0;
  std::vector<CurvePoint> curve;
  std::optional<CurvePoint> at_target;
  /// For an even sample of those rows: the class, cluster or number predicted, and its error (0 or
  /// 1, or a squared distance).
  std::vector<float> predictions;
  std::vector<float> errors;
  /// Of all those rows, or of a tagger's tokens: how many have each class, and how many have one
  /// that the model does not know.
  std::vector<double> class_counts;
  double unknown_class_count = 0;
  std::map<std::string, FineScore> fine_scores;

  /// A convex model's weights, or past a few thousand a random projection that keeps distances.
  std::vector<float> sketch;

  std::vector<NoisePoint> noise;
  std::optional<double> batch_variance;  ///< Of one batch's gradient, at the starting weights.

  /// The key that --metric gave.
  std::optional<std::string> metric;

  /// The figure to judge by, of a run that did not diverge.
  Figure score() const;
  bool diverged() const { return stop_reason == StopReason::kDiverged; }
  /// The figure of that key from that set, if the run has it.
  std::optional<double> figure(const std::string& set, std::string_view figure_key) const;
};

/// One line: a checksum, and JSON.
std::string encode_run(const Run& run);
/// Throws Error if the text is not a whole record.
Run decode_run(std::string_view text);

}  // namespace schuss::study

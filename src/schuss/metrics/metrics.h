// How well a model does on some rows.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/features.h"
#include "schuss/metrics/ranking.h"
#include "schuss/metrics/target_errors.h"

namespace schuss {

struct Mistake {
  RowIndex row;
  std::int32_t actual;
  std::int32_t predicted;
  double loss;
  double target = 0;  ///< For regression, which has no classes: the actual and predicted numbers.
  double value = 0;
};

struct ClassMetrics {
  std::string name;
  std::size_t rows = 0;       ///< That have this class.
  std::size_t predicted = 0;  ///< Rows that were given it.
  std::size_t correct = 0;
  double weight = 0;  ///< Of its rows together, as in the log loss. Tags and chunks have none.

  /// Each is 0 where it has nothing to count.
  double precision() const { return predicted > 0 ? 1.0 * correct / predicted : 0; }
  double recall() const { return rows > 0 ? 1.0 * correct / rows : 0; }
  double f1() const { return correct > 0 ? 2.0 * correct / (rows + predicted) : 0; }
};

/// Rows of weight 0, and rows without a label, are left out. The other weights count in the losses,
/// the errors and inertia. A row of a class that the model does not know is a mistake, with no
/// loss.
struct Metrics {
  std::size_t rows = 0;
  double loss = 0;
  double objective = 0;  ///< The loss and the penalty.

  std::optional<double> accuracy;
  std::optional<double> auc;  ///< For two classes, as is the next.
  std::optional<double> average_precision;
  /// Of the probabilities, if the model gives them. Class weights that those undo do not count.
  std::optional<double> log_loss;
  std::optional<double> rmse;
  std::optional<double> r2;
  std::optional<double> mae;
  std::optional<double> deviance;  ///< The mean, under a Poisson or Tweedie loss.
  std::optional<double> pinball;   ///< The mean over the quantiles.
  std::optional<double> coverage;  ///< Of the interval from the first of them to the last.
  std::optional<double> inertia;
  /// Were each row's score its offset plus the constant that suits these rows best.
  std::optional<double> rmse_of_guess;
  std::optional<double> r2_of_guess;
  std::optional<double> deviance_of_guess;
  std::string leading_key;  ///< Of the figure that the model aims at, if not the usual one.
  std::vector<TargetErrors> targets;  ///< For a regression.

  std::vector<ClassMetrics> classes;
  /// Counts by actual and predicted class, without the zeros.
  std::map<std::pair<std::int32_t, std::int32_t>, std::size_t> confusion;
  std::vector<Mistake> worst;              ///< The mistakes with the highest loss, worst first.
  std::shared_ptr<const Ranking> ranking;  ///< If there are two classes, and both have rows.
  /// The ranking counts each row once. If rows have weights, these are its two sides with them.
  std::array<Ranking::Side, 2> weighted_sides = {};
  /// With more classes: by the likeliest one's probability, and whether it is the row's own.
  std::vector<CalibrationBin> calibration;

  /// In tagging, rows are sentences, but accuracy, classes and confusion count tokens.
  std::size_t tokens = 0;
  /// If the tags mark chunks: the counts of each type of chunk, and of all together.
  std::vector<ClassMetrics> chunk_types;
  std::optional<ClassMetrics> chunks;

  /// With several labels to a row there is no accuracy or confusion, and `classes` count labels.
  bool multi_label = false;
  /// The rows' labels, with those that the model does not know.
  std::size_t labels = 0;
  /// How many of them were their row's likeliest class, the second likeliest, and so on.
  std::vector<std::size_t> labels_by_rank = {};
  /// The k of the precision and recall at k that are shown, beside those at 1.
  std::optional<std::size_t> top = {};

  /// Also sets the figures that follow from it.
  void set_ranking(Ranking rows_in_order);
  /// Sets the accuracy among so many rows or tokens, and the confusion's diagonal, from `classes`.
  void set_accuracy(std::size_t count);
};

/// One of the figures that a Metrics has.
struct Figure {
  std::string key;    ///< In JSON and CSV.
  std::string title;  ///< For people.
  double value;
  bool is_share = false;

  std::string text() const;
};

/// The first is the one to judge the model by.
std::vector<Figure> figures_of(const Metrics& metrics);

Json to_json(const Metrics& metrics);

/// The chance that a random positive outscores a random negative, with ties counting half.
double area_under_roc(std::vector<float> negatives, std::vector<float> positives);

}  // namespace schuss

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/pipeline/explain/explainer.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

struct PredictionOptions {
  bool probabilities = false;
  bool raw_cells = false;  ///< See DataCells.
  bool header = true;
  std::optional<std::uint64_t> reasons = {};  ///< How many columns to name for each row.
  ExplainOptions explain = {};
  std::optional<std::uint64_t> top = {};  ///< How many of the likeliest classes to list.
  double least_listed = 0;                ///< The probability below which their cells stay empty.
  bool spans = false;                     ///< For a tagger. See write_tags.
};

/// Gives `write` the predictions as CSV, piece by piece: a header, and a line for each row. The
/// columns are "prediction", the data's id column if it has one, and if asked, "label_1",
/// "probability_1" and so on, "p(CLASS)" for each class, and those of Reasons.
void write_predictions(const TrainedModel& trained, const Dataset& data,
                       const PredictionOptions& options, ThreadPool& pool,
                       std::vector<std::string>& notices,
                       const std::function<void(std::string_view)>& write);

}  // namespace schuss

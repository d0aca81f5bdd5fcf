// How much each input column moves a model's predictions on some data, and in which direction.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/pipeline/explain/explainer.h"

namespace schuss {

/// The contributions of a column to rows that have about the same value in it.
struct EffectPoint {
  std::string level;  ///< For a category.
  double value = 0;   ///< The median of a number or a date, or NaN for the rows that lack one.
  std::size_t rows = 0;
  double mean = 0;
  double low = 0;  ///< A tenth of the contributions lie below, and a tenth above `high`.
  double high = 0;
};

struct ColumnImportance {
  SourceColumn column;
  double importance;  ///< The mean size of its contributions, over the rows and the outputs.
  /// Only the leading columns have these, and no text does. Numbers rise, and categories are the
  /// commonest ones.
  std::vector<EffectPoint> effect = {};
  std::size_t output = 0;  ///< That of `effect`: the one that the column moves most.
};

struct ImportanceSummary {
  std::size_t rows = 0;
  std::vector<std::string> outputs;  ///< These three are as in Explainer.
  std::string units;
  std::vector<double> baseline;
  /// Largest first. A wide matrix has only the columns that contribute.
  std::vector<ColumnImportance> columns;
};

/// On a random sample of at most `most_rows`, which need no labels and count once each. `poll` is
/// called now and then, and may throw.
ImportanceSummary column_importance(const TrainedModel& trained, const Dataset& data,
                                    std::size_t most_rows, const ExplainOptions& options,
                                    ThreadPool& pool, std::vector<std::string>& notices,
                                    const std::function<void()>& poll = {});

Json to_json(const ImportanceSummary& summary);

}  // namespace schuss

#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// Throws Error if the data has no labels, or does not suit the model.
Metrics evaluate(const TrainedModel& trained, const Dataset& data, ThreadPool& pool,
                 std::vector<std::string>& notices);

/// Throws Error if the model has classes, and no row had one of them.
void require_known_class(const Metrics& metrics, const Preprocessor& preprocessor,
                         const std::string& source);

/// Takes 1 for a row of the positive class and 0 for one of the other, with its Decider::margin
/// and its own weight.
using MarginSink = std::function<void(std::size_t actual, float margin, double weight)>;

/// On rows that are already prepared, with any weights for the model. Given `margins`, it leaves
/// the ranking to that.
Metrics evaluate(const TrainedModel& trained, std::span<const float> weights,
                 const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool,
                 const MarginSink& margins = nullptr);

/// The same for scores that come from elsewhere, in the units of `trained`. It adds no penalty.
Metrics evaluate(const TrainedModel& trained, Scorer& scorer, const Examples& examples,
                 std::span<const RowIndex> rows, ThreadPool& pool,
                 const MarginSink& margins = nullptr);

/// Each row's own loss, without its weight. The model must know the rows' classes.
std::vector<float> row_losses(const Model& model, std::span<const float> weights,
                              const Examples& examples, std::span<const RowIndex> rows,
                              ThreadPool& pool);

/// Preprocessor::apply, for data that must have labels.
Examples labelled_examples(const Preprocessor& preprocessor, const Dataset& data, ThreadPool& pool,
                           std::vector<std::string>& notices);

/// The rows whose weight is above 0.
std::vector<RowIndex> weighted_rows(const Examples& examples, std::vector<RowIndex> rows);

}  // namespace schuss

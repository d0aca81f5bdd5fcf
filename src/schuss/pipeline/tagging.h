// Applying a model whose task is tagging. `evaluate` and `write_predictions` come here for those.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/predict.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// For consecutive tokens.
struct Tagging {
  Buffer<std::int32_t> tags;  ///< The most probable path through each sentence.
  Buffer<float> marginals;    ///< [token][class], if they were asked for.
};

/// Tags the sentences of a run of rows.
Tagging tag_sentences(const TrainedModel& trained, const Sequences& sequences,
                      std::span<const RowIndex> rows, bool marginals, ThreadPool& pool);

/// All but the objective. A sentence with a tag that the model does not know has no loss.
Metrics evaluate_tags(const TrainedModel& trained, std::span<const float> weights,
                      const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool);

/// Gives `write` the lines of the file that `data` was read from, with each token's tag and, if
/// asked, the marginal probability of every tag. Or, for `spans`, JSON lines: see spans.h.
void write_tags(const TrainedModel& trained, Dataset data, const PredictionOptions& options,
                ThreadPool& pool, std::vector<std::string>& notices,
                const std::function<void(std::string_view)>& write);

}  // namespace schuss

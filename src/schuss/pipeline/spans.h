// A tagger's answers as spans of the text, each with the probability that it is right.
#pragma once

#include <functional>
#include <span>

#include "schuss/base/json.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// Calls `use(i, record)` for the sentence rows[i], on the pool's threads:
///
///     {"text": "Ann left Oslo.",
///      "spans": [{"start": 0, "end": 3, "label": "PER", "text": "Ann", "confidence": 0.98}]}
///
/// The spans are the chunks of the most probable path or, if the tags mark none, its tokens. The
/// confidence is the probability of all the paths that have just that span. Offsets count code
/// points. A sentence that came as tokens has "tokens" in place of "text", and offsets count those.
void for_each_span_record(const TrainedModel& trained, const Sentences& sentences,
                          const Sequences& sequences, std::span<const RowIndex> rows,
                          ThreadPool& pool, const std::function<void(std::size_t, Json)>& use);

}  // namespace schuss

// Fine-tuning trains a network of a Backbone's later layers and a head, on the frozen layers'
// output.
//
// A random head would send large, meaningless gradients into those layers, and undo what they have
// learnt. So the head is fitted first, with all else frozen (Kumar et al. 2022).
#pragma once

#include <span>
#include <string>

#include "schuss/pipeline/options.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// Whether the data was prepared for a run that starts fine-tuning.
bool starts_fine_tuning(const Preprocessor& preprocessor);

/// The layers of that network. `head` is as --model gives it.
std::string fine_tuned_layers(const Preprocessor& preprocessor,
                              const std::optional<std::string>& head);

/// Sets its weights: the pretrained ones, and then the head's. `options` are as the user gave them.
/// `poll` is called between pieces of the work.
void start_fine_tuning(const TrainedModel& trained, const Examples& examples,
                       std::span<const RowIndex> rows, const TrainOptions& options,
                       std::span<float> weights, ThreadPool& pool,
                       const std::function<void()>& poll);

}  // namespace schuss

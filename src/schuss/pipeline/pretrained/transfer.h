// Transfer learning: from the options of a run to a Backbone, and from its images to features.
#pragma once

#include <memory>
#include <optional>

#include "schuss/io/sources.h"
#include "schuss/pipeline/options.h"
#include "schuss/pipeline/prepared_data.h"
#include "schuss/pipeline/pretrained/backbone.h"

namespace schuss {

/// Says all that decides a run's Backbone, apart from --image-size. Empty if it can have none.
/// Throws UsageError for options that do not go together.
std::string backbone_origin(const TrainOptions& options);

/// That of --pretrained, or of the --init model. Null if there is none. `reading` gives the size,
/// and hears of a download.
std::shared_ptr<const Backbone> load_backbone(const TrainOptions& options,
                                              const ReadOptions& reading);

/// The data as the run's Backbone gives it, or nothing if it has none. Data that was read with
/// reading_for is so already. Other pictures are read again from their files, since they have lost
/// detail, and arrays are taken as they are. `hooks` has the callbacks.
std::optional<TrainingData> with_features(const TrainingData& data, const TrainOptions& options,
                                          ThreadPool& pool, const ReadOptions& hooks = {});

/// Adds the time that the features took, if the data has been through a Backbone.
void add_extraction_seconds(const TrainingData& data, PreparedData& prepared);

/// If there is a Backbone, a run takes its precision, and puts the layers that it is to fine-tune
/// before the head.
void suit_to_backbone(const Preprocessor& preprocessor, ModelOptions& model);

}  // namespace schuss

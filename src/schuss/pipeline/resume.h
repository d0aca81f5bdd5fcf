// What makes a checkpoint belong to a run: the options, and the data.
#pragma once

#include <optional>

#include "schuss/io/array/safetensors.h"
#include "schuss/io/read_options.h"
#include "schuss/pipeline/options.h"
#include "schuss/pipeline/prepared_data.h"

namespace schuss {

/// A hash of all the examples.
Metadata data_identity(const Examples& examples);

/// What lets a run go on with other ranks or other memory, where no process has all the examples:
/// the preprocessing, the number of rows, and a hash of rows 1, 2, 4, 8 and so on.
Metadata portable_identity(const TrainingData& data, const PreparedData& prepared,
                           ThreadPool& pool);

/// That of the checkpoint's run. Learning it again might give another: from another sample, or in
/// another release.
std::optional<Preprocessor> saved_preprocessor(const Safetensors& checkpoint);

/// Fills in the label and the missing values with which the run behind a model or a checkpoint read
/// its table, and for a checkpoint the weight, where `options` leaves them open.
ReadOptions read_as_before(ReadOptions options, const Safetensors& earlier);

/// `asked` has the options as the user gave them, and `chosen` has the model's choices added.
Metadata run_identity(const TrainOptions& asked, const TrainOptions& chosen, Metadata data);

/// The options of the checkpoint's run, with any new limits from `given`. Throws Error, naming the
/// option, if `given` would change the course of the run. An option at its default counts as
/// not given, unless it is among the `named`.
TrainOptions resumed_options(const Safetensors& checkpoint, const TrainOptions& given,
                             std::span<const std::string> named = {});

/// The model of the checkpoint's run, which may not be today's default for its data.
std::optional<std::string> saved_model(const Safetensors& checkpoint);

/// Replaces the model's choices with those of the checkpoint's run, which another version of schuss
/// may have made. Throws Error if that run had other data.
void adopt_checkpoint(const Safetensors& checkpoint, const Metadata& data, TrainOptions& chosen);

}  // namespace schuss

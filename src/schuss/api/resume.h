// What makes a checkpoint belong to a run: the options, and the data.
#pragma once

#include <span>

#include "schuss/api/options.h"
#include "schuss/data/examples.h"
#include "schuss/io/safetensors.h"

namespace schuss {

/// A hash of all that training reads.
std::string data_fingerprint(const Examples& examples);

/// `asked` has the options as the user gave them, and `chosen` has the model's choices added.
Metadata run_identity(const TrainOptions& asked, const TrainOptions& chosen,
                      const Examples& examples);

/// The options of the checkpoint's run, with any new limits from `given`. Throws Error, naming the
/// option, if `given` would change the course of the run.
TrainOptions resumed_options(const Safetensors& checkpoint, const TrainOptions& given);

/// Replaces the model's choices with those of the checkpoint's run, which another version of schuss
/// may have made. Throws Error if that run had other data.
void adopt_checkpoint(const Safetensors& checkpoint, const Examples& examples,
                      TrainOptions& chosen);

}  // namespace schuss

// A checkpoint is a safetensors file with a run's whole State, and metadata that says which run.
#pragma once

#include <string>

#include "schuss/io/array/safetensors.h"
#include "schuss/optim/state.h"

namespace schuss {

/// Replaces the file atomically.
void save_checkpoint(const std::string& path, const State& state, Metadata identity);

/// Throws Error if the file is not a checkpoint that this version can read.
Safetensors open_checkpoint(const std::string& path);

/// Throws Error if the checkpoint's state has other parts or sizes.
void restore_checkpoint(const Safetensors& checkpoint, const State& state);

}  // namespace schuss

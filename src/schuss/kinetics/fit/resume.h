// Which fit a checkpoint belongs to.
#pragma once

#include <span>
#include <string>

#include "schuss/io/array/safetensors.h"
#include "schuss/kinetics/fit/fit.h"

namespace schuss::kinetics {

/// A checkpoint's metadata: the options, and hashes of the network and the counts.
Metadata fit_identity(const Network& network, const Observations& data, FitOptions options);

/// The options of the fit that wrote the checkpoint. Throws Error if it had another network or
/// other counts, or another value for one of the `named` options among those `given`.
FitOptions resumed_options(const Safetensors& checkpoint, const Network& network,
                           const Observations& data, const FitOptions& given,
                           std::span<const std::string> named);

}  // namespace schuss::kinetics

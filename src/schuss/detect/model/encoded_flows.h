#pragma once

#include <functional>
#include <map>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/train/options.h"

namespace schuss::detect {

/// The flows that a detector's two models are trained on.
struct EncodedFlows {
  const Examples& examples;
  std::uint64_t seed;
  ThreadPool& pool;
  const std::function<bool()>& should_stop;

  /// Trains the model `spec` on some of the examples, and returns its tensors as files have them.
  /// With no classes, it clusters.
  std::map<std::string, Buffer<float>> fit(const std::string& spec, std::size_t classes,
                                           std::span<const RowIndex> rows,
                                           TrainerOptions options) const;
};

}  // namespace schuss::detect

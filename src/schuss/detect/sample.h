// The flows that training learns from: a bounded random sample of each kind.
#pragma once

#include <vector>

#include "schuss/detect/detector.h"
#include "schuss/detect/flow_stream.h"

namespace schuss::detect {

struct FlowSample {
  FlowSchema schema;
  std::vector<Vocabulary> vocabularies;  ///< What the kinds' codes stand for.
  std::vector<Kind> kinds;               ///< Benign first. Each one's flows are in random order.

  /// Starts from the flows that `earlier` kept, if there is one.
  static FlowSample read(const FlowSource& source, const DetectOptions& options,
                         const Detector* earlier, ThreadPool& pool);

  /// `count` flows of a kind from the `first`, or as many as there are.
  FlowValues slice(std::size_t kind, std::size_t first, std::size_t count) const;
};

/// Leaves out the columns of an unknown layout whose values give the label away.
void drop_restated_labels(FlowSample& sample, const DetectOptions& options);

/// Narrows a matrix of `width` columns to those for which `keeps(column)` holds.
template <class T, class Keeps>
void keep_columns(std::vector<T>& values, std::size_t width, const Keeps& keeps) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (keeps(i % width)) values[kept++] = values[i];
  }
  values.resize(kept);
}

}  // namespace schuss::detect

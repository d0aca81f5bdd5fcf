// The flows that training learns from: a bounded random sample of each kind.
#pragma once

#include <vector>

#include "schuss/detect/detector.h"
#include "schuss/detect/logs/flow_stream.h"

namespace schuss::detect {

struct FlowSample {
  FlowSchema schema;
  std::vector<Vocabulary> vocabularies;  ///< What the kinds' codes stand for.
  std::vector<Kind> kinds;               ///< Benign first. Each one's flows are in random order.

  /// Starts from the flows that `earlier` kept, if there is one.
  static FlowSample read(const FlowSource& source, const DetectOptions& options,
                         const Detector* earlier, ThreadPool& pool);

  /// Takes a feature out of the schema and of every flow.
  void drop_number(std::size_t number);
  void drop_category(std::size_t category);

  /// `count` flows of a kind from the `first`, or as many as there are.
  FlowValues slice(std::size_t kind, std::size_t first, std::size_t count) const;
};

/// Decides, from the whole sample, what the schema's undecided columns are.
void settle_columns(FlowSample& sample);

/// Leaves out the columns of an unknown layout whose values give the label away.
void drop_restated_labels(FlowSample& sample, const DetectOptions& options);

}  // namespace schuss::detect

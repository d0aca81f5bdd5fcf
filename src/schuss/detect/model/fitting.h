// What the training of a detector's two models shares.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/detect/model/encoder.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {

struct Fitting {
  std::uint64_t seed;
  ThreadPool& pool;
  const std::function<bool()>& should_stop;

  bool goes_on(const Progress& /*progress*/) const { return !should_stop(); }

  /// Writes one flow of a tile as a row.
  using RowWriter = std::function<void(const Tile&, std::size_t flow, std::span<float> row)>;
  /// A row of `width` for each flow. `classes` has the flows of each class.
  Examples examples_of(std::span<const FlowValues* const> classes, const FlowEncoder& encoder,
                       std::size_t width, const RowWriter& write) const;
};

}  // namespace schuss::detect

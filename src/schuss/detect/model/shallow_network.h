// The classifier of detectors in the first two formats, which still score as they did.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "schuss/detect/model/class_margins.h"

namespace schuss::detect {

/// dense, relu, dense, on a tile's features.
struct ShallowNetwork {
  std::vector<float> hidden_weights;  ///< [unit][feature]
  std::vector<float> hidden_biases;
  std::vector<float> output_weights;  ///< [class][unit]
  std::vector<float> output_biases;

  std::size_t parameters() const;
  /// `references` are the components' means, as [component][feature]. They must outlive it.
  std::unique_ptr<ClassMargins> margins(const FlowEncoder& encoder,
                                        std::span<const float> references) const;
};

}  // namespace schuss::detect

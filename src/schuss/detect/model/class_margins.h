// What scoring asks of either kind of classifier. Class 0 is benign, and the others are attacks.
#pragma once

#include <span>

#include "schuss/detect/model/encoder.h"

namespace schuss::detect {

/// An attack's margin is its score less that of benign. For one thread.
class ClassMargins {
 public:
  virtual ~ClassMargins() = default;

  /// Writes [attack][flow], with Tile::kRows between attacks.
  virtual void find(const Tile& tile, float* out) = 0;

  /// For flows of the last tile, writes [suspect][field]: how much the field's difference from the
  /// suspect's component adds to the margin of its kind. They sum to the whole increase (the
  /// rescale rule of DeepLIFT; Shrikumar et al. 2017).
  virtual void blame(const Tile& tile, std::span<const Suspect> suspects, float* out) = 0;
};

}  // namespace schuss::detect

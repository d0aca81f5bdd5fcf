#pragma once

#include <cstddef>

#include "schuss/base/buffer.h"
#include "schuss/kernels/multiply.h"
#include "schuss/kernels/precision.h"

namespace schuss::kernels {

/// A weight matrix and its bias, rearranged so that y = W x + b is fast for any number of outputs.
///
/// With an output in each lane, 10 or 20 outputs fill vectors badly, and 16 need a load for every
/// multiply-add. So each output may get 2 or 4 neighbouring lanes, for as many neighbouring inputs.
/// One broadcast then serves several vectors, and the neighbours are added up at the end.
///
/// It is tied to the instruction set that was in use when it was made.
class PackedWeights {
 public:
  /// In bfloat16, `apply` takes rows that `to_pairs` made. A row of odd length must be followed by
  /// a finite value.
  PackedWeights(std::size_t outputs, std::size_t inputs, Precision precision = Precision::kFloat32);

  Precision precision() const { return form_.precision; }

  /// `weights` is [output][input].
  void pack(const float* weights, const float* bias);
  /// y is [row][output].
  void apply(std::size_t rows, Rows<const float> x, float* y) const;

  /// The arrangement: [panel][step][vector][lane], with the bias as a panel's first step.
  struct Form {
    std::size_t outputs;
    std::size_t inputs;       ///< Or pairs of them.
    std::size_t group = 1;    ///< Lanes for each output, and inputs in each step.
    std::size_t vectors = 1;  ///< In each step.
    std::size_t lanes = 1;
    Precision precision = Precision::kFloat32;

    std::size_t panel_outputs() const { return vectors * lanes / group; }
    std::size_t panel_floats() const { return (1 + divide_up(inputs, group)) * vectors * lanes; }
  };

 private:
  std::size_t inputs_;
  Form form_;
  Buffer<float> values_;
  Buffer<float> pairs_;  // The weights in bfloat16, before they are packed.
};

/// Rounds values to bfloat16, in half as many floats. `to` may be `from`.
void to_pairs(const float* from, std::size_t count, float* to);

}  // namespace schuss::kernels

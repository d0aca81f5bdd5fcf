// y = W x + b for each of many rows x: the arithmetic that dense layers and convolutions share.
#pragma once

#include <span>
#include <string>

#include "schuss/kernels/multiply.h"
#include "schuss/kernels/packed_weights.h"
#include "schuss/models/net/program.h"
#include "schuss/optim/layout.h"

namespace schuss::net {

/// A weight tensor of shape [output][...] and a bias for each output.
class AffineWeights {
 public:
  AffineWeights(const std::string& layer, std::vector<std::size_t> shape, bool channels_last,
                Layout& layout);

  /// Uniform within 1 / sqrt(inputs).
  void initialize(std::span<float> weights, std::uint64_t seed) const;

  std::size_t outputs;
  std::size_t inputs;
  std::size_t weight_offset;
  std::size_t bias_offset;
};

/// The three products of one Program, for W stored as [output][input]. Each may be limited to a
/// range of outputs or inputs. y and dy have `outputs` values in a row.
class Affine {
 public:
  /// The weights meet about `uses` rows before they change. `per_group` says whether
  /// add_weight_gradient runs in per-group steps.
  Affine(const AffineWeights& weights, Program& program, std::size_t uses, bool per_group,
         kernels::Precision precision = kernels::Precision::kFloat32);

  /// Whether `forward` takes rows of bfloat16. It may, if it was given that precision.
  bool takes_pairs() const {
    return packed_ && packed_->precision() == kernels::Precision::kBfloat16;
  }

  /// Makes add_input_gradient read a copy of the weights whose rows start on cache lines. A load
  /// that straddles two lines costs double.
  void align_weights(Program& program);

  Share all_outputs() const { return {w_.outputs, 1, 0}; }
  Share all_inputs() const { return {w_.inputs, 1, 0}; }

  void forward(const Group& group, std::size_t rows, kernels::Rows<const float> x, float* y) const;
  /// Some of the outputs, from the weights as they are stored.
  void forward(const Group& group, std::size_t rows, kernels::Rows<const float> x, float* y,
               Share outputs) const;
  void add_input_gradient(const Group& group, std::size_t rows, const float* dy,
                          kernels::Rows<float> dx, Share outputs) const;
  void add_weight_gradient(const Group& group, std::size_t rows, kernels::Rows<const float> x,
                           const float* dy, Share outputs, Share inputs) const;

 private:
  AffineWeights w_;
  GradientSlot weight_slot_;
  GradientSlot bias_slot_;
  kernels::Rows<const float> aligned_ = {nullptr};
  std::shared_ptr<kernels::PackedWeights> packed_;  // Where packing is repaid.
};

}  // namespace schuss::net

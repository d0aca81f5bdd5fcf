// A part of a network that is only applied, and never trained.
#pragma once

#include <mutex>
#include <optional>

#include "schuss/models/net/layers/layer.h"

namespace schuss::net {

class FrozenLayers {
 public:
  /// `fill` sets the weights, which come zeroed. Throws Error if the layers do not fit the input.
  FrozenLayers(const Architecture& layers, Shape input,
               const std::function<void(const Layout&, std::span<float>)>& fill);

  const Architecture& architecture() const { return architecture_; }
  const Layout& layout() const { return layout_; }
  std::span<const float> weights() const { return weights_; }
  Shape output() const { return architecture_.back().output; }

  /// Fills `out` as [row][channel][y][x]. The weights stay packed until the precision changes. A
  /// row's result does not depend on the rows that come with it. Threads that call it take turns.
  void apply(const Examples& examples, std::span<const RowIndex> rows, std::span<float> out,
             kernels::Precision precision, ThreadPool& pool) const;

 private:
  void lay_out(Program& program) const;

  Architecture architecture_;
  Layout layout_;
  LayerPointer layers_;
  LayerPointer flatten_ = make_flatten();
  Buffer<float> weights_;
  mutable std::mutex mutex_;
  mutable std::optional<Program> program_;
  mutable kernels::Precision precision_ = kernels::Precision::kFloat32;  // Of `program_`.
};

}  // namespace schuss::net

// A ResNet from a file with timm's or torchvision's names, as a list of our layers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "schuss/io/array/safetensors.h"
#include "schuss/models/net/architecture.h"
#include "schuss/optim/layout.h"

namespace schuss {

/// Its depth and widths follow from the tensors. It ends at the pooled features, and each batch
/// normalisation is folded into the convolution before it.
class ResNet {
 public:
  /// Throws Error if the file holds anything else. It must outlive this.
  explicit ResNet(const Safetensors& file);

  /// Such as "ResNet-18".
  std::string name() const { return "ResNet-" + std::to_string(depth_); }
  const net::Architecture& layers() const { return layers_; }
  std::size_t blocks() const { return block_starts_.size(); }
  std::size_t blocks_in_last_stage() const { return last_stage_; }
  /// The place among the layers of the first of the last `count` blocks.
  std::size_t start_of_last(std::size_t count) const { return block_starts_[blocks() - count]; }

  /// Sets the weights of a run of the layers, whose tensors are those of the whole network from
  /// `first_tensor` on.
  void fill(std::size_t first_tensor, const Layout& layout, std::span<float> weights) const;

 private:
  struct Source {
    std::string convolution;
    std::string normalisation;
  };

  bool has(const std::string& name) const;
  net::LayerSpec add_convolution(const Source& source, std::size_t inputs, std::size_t stride);
  void add_block(const std::string& name, std::size_t stride);
  void refuse_other_tensors() const;
  [[noreturn]] void refuse(const std::string& reason) const;

  const Safetensors& file_;
  std::string prefix_;  // Such as the "module." of a DataParallel.
  net::Architecture layers_;
  std::vector<Source> sources_;  // In the order of a Layout.
  std::vector<std::size_t> block_starts_;
  std::size_t last_stage_ = 0;
  std::size_t channels_ = 0;  // That the layers so far give.
  std::size_t depth_ = 2;     // By custom it counts the first and last layers, and no shortcut.
};

}  // namespace schuss

// What timm's config.json says of the weights beside it, and their tensors do not show.
#pragma once

#include <array>
#include <filesystem>

namespace schuss {

struct TimmConfig {
  /// Of each channel, for values from 0 to 1. Most networks were trained with these, ImageNet's.
  std::array<double, 3> means = {0.485, 0.456, 0.406};
  std::array<double, 3> deviations = {0.229, 0.224, 0.225};
  /// As in Crop. These are what timm's own recipes have. Weights from torchvision have others.
  double crop_share = 0.95;
  bool is_bilinear = false;

  /// The defaults, unless the file is a model.safetensors and has a config.json beside it. Throws
  /// Error if that is damaged, or names an anti-aliased ResNet.
  static TimmConfig beside(const std::filesystem::path& weights);
};

}  // namespace schuss

// The layers of a pretrained network that stay frozen. They are a part of a model's preprocessing,
// so any model can be the head, and a model file holds them beside its own weights.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "schuss/data/extractor.h"
#include "schuss/io/array/safetensors.h"
#include "schuss/models/net/frozen_layers.h"

namespace schuss {

class Backbone final : public Extractor {
 public:
  /// A model file has this in its metadata, and this before the names of the frozen tensors.
  static constexpr const char* kKey = "schuss.frozen";
  static constexpr const char* kPrefix = "frozen.";

  struct Parts {
    std::string name;  ///< Of the architecture.
    Crop crop;
    Scaling scaling;  ///< For values from 0 to 255.
    std::unique_ptr<net::FrozenLayers> frozen;
    /// The later layers, as they were pretrained, if they are to be fine-tuned. A model has them as
    /// its own first layers, so one that is loaded has none here.
    std::unique_ptr<net::FrozenLayers> later;
    kernels::Precision training_precision = kernels::Precision::kFloat32;
    /// What it was made from. Equal origins give equal features.
    std::string origin;
  };

  explicit Backbone(Parts parts) : parts_(std::move(parts)) {}

  /// That of a model file, or null if it has none. Throws Error with the reason alone.
  static std::shared_ptr<const Backbone> stored_in(
      const Safetensors& file, kernels::Precision training_precision = kernels::Precision::kFloat32,
      std::string origin = "");
  /// Its entry in the metadata.
  std::string description() const;

  /// Null if the data, or the model's training data, went through none.
  static const Backbone* of(const FileLayout& layout) {
    return dynamic_cast<const Backbone*>(layout.extractor.get());
  }

  const Parts& parts() const { return parts_; }
  /// What so many images have taken, at the mean speed so far.
  double seconds_for(std::size_t images) const;

  Crop input() const override { return parts_.crop; }
  Shape output() const override { return parts_.frozen->output(); }
  std::string summary() const override;
  Images apply(const Images& images, Use use, ThreadPool& pool,
               const std::function<void(std::size_t)>& on_block) const override;

 private:
  Parts parts_;
  mutable std::atomic<double> seconds_ = 0;
  mutable std::atomic<std::size_t> images_ = 0;
};

}  // namespace schuss

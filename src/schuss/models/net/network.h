#pragma once

#include "schuss/models/family.h"
#include "schuss/models/net/layers/input.h"
#include "schuss/models/net/layers/layer.h"
#include "schuss/models/net/loss.h"

namespace schuss::net {

/// A list of layers as a Model. Its scores are logits, or predictions in the user's units.
class Network final : public Model {
 public:
  /// Throws Error if the layers do not fit the problem.
  Network(const Architecture& layers, const Problem& problem, double label_smoothing = 0,
          Augmentation augmentation = {},
          kernels::Precision precision = kernels::Precision::kFloat32);

  /// With every layer's name and shapes.
  const Architecture& architecture() const { return architecture_; }

  /// None for classes.
  const std::optional<RegressionHead>& head() const { return loss_.head; }

  std::string spec() const override { return to_text(architecture_); }
  const Layout& layout() const override { return layout_; }
  std::size_t outputs() const override { return architecture_.back().output.size(); }

  void initialize(std::span<float> weights, const Examples& examples,
                  std::span<const RowIndex> rows, std::uint64_t seed,
                  ThreadPool& pool) const override;
  std::unique_ptr<Objective> objective(const Examples& examples, ThreadPool& pool) const override;
  double loss_ceiling(double first_loss, double heaviest_row) const override;
  std::unique_ptr<Scorer> scorer(std::span<const float> weights) const override;
  double loss(std::span<const float> scores, const Examples& examples, RowIndex row) const override;
  bool to_probabilities(std::span<float> scores) const override;

  /// Scores each image's mirror image.
  std::unique_ptr<Scorer> mirrored_scorer(std::span<const float> weights) const;

 private:
  class Training;
  class Scoring;

  Traced emit_forward(Program& program, Augmentation augmentation) const;

  Architecture architecture_;
  LossSettings loss_;
  Augmentation augmentation_;
  kernels::Precision precision_;  // In training. Scores are always float32.
  Layout layout_;
  LayerPointer layers_;
};

}  // namespace schuss::net

// Feature scaling that only a run can see. It changes the way to the optimum, and not the optimum.
//
// A model starts with scores = W x + b. On x' = (x - centre) * scale it computes the same with
// W' = W / scale and b' = b + W centre. So a run converts the weights as it starts and ends, and a
// penalty on W becomes one on W' whose strength differs from feature to feature.
#pragma once

#include <span>

#include "schuss/models/family.h"
#include "schuss/models/feature_moments.h"

namespace schuss {

class Preconditioner {
 public:
  /// What limits the choice of a scaling.
  struct Terms {
    double l2 = 0;  ///< No feature is scaled up so far that this would outweigh its data.
    bool may_centre = true;
    bool more_to_come = false;
  };

  /// One that changes nothing.
  Preconditioner() = default;
  explicit Preconditioner(Scaling scaling) : scaling_(std::move(scaling)) {}

  /// Whether the examples are a matrix that preprocessing has left unscaled.
  static bool applies_to(const Examples& examples);

  /// Both change nothing where the features are well enough as they are. Features of like size
  /// share one scale, which keeps the penalty even and a sparse step cheap. The second fills
  /// `moments`.
  static Preconditioner from(const FeatureMoments& moments, const Examples& examples, Terms terms);
  static Preconditioner find(const Examples& examples, std::span<const RowIndex> rows, Terms terms,
                             FeatureMoments& moments);

  /// An outlier on its own class's side does not bear on a classifier's optimum, so it must not set
  /// its column's scale. `guard_steps` then clips the gradients, for one on the other side.
  static FeatureMoments::Care care_for(const Examples& examples);
  void guard_steps(const FeatureMoments& moments, TrainerOptions& options) const;

  const Scaling& scaling() const { return scaling_; }
  bool is_identity() const { return scaling_.scale.empty(); }
  /// Whether a run would hardly do better with `other`.
  bool is_near(const Preconditioner& other) const;

  Examples scaled(Examples examples) const;

  /// The layout's first two tensors must be W and b. Throws UsageError if they are not.
  void to_scaled(const Layout& layout, std::span<float> weights) const;
  void to_original(const Layout& layout, std::span<float> weights) const;
  /// Restates a penalty on W as one on W'.
  void scale_penalty(const Layout& layout, TrainerOptions& options) const;

  /// The squared length of a typical scaled row, and more of that kind.
  StreamProfile profile(const FeatureMoments& moments) const;

 private:
  Scaling scaling_;
};

/// The scale of all features, if they have the same.
std::optional<double> shared_scale(const Scaling& scaling);

}  // namespace schuss

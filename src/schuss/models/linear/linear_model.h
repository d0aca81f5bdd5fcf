// scores = weight x + bias, with "weight" stored as [outputs][features] and "bias" as [outputs].
// Two classes share one output, which speaks for the second class. Any regression but a
// plain one then goes through a RegressionHead.
#pragma once

#include <string>
#include <vector>

#include "schuss/models/family.h"
#include "schuss/models/linear/loss.h"

namespace schuss::linear {

/// A linear model as a function of the values as stored, with the scaling multiplied in.
struct Coefficients {
  std::vector<double> weights;  ///< [output][feature]
  std::vector<double> intercepts;
};

class LinearModel final : public Model {
 public:
  LinearModel(std::string spec, const Loss& loss, const Problem& problem,
              const ModelOptions& options);

  std::string spec() const override { return spec_; }
  const Layout& layout() const override { return layout_; }
  /// With two classes, the first one's score is always 0.
  std::size_t outputs() const override { return std::max(loss_.classes, loss_.width()); }

  void initialize(std::span<float> weights, const Examples& examples,
                  std::span<const RowIndex> rows, std::uint64_t seed,
                  ThreadPool& pool) const override;
  std::unique_ptr<Objective> objective(const Examples& examples, ThreadPool& pool) const override;
  double loss_ceiling(double first_loss, double heaviest_row) const override;
  std::unique_ptr<Scorer> scorer(std::span<const float> weights) const override;
  double loss(std::span<const float> scores, const Examples& examples, RowIndex row) const override;
  bool to_probabilities(std::span<float> scores) const override;
  bool is_convex() const override { return true; }

  const Loss& loss_function() const { return loss_; }
  Coefficients coefficients(std::span<const float> weights, const Scaling& scaling) const;

 private:
  std::string spec_;
  Loss loss_;
  TargetMoments targets_;
  bool start_at_mean_;
  Layout layout_;
};

/// The median, and a standard deviation that outliers do not move: of some values, or of a sample
/// of the targets.
TargetMoments robust_moments(std::vector<double> values);
TargetMoments robust_moments(const Examples& examples, std::span<const RowIndex> rows);

}  // namespace schuss::linear

// The default model for tables: several small networks, trained side by side on the same batches.
//
// Each member holds out one fold of the rows. What it scores on those sets how strongly all members
// are regularised as the run goes, and calibrates them at its end. A row's score is
//
//   baseline + calibration * (the members' mean score - baseline) + slopes . excess
//
// where `excess` is how far each number lies beyond its knots, at which the members level off. If a
// field drifts, there are further members for the rows beyond it: see forecast.h. Quantiles are
// then shifted: see intervals.h.
#pragma once

#include <vector>

#include "schuss/models/ensemble/member.h"
#include "schuss/models/regression_head.h"

namespace schuss::ensemble {

/// What the spec "ensemble(MEMBERS,WIDTH,EMBEDDING)" says.
struct Size {
  std::size_t members;
  std::size_t width;      ///< Of each hidden layer.
  std::size_t embedding;  ///< The most inputs that a field gives.

  std::string spec() const;
};

class Ensemble final : public Model {
 public:
  /// Offsets of the tensors that belong to no member.
  struct Shared {
    std::size_t regularization;  ///< Its exponential scales weight decay and dropout.
    std::size_t rows;            ///< The number that training started on.
    std::size_t baseline;        ///< The scores of a guess.
    std::size_t calibration;
    std::size_t slopes;    ///< For each valued slot. 0 unless the scores move together.
    std::size_t forecast;  ///< The forecasters' share in the score of a row that has drifted.
    std::size_t shifts;    ///< For each target's each quantile, if there are any.
  };

  Ensemble(Size size, const Problem& problem, double label_smoothing);

  std::string spec() const override { return size_.spec(); }
  const Layout& layout() const override { return layout_; }
  std::size_t outputs() const override { return classes_ > 0 ? classes_ : head_.scores(); }

  void initialize(std::span<float> weights, const Examples& examples,
                  std::span<const RowIndex> rows, std::uint64_t seed,
                  ThreadPool& pool) const override;
  std::unique_ptr<Objective> objective(const Examples& examples, ThreadPool& pool) const override;
  double loss_ceiling(double first_loss, double heaviest_row) const override;
  /// Sets the calibration, the slopes, the forecast and the shifts, and balances a log link.
  void finish(std::span<float> weights, const Examples& examples, std::span<const RowIndex> rows,
              ThreadPool& pool) const override;
  std::unique_ptr<Scorer> scorer(std::span<const float> weights) const override;
  /// The voters of each fold.
  std::vector<HeldOutPart> held_out_parts(std::span<const float> weights, const Examples& examples,
                                          std::span<const RowIndex> rows,
                                          ThreadPool& pool) const override;
  double loss(std::span<const float> scores, const Examples& examples, RowIndex row) const override;
  bool to_probabilities(std::span<float> scores) const override;

  const Embedding& embedding() const { return embedding_; }
  std::span<const Member> members() const { return members_; }
  /// Those that the spec counts, which come first.
  std::span<const Member> voters() const { return members().first(size_.members); }
  /// Later voters hold out the same folds again.
  std::span<const Member> voter_of_each_fold() const {
    return voters().first(std::min(size_.members, kFolds));
  }
  /// With drift, two members that hold out the late rows. The second is stationary.
  std::span<const Member, 2> probes() const { return members().subspan(size_.members).first<2>(); }
  /// With drift, stationary members that learn from all rows.
  std::span<const Member> forecasters() const {
    return members().subspan(std::min(size_.members + 2, members_.size()));
  }
  const Shared& shared() const { return shared_; }
  TargetMoments targets() const { return targets_; }
  /// A member's scores for a row. Two classes share one, and a target is standardised.
  std::size_t scores() const { return classes_ == 2 ? 1 : outputs(); }
  /// Whether all scores speak of one quantity, so that a trend moves them together.
  bool scores_move_together() const { return classes_ <= 2 && head_.regression().targets() == 1; }
  bool is_regression() const { return classes_ == 0; }
  const RegressionHead& head() const { return head_; }

  /// Returns the loss of a member's scores, and replaces them with its gradient. Labels are
  /// smoothed only if the member `learns` from the row.
  double differentiate(std::span<float> scores, const Examples& examples, RowIndex row,
                       bool learns) const;

 private:
  Size size_;
  std::size_t classes_;
  TargetMoments targets_;
  RegressionHead head_;
  bool sees_a_sample_;  // Of a stream, whose totals that does not tell.
  float label_smoothing_;
  Embedding embedding_;
  Layout layout_;
  Shared shared_{};
  std::vector<Member> members_;
};

}  // namespace schuss::ensemble

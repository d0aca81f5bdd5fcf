// A linear classifier in which a feature has weights for only the classes that it says something
// about, for one label to a row or several.
//
//     margins = weight x + bias
//     scores  = slope * margins + bend * max(margins - kKnee, 0) + shift
//
// Training sees the margins. The second line calibrates them: the probabilities are the softmax of
// the scores or, with several labels, the sigmoid of each.
#pragma once

#include <memory>
#include <vector>

#include "schuss/models/sparse_linear/support.h"
#include "schuss/preprocess/growth.h"

namespace schuss::sparse_linear {

inline constexpr const char* kName = "sparse-linear";
inline constexpr float kKnee = -0.5F;
/// A feature with a larger value is much of its row, as a category is. Dropout and naive Bayes,
/// which suit words, leave it alone.
inline constexpr float kLargestWord = 0.7F;

/// What the default training adds to the plain loss.
struct Recipe {
  float dropout = 0;  ///< The chance that a step does without a feature of small value.
  float lead = 0;     ///< By how much a row's class must lead the others, for a softmax.

  /// The run leaves these rows out, so that `finish` can calibrate on them. That then learns them.
  std::vector<RowIndex> held_rows;
  /// Their fingerprints in rising order, by which a stream's objective knows them.
  std::vector<std::uint64_t> held_prints;
  TrainerOptions for_held_rows;
};

/// The parts of a model's weights.
template <class Float>
struct Parts {
  Parts(const Layout& layout, std::span<Float> all)
      : weights(of(layout, 0, all)),
        biases(of(layout, 1, all)),
        slope(of(layout, 2, all)[0]),
        bend(of(layout, 3, all)[0]),
        shifts(of(layout, 4, all)) {}

  std::span<Float> weights;
  std::span<Float> biases;
  Float& slope;
  Float& bend;
  std::span<Float> shifts;

 private:
  static std::span<Float> of(const Layout& layout, std::size_t tensor, std::span<Float> all) {
    return all.subspan(layout.tensors()[tensor].offset, layout.tensors()[tensor].size());
  }
};

class SparseLinearModel final : public Model {
 public:
  /// `recipe` may be null.
  SparseLinearModel(Support support, bool multi_label, std::shared_ptr<const Recipe> recipe);

  std::string spec() const override { return kName; }
  const Layout& layout() const override { return layout_; }
  std::size_t outputs() const override { return support_.classes(); }

  void initialize(std::span<float> weights, const Examples& examples,
                  std::span<const RowIndex> rows, std::uint64_t seed,
                  ThreadPool& pool) const override;
  std::unique_ptr<Objective> objective(const Examples& examples, ThreadPool& pool) const override;
  void finish(std::span<float> weights, const Examples& examples, std::span<const RowIndex> rows,
              ThreadPool& pool) const override;
  std::unique_ptr<Scorer> scorer(std::span<const float> weights) const override;
  double loss(std::span<const float> scores, const Examples& examples, RowIndex row) const override;
  bool to_probabilities(std::span<float> scores) const override;
  std::span<const std::uint32_t> support() const override { return support_.stored(); }

  const Support& pairs() const { return support_; }
  bool is_multi_label() const { return multi_label_; }

 private:
  void learn_held_rows(std::span<float> weights, const Examples& examples, ThreadPool& pool) const;

  Support support_;
  bool multi_label_;
  std::shared_ptr<const Recipe> recipe_;
  Layout layout_;
};

struct GrownModel {
  std::shared_ptr<const Model> model;
  Buffer<float> weights;
};

/// A model with the same scores, which has room for the new features and classes of `growth`, and
/// for the pairs of `more` unless that is null.
GrownModel grow(const SparseLinearModel& earlier, std::span<const float> weights,
                const Growth& growth, const Support* more);

}  // namespace schuss::sparse_linear

// The network that knows the attacks of the training data. Class 0 is benign.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/detect/descent.h"
#include "schuss/detect/encoder.h"

namespace schuss::detect {

/// dense, relu, dense. It is empty in a detector that has seen no attack.
struct Classifier {
  std::vector<float> hidden_weights;  ///< [unit][feature]
  std::vector<float> hidden_biases;
  std::vector<float> output_weights;  ///< [class][unit]
  std::vector<float> output_biases;

  static Classifier fit(std::size_t classes, const Descent& descent);
  bool empty() const { return output_biases.empty(); }
};

/// Applies a classifier, on one thread. It looks categories up where the general network would
/// multiply by zeros, and it keeps the hidden units, to say which features decided.
class ClassifierPass {
 public:
  struct Opinion {
    float log_odds;      ///< Of an attack of any kind.
    std::uint32_t kind;  ///< The likeliest class other than 0.
  };

  /// `references` are [reference][feature]: the benign flows that `slopes` compares with.
  ClassifierPass(const Classifier& classifier, std::span<const float> references);

  /// Writes an opinion for each flow.
  void judge(const Tile& tile, Opinion* out);

  /// For a flow of the last tile: how much each feature's distance from a reference adds to the
  /// score of `kind` over that of benign, for each unit of that distance. The products sum to the
  /// whole difference (the rescale rule of DeepLIFT; Shrikumar et al. 2017).
  std::span<const float> slopes(std::size_t row, std::size_t reference, std::size_t kind);

 private:
  std::size_t units_;
  std::size_t classes_;
  Buffer<float> by_unit_;     // [unit][feature]
  Buffer<float> by_feature_;  // [feature][unit]
  Buffer<float> unit_biases_;
  Buffer<float> by_class_;    // [class][unit]
  Buffer<float> to_classes_;  // [unit][class]
  Buffer<float> class_biases_;
  Buffer<float> reference_sums_;  // [reference][unit]

  Buffer<float> sums_;  // [flow][unit], before the ReLU.
  Buffer<float> hidden_;
  Buffer<float> scores_;
  Buffer<float> unit_slopes_;
  Buffer<float> slopes_;
};

}  // namespace schuss::detect

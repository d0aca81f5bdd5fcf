// The network that knows the attacks of the training data. Class 0 is benign.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "schuss/detect/model/encoded_flows.h"
#include "schuss/detect/model/encoder.h"

namespace schuss::detect {

/// dense, relu, dense. It is empty in a detector that has seen no attack.
struct Classifier {
  std::vector<float> hidden_weights;  ///< [unit][feature]
  std::vector<float> hidden_biases;
  std::vector<float> output_weights;  ///< [class][unit]
  std::vector<float> output_biases;

  static Classifier fit(std::size_t classes, const EncodedFlows& encoded);
  bool empty() const { return output_biases.empty(); }
};

/// Applies a classifier, on one thread. It looks categories up where the general network would
/// multiply by zeros, and it keeps the hidden units, to say which features decided.
class ClassifierPass {
 public:
  struct Opinions {
    std::array<float, Tile::kRows> log_odds;  ///< Of an attack of any kind.
    std::array<float, Tile::kRows> attacks;   ///< The likeliest class other than 0, less 1.
  };

  /// `references` are [component][feature]: the benign flows that `blame` compares with. They must
  /// outlive it.
  ClassifierPass(const Classifier& classifier, const FlowEncoder& encoder,
                 std::span<const float> references);

  void judge(const Tile& tile, Opinions& out);
  /// For a flow of the last tile, the chance that it is the likeliest attack.
  float chance_of_likeliest(const Opinions& opinions, std::size_t row) const;

  /// For flows of the last tile, writes [suspect][field]: how much the field's difference from the
  /// reference adds to the score of the suspect's kind over that of benign. They sum to the whole
  /// increase in that margin (the rescale rule of DeepLIFT; Shrikumar et al. 2017).
  void blame(const Tile& tile, std::span<const Suspect> suspects, float* out);

 private:
  std::size_t units_;
  std::size_t attacks_;
  std::size_t width_;
  Buffer<float> by_unit_;     // [unit][feature]
  Buffer<float> by_feature_;  // [feature][unit]
  std::vector<float> origins_;
  Buffer<float> unit_biases_;  // At the origins.
  Buffer<float> margins_;      // [attack][unit]: its weights less those of benign.
  Buffer<float> margin_biases_;

  std::span<const float> references_;
  Buffer<float> reference_sums_;        // [component][unit], before the ReLU.
  Buffer<float> reference_categories_;  // [component][category][unit]: its part of those sums.

  Buffer<float> sums_;    // [flow][unit]
  Buffer<float> hidden_;  // [unit][flow], so that vectors are full however few the classes are.
  Buffer<float> scores_;  // [attack][flow]
  Buffer<float> unit_slopes_;
  Buffer<float> number_slopes_;
};

}  // namespace schuss::detect

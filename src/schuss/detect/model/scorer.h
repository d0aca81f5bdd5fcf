// Scores flows, and says why one scored high.
//
//     score = surprise + evidence of the host counts + 3 log(1 + e^2 * odds of an attack)
//
// The surprise is -log of the share of benign flows that are as unusual. The classifier can only
// add to it: it calls new attacks benign with great confidence, so its "no" is worth nothing.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "schuss/detect/detector.h"

namespace schuss::detect {

struct Verdict {
  float score;
  float surprise;
  float count_evidence;
  std::uint32_t cluster;      ///< The benign traffic that the flow is most like.
  std::uint32_t component;    ///< That or, if it is rare itself, the common traffic nearest to it.
  std::uint32_t likely_kind;  ///< 0 unless the classifier is sure of an attack's kind.
  std::uint32_t nearest_kind;
};

/// For one thread. The detector must outlive it.
class FlowScorer {
 public:
  static constexpr std::size_t kMostReasons = 3;

  explicit FlowScorer(const Detector& detector);

  /// Calls `use(flow, verdict)` for each flow in turn, and `use` may ask for that flow's reasons.
  template <class Use>
  void score(const FlowValues& flows, const Use& use) {
    for (first_ = 0; first_ < flows.rows; first_ += Tile::kRows) {
      score_tile(flows);
      for (std::size_t row = 0; row < tile_.rows; ++row) use(first_ + row, verdicts_[row]);
    }
  }

  template <class Use>
  void score(const FlowBlock& block, const Use& use) {
    score(coder_.values_of(block), use);
  }

  /// For a flow whose score is above the threshold: the fields that add most to it, the weightiest
  /// first.
  std::span<const std::uint32_t> reasons(std::size_t flow);

 private:
  struct Reasons {
    std::array<std::uint32_t, kMostReasons> fields;
    std::uint32_t count;
  };

  void score_tile(const FlowValues& flows);
  void classify(std::span<const MixtureCosts::Match> matches);
  const float* counts_of(std::size_t row) const;
  void share_blame();
  void find_reasons();

  const Detector& detector_;
  std::size_t fields_;
  BlockCoder coder_;
  MixtureCosts costs_;
  std::unique_ptr<ClassMargins> classifier_;  // Null if the detector knows no attack.

  const FlowValues* flows_ = nullptr;
  std::size_t first_ = 0;
  Tile tile_;
  Buffer<float> margins_;  // [attack][flow]
  std::array<Verdict, Tile::kRows> verdicts_{};
  // A tile's alerts are explained together, when the first is asked about.
  std::vector<Suspect> suspects_;
  Buffer<float> parts_;  // [suspect][field], as is the next.
  Buffer<float> blame_;  // Negated, so that the least is the weightiest.
  std::array<Reasons, Tile::kRows> reasons_{};
};

}  // namespace schuss::detect

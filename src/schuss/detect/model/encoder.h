// A flow's fields as the features that both models see.
//
// Counts span nine orders of magnitude, so each number becomes sign(x) log(1 + |x|), and is then
// centred and scaled by what benign flows have. A category is 1 in one of its features. Unlike the
// preprocessing of other tables, this keeps columns that never vary in training, and lets values
// lie far outside the training range: those are what give a new attack away.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/detect/logs/flow_parser.h"
#include "schuss/detect/model/vocabulary.h"
#include "schuss/kernels/flows.h"

namespace schuss::detect {

/// Flows with their numbers in their own units, and their categories as codes.
struct FlowValues {
  std::size_t rows = 0;
  std::vector<float> numbers;        ///< [flow][number]
  std::vector<std::uint32_t> codes;  ///< [flow][category]
};

/// No count is -1, and CIC's files use it in the same sense.
inline constexpr float kMissingNumber = -1;
/// Narrows numbers to floats, with kMissingNumber for NaN.
void plain_numbers(std::span<const double> numbers, float* out);

/// Encoded flows, few enough to stay in the cache with all that is computed from them.
struct Tile {
  static constexpr std::size_t kRows = 12 * kernels::kFlowsInGroup;

  std::size_t rows = 0;
  std::size_t number_count = 0;
  std::size_t category_count = 0;
  Buffer<float> numbers;           ///< [flow][number]
  std::vector<std::uint32_t> hot;  ///< [flow][category]: the feature that is 1.

  const float* numbers_of(std::size_t row) const { return numbers.data() + row * number_count; }
  std::span<const std::uint32_t> hot_of(std::size_t row) const {
    return {hot.data() + row * category_count, category_count};
  }

  /// Writes [flow][output], and may write for up to kRows flows.
  void apply(const kernels::Polynomials& polynomials, float* out) const;
  void write_features(std::size_t row, std::span<float> out) const;
};

/// A flow of a tile whose score is to be explained.
struct Suspect {
  std::uint32_t row;
  std::uint32_t component;  ///< The benign traffic that it is most like.
  std::uint32_t kind;       ///< The attack that it is most like.
};

struct FlowEncoder {
  std::vector<float> centres;
  std::vector<float> scales;
  std::vector<Vocabulary> vocabularies;

  /// Sets the centres and scales.
  void learn_scaling(const FlowValues& benign, std::size_t number_count);

  std::size_t width() const;
  /// Each field's first feature, and then their number.
  std::vector<std::size_t> field_starts() const;
  /// For each number, the value that models measure its feature from. Many counts are mostly 0, and
  /// for those it is the feature of 0, which lets scoring pass them over.
  std::vector<float> origins() const;
  double original(std::size_t number, float feature) const;

  /// Takes as many flows from `first` on as a tile holds.
  void encode(const FlowValues& flows, std::size_t first, Tile& out) const;
};

/// Takes the values from blocks, on one thread. The vocabularies must outlive it.
class BlockCoder {
 public:
  explicit BlockCoder(std::span<const Vocabulary> vocabularies);

  /// They last until the next call.
  const FlowValues& values_of(const FlowBlock& block);

 private:
  // A category's values are short and repeat, so most are found among these as two words.
  struct Recent {
    std::uint64_t head;
    std::uint64_t tail;
    std::uint32_t tag;  // The text's size and its category. It is never 0.
    std::uint32_t code;
  };

  std::uint32_t code_of(std::size_t category, std::string_view text);

  std::span<const Vocabulary> vocabularies_;
  Buffer<Recent> recent_;
  FlowValues values_;
};

}  // namespace schuss::detect

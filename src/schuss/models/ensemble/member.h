// One network of an ensemble: an embedding, two hidden layers with ReLU, and a linear output.
#pragma once

#include <array>
#include <span>
#include <string>

#include "schuss/models/ensemble/embedding.h"
#include "schuss/models/ensemble/folds.h"
#include "schuss/models/ensemble/walks.h"
#include "schuss/optim/layout.h"

namespace schuss::ensemble {

/// Where a member's weights are, and their sizes.
struct Member {
  struct Layer {
    std::size_t inputs;
    std::size_t outputs;
    std::size_t weight;  ///< Offsets in the flat vector. A hidden layer's matrix is [in][out], and
    std::size_t bias;    ///< the last one is [out][in].
  };
  static constexpr std::size_t kHidden = 2;

  /// Adds its tensors. The value at `regularization` scales their decay.
  Member(const std::string& name, const Embedding& embedding, std::size_t width,
         std::size_t outputs, std::size_t regularization, Layout& layout);

  /// Its scores start near `start`.
  void initialize(const Embedding& embedding, std::span<const float> start, Random random,
                  float* weights) const;

  Buffer<float> table(const Embedding& embedding, const float* weights) const;

  Folds held_out = 0;       ///< It does not learn from rows in these.
  bool stationary = false;  ///< Whether it does without the fields that drift.
  std::size_t embedding_weight;
  std::array<Layer, kHidden + 1> layers;
};

/// Takes a few examples through members of one shape, on one thread.
class Pass {
 public:
  static constexpr std::size_t kMostRows = 128;

  /// The first examples, one for each key, have their hidden units dropped with this chance.
  struct Dropout {
    float chance = 0;
    std::span<const std::uint32_t> keys;
  };

  Pass(const Embedding& embedding, const Member& like, std::size_t most_rows);

  std::size_t most_rows() const { return inputs_[0].size() / embedding_.stride(); }

  /// The examples and the rows must last until `take` is next called.
  void take(const Examples& examples, std::span<const RowIndex> rows);
  /// For scoring alone. The pass must have room for twice the rows.
  void take_walks(const Examples& examples, std::span<const RowIndex> rows,
                  std::span<const WalkStep> steps);
  const float* values_of(RowIndex row) { return embedding_.values_of(*examples_, row, found_); }

  /// Returns the scores, as [row][output]. `table` is from Embedding::make_table.
  std::span<float> forward(const Member& member, const float* weights, const float* table,
                           const Dropout& dropout);

  /// Adds the gradient of the examples that had dropout. The caller has replaced their scores with
  /// the loss's gradient.
  void backward(const Member& member, const float* weights, const Dropout& dropout, float* gradient,
                float* table_gradient);

 private:
  std::size_t stride(const Member& member, std::size_t layer) const {
    return layer == 0 ? embedding_.stride() : member.layers[layer].inputs;
  }

  void multiply_hidden(const Member& member, const float* weights, std::size_t layer,
                       std::size_t rows, float* sums) const;

  const Embedding& embedding_;
  const Examples* examples_ = nullptr;
  std::span<const RowIndex> rows_;
  Walks walks_;
  Embedding::Found found_;
  std::array<Buffer<float>, Member::kHidden + 1> inputs_;  // Of each layer.
  Buffer<float> scores_;
  std::array<Buffer<float>, 2> slopes_;  // Of the loss, at one layer's inputs and its outputs.
  Buffer<float> transposed_;
};

}  // namespace schuss::ensemble

// Divides the difference between two rows' scores among their fields, by the rescale rule of
// DeepLIFT (Shrikumar et al. 2017). It costs about two forward passes, so it suits a stream.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

/// For a classifier whose fields have no trend or drift, on one thread.
class Attribution {
 public:
  /// Why does this row favour this class over class 0 more than that reference does?
  struct Question {
    RowIndex row;
    RowIndex reference;
    std::uint32_t label;
  };

  /// The model and the weights must outlive it.
  Attribution(const Ensemble& model, std::span<const float> weights, const Examples& references,
              std::size_t most_questions);

  /// Writes [question][field].
  void find(const Examples& examples, std::span<const Question> questions, float* out);

 private:
  /// Some rows in one member: their embeddings, and their hidden layers before the ReLU.
  using Trace = std::array<Buffer<float>, Member::kHidden + 1>;

  struct Voter {
    const Member& member;
    Buffer<float> table;
    std::array<Buffer<float>, Member::kHidden> transposed;  ///< [out][in]
    Buffer<float>
        margins;  ///< [class][unit]: its weights less those of class 0, as the mean has them.
    Trace references;
  };

  std::size_t stride(std::size_t layer) const { return layer == 0 ? embedding_.stride() : width_; }
  Trace trace_for(std::size_t rows) const;
  void forward(const Voter& voter, const Examples& examples, Trace& trace);
  void add_parts(const Voter& voter, std::span<const Question> questions);

  const Embedding& embedding_;
  const float* weights_;
  std::size_t width_;
  std::vector<Voter> voters_;

  std::vector<RowIndex> rows_;
  Embedding::Found found_;
  Trace trace_;
  Buffer<float> hidden_;  // Active units on the way forward, and slopes on the way back.
  Buffer<float> slopes_;
  Buffer<float> parts_;  // [question][input]
};

}  // namespace schuss::ensemble

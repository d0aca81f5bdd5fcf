// Turns a row of fields into a member's inputs, by a learnt vector for each field.
//
// A category has a vector for each level. A number has one for each knot, with straight lines
// between them and no change beyond the ends, and one for a missing value. A text has the sum of
// its terms' vectors, each times the term's value.
//
// The weights are not the table itself. Along a number's knots they are smoothed, so that each row
// teaches its neighbourhood, and the knots' own values are added to the first component.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/data/examples.h"
#include "schuss/kernels/embedding.h"
#include "schuss/preprocess/field.h"

namespace schuss::ensemble {

using kernels::kEmbeddingWidth;

class Embedding {
 public:
  /// A field's share of the rows' features, the table and the inputs.
  struct Slot {
    Field field;
    std::size_t feature;
    std::size_t first_row;
    std::size_t rows;
    std::size_t first_input;
    std::size_t inputs;
    std::vector<float> scales;  ///< For smoothing along the knots.

    /// How far a number lies beyond its knots. It is 0 for any other value.
    float excess(float value) const {
      const std::vector<float>& knots = field.knots;
      if (knots.empty() || std::isnan(value)) return 0;
      return std::clamp(value - std::clamp(value, knots.front(), knots.back()), -most_excess(),
                        most_excess());
    }
    /// Only a time has reason to go very far. Another number there is more likely a code, such as
    /// -999.
    float most_excess() const {
      if (field.knots.empty()) return 0;
      return field.drifts ? std::numeric_limits<float>::max()
                          : 2 * (field.knots.back() - field.knots.front());
    }
    /// The last fifth of a drifting number's rows lie beyond this knot, roughly.
    std::size_t late_knot() const { return (field.knots.size() - 1) * 4 / 5; }
    float lateness(float value) const {
      return field.drifts && value > field.knots[late_knot()] ? value - field.knots[late_knot()]
                                                              : 0;
    }
  };

  /// What some examples have looked up, which the backward pass needs again.
  struct Found {
    Found(const Embedding& embedding, std::size_t examples);
    Buffer<std::int32_t> rows;
    Buffer<float> fractions;
    Buffer<float> values;  ///< Of one sparse row's fields.
  };

  /// No field gets more than `most_inputs` components of its vectors.
  Embedding(std::span<const Field> fields, std::size_t most_inputs);

  /// The fields of one value each, and then the texts.
  std::span<const Slot> slots() const { return slots_; }
  std::span<const Slot> valued_slots() const { return slots().first(valued_); }
  const Slot& slot_of(std::size_t feature) const { return slots_[slot_numbers_[feature]]; }
  bool has_drift() const;
  std::size_t inputs() const { return inputs_; }
  /// The floats between two examples' inputs.
  std::size_t stride() const { return round_up(inputs_ + kEmbeddingWidth - 1, 8); }
  std::size_t table_rows() const { return table_rows_; }
  std::size_t table_size() const { return table_rows_ * kEmbeddingWidth; }

  void initialize(float* weights, Random& random) const;
  /// In a `stationary` table, the vectors of drifting fields are zero.
  void make_table(const float* weights, bool stationary, float* table) const;
  /// Adds the table's gradient to the weights', and leaves it zeroed.
  void drain_gradient(float* table_gradient, bool stationary, float* weight_gradient) const;

  /// The value of each field that is no text. They last until `found` is next used.
  const float* values_of(const Examples& examples, RowIndex row, Found& found) const;
  /// Calls `visit(first input, place in the table, value)` for each term of a row.
  void for_each_term(const Examples& examples, RowIndex row, const auto& visit) const;
  void find(const Examples& examples, std::span<const RowIndex> rows, Found& found) const;
  void look_up(const Examples& examples, std::span<const RowIndex> rows, const Found& found,
               const float* table, float* inputs) const;
  void add_gradient(const Examples& examples, std::span<const RowIndex> rows, const Found& found,
                    const float* input_gradient, float* table_gradient) const;

 private:
  void add_slot(const Field& field, std::size_t feature, std::size_t most_inputs);
  void lay_out_places();
  kernels::Lookups lookups(const Found& found, std::size_t example) const;

  std::vector<Slot> slots_;
  std::vector<std::uint32_t> slot_numbers_;  ///< For each feature.
  std::size_t valued_ = 0;                   ///< The slots that are no texts.
  std::size_t inputs_ = 0;
  std::size_t table_rows_ = 0;

  // The lists of kernels::Places and kernels::Lookups.
  std::size_t padded_ = 0;
  std::vector<float> knots_, slopes_, direct_, last_, gap_;
  std::vector<std::uint32_t> depths_, starts_;
  std::vector<std::int32_t> first_;
};

void Embedding::for_each_term(const Examples& examples, RowIndex row, const auto& visit) const {
  if (valued_ == slots_.size()) return;
  const auto& sparse = std::get<SparseMatrix>(examples.features);
  std::size_t k = sparse.starts[row];
  for (const Slot& text : std::span(slots_).subspan(valued_)) {
    for (; k < sparse.starts[row + 1] && sparse.indices[k] < text.feature + text.rows; ++k) {
      if (sparse.indices[k] < text.feature) continue;
      visit(text.first_input, (text.first_row + sparse.indices[k] - text.feature) * kEmbeddingWidth,
            sparse.values[k]);
    }
  }
}

}  // namespace schuss::ensemble

// What a model keeps of its training rows, so that a prediction can be compared with the usual.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/sparse_rows.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

struct Background {
  /// The entries that are not zero, by rising feature.
  using Row = std::vector<SparseEntry>;
  struct Spread {
    std::uint32_t feature;
    float deviation;
  };

  /// For a linear model, the mean row. For others, rows that are made of each column's quantiles,
  /// in an order such that the first few are already a fair sample. Texts and wide sparse rows are
  /// compared with empty ones, so the model keeps none of them.
  std::vector<Row> rows;
  /// Of a linear model's features that move its scores most.
  std::vector<Spread> spreads;

  /// Whether the model's rows have columns, and it predicts a class or a number.
  static bool suits(const TrainedModel& trained);
  /// From some of `rows`, by their weights. It does not need their labels.
  static Background learn(const TrainedModel& trained, const Examples& examples,
                          std::span<const RowIndex> rows);

  /// Checks everything, and throws Error.
  static Background from_json(const Json& json, const Preprocessor& preprocessor);
  Json to_json() const;

  /// `rows` as `examples` would store them.
  std::vector<Row> rows_like(const Examples& examples) const;
};

/// Replaces `row` with a row of dense or sparse examples, as it is stored.
void read_entries(const Examples& examples, RowIndex index, Background::Row& row);

}  // namespace schuss

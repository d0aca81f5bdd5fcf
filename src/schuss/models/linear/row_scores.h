// The start of a visit to a row, which SGD and SDCA share.
#pragma once

#include <algorithm>
#include <span>

#include "schuss/models/linear/loss.h"
#include "schuss/models/row_reader.h"
#include "schuss/optim/sink.h"

namespace schuss::linear {

/// A linear model's weights and rows, for one thread.
struct RowScores {
  /// The layout holds the weights and then the biases. The examples must outlive this.
  RowScores(const Layout& layout, const Loss& of, const Examples& rows)
      : loss(of),
        examples(rows),
        weights(layout, 0, of.width()),
        biases(layout, 1, of.width()),
        trains_biases(layout.tensors()[1].role == Role::kBias) {}

  /// Fills the scores of rows[i], and returns its features, which last until the next call. The
  /// loading of later rows then overlaps the loss, which is one long chain of latencies.
  /// `prefetch_more(row)` may add to it.
  template <std::size_t kWidth, class Prefetch>
  [[gnu::always_inline]] FeatureRow score(std::span<const RowIndex> rows, std::size_t i, Sink& sink,
                                          std::span<float, kWidth> scores,
                                          const Prefetch& prefetch_more) {
    FeatureRow x = reader.read(rows[i], scratch);
    x.memo = memo.data();
    sink.read(biases, scores);
    sink.add_scores(weights, x, scores.data());
    reader.prefetch(rows, i);
    const RowIndex later = rows[std::min(i + 8, rows.size() - 1)];
    loss.prefetch(examples, later);
    prefetch_more(later);
    return x;
  }

  double weights_per_example() const {
    return (reader.profile().non_zeros + 1) * static_cast<double>(loss.width());
  }

  Loss loss;
  const Examples& examples;
  WeightTable weights;
  WeightTable biases;
  bool trains_biases;
  RowReader reader{examples};
  RowReader::Scratch scratch{reader};
  Buffer<float> memo{reader.columns()};
};

}  // namespace schuss::linear

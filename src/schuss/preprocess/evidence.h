// Tests of whether one column predicts some others, the responses, in a sample of rows. Guesses
// about a table are checked with these.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "schuss/data/examples.h"
#include "schuss/data/table.h"

namespace schuss {

/// Each row's group, numbered from 0.
struct RowGroups {
  std::vector<std::uint32_t> of_row;
  std::size_t count = 0;

  /// A group for each value, in rising order.
  static RowGroups by_value(std::span<const double> values);
  /// A group for each text that these rows have.
  static RowGroups by_text(const Texts& texts, std::span<const RowIndex> rows);
};

/// How the mean responses change from one group to the next.
struct GroupOrder {
  /// The correlation between neighbouring groups' means, less what noise adds: near 1 along a
  /// smooth curve, and near 0 if the order of the groups means nothing.
  double smoothness;
  /// The share of neighbours that differ by more than noise.
  double steps;
};

/// Gives the values mean 0 and variance 1, or makes them all 0. What is not finite becomes 0.
void standardise_sample(std::span<double> values);

class Evidence {
 public:
  /// `responses` is [response][row].
  explicit Evidence(std::vector<std::vector<double>> responses);
  /// The responses are the target, or indicators of the classes. Clustering has none.
  static Evidence of_labels(const Examples& answers, std::span<const RowIndex> rows);

  /// Whether some response rises or falls with `x`, which is standardised. This is a t-test that
  /// noise passes about once in 500 times.
  bool follows_line(std::span<const double> x) const;
  /// The same, or whether rows with similar `x` predict each other, as along any curve.
  bool follows_curve(std::span<const double> x) const;
  /// The share of the variance that is predicted for each row by the other rows of its group.
  /// Responses count as 0 where chance would explain that.
  double held_out_share(const RowGroups& groups) const;
  /// Nothing, if the groups predict no response.
  std::optional<GroupOrder> order_of(const RowGroups& groups) const;

  /// These subtract what a column predicts, so that later tests see only what is left.
  void remove_line(std::span<const double> x);
  void remove_groups(const RowGroups& groups);

 private:
  std::vector<std::vector<double>> responses_;
};

}  // namespace schuss

// Decides which rows are held out, for validation, for folds and for a study's test set.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/pipeline/options.h"

namespace schuss {

/// Both lists rise.
struct Fold {
  std::vector<RowIndex> train;
  std::vector<RowIndex> held;
};

/// Rows come in units that are never parted: those of one --group, or with one value of --split-by.
/// Under both options, time alone makes the units. Under neither, each row is a unit.
class Splitter {
 public:
  /// Throws Error if the options name a column that cannot serve.
  Splitter(const Dataset& data, const TrainOptions& options, ThreadPool& pool);

  /// Moves about that share of `rows` into the list that it returns: the latest units, or random
  /// ones. Both end up in rising order. Of units, only rows with a label and a weight are moved.
  std::vector<RowIndex> hold_out(std::vector<RowIndex>& rows, double share,
                                 std::uint64_t seed) const;

  /// Each row is held out once, and single rows are stratified by their labels. In order of time,
  /// there are `count` + 1 periods, and each but the first is held out from a model of those
  /// before.
  std::vector<Fold> folds(std::span<const RowIndex> rows, std::size_t count,
                          std::uint64_t seed) const;

  /// See Examples::groups. It is empty unless `rows` are of several groups.
  Array<std::uint32_t> number_groups(std::span<const RowIndex> rows) const;

 private:
  using Unit = std::vector<RowIndex>;

  /// In order of time, or else at random. Throws Error if there are fewer than `least`.
  std::vector<Unit> units_of(std::span<const RowIndex> rows, std::size_t least,
                             std::uint64_t seed) const;
  std::vector<RowIndex> hold_out_rows(std::vector<RowIndex>& rows, double share,
                                      std::uint64_t seed) const;
  void sort_by_label(std::span<RowIndex> rows) const;

  std::string source_;
  bool stratifies_;
  Array<double> labels_;               ///< Empty unless each row has one.
  Array<float> weights_;               ///< Likewise.
  std::vector<std::uint32_t> groups_;  ///< Each row's, or empty.
  std::vector<std::uint32_t> units_;   ///< Likewise. Under --split-by, later ones are higher.
  bool in_order_ = false;
  std::string unit_words_ = "rows";  ///< For messages.
};

}  // namespace schuss

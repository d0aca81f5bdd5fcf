// A uniform sample of a stream of rows of unknown length.
//
// Each row has a draw that follows from its number alone, and stays while that is below a bar,
// which is halved whenever the sample would outgrow its room. So the sample does not depend on how
// the rows were cut into pieces, or on which rank saw them, and data that fits is kept whole.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "schuss/base/communicator.h"
#include "schuss/base/split_mix.h"
#include "schuss/data/row_runs.h"

namespace schuss {

/// Rows 1, 2, 4, 8 and so on. Every sample has them, so they can tell whether data has changed.
constexpr bool is_landmark(std::size_t row) { return (row & (row + 1)) == 0; }

/// The bar, for any kind of row.
class SampleBar {
 public:
  /// `room` is in any unit, such as bytes or rows. Each `key` gives another sample.
  explicit SampleBar(std::size_t room, std::uint64_t key = 0) : room_(room), key_(key) {}

  /// Says how much more is about to go by. Returns whether the bar fell, so that rows must go.
  bool expect(std::size_t amount);
  bool admits(std::size_t row) const {
    return std::uint64_t{split_mix_draw(key_, row)} << halvings_ >> 32 == 0;
  }
  bool admits_all() const { return halvings_ == 0; }

 private:
  std::size_t room_;
  std::uint64_t key_;
  std::size_t total_ = 0;
  int halvings_ = 0;
};

struct Sample {
  RowRun rows;                    ///< In the order of the data.
  std::vector<RowIndex> numbers;  ///< Each one's place among all rows.
};

class RowSample {
 public:
  /// The first row of each label is kept too, so that no class is missed. Numbers that are not
  /// known to be classes count as such only while they might be. So is each row that more than
  /// doubles the range of a numeric column, the labels or the weights, so that no column is taken
  /// for a constant and no outlier comes as a surprise.
  RowSample(std::size_t room, bool labels_are_classes)
      : bar_(room), labels_are_classes_(labels_are_classes) {}

  /// Says how many more bytes of rows all ranks together are about to offer.
  void expect(std::size_t bytes);
  /// `first` is the number of the piece's first row.
  void offer(const RowRun& piece, std::size_t first);
  /// Gives every rank the same sample. It has no data if no piece was offered.
  Sample finish(Communicator& ranks) &&;

 private:
  struct Part {
    RowRun rows;
    std::vector<RowIndex> numbers;
  };

  bool stays(RowIndex number) const;
  void thin(Part& part) const;
  void note_new_labels(const Dataset& piece, std::size_t first);
  void note_outliers(const Dataset& piece, std::size_t first);
  void note_huge_entries(const SparseMatrix& matrix, std::size_t first);

  SampleBar bar_;
  bool labels_are_classes_;
  std::vector<Part> parts_;
  RowRun pattern_;  // No rows, but the columns of all.

  bool follows_labels_ = true;
  std::unordered_set<double> numbers_seen_;
  std::unordered_set<std::string> names_seen_;
  /// The range of one column in the rows that are kept for it.
  struct RangeWatch {
    double least = HUGE_VAL;
    double greatest = -HUGE_VAL;
    double low = HUGE_VAL;  ///< One range beyond each end.
    double high = -HUGE_VAL;

    bool is_widened_by(double value) { return (value < low || value > high) && widen(value); }
    bool widen(double value);
  };
  std::vector<RangeWatch> columns_;
  RangeWatch label_range_;
  RangeWatch weight_range_;
  float largest_entry_ = 0;  // In the rows that are kept of a wide sparse matrix.
  std::set<RowIndex> kept_;  // The rows that first showed a label, or widened a range.
};

}  // namespace schuss

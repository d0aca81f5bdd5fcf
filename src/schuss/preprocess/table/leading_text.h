// Weighs a table's free text against its other columns, by how well each predicts the labels.
#pragma once

#include <span>
#include <vector>

#include "schuss/preprocess/evidence.h"
#include "schuss/preprocess/table/column_guess.h"

namespace schuss {

class TextAndColumns {
 public:
  /// Whether the labels are classes, or a single target.
  static bool can_judge(const Examples& answers);

  /// `data` is the training data, with the numbers of every numeric column and date. `training` and
  /// `guesses` must outlive this.
  TextAndColumns(const TrainingRows& training, const Dataset& data,
                 std::span<const ColumnGuess> guesses, ThreadPool& pool);

  /// Whether the words predict much of the label, and far more than the other columns do.
  bool text_leads() const;
  /// The columns that show no sign of predicting. There are none if only a sample of the rows was
  /// tested: so many rows can make use of a weaker sign, and bear noise well.
  const std::vector<std::size_t>& idle_columns() const { return idle_; }

 private:
  double share_told_by_words() const;
  double share_told_by_a_pair() const;

  const TrainingRows& training_;
  std::span<const ColumnGuess> guesses_;
  std::size_t classes_;            // 0 for a regression.
  std::vector<RowIndex> rows_;     // A sample.
  std::vector<RowGroups> groups_;  // Of `rows_`, by each number, date and category.
  double share_told_by_each_ = 0;  // Summed over those columns.
  std::vector<std::size_t> idle_;
};

}  // namespace schuss

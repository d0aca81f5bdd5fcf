#include "schuss/preprocess/table/column_review.h"

#include <algorithm>
#include <numeric>

#include "schuss/base/quantile.h"
#include "schuss/base/text.h"
#include "schuss/preprocess/column_names.h"
#include "schuss/preprocess/evidence.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {
namespace {

// The review takes a millisecond or so: it looks at about this many values, in up to 4,096 rows.
constexpr std::size_t kReviewedValues = std::size_t{1} << 18;
constexpr int kMostSweeps = 6;

// One or two odd rows are no trend, however well a line fits them.
bool varies_in_many_rows(std::vector<double> values) {
  const double median = median_of(values);
  return std::ssize(values) - std::ranges::count(values, median) >=
         std::min<std::ptrdiff_t>(10, std::ssize(values) / 3);
}

class ColumnReview {
 public:
  ColumnReview(const TrainingRows& training, const Dataset& data, std::span<ColumnGuess> guesses,
               ThreadPool& pool)
      : training_(training),
        table_(std::get_if<Table>(&data.features)),
        guesses_(guesses),
        rows_(spread_sample(training.rows,
                            std::clamp<std::size_t>(kReviewedValues / guesses.size(), 200, 4096))),
        labels_(Evidence::of_labels(training.answers, rows_)),
        unexplained_(labels_),
        values_(guesses.size()),
        groups_(guesses.size()),
        trends_(guesses.size()),
        removed_(guesses.size()) {
    std::vector<std::size_t> numeric;
    for (std::size_t i = 0; i < guesses.size(); ++i) {
      const ColumnKind kind = guesses[i].kind;
      if (kind == ColumnKind::kCategory) groups_[i] = RowGroups::by_text(guesses[i].texts, rows_);
      if (is_numeric(i) || kind == ColumnKind::kIdentifier) numeric.push_back(i);
    }
    std::vector<NumberSample> samples = sample_numbers(data, numeric, rows_, pool);
    for (std::size_t i = 0; i < numeric.size(); ++i) {
      values_[numeric[i]] = std::exchange(samples[i], {}).with_zeros();
      standardise_sample(values_[numeric[i]]);
    }
  }

  std::vector<bool> run() && {
    explain_labels();
    // Of two columns that count alike, the one that is not named like an id gets the first chance.
    for (const bool named : {false, true}) {
      for (std::size_t i = 0; i < guesses_.size(); ++i) {
        if (guesses_[i].kind == ColumnKind::kIdentifier && has_name_of_id(i) == named)
          review_identifier(i, named);
      }
    }
    for (std::size_t i = 0; i < guesses_.size(); ++i) {
      if (!is_numeric(i)) continue;
      trends_[i] =
          (removed_[i] || labels_.follows_line(values_[i])) && varies_in_many_rows(values_[i]);
      if (!holds_codes(i)) continue;
      guesses_[i] = ColumnGuess::of_categories(table_->columns[i], training_);
      tell(i,
           "is taken for codes, since its values predict the label but their order does not; if "
           "they are amounts, give --numeric");
    }
    return std::move(trends_);
  }

 private:
  bool is_numeric(std::size_t i) const {
    return guesses_[i].kind == ColumnKind::kNumber || guesses_[i].kind == ColumnKind::kDate;
  }

  // pandas and R write their row names under an empty name.
  bool has_name_of_id(std::size_t i) const {
    const std::string& name = table_->columns[i].name;
    return is_named_like_an_id(name) ||
           (training_.data.layout.has_header && name == default_column_name(0));
  }

  void tell(std::size_t i, std::string_view what) const {
    const std::string name = quote(table_->columns[i].name);
    training_.doubts.push_back(fmt::format("the column {0} {1} {0}", name, what));
  }

  // Backfitting of an additive model, in which a column takes part once it proves to predict. A
  // weak column shows only when the strong ones are out of the way.
  void explain_labels() {
    bool grown = true;
    for (int sweep = 0; sweep < kMostSweeps && grown; ++sweep) {
      grown = false;
      for (std::size_t i = 0; i < guesses_.size(); ++i) {
        // The means of small groups would take the noise with them.
        const bool grouped = groups_[i].count > 0 && 4 * groups_[i].count <= rows_.size();
        if (!removed_[i]) {
          removed_[i] = is_numeric(i) ? unexplained_.follows_line(values_[i])
                                      : grouped && unexplained_.held_out_share(groups_[i]) > 0;
          grown = grown || removed_[i];
        }
        if (!removed_[i]) continue;
        grouped ? unexplained_.remove_groups(groups_[i]) : unexplained_.remove_line(values_[i]);
      }
    }
  }

  // Free text is not tested, and is assumed to predict.
  bool others_predict() const {
    for (std::size_t i = 0; i < guesses_.size(); ++i) {
      if (removed_[i] || guesses_[i].kind == ColumnKind::kText) return true;
      if (is_numeric(i) && labels_.follows_curve(values_[i])) return true;
      if (groups_[i].count > 0 && labels_.held_out_share(groups_[i]) > 0) return true;
    }
    return false;
  }

  // Along the column, whether the classes come in long runs or the target never turns back.
  bool sorts_the_labels(std::size_t i) const {
    constexpr std::size_t kLongRun = 50;
    std::vector<std::size_t> order(rows_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t place) { return values_[i][place]; });
    const Examples& answers = training_.answers;
    std::vector<double> labels;
    labels.reserve(order.size());
    for (const std::size_t place : order) {
      const RowIndex row = rows_[place];
      labels.push_back(answers.classes.empty() ? double{answers.targets[row]}
                                               : answers.classes[row]);
    }
    if (answers.classes.empty())
      return std::ranges::is_sorted(labels) || std::ranges::is_sorted(labels, std::greater());
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    return labels.size() * kLongRun <= order.size() ||
           labels.size() == RowGroups::by_value(labels).count;
  }

  // A dose that counts 1, 2, 3 predicts the response, but so does the row number of a file that is
  // sorted by its label. Held-out rows cannot tell the two apart. So a column that is named like an
  // id, or that sorts the labels, is used only if there is nothing else to learn from.
  void review_identifier(std::size_t i, bool named) {
    if (!unexplained_.follows_curve(values_[i])) return;
    const bool sorts = sorts_the_labels(i);
    if ((named && sorts) || ((named || sorts) && others_predict())) {
      return tell(i,
                  "is left out: it predicts the label, but seems to do so only through the order "
                  "of the rows; if it is a measurement, give --numeric");
    }
    guesses_[i] = {ColumnKind::kNumber};
    tell(i,
         "looks like a row number or an identifier, but is used since it predicts the label; if "
         "that is only through the order of the rows, give --ignore");
    explain_labels();
  }

  // Such as zip codes: rows with the same value agree, and those with the next value do not.
  bool holds_codes(std::size_t i) const {
    // Bins can follow a few values in any order, and a few more that count up.
    constexpr std::size_t kLeastCodes = 8;
    constexpr std::size_t kLeastCountingCodes = 25;
    if (table_ == nullptr || training_.options.scale != "auto") return false;
    const Column& column = table_->columns[i];
    if (column.use != ColumnUse::kAuto || guesses_[i].kind != ColumnKind::kNumber ||
        !is_whole_column(column, rows_)) {
      return false;
    }
    std::vector<double> present;
    for (const RowIndex row : rows_) {
      if (!std::isnan(column.numbers[row])) present.push_back(column.numbers[row]);
    }
    if (present.empty()) return false;
    const auto [least, greatest] = std::ranges::minmax(present);
    if (greatest - least < 2 * kLeastCodes) return false;  // This spares most columns a sort.
    const RowGroups groups = RowGroups::by_value(values_[i]);
    if (groups.count < kLeastCodes || 4 * groups.count > rows_.size()) return false;
    if (groups.count < kLeastCountingCodes && greatest - least < 2.0 * groups.count) return false;
    const auto is_jumbled = [&](const Evidence& evidence) {
      const std::optional<GroupOrder> order = evidence.order_of(groups);
      return order && order->smoothness < 0.3 && order->steps > 1.0 / 3;
    };
    return is_jumbled(labels_) || (!removed_[i] && is_jumbled(unexplained_));
  }

  const TrainingRows& training_;
  const Table* table_;  // Null for a matrix.
  std::span<ColumnGuess> guesses_;
  std::vector<RowIndex> rows_;
  Evidence labels_;
  Evidence unexplained_;  // The labels, less what the `removed_` columns predict.

  // For each column:
  std::vector<std::vector<double>> values_;  // Standardised, if it has numbers.
  std::vector<RowGroups> groups_;            // If it has categories.
  std::vector<bool> trends_;
  std::vector<bool> removed_;
};

}  // namespace

std::vector<bool> review_columns(const TrainingRows& training, const Dataset& data,
                                 std::span<ColumnGuess> guesses, ThreadPool& pool) {
  if (training.task == Task::kClustering) return std::vector<bool>(guesses.size());
  return ColumnReview(training, data, guesses, pool).run();
}

}  // namespace schuss

#include "schuss/preprocess/table/leading_text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "schuss/preprocess/table/number_sample.h"
#include "schuss/preprocess/text/terms.h"

namespace schuss {
namespace {

constexpr std::size_t kTestedRows = std::size_t{1} << 15;

// For each distinct set of terms, its row. A copy of a row would give that row's label away.
using Documents = std::map<std::vector<std::uint64_t>, RowIndex>;

Documents documents_in(std::span<const ColumnGuess> guesses, std::span<const RowIndex> rows) {
  Documents documents;
  TermCutter cutter;
  for (const RowIndex row : rows) {
    std::vector<std::uint64_t> keys;
    for (const ColumnGuess& guess : guesses) {
      if (guess.kind != ColumnKind::kText) continue;
      std::ranges::transform(cutter.cut(guess.texts[row], Alphabet::of(), /*with_ngrams=*/false),
                             std::back_inserter(keys), &Term::key);
    }
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    documents.emplace(std::move(keys), row);
  }
  return documents;
}

// Of the errors of always guessing the commonest class, the share that naive Bayes avoids when it
// learns from all the documents but the one that it judges.
double share_told_by_naive_bayes(const Documents& documents, const Examples& answers,
                                 std::size_t classes) {
  constexpr double kPriorCount = 0.3;  // Of each term, in a class of the mean size.
  std::vector<double> sizes(classes);
  std::unordered_map<std::uint64_t, std::map<std::int32_t, double>> counts;
  for (const auto& [keys, row] : documents) {
    const std::int32_t own = answers.classes[row];
    ++sizes[own];
    for (const std::uint64_t key : keys) ++counts[key][own];
  }
  const auto all = static_cast<double>(documents.size());
  const double prior = kPriorCount * static_cast<double>(classes) / all;
  double right = 0;
  std::vector<double> scores(classes);
  for (const auto& [keys, row] : documents) {
    const std::int32_t own = answers.classes[row];
    std::ranges::transform(sizes, scores.begin(), [](double size) { return std::log(size); });
    for (const std::uint64_t key : keys) {
      for (const auto& [k, count] : counts[key])
        scores[k] += std::log1p((k == own ? count - 1 : count) / (prior * sizes[k]));
    }
    right += std::ranges::max_element(scores) - scores.begin() == own ? 1 : 0;
  }
  const double commonest = std::ranges::max(sizes);
  return (right - commonest) / std::max(all - commonest, 1.0);
}

// The share of the targets' variance that goes with a score: the sum, over a document's terms, of
// the mean target of the other documents that have the term.
double share_told_by_term_means(const Documents& documents, const Examples& answers) {
  constexpr double kPriorCount = 10;  // Of imagined documents at the mean.
  struct Tally {
    double count = 0;
    double sum = 0;
  };
  std::vector<double> targets;
  targets.reserve(documents.size());
  for (const auto& [keys, row] : documents) targets.push_back(answers.targets[row]);
  standardise_sample(targets);
  std::unordered_map<std::uint64_t, Tally> tallies;
  for (std::size_t i = 0; const auto& [keys, row] : documents) {
    for (const std::uint64_t key : keys) {
      Tally& tally = tallies[key];
      tally = {tally.count + 1, tally.sum + targets[i]};
    }
    ++i;
  }
  std::vector<double> scores(targets.size());
  for (std::size_t i = 0; const auto& [keys, row] : documents) {
    for (const std::uint64_t key : keys) {
      const auto [count, sum] = tallies[key];
      scores[i] += (sum - targets[i]) / (count - 1 + kPriorCount);
    }
    scores[i++] /= std::sqrt(static_cast<double>(keys.size() + 1));
  }
  standardise_sample(scores);
  const double correlation =
      std::transform_reduce(scores.begin(), scores.end(), targets.begin(), 0.0) /
      static_cast<double>(scores.size());
  return correlation > 0 ? correlation * correlation : 0;
}

// A column may move targets that have a long tail, or only their spread, as quantiles need.
Evidence ranks_and_spread(const Examples& answers, std::span<const RowIndex> rows) {
  std::vector<double> ranks;
  ranks.reserve(rows.size());
  for (const RowIndex row : rows) ranks.push_back(answers.targets[row]);
  std::ranges::copy(RowGroups::by_value(ranks).of_row, ranks.begin());
  standardise_sample(ranks);
  std::vector<double> spread(ranks.size());
  std::ranges::transform(ranks, spread.begin(), [](double rank) { return std::abs(rank); });
  return Evidence({std::move(ranks), std::move(spread)});
}

// Runs of neighbouring values, and a group for the missing ones.
RowGroups ranges_of(std::vector<double> values) {
  constexpr std::size_t kRanges = 16;
  std::ranges::replace_if(
      values, [](double x) { return std::isnan(x); }, HUGE_VAL);
  RowGroups groups = RowGroups::by_value(values);
  for (std::size_t i = 0; i < values.size(); ++i)
    groups.of_row[i] = values[i] == HUGE_VAL ? kRanges : groups.of_row[i] * kRanges / groups.count;
  groups.count = kRanges + 1;
  return groups;
}

}  // namespace

bool TextAndColumns::can_judge(const Examples& answers) {
  return !answers.classes.empty() || (!answers.targets.empty() && answers.target_count == 1);
}

TextAndColumns::TextAndColumns(const TrainingRows& training, const Dataset& data,
                               std::span<const ColumnGuess> guesses, ThreadPool& pool)
    : training_(training),
      guesses_(guesses),
      classes_(training.answers.classes.empty() ? 0
                                                : std::ranges::max(training.answers.classes) + 1),
      rows_(spread_sample(training.rows, kTestedRows)) {
  const Evidence labels = Evidence::of_labels(training.answers, rows_);
  RowGroups by_class = {.count = classes_};
  std::optional<Evidence> ranks;
  if (classes_ == 0) {
    ranks = ranks_and_spread(training.answers, rows_);
  } else {
    for (const RowIndex row : rows_) by_class.of_row.push_back(training.answers.classes[row]);
  }
  const bool tests_all = rows_.size() == training.rows.size() && !data.sample_share;
  for (std::size_t i = 0; i < guesses.size(); ++i) {
    bool predicts = false;
    if (guesses[i].kind == ColumnKind::kCategory) {
      groups_.push_back(RowGroups::by_text(guesses[i].texts, rows_));
    } else if (guesses[i].kind == ColumnKind::kNumber || guesses[i].kind == ColumnKind::kDate) {
      std::vector<double> values = sample_numbers(data, {&i, 1}, rows_, pool).front().with_zeros();
      groups_.push_back(ranges_of(values));
      standardise_sample(values);
      predicts =
          labels.follows_line(values) ||
          (ranks ? ranks->follows_line(values) : Evidence({values}).held_out_share(by_class) > 0);
    } else {
      continue;
    }
    predicts = predicts || (ranks && ranks->held_out_share(groups_.back()) > 0);
    const double share = labels.held_out_share(groups_.back());
    share_told_by_each_ += share;
    if (tests_all && !predicts && share == 0) idle_.push_back(i);
  }
}

bool TextAndColumns::text_leads() const {
  constexpr std::size_t kMostColumns = 32;  // Each pair of them is tested.
  // Where the words tell less, the ensemble's caution with them pays.
  constexpr double kLeastShareOfErrors = 0.2;
  constexpr double kLeastShareOfVariance = 0.07;
  constexpr double kLeastLead = 4;
  if (groups_.size() > kMostColumns || kLeastLead * share_told_by_each_ > 1) return false;
  const double by_words = share_told_by_words();
  const double least = classes_ > 0 ? kLeastShareOfErrors : kLeastShareOfVariance;
  return by_words >= std::max(least, kLeastLead * share_told_by_each_) &&
         by_words >= kLeastLead * share_told_by_a_pair();
}

double TextAndColumns::share_told_by_words() const {
  constexpr std::size_t kLeastDocuments = 100;
  const std::size_t count = std::clamp<std::size_t>(40 * classes_, 2048, 8192);
  const Documents documents = documents_in(guesses_, spread_sample(rows_, count));
  if (documents.size() < kLeastDocuments) return 0;
  return classes_ > 0 ? share_told_by_naive_bayes(documents, training_.answers, classes_)
                      : share_told_by_term_means(documents, training_.answers);
}

// The best pair's. Two columns may predict together what neither does alone.
double TextAndColumns::share_told_by_a_pair() const {
  constexpr std::size_t kLevels = 6;  // Of each column.
  const std::size_t step = divide_up(rows_.size(), 4096);
  std::vector<RowIndex> rows;
  for (std::size_t i = 0; i < rows_.size(); i += step) rows.push_back(rows_[i]);
  const Evidence labels = Evidence::of_labels(training_.answers, rows);
  const auto level = [](const RowGroups& groups, std::size_t i) {
    return groups.of_row[i] * kLevels / groups.count;
  };
  RowGroups both = {std::vector<std::uint32_t>(rows.size()), kLevels * kLevels};
  double best = 0;
  for (std::size_t a = 0; a < groups_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      for (std::size_t i = 0; i < rows.size(); ++i)
        both.of_row[i] = level(groups_[a], i * step) * kLevels + level(groups_[b], i * step);
      best = std::max(best, labels.held_out_share(both));
    }
  }
  return best;
}

}  // namespace schuss

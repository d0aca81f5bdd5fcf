#include "schuss/study/fine_scores.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "schuss/metrics/choice.h"
#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/validation/stored_scores.h"
#include "schuss/study/statistics.h"

namespace schuss::study {
namespace {

constexpr std::size_t kInfluenceSketchSize = 512;  // Gives a standard error to about 3%.

FineScore log_loss_score(std::vector<float> losses) {
  const auto count = static_cast<double>(losses.size());
  const double mean = std::accumulate(losses.begin(), losses.end(), 0.0) / count;
  for (float& loss : losses) loss = static_cast<float>((loss - mean) / count);
  return {mean, sketch_of(losses, kInfluenceSketchSize)};
}

struct ScoredRow {
  float margin;  // For the second class.
  std::uint32_t place;
  bool is_positive;
};

// The AUC is the mean, over either class, of the share of the other class that a row is on the
// right side of (DeLong, DeLong and Clarke-Pearson 1988). Ties count half.
std::optional<FineScore> auc_score(std::vector<ScoredRow> scored, std::size_t rows) {
  const auto positives =
      static_cast<double>(std::ranges::count(scored, true, &ScoredRow::is_positive));
  const double counts[] = {static_cast<double>(scored.size()) - positives, positives};
  if (counts[0] == 0 || counts[1] == 0) return std::nullopt;
  std::ranges::sort(scored, {}, &ScoredRow::margin);

  std::vector<float> influence(rows);
  double below[] = {0, 0};
  double auc = 0;
  for (auto row = scored.begin(), end = row; row != scored.end();) {
    double tied[] = {0, 0};
    for (; end != scored.end() && end->margin == row->margin; ++end) ++tied[end->is_positive];
    const double shares[] = {1 - (below[1] + tied[1] / 2) / counts[1],
                             (below[0] + tied[0] / 2) / counts[0]};
    for (; row != end; ++row) influence[row->place] = static_cast<float>(shares[row->is_positive]);
    auc += tied[1] * shares[1] / counts[1];
    for (const int side : {0, 1}) below[side] += tied[side];
  }
  for (const ScoredRow& row : scored) {
    influence[row.place] =
        static_cast<float>((influence[row.place] - auc) / counts[row.is_positive]);
  }
  return FineScore{auc, sketch_of(influence, kInfluenceSketchSize)};
}

}  // namespace

std::map<std::string, FineScore> fine_scores_of(const TrainedModel& trained, Scorer& scorer,
                                                std::size_t trained_rows, const Examples& examples,
                                                std::span<const RowIndex> rows, ThreadPool& pool) {
  if (trained.preprocessor.task() != Task::kClassification) return {};
  const Model& model = *trained.model;
  const Decider decider(trained);
  std::vector<ScoredRow> scored;
  std::vector<float> losses;
  std::uint32_t place = 0;
  const auto add = [&](std::span<float> scores, std::int32_t actual) {
    const bool is_known = actual != kUnknownClass;
    if (is_known && scores.size() == 2 && !std::isnan(scores[1] - scores[0])) {
      scored.push_back({scores[1] - scores[0], place, actual == 1});
    }
    if (decider.to_probabilities(scores)) {
      const float chance = is_known ? scores[actual] : 1 / static_cast<float>(trained_rows + 1);
      losses.push_back(-std::log(std::max(std::numeric_limits<float>::min(), chance)));
    }
    ++place;
  };
  for_each_scored_block(scorer, model.outputs(), examples, rows, pool,
                        [&](std::span<const RowIndex> block, std::span<float> scores) {
                          for (std::size_t i = 0; i < block.size(); ++i) {
                            add(scores.subspan(i * model.outputs(), model.outputs()),
                                examples.classes[block[i]]);
                          }
                        });
  std::map<std::string, FineScore> scores;
  if (auto auc = auc_score(std::move(scored), rows.size())) scores["auc"] = std::move(*auc);
  if (!losses.empty()) scores["log_loss"] = log_loss_score(std::move(losses));
  return scores;
}

FineScore jackknife_score(const Figure& figure, const TrainedModel& trained, Scorer& scorer,
                          const Examples& examples, std::span<const RowIndex> rows,
                          ThreadPool& pool) {
  constexpr std::size_t kBlocks = 32;  // Give a standard error to about 13%.
  const std::size_t blocks = std::min(kBlocks, rows.size());
  if (blocks < 2) return {figure.value};
  StoredScores scores(trained, examples.rows());
  scores.add(scorer, trained.preprocessor, 0, examples, rows, pool);
  FineScore score = {figure.value};
  for (std::size_t block = 0; block < blocks; ++block) {
    std::vector<RowIndex> others;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i % blocks != block) others.push_back(rows[i]);
    }
    const Metrics without = evaluate(trained, scores, examples, others, pool);
    const double change =
        figure.value - figure_for(figure.key, figures_of(without)).value_or(figure).value;
    score.influence.push_back(static_cast<float>(change * std::sqrt(1 - 1.0 / blocks)));
  }
  return score;
}

}  // namespace schuss::study

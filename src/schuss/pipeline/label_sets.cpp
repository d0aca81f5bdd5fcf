#include "schuss/pipeline/label_sets.h"

#include "schuss/data/sparse_rows.h"
#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/decision.h"

namespace schuss {
namespace {

// What one row's scores come to.
struct SetVerdict {
  double loss = 0;
  std::vector<std::uint32_t> chosen;
  std::vector<std::size_t> ranks;  // Of the row's known labels.
};

void count_labels_of(std::span<const std::int32_t> actual, const SetVerdict& verdict,
                     Metrics& metrics) {
  metrics.labels += actual.size();
  for (const std::int32_t k : actual) {
    if (k != kUnknownClass) ++metrics.classes[k].rows;
  }
  for (const std::uint32_t k : verdict.chosen) {
    ++metrics.classes[k].predicted;
    if (std::ranges::binary_search(actual, static_cast<std::int32_t>(k)))
      ++metrics.classes[k].correct;
  }
  for (const std::size_t rank : verdict.ranks) ++metrics.labels_by_rank[rank];
}

}  // namespace

Metrics evaluate_label_sets(const TrainedModel& trained, Scorer& scorer, const Examples& examples,
                            std::span<const RowIndex> rows, ThreadPool& pool) {
  const std::size_t outputs = trained.model->outputs();
  const Decider decider(trained);
  Metrics metrics = {.rows = rows.size(), .multi_label = true};
  metrics.labels_by_rank.resize(outputs);
  for (const std::string& name : trained.preprocessor.classes()) metrics.classes.push_back({name});
  const auto judge = [&](RowIndex row, std::span<const float> scores, SetVerdict& verdict) {
    verdict.loss = trained.model->loss(scores, examples, row);
    decider.choose_several(scores, verdict.chosen);
    verdict.ranks.clear();
    for (const std::int32_t k : examples.classes_of(row)) {
      if (k != kUnknownClass) verdict.ranks.push_back(rank_of_output(scores, k));
    }
  };
  double weight = 0;
  std::vector<SetVerdict> verdicts;
  const auto add_block = [&](std::span<const RowIndex> block, std::span<float> scores) {
    verdicts.resize(block.size());
    pool.run_ranges(block.size(), rows_for_a_task(outputs),
                    [&](std::size_t first, std::size_t count) {
                      for (std::size_t i = first; i < first + count; ++i)
                        judge(block[i], scores.subspan(i * outputs, outputs), verdicts[i]);
                    });
    for (std::size_t i = 0; i < block.size(); ++i) {
      count_labels_of(examples.classes_of(block[i]), verdicts[i], metrics);
      weight += examples.weight(block[i]);
      metrics.loss += examples.weight(block[i]) * verdicts[i].loss;
    }
  };
  for_each_scored_block(scorer, outputs, examples, rows, pool, add_block);
  metrics.objective = metrics.loss /= weight;
  return metrics;
}

}  // namespace schuss

#include "schuss/api/predictor.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "schuss/api/scoring.h"

namespace schuss {
namespace {

constexpr std::size_t kRowsForTask = 2048;

}  // namespace

bool Predictor::has_probabilities() const {
  std::vector<float> trial(outputs());
  return trained_.model->to_probabilities(trial);
}

void Predictor::for_each_block(std::size_t rows, const Poll& poll, const Block& block) const {
  std::unique_ptr<Scorer> scorer(idle_.exchange(nullptr));
  if (!scorer) scorer = trained_.model->scorer(trained_.weights);
  const std::size_t blocks =
      divide_up(rows, std::clamp<std::size_t>((1 << 19) / outputs(), 256, 16384));
  std::vector<RowIndex> indices;
  for (std::size_t index = 0; index < blocks; ++index) {
    if (index > 0 && poll) poll();
    const Share share(rows, blocks, index);
    indices.resize(share.count);
    std::iota(indices.begin(), indices.end(), share.first);
    block(indices, *scorer);
  }
  delete idle_.exchange(scorer.release());
}

Buffer<float> Predictor::scores(const Examples& examples, ThreadPool& pool,
                                const Poll& poll) const {
  Buffer<float> scores(examples.rows() * outputs());
  for_each_block(examples.rows(), poll, [&](std::span<const RowIndex> rows, Scorer& scorer) {
    scorer.score(examples, rows, {&scores[rows[0] * outputs()], rows.size() * outputs()}, pool);
  });
  return scores;
}

Buffer<float> Predictor::probabilities(const Examples& examples, ThreadPool& pool,
                                       const Poll& poll) const {
  if (!has_probabilities()) {
    throw UsageError("this model gives no probabilities; a network or a logistic classifier does");
  }
  Buffer<float> values = scores(examples, pool, poll);
  const std::size_t width = outputs();
  pool.run_ranges(examples.rows(), kRowsForTask, [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      trained_.model->to_probabilities({&values[row * width], width});
    }
  });
  return values;
}

Predictor::Choices Predictor::choices(const Examples& examples, ThreadPool& pool,
                                      const Poll& poll) const {
  Choices choices = {Buffer<std::int32_t>(examples.rows())};
  const std::size_t width = outputs();
  std::vector<float> scores;
  for_each_block(examples.rows(), poll, [&](std::span<const RowIndex> rows, Scorer& scorer) {
    scores.resize(rows.size() * width);
    scorer.score(examples, rows, scores, pool);
    std::vector<double> totals(divide_up(rows.size(), kRowsForTask));
    pool.run(totals.size(), [&](std::size_t task, int /*thread*/) {
      const Share share(rows.size(), totals.size(), task);
      double total = 0;
      for (std::size_t i = share.first; i < share.end(); ++i) {
        const std::size_t best = best_output({&scores[i * width], width});
        choices.outputs[rows[i]] = static_cast<std::int32_t>(best);
        total += double{examples.weight(rows[i])} * scores[i * width + best];
      }
      totals[task] = total;
    });
    choices.total = std::accumulate(totals.begin(), totals.end(), choices.total);
  });
  return choices;
}

}  // namespace schuss

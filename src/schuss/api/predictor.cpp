#include "schuss/api/predictor.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "schuss/kernels/rows.h"

namespace schuss {
namespace {

constexpr std::size_t kRowsForTask = 2048;

}  // namespace

Predictor::~Predictor() {
  for (const auto& place : idle_) delete place.load();
}

bool Predictor::has_probabilities() const {
  std::vector<float> trial(outputs());
  return trained_.model->to_probabilities(trial);
}

void Predictor::for_each_block(std::size_t rows, const Poll& poll, const Block& block) const {
  std::unique_ptr<Scorer> scorer;
  for (auto& place : idle_) {
    if (!scorer && place != nullptr) scorer.reset(place.exchange(nullptr));
  }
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
  for (auto& place : idle_) {
    if (scorer) scorer.reset(place.exchange(scorer.release()));
  }
}

void Predictor::scores(const Examples& examples, std::span<float> out, ThreadPool& pool,
                       const Poll& poll) const {
  for_each_block(examples.rows(), poll, [&](std::span<const RowIndex> rows, Scorer& scorer) {
    scorer.score(examples, rows, out.subspan(rows[0] * outputs(), rows.size() * outputs()), pool);
  });
}

void Predictor::probabilities(const Examples& examples, std::span<float> out, ThreadPool& pool,
                              const Poll& poll) const {
  if (!has_probabilities()) {
    throw UsageError("this model gives no probabilities; a network or a logistic classifier does");
  }
  scores(examples, out, pool, poll);
  const std::size_t width = outputs();
  pool.run_ranges(examples.rows(), kRowsForTask, [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      trained_.model->to_probabilities(out.subspan(row * width, width));
    }
  });
}

double Predictor::choices(const Examples& examples, std::span<std::int32_t> out, ThreadPool& pool,
                          const Poll& poll) const {
  const std::size_t width = outputs();
  std::vector<float> scores;
  double sum = 0;
  for_each_block(examples.rows(), poll, [&](std::span<const RowIndex> rows, Scorer& scorer) {
    scores.resize(rows.size() * width);
    scorer.score(examples, rows, scores, pool);
    std::vector<double> totals(divide_up(rows.size(), kRowsForTask));
    pool.run(totals.size(), [&](std::size_t task, int /*thread*/) {
      const Share share(rows.size(), totals.size(), task);
      std::int32_t* const best = &out[rows[share.first]];
      kernels::greatest_in_rows({share.count, width}, &scores[share.first * width], best);
      double total = 0;
      for (std::size_t i = share.first; i < share.end(); ++i) {
        total += double{examples.weight(rows[i])} * scores[i * width + best[i - share.first]];
      }
      totals[task] = total;
    });
    sum = std::accumulate(totals.begin(), totals.end(), sum);
  });
  return sum;
}

}  // namespace schuss

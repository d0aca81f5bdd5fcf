#include "schuss/pipeline/predictor.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "schuss/kernels/rows.h"
#include "schuss/metrics/scoring.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

constexpr std::size_t kRowsForTask = 2048;

}  // namespace

Predictor::~Predictor() {
  for (const auto& place : idle_) delete place.load();
}

template <class Use>
void Predictor::for_each_block(const Examples& examples, ThreadPool& pool, const Poll& poll,
                               const Use& use) const {
  std::unique_ptr<Scorer> scorer;
  for (auto* place = idle_.begin(); !scorer && place != idle_.end(); ++place) {
    if (*place != nullptr) scorer.reset(place->exchange(nullptr));
  }
  if (!scorer) scorer = trained_.model->scorer(trained_.weights);
  for_each_scored_block(*scorer, outputs(), examples, all_rows(examples.rows()), pool,
                        [&](std::span<const RowIndex> rows, std::span<float> scores) {
                          if (rows[0] > 0 && poll) poll();
                          use(rows, scores);
                        });
  for (auto* place = idle_.begin(); scorer && place != idle_.end(); ++place) {
    scorer.reset(place->exchange(scorer.release()));
  }
}

template <class Number>
void Predictor::scores(const Examples& examples, std::span<Number> out, ThreadPool& pool,
                       const Poll& poll) const {
  const double origin = trained_.preprocessor.target_origin();
  for_each_block(examples, pool, poll, [&](auto rows, std::span<float> scores) {
    Number* const own = &out[rows[0] * outputs()];
    std::ranges::copy(scores, own);
    for (std::size_t i = 0; origin != 0 && i < scores.size(); ++i) own[i] = origin + scores[i];
  });
}

template void Predictor::scores(const Examples&, std::span<float>, ThreadPool&, const Poll&) const;
template void Predictor::scores(const Examples&, std::span<double>, ThreadPool&, const Poll&) const;

void Predictor::probabilities(const Examples& examples, std::span<float> out, ThreadPool& pool,
                              const Poll& poll) const {
  decider_.require_probabilities();
  scores(examples, out, pool, poll);
  const std::size_t width = outputs();
  pool.run_ranges(examples.rows(), kRowsForTask, [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      decider_.to_probabilities(out.subspan(row * width, width));
    }
  });
}

void Predictor::indicators(const Examples& examples, std::span<std::uint8_t> out, ThreadPool& pool,
                           const Poll& poll) const {
  const std::size_t width = outputs();
  std::ranges::fill(out, 0);
  std::vector<std::uint32_t> chosen;
  for_each_block(examples, pool, poll, [&](auto rows, std::span<float> scores) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      decider_.choose_several(scores.subspan(i * width, width), chosen);
      for (const std::uint32_t k : chosen) out[rows[i] * width + k] = 1;
    }
  });
}

double Predictor::choices(const Examples& examples, std::span<std::int32_t> out, ThreadPool& pool,
                          const Poll& poll) const {
  const std::size_t width = outputs();
  double sum = 0;
  for_each_block(examples, pool, poll, [&](auto rows, std::span<float> scores) {
    std::vector<double> totals(divide_up(rows.size(), kRowsForTask));
    pool.run(totals.size(), [&](std::size_t task, int /*thread*/) {
      const Share share(rows.size(), totals.size(), task);
      std::int32_t* const best = &out[rows[share.first]];
      kernels::greatest_in_rows({share.count, width}, &scores[share.first * width], best);
      for (std::size_t i = 0; trained_.decision.threshold && i < share.count; ++i) {
        best[i] = static_cast<std::int32_t>(
            decider_.choose(scores.subspan((share.first + i) * width, width)));
      }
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

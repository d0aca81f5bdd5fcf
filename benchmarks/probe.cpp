// Timings that the command line cannot give. Each prints one number.
//
//   schuss_probe peak                       GFLOP/s of multiply-adds on all cores
//   schuss_probe score MODEL DATA ROWS      rows a second, scored ROWS at a time from memory
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "schuss/base/stopwatch.h"
#include "schuss/io/sources.h"
#include "schuss/kernels/instruction_set.h"
#include "schuss/pipeline/trained_model.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

double arithmetic_peak() {
  ThreadPool pool;
  double best = 0;
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<double> operations(8 * static_cast<std::size_t>(pool.threads()));
    const Stopwatch clock;
    pool.run(operations.size(), [&](std::size_t task, int /*thread*/) {
      operations[task] = kernels::saturate_arithmetic(200'000);
    });
    best = std::max(best, operations.front() * operations.size() / clock.seconds());
  }
  return best / 1e9;
}

double scoring_speed(const std::string& model, const std::string& source, std::size_t count) {
  ThreadPool pool;
  const TrainedModel trained = load_model(model);
  std::vector<std::string> notices;
  const Examples examples = trained.preprocessor.apply(
      read_test_data({&source, 1}, {}, trained.preprocessor.layout(), pool), pool, notices);
  const std::vector<RowIndex> rows = all_rows(examples.rows());
  const auto scorer = trained.model->scorer(trained.weights);
  Buffer<float> scores(count * trained.model->outputs());
  const auto score = [&](std::size_t call) {
    scorer->score(examples, std::span(rows).subspan(call % (rows.size() / count) * count, count),
                  scores, pool);
  };

  score(0);
  const Stopwatch clock;
  std::size_t calls = 0;
  while (clock.seconds() < 0.25) score(++calls);
  return static_cast<double>(calls * count) / clock.seconds();
}

double probe(const std::vector<std::string>& words) {
  if (words.at(0) == "score")
    return scoring_speed(words.at(1), words.at(2), std::stoul(words.at(3)));
  return arithmetic_peak();
}

}  // namespace
}  // namespace schuss

int main(int count, char** arguments) try {
  std::printf("%g\n", schuss::probe({arguments + 1, arguments + count}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "schuss_probe: %s\n", error.what());
  return 1;
}

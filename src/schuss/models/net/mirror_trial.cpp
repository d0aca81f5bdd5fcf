#include "schuss/models/net/mirror_trial.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/random.h"
#include "schuss/models/net/image_recipe.h"
#include "schuss/models/net/network.h"
#include "schuss/train/trainer.h"

namespace schuss::net {
namespace {

constexpr std::size_t kLeastHeldRows = 30;
constexpr std::size_t kMostHeldRows = 4000;
constexpr std::size_t kMostTrialSamples = 30'000;
constexpr std::size_t kMostTrialEpochs = 8;
constexpr std::uint64_t kTrialSeed = 1;  // So that the runs of a study all decide alike.

// The critical value, in standard errors, of a one-sided test at the 0.5% level.
constexpr double kCriticalValue = 2.6;
// The trial must also rule out a rise of this share of what the network has learnt.
constexpr double kMostHarm = 0.25;

struct Mean {
  double value = 0;
  double standard_error = 0;

  explicit Mean(std::span<const double> values) {
    const auto count = static_cast<double>(values.size());
    for (const double x : values) value += x / count;
    for (const double x : values) standard_error += (x - value) * (x - value);
    standard_error = std::sqrt(standard_error / (count - 1) / count);
  }
};

bool mirrors_harmlessly(const Network& network, std::span<const float> weights,
                        const Examples& examples, std::span<const RowIndex> held,
                        ThreadPool& pool) {
  const std::size_t outputs = network.outputs();
  std::vector<float> plain(held.size() * outputs);
  std::vector<float> mirrored(plain.size());
  network.scorer(weights)->score(examples, held, plain, pool);
  network.mirrored_scorer(weights)->score(examples, held, mirrored, pool);

  // How far each row's loss rises with the scores of its mirror image, and with another row's.
  std::vector<double> by_mirror(held.size());
  std::vector<double> by_other(held.size());
  for (std::size_t i = 0; i < held.size(); ++i) {
    const auto loss = [&](std::span<const float> scores, std::size_t place) {
      return examples.weight(held[i]) *
             network.loss(scores.subspan(place * outputs, outputs), examples, held[i]);
    };
    by_mirror[i] = loss(mirrored, i) - loss(plain, i);
    by_other[i] = loss(plain, (i + 1) % held.size()) - loss(plain, i);
  }
  const Mean harm(by_mirror);
  const Mean learnt(by_other);
  return harm.value <= kCriticalValue * harm.standard_error &&
         learnt.value > kCriticalValue * learnt.standard_error &&
         harm.value + 2 * harm.standard_error < kMostHarm * learnt.value;
}

}  // namespace

bool is_mirroring_harmless(const Problem& problem, const Examples& examples,
                           std::span<const RowIndex> rows, ThreadPool& pool) {
  std::vector<RowIndex> order(rows.begin(), rows.end());
  std::erase_if(order, [&](RowIndex row) { return examples.weight(row) == 0; });
  const std::size_t held_count = std::min(order.size() / 4, kMostHeldRows);
  if (held_count < kLeastHeldRows) return false;
  Random(kTrialSeed, Purpose::kHoldOut).shuffle(std::span(order));
  const auto held = std::span(order).first(held_count);
  const auto learnt =
      std::span(order).subspan(held_count, std::min(order.size() - held_count, kMostTrialSamples));

  ModelOptions model;
  TrainerOptions trainer = {
      .seed = kTrialSeed,
      .effort = kShallowEffort,
      .epochs = std::min(kMostTrialSamples / learnt.size(), kMostTrialEpochs)};
  recommend_for_images(problem, learnt.size(), model, trainer);
  const Network network(parse_layers(*model.model), problem, model.label_smoothing.value_or(0));
  Buffer<float> weights(network.layout().size());
  network.initialize(weights, examples, learnt, kTrialSeed, pool);
  minimize(*network.objective(examples, pool), weights, learnt, trainer, pool,
           {.keep_history = false});
  return mirrors_harmlessly(network, weights, examples, held, pool);
}

}  // namespace schuss::net

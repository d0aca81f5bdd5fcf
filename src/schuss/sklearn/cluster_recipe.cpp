// MiniBatchKMeans. By default a fit is one short run whose gain falls to zero. With a stop test of
// the user's, and in partial_fit, each centre is the mean of the rows that it has been given.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "schuss/models/row_reader.h"
#include "schuss/optim/sample.h"
#include "schuss/sklearn/recipe.h"

namespace schuss::estimator {
namespace {

std::vector<RowIndex> rising_sample(const Job& job, std::size_t size, std::uint64_t draw) {
  if (size >= job.rows.size()) return job.rows;
  Random random(job.options.trainer.seed, Purpose::kSubset, draw);
  std::vector<RowIndex> sample = sample_of(job.rows, size, random);
  std::ranges::sort(sample);
  return sample;
}

// The mean variance of the features, which scikit-learn's tolerance is a share of.
double mean_variance(const Job& job) {
  const RowReader reader(job.examples);
  const std::vector<RowIndex> sample = rising_sample(job, 1024, 0);
  std::vector<float> row(reader.columns());
  std::vector<double> means(row.size());
  double squares = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    reader.read_dense(sample[i], row.data());
    for (std::size_t j = 0; j < row.size(); ++j) {
      const double gap = row[j] - means[j];
      means[j] += gap / static_cast<double>(i + 1);
      squares += gap * (row[j] - means[j]);
    }
  }
  return squares / static_cast<double>(sample.size() * row.size());
}

void run_planned(Job& job) {
  const TrainerOptions& asked = job.options.trainer;
  // What a centre needs is rows, about so many of them. More data than that is left unread.
  constexpr std::size_t kRowsForCentre = 1500;
  const std::size_t wanted =
      std::max(kRowsForCentre * job.model().outputs(), 40 * *asked.batch_size);
  const std::size_t more = std::min(job.rows.size() / 4, 8 * wanted);
  job.rows = rising_sample(job, std::max(wanted, more), 0);
  TrainerOptions trainer = asked;
  const bool full = job.rows.size() <= *trainer.batch_size;
  if (full) {
    trainer.batch_size = kFullBatch;
    trainer.weight_tolerance = 1e-30;  // Lloyd's method ends where no row changes its centre.
  } else {
    trainer.epochs =
        std::min<std::uint64_t>({*asked.epochs, divide_up(wanted, job.rows.size()), 20});
  }
  job.descend({recommend(job, trainer).trainer, nullptr, 2});
}

void run_until_still(Job& job) {
  const Options& options = job.options;
  TrainerOptions trainer = options.trainer;
  trainer.optimizer = "second-order";
  const double least_change = options.tolerance ? *options.tolerance * mean_variance(job) : -1;
  const std::size_t per_epoch = divide_up(job.rows.size(), *trainer.batch_size);
  Options patience = {.tolerance = 0, .stalls = divide_up(options.stalls.value_or(0), per_epoch)};
  Plateau plateau(patience);
  Buffer<float> before(job.weights());
  const auto stop = [&](const Epoch& epoch, std::span<const float> centres) {
    double change = 0;
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const double step = centres[i] - std::exchange(before[i], centres[i]);
      change += step * step;
    }
    return change <= least_change || (options.stalls && plateau.reached(epoch));
  };
  job.descend({recommend(job, trainer).trainer, nullptr, 2}, stop);
}

class ClusterRecipe final : public Recipe {
 public:
  // Several starts are compared by their inertia on one sample, and only the best is trained.
  void initialize(Job& job) const override {
    const Options& options = job.options;
    const std::size_t count = job.model().outputs();
    const std::size_t size = std::max<std::size_t>(
        options.start_rows.value_or(3 * std::max<std::size_t>(*options.trainer.batch_size, count)),
        count);
    if (job.rows.size() < count) {
      throw Error("n_samples={} should be >= n_clusters={}.", job.rows.size(), count);
    }
    const std::vector<RowIndex> judged = rising_sample(job, size, 0);
    const auto objective = job.model().objective(job.examples, job.pool);
    Buffer<float> centres(job.weights().size());
    double best = HUGE_VAL;
    for (std::uint64_t start = 1; start <= options.starts; ++start) {
      if (job.hooks.poll && start > 1) job.hooks.poll();
      if (options.random_start) {
        const RowReader reader(job.examples);
        Random random(options.trainer.seed, Purpose::kInitialWeights, start);
        std::vector<RowIndex> sample = rising_sample(job, size, start);
        random.shuffle(std::span(sample));
        for (std::size_t c = 0; c < count; ++c) {
          reader.read_dense(sample[c], &centres[c * reader.columns()]);
        }
      } else {
        job.model().initialize(centres, job.examples, rising_sample(job, size, start),
                               options.trainer.seed + start, job.pool);
      }
      const double inertia = options.starts > 1 ? objective->loss(centres, {judged}) : 0;
      if (start > 1 && inertia >= best) continue;
      best = inertia;
      std::ranges::copy(centres, job.weights().begin());
    }
  }

  void fit(Job& job) const override {
    job.options.search ? run_planned(job) : run_until_still(job);
    job.learnt.out_of_epochs = false;
  }

  // With rows weighed so that a batch's mean is its sum, the curvature counts each centre's rows.
  // The rate is one over the count that a centre starts with.
  Method endless_method(const Job& job) const override {
    const double seen = static_cast<double>(job.learnt.parts_from);
    return {{.optimizer = "second-order",
             .lr = 1 / std::max(seen / static_cast<double>(job.model().outputs()), 1e-6),
             .schedule = "constant",
             .batch_size = std::uint64_t{1} << 31}};
  }

  double weigh_part(Job& job) const override {
    scale_row_weights(job.examples, static_cast<double>(job.rows.size()));
    return 1;
  }

  bool records_parts() const override { return false; }
};

}  // namespace

const Recipe& cluster_recipe() {
  static const ClusterRecipe recipe;
  return recipe;
}

}  // namespace schuss::estimator

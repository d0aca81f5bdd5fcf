#include "schuss/models/kmeans/family.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "schuss/base/limits.h"
#include "schuss/models/kmeans/centres.h"
#include "schuss/models/kmeans/objective.h"
#include "schuss/models/kmeans/seeding.h"
#include "schuss/models/spec.h"

namespace schuss::kmeans {
namespace {

class KMeansScorer final : public Scorer {
 public:
  KMeansScorer(std::span<const float> weights, std::size_t count)
      : weights_(weights), count_(count) {}

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    const RowReader reader(examples);
    Centres centres(reader, count_, pool);
    centres.set(weights_.data());
    centres.measure(rows, [&](std::size_t first, std::span<const float> distances) {
      std::transform(distances.begin(), distances.end(), &scores[first * count_], std::negate());
    });
  }

 private:
  std::span<const float> weights_;
  std::size_t count_;
};

class KMeans final : public Model {
 public:
  KMeans(std::size_t count, std::size_t features, const Seeding& seeding)
      : count_(count), seeding_(seeding) {
    layout_.add({"centres", {count, features}});
  }

  std::string spec() const override { return fmt::format("kmeans({})", count_); }
  const Layout& layout() const override { return layout_; }
  std::size_t outputs() const override { return count_; }

  void initialize(std::span<float> weights, const Examples& examples,
                  std::span<const RowIndex> rows, std::uint64_t seed,
                  ThreadPool& pool) const override {
    if (rows.size() < count_) {
      throw Error("{} clusters need at least as many rows, and there are {}; lower --clusters",
                  with_commas(count_), with_commas(rows.size()));
    }
    seed_centres(weights, count_, examples, rows, seeding_, seed, pool);
  }

  void finish(std::span<float> weights, const Examples& examples, std::span<const RowIndex> rows,
              ThreadPool& pool) const override {
    fill_empty_clusters(weights, count_, examples, rows, pool);
  }

  std::unique_ptr<Objective> objective(const Examples& examples, ThreadPool& pool) const override {
    return make_objective(layout_, examples, pool);
  }
  std::unique_ptr<Scorer> scorer(std::span<const float> weights) const override {
    return std::make_unique<KMeansScorer>(weights, count_);
  }
  double loss(std::span<const float> scores, const Examples& /*examples*/,
              RowIndex /*row*/) const override {
    return -0.5 * *std::max_element(scores.begin(), scores.end());
  }
  bool to_probabilities(std::span<float> /*scores*/) const override { return false; }

 private:
  std::size_t count_;
  Seeding seeding_;
  Layout layout_;
};

std::size_t cluster_count(const ModelOptions& options) {
  if (options.clusters) return *options.clusters;
  const std::string spec = options.model.value_or("kmeans");
  const std::uint64_t count = to_unsigned(NamedSpec(spec).argument.value_or("8")).value_or(0);
  if (count < 1 || count > limits::kClasses) {
    throw UsageError("{}: the number of clusters must be from 1 to {}", quote(spec),
                     with_commas(limits::kClasses));
  }
  return count;
}

// Each centre should get a few rows from a batch, and the sweep over all centres that ends a step
// should not outweigh the rows' own work, as it would for a small batch of sparse rows.
std::size_t usual_batch_size(const Examples& examples, std::size_t count) {
  const RowReader reader(examples);
  const double sparsity = static_cast<double>(reader.columns()) / (reader.profile().non_zeros + 1);
  return std::bit_ceil(
      std::max({std::size_t{512}, 4 * count, static_cast<std::size_t>(4 * sparsity)}));
}

class KMeansFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override { return NamedSpec(spec).name == "kmeans"; }
  std::optional<Task> task(std::string_view /*spec*/) const override { return Task::kClustering; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    constexpr std::size_t kUpdates = 300;
    const std::size_t count = problem.row_count(rows);
    const bool named = trainer.optimizer.has_value();
    const auto batch = static_cast<std::size_t>(std::round(design_effect(examples, rows))) *
                       usual_batch_size(examples, cluster_count(model));
    suggest(trainer.batch_size, count < 4 * batch && !named ? kFullBatch : batch);
    const bool full = trainer.batch_size == kFullBatch;
    const std::size_t per_epoch = full ? 1 : divide_up(count, *trainer.batch_size);
    suggest_epochs(trainer, std::min<std::size_t>(divide_up(kUpdates, per_epoch), full ? 100 : 20));
    if (trainer.is_textbook()) return;

    suggest(trainer.optimizer, "second-order");
    if (trainer.optimizer != "second-order" || full) return;
    // A centre starts on a row, so it starts with a count of one.
    suggest(trainer.lr, static_cast<double>(std::min<std::size_t>(*trainer.batch_size, count)));
    if (named) return;
    // Under 1 / n_k a centre is held back by rows that have long since left it. Short memory and a
    // falling rate let it wander first, and settle at the end.
    suggest(trainer.beta2, 0.5);
    suggest(trainer.schedule, "linear");
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    if (problem.task != Task::kClustering) throw Error("kmeans does not predict labels");
    return std::make_unique<KMeans>(
        cluster_count(options), problem.input.size(),
        Seeding{options.starts.value_or(1), options.seeding == "random", options.seeding_rows});
  }

  std::vector<std::string_view> options(std::string_view /*spec*/) const override {
    return {"clusters", "starts", "seeding", "seeding-rows"};
  }
};

}  // namespace

const Family& family() {
  static const KMeansFamily instance;
  return instance;
}

}  // namespace schuss::kmeans

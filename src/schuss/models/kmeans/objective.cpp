#include "schuss/models/kmeans/objective.h"

#include <algorithm>
#include <vector>

#include "schuss/kernels/arrays.h"
#include "schuss/models/kmeans/centres.h"

namespace schuss::kmeans {
namespace {

class KMeansObjective final : public Objective {
 public:
  KMeansObjective(const Layout& layout, const Examples& examples, ThreadPool& pool)
      : layout_(layout),
        examples_(examples),
        pool_(pool),
        count_(layout.tensors()[0].shape[0]),
        features_(layout.tensors()[0].shape[1]),
        reader_(examples),
        centres_(reader_, count_, pool),
        scratch_(reader_, pool),
        shares_(count_) {}

  const Layout& layout() const override { return layout_; }
  Curvature curvature() const override { return Curvature::kDiagonal; }

  double loss(std::span<const float> weights, const Batch& batch) override {
    const auto rows = static_cast<double>(batch.rows.size());
    nearest_.resize(batch.rows.size());
    centres_.set(weights.data());
    centres_.find_nearest(batch.rows, nearest_);
    std::fill(shares_.begin(), shares_.end(), 0.0);
    double total = 0;
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      const double share = examples_.weight(batch.rows[i]) / rows;
      shares_[nearest_[i].place] += share;
      total += share * nearest_[i].value / 2;
    }
    return total;
  }

  // Each task owns some centres, and takes their rows in the batch's order.
  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    const double value = loss(weights, batch);
    const float step = scale / static_cast<float>(batch.rows.size());
    for_each_run_of_centres([&](Share own, int thread) {
      for (std::size_t i = 0; i < batch.rows.size(); ++i) {
        const std::size_t centre = nearest_[i].place;
        if (centre < own.first || centre >= own.end()) continue;
        const float pull = step * examples_.weight(batch.rows[i]);
        const float* from = &weights[centre * features_];
        float* to = &target[centre * features_];
        float* values = scratch_[thread].values.data();
        if (reader_.is_sparse()) {
          kernels::add_outer(reader_.read(batch.rows[i], scratch_[thread]), &pull, 1, -1, to);
        } else {  // Differences keep their precision far from zero, where sums would cancel.
          reader_.read_dense(batch.rows[i], values);
          kernels::add_scaled(-1, from, values, features_);
          kernels::add_scaled(-pull, values, to, features_);
        }
      }
      for (std::size_t c = own.first; c < own.end() && reader_.is_sparse(); ++c) {
        kernels::add_scaled(static_cast<float>(scale * shares_[c]), &weights[c * features_],
                            &target[c * features_], features_);
      }
    });
    return value;
  }

  void add_curvature(std::span<const float> /*weights*/, const Batch& /*batch*/,
                     std::span<double> target) override {
    for_each_run_of_centres([&](Share own, int /*thread*/) {
      for (std::size_t c = own.first; c < own.end(); ++c) {
        const double share = shares_[c];
        for (double& entry : target.subspan(c * features_, features_)) entry += share;
      }
    });
  }

 private:
  // No sum crosses centres, so how they are shared out cannot change the result.
  template <class Task>
  void for_each_run_of_centres(const Task& task) {
    const bool small = (nearest_.size() + count_) * features_ < (1 << 15);
    const std::size_t parts = small ? 1 : std::min<std::size_t>(count_, pool_.threads());
    pool_.run(parts, [&](std::size_t part, int thread) { task({count_, parts, part}, thread); });
  }

  const Layout& layout_;
  const Examples& examples_;
  ThreadPool& pool_;
  std::size_t count_;
  std::size_t features_;
  RowReader reader_;
  Centres centres_;
  ScratchForThreads scratch_;
  std::vector<Nearest> nearest_;  // For each row of the last batch.
  std::vector<double> shares_;    // Each centre's share of that batch.
};

}  // namespace

std::unique_ptr<Objective> make_objective(const Layout& layout, const Examples& examples,
                                          ThreadPool& pool) {
  return std::make_unique<KMeansObjective>(layout, examples, pool);
}

}  // namespace schuss::kmeans

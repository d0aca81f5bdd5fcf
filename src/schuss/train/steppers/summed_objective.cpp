#include "schuss/train/steppers/summed_objective.h"

#include <algorithm>

#include "schuss/kernels/arrays.h"

namespace schuss {
namespace {

class SummedObjective final : public InPlaceObjective {
 public:
  SummedObjective(Feed& feed, const Objective& like, std::size_t whole_batch)
      : feed_(feed),
        like_(like),
        ranks_(feed.ranks()),
        whole_batch_(whole_batch),
        own_(like.layout().size() + 1) {}

  const Layout& layout() const override { return like_.layout(); }
  Curvature curvature() const override { return like_.curvature(); }

  bool can_update_in_place(std::size_t rows) const override {
    return ranks_.size() == 1 && rows <= whole_batch_ && in_place_ != nullptr &&
           in_place_->can_update_in_place(rows);
  }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    const std::span<float> own = ranks_.size() == 1 ? target : own_gradient();
    const double loss =
        add_parts(batch, [&](Objective& objective, const Batch& part, double share) {
          const double value =
              objective.add_gradient(weights, part, static_cast<float>(scale * share), own);
          if (share == 0) std::ranges::fill(own, 0.0F);
          return value;
        });
    if (ranks_.size() == 1) return loss;
    own_.end()[-1] = static_cast<float>(loss);  // It travels with the gradient.
    ranks_.sum(own_);
    kernels::drain(1, own.data(), target.data(), own.size());
    return own_.end()[-1];
  }

  double loss(std::span<const float> weights, const Batch& batch) override {
    return ranks_.sum_of(add_parts(batch, [&](Objective& objective, const Batch& part, double) {
      return objective.loss(weights, part);
    }));
  }

  void add_curvature(std::span<const float> weights, const Batch& batch,
                     std::span<double> target) override {
    std::vector<double>& total = curvature_[0];
    std::vector<double>& piece = curvature_[1];
    total.assign(target.size(), 0);
    add_parts(batch, [&](Objective& objective, const Batch& part, double share) {
      // Curvature must follow the gradient of the same rows, and other windows have come between.
      if (!is_whole(batch) && share < 1) objective.add_gradient(weights, part, 0, own_gradient());
      piece.assign(target.size(), 0);
      objective.add_curvature(weights, part, piece);
      for (std::size_t i = 0; i < total.size(); ++i) total[i] += share * piece[i];
      return 0.0;
    });
    ranks_.sum(total);
    for (std::size_t i = 0; i < total.size(); ++i) target[i] += total[i];
  }

  void finish_step(std::span<float> weights) override {
    if (in_place_ != nullptr)
      static_cast<InPlaceObjective&>(feed_.objective(0)).finish_step(weights);
  }

 private:
  std::span<float> own_gradient() { return std::span(own_).first(layout().size()); }

  bool is_whole(const Batch& batch) const {
    return batch.rows.size() <= whole_batch_ && batch.position % feed_.rows() % whole_batch_ == 0;
  }

  // Adds up `share * value(objective, part, share)` over this rank's parts of the batch. A rank
  // with no part takes a row at a share of 0, as others may wait for its batch statistics.
  template <class Value>
  double add_parts(const Batch& batch, const Value& value) {
    const std::size_t rank = ranks_.rank();
    const std::size_t ranks = ranks_.size();
    const std::uint64_t epoch = batch.position / feed_.rows();
    const std::size_t place = batch.position % feed_.rows();
    std::size_t first = turns_among(place, rank, ranks);
    const std::size_t end = turns_among(place + batch.rows.size(), rank, ranks);
    Batch part = {.seed = batch.seed, .stride = ranks};
    if (ranks > 1 && is_whole(batch)) part.sum_over_ranks = &sum_statistics_;

    stands_in_ = first == end;
    if (stands_in_) first = std::min(first, turns_among(feed_.rows(), rank, ranks) - 1);
    double total = 0;
    do {
      part.rows = feed_.take(epoch, first, stands_in_ ? 1 : end - first);
      part.position = epoch * feed_.rows() + first * ranks + rank;
      const double share = stands_in_ ? 0 : 1.0 * part.rows.size() / batch.rows.size();
      total += share * value(feed_.objective(0), part, share);
      first += part.rows.size();
    } while (first < end);
    return total;
  }

  Feed& feed_;
  const Objective& like_;
  const InPlaceObjective* in_place_ = dynamic_cast<const InPlaceObjective*>(&like_);
  Communicator& ranks_;
  std::size_t whole_batch_;
  Buffer<float> own_;  // This rank's part of the gradient, and of the loss.
  std::vector<double> curvature_[2];
  bool stands_in_ = false;
  const std::function<void(std::span<double>)> sum_statistics_ = [this](std::span<double> sums) {
    if (stands_in_) std::ranges::fill(sums, 0.0);
    ranks_.sum(sums);
  };
};

}  // namespace

std::unique_ptr<Objective> make_summed_objective(Feed& feed, const Objective& like,
                                                 std::size_t whole_batch) {
  return std::make_unique<SummedObjective>(feed, like, whole_batch);
}

}  // namespace schuss

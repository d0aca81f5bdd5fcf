// A Trainer that takes its rows a part at a time, and undoes a part on which it diverges.
//
// Saving the optimizer's state before every part would cost a small part far more than its steps.
// So the parts since the last save are kept, until they are as large as the state. Undoing goes
// back to that save, and learns them again.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "schuss/models/preconditioner.h"
#include "schuss/stream/part_feed.h"
#include "schuss/train/trainer.h"

namespace schuss {

class OnlineTrainer {
 public:
  /// What counts as an epoch in the trainer's options.
  static constexpr std::size_t kEpochUpdates = 1 << 14;

  /// `like` are examples of the form that later ones have. Weights and options are in the
  /// preconditioner's units, and examples are not. The preconditioner must outlive it.
  OnlineTrainer(std::shared_ptr<const Model> model, const Preconditioner& preconditioner,
                const Examples& like, std::span<const float> start, TrainerOptions options,
                const Handover& earlier);

  /// Returns the mean of the losses met, or nothing if it diverged. `poll` is called about twenty
  /// times a second, and may throw.
  std::optional<double> learn(const Examples& examples, std::vector<RowIndex> rows,
                              ThreadPool& pool, const std::function<void()>& poll);

  /// False if the last update has left weights that are not finite, which it then undoes.
  bool check_weights();
  std::span<const float> weights() { return trainer_->weights(); }
  std::size_t batch_size() const { return options_.batch_size.value_or(1); }
  double penalty() { return options_.penalty().value(model_->layout(), weights()); }
  void hand_over(Handover& into) { trainer_->hand_over(into); }

 private:
  struct Part {
    Examples examples;
    std::vector<RowIndex> rows;
  };

  void start_trainer(std::span<const float> start, const Handover& earlier);
  void go_back();
  void save();
  std::optional<double> step(const Examples& examples, std::span<const RowIndex> rows,
                             ThreadPool& pool);

  std::shared_ptr<const Model> model_;
  const Preconditioner& preconditioner_;
  TrainerOptions options_;
  // The caller's pool lasts for one call. The model's work goes there, and the trainer's does not.
  ThreadPool own_pool_{1};
  Examples like_;
  std::unique_ptr<Objective> like_objective_;
  PartFeed feed_;
  const std::function<void()>* poll_ = nullptr;
  std::optional<Trainer> trainer_;
  std::uint64_t first_position_ = 0;  // The rows before this trainer's.

  Handover saved_;
  std::size_t saved_bytes_ = 0;
  std::vector<Part> parts_;
  std::size_t part_bytes_ = 0;
};

}  // namespace schuss

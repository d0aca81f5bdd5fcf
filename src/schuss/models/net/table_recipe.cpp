#include "schuss/models/net/table_recipe.h"

#include <algorithm>
#include <bit>

#include "schuss/models/spec.h"

namespace schuss::net {

void recommend_for_table(const Problem& problem, const Examples& /*examples*/,
                         std::span<const RowIndex> rows, ModelOptions& model,
                         TrainerOptions& trainer) {
  if (lower_case(model.model.value_or("mlp")) == "mlp") {
    model.model = fmt::format(
        "{} dense({})",
        problem.input.size() >= 1024 ? "dense(64) relu" : "dense(128) relu dense(64) relu",
        problem.task == Task::kRegression ? 1 : problem.classes);
  }
  suggest(trainer.batch_size, std::clamp<std::size_t>(std::bit_floor(rows.size() / 64), 16, 128));
  suggest(trainer.epochs, 6);
  if (trainer.optimizer && trainer.lr) return;
  suggest(trainer.optimizer, "adam");
  suggest(trainer.schedule, "one-cycle");
  if (trainer.optimizer->starts_with("adam")) {
    trainer.lr_is_suggestion = !trainer.lr;
    suggest(trainer.lr, 0.005);
    suggest(trainer.momentum, 0.7);
    suggest(trainer.beta2, 0.9);
  }
}

}  // namespace schuss::net

#include "schuss/models/net/table_recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/models/net/network.h"
#include "schuss/models/net/penalty_search.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/spec.h"
#include "schuss/optim/sample.h"

namespace schuss::net {
namespace {

struct TableRecipe {
  const char* hidden;
  std::size_t batch_size;
  std::size_t least_updates;
  std::size_t least_epochs;
  double lr;
  double l2;
  double momentum = 0.9;
  double beta2 = 0.99;

  std::size_t epochs(std::size_t rows) const {
    return std::max(least_epochs, divide_up(least_updates, divide_up(rows, batch_size)));
  }

  void suggest_method(TrainerOptions& trainer) const {
    suggest(trainer.optimizer, "adam");
    suggest(trainer.schedule, "one-cycle");
    if (!trainer.optimizer->starts_with("adam")) return;
    trainer.lr_is_suggestion = !trainer.lr;
    suggest(trainer.lr, lr);
    suggest(trainer.momentum, momentum);
    suggest(trainer.beta2, beta2);
  }
};

// A network learns rare features by heart within a few epochs. Each update also sweeps the whole
// first layer, so they should be few.
TableRecipe recipe_for_rare_features(std::size_t rows) {
  return {.hidden = "dense(64) relu",
          .batch_size = std::clamp<std::size_t>(std::bit_floor(rows / 32), 32, 256),
          .least_updates = 120,
          .least_epochs = 3,
          .lr = 0.01,
          .l2 = 0,
          .momentum = 0.7,
          .beta2 = 0.9};
}

// GELU is nearly straight around zero, so a strong penalty leaves a linear model, and not a
// constant. Adam moves every weight by about the rate, so many inputs need a lower one. On a
// handful of rows the prior alone would zero every weight, so the penalty has a ceiling.
TableRecipe recipe_for_columns(std::size_t rows, double non_zeros, bool classifies) {
  constexpr std::size_t kManyRows = 200'000;
  return {.hidden = "dense(128) gelu dense(64) gelu",
          .batch_size =
              rows >= kManyRows ? 512 : std::clamp<std::size_t>(std::bit_floor(rows / 64), 32, 128),
          .least_updates = std::clamp<std::size_t>(rows / 2, 300, 1500),
          .least_epochs = 6,
          .lr = two_digits(0.01 * std::min(1.0, 16 / std::sqrt(non_zeros + 1))),
          .l2 = std::min(3.0 / static_cast<double>(rows), classifies ? 0.03 : 0.25)};
}

// The prior is l2 times the rows, and the one that suits a sample suits them all. The trials use
// the recipe's own method, so runs that differ in theirs share one objective.
double searched_prior(const Network& network, const Examples& examples,
                      std::span<const RowIndex> rows, double non_zeros, std::uint64_t seed) {
  constexpr std::size_t kLeastRows = 40;
  constexpr std::size_t kMostRows = 4000;
  constexpr double kAffordableProducts = 6e9;  // A fifth of a second for each trial.
  Random random(seed, Purpose::kHoldOut);
  const std::vector<RowIndex> sample = sample_of(rows, kMostRows, random);
  const TableRecipe recipe =
      recipe_for_columns(sample.size(), non_zeros, !examples.classes.empty());
  TrainerOptions trial = {.batch_size = recipe.batch_size,
                          .l2 = recipe.l2,
                          .seed = seed,
                          .epochs = recipe.epochs(sample.size())};
  recipe.suggest_method(trial);
  const double products = static_cast<double>(*trial.epochs * sample.size()) *
                          static_cast<double>(network.layout().parameters());
  const bool tries = sample.size() >= kLeastRows && products <= kAffordableProducts;
  const double l2 = tries ? search_penalty(network, examples, sample, trial) : recipe.l2;
  return l2 * static_cast<double>(sample.size());
}

}  // namespace

void recommend_for_table(const Problem& problem, const Examples& examples,
                         std::span<const RowIndex> rows, ModelOptions& model,
                         TrainerOptions& trainer) {
  const std::size_t count = problem.row_count(rows);
  const RowReader reader(examples);
  const double non_zeros = reader.profile().non_zeros;
  const TableRecipe recipe = has_rare_features(reader)
                                 ? recipe_for_rare_features(count)
                                 : recipe_for_columns(count, non_zeros, !examples.classes.empty());
  const bool own_layers = lower_case(model.model.value_or("mlp")) == "mlp";
  if (own_layers) {
    model.model = fmt::format("{} dense({})", recipe.hidden,
                              problem.task == Task::kRegression ? 1 : problem.classes);
  }
  suggest(trainer.batch_size, recipe.batch_size);
  suggest(trainer.epochs, recipe.epochs(count));
  if (trainer.optimizer && trainer.lr) return;
  recipe.suggest_method(trainer);
  if (trainer.l2 || trainer.l1 || recipe.l2 == 0) return;
  double l2 = recipe.l2;
  if (own_layers) {
    const Network network(parse_layers(*model.model), problem);
    l2 = searched_prior(network, examples, rows, non_zeros, trainer.seed) /
         static_cast<double>(count);
  }
  trainer.l2 = two_digits(l2);
}

}  // namespace schuss::net

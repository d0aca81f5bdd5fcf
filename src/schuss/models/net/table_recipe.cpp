#include "schuss/models/net/table_recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/models/row_reader.h"
#include "schuss/models/spec.h"

namespace schuss::net {
namespace {

struct TableRecipe {
  std::size_t batch_size;
  std::size_t least_updates;
  std::size_t least_epochs;
  double lr;
  double l2;
  double momentum = 0.9;
  double beta2 = 0.99;

  std::size_t epochs(std::size_t rows) const {
    return std::max(least_epochs, epochs_for_updates(least_updates, rows, batch_size));
  }

  void suggest_method(TrainerOptions& trainer) const {
    suggest(trainer.optimizer, "adam");
    suggest(trainer.schedule, "one-cycle");
    if (!trainer.optimizer->starts_with("adam")) return;
    suggest_rate(trainer, lr);
    suggest(trainer.momentum, momentum);
    suggest(trainer.beta2, beta2);
  }
};

// A power of two from 32 to `usual_most`, which gives an epoch about `batches` updates. Where an
// epoch would have many hundreds, the batch goes on growing, as larger ones are faster.
std::size_t batch_size_for(std::size_t rows, std::size_t batches, std::size_t usual_most) {
  const std::size_t most = std::clamp<std::size_t>(std::bit_floor(rows / 384), usual_most, 512);
  return std::clamp<std::size_t>(std::bit_floor(rows / batches), 32, most);
}

// Every update touches all of the first layer's weights. So past 512 columns, that layer narrows
// as the rows get sparser, and its size follows their non-zeros.
std::string layers_for_columns(std::size_t columns, double non_zeros) {
  constexpr std::size_t kUnitStep = 16;  // A whole vector, as part of one costs as much.
  const double share = std::min(1.0, std::max(non_zeros, 512.0) / static_cast<double>(columns));
  return fmt::format("dense({}) gelu dense(64) gelu",
                     round_up(static_cast<std::size_t>(std::ceil(128 * share)), kUnitStep));
}

// On a handful of rows 3 / rows would zero every weight, so the penalty has a ceiling.
double l2_for_columns(std::size_t rows, bool classifies) {
  return std::min(3.0 / static_cast<double>(rows), classifies ? 0.03 : 0.25);
}

// A network memorises rare features within a few epochs, so a short run takes the place of a
// penalty. Each update also touches the whole first layer, so they should be few.
//
// That fails for a text beside other columns, as its words memorise the rows that those get wrong.
// There the columns' penalty applies, by their share of the row's squared length, of which a text
// has 1 however many words it has. Many classes need larger weights, and so get less of it.
TableRecipe recipe_for_rare_features(std::size_t rows, RowReader::Profile row,
                                     std::size_t classes) {
  constexpr double kLoneText = 1.01;  // With room for rounding.
  const bool is_mixed = row.squared_norm > kLoneText && row.non_zeros > row.squared_norm + 1;
  const double share_of_columns = is_mixed ? 1 - 1 / row.squared_norm : 0;
  const double other_classes = std::max(static_cast<double>(classes) - 1, 1.0);
  return {.batch_size = batch_size_for(rows, 32, 256),
          .least_updates = 120,
          .least_epochs = 3,
          .lr = 0.01,
          .l2 = l2_for_columns(rows, classes > 0) * share_of_columns / other_classes,
          .momentum = 0.7,
          .beta2 = 0.9};
}

// GELU is nearly linear around zero, so a strong penalty leaves a linear model, and not a
// constant. Adam moves every weight by about the learning rate, so many inputs need a lower one.
TableRecipe recipe_for_columns(std::size_t rows, double non_zeros, bool classifies) {
  return {.batch_size = batch_size_for(rows, 64, 128),
          .least_updates = std::clamp<std::size_t>(rows / 2, 300, 1500),
          .least_epochs = 6,
          .lr = two_digits(0.01 * std::min(1.0, 16 / std::sqrt(non_zeros + 1))),
          .l2 = l2_for_columns(rows, classifies)};
}

}  // namespace

void recommend_for_table(const Problem& problem, const Examples& examples,
                         std::span<const RowIndex> rows, ModelOptions& model,
                         TrainerOptions& trainer) {
  const std::size_t count = problem.row_count(rows);
  const RowReader reader(examples);
  const RowReader::Profile row = reader.profile();
  const double non_zeros = row.non_zeros;
  const bool rare = has_rare_features(reader);
  if (lower_case(model.model.value_or("mlp")) == "mlp") {
    model.model = fmt::format(
        "{} dense({})", rare ? "dense(64) relu" : layers_for_columns(reader.columns(), non_zeros),
        problem.scores());
  }
  const TableRecipe recipe = rare ? recipe_for_rare_features(count, row, problem.classes)
                                  : recipe_for_columns(count, non_zeros, !examples.classes.empty());
  suggest(trainer.batch_size, recipe.batch_size);
  suggest_epochs(trainer, recipe.epochs(count));
  if (trainer.is_textbook()) return;
  recipe.suggest_method(trainer);
  if (recipe.l2 > 0) suggest(trainer.l2, two_digits(recipe.l2));
}

}  // namespace schuss::net

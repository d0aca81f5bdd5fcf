// Small made-up problems for linear models and k-means, and a way to fit them.
#pragma once

#include <string>
#include <vector>

#include "schuss/models/family.h"
#include "schuss/train/trainer.h"
#include "support/testing.h"

namespace schuss {

/// Normal features, of which a share `density` are kept. The labels come from the weights 1, -1, 0,
/// 1, -1, 0, ... (shifted by one for each class) and normal noise. 0 classes means regression.
Examples made_up_examples(std::size_t rows, std::size_t columns, std::size_t classes,
                          double density = 0.4, std::uint64_t seed = 1);

/// The same examples in a SparseMatrix.
Examples stored_sparsely(Examples examples);

/// A model of some examples, with the weights that training left.
struct Fit {
  Fit(std::string spec, Examples given, std::size_t classes, int threads = 1);

  Fit& train(const TrainerOptions& options, const Observers& observers = {},
             const Checkpoints& checkpoints = {});
  /// As the family would, with these options from the user.
  Fit& train_as_recommended(TrainerOptions options = {});

  /// The loss on all rows and the penalty, by way of the scorer.
  double objective_value();
  std::vector<float> scores();

  Examples examples;
  Problem problem;
  ModelOptions model_options;
  ThreadPool pool;
  std::vector<RowIndex> rows;
  std::unique_ptr<Model> model;
  std::vector<float> weights;
  TrainerSummary summary;
};

}  // namespace schuss

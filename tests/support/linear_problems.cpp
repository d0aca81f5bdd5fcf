#include "support/linear_problems.h"

#include <algorithm>

#include "schuss/base/random.h"
#include "schuss/pipeline/families.h"

namespace schuss {

Examples made_up_examples(std::size_t rows, std::size_t columns, std::size_t classes,
                          double density, std::uint64_t seed) {
  Random random(seed, Purpose::kSampling);
  Buffer<float> values(rows * columns);
  Buffer<float> targets(rows);
  Buffer<std::int32_t> labels(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<double> scores(std::max<std::size_t>(classes, 1));
    for (double& score : scores) score = random.normal();
    for (std::size_t j = 0; j < columns; ++j) {
      if (random.uniform() >= density) continue;
      const double x = values[row * columns + j] = static_cast<float>(random.normal());
      for (std::size_t k = 0; k < scores.size(); ++k)
        scores[k] += x * std::array{1, -1, 0}[(j + k) % 3];
    }
    targets[row] = static_cast<float>(scores[0]);
    labels[row] = std::max_element(scores.begin(), scores.end()) - scores.begin();
  }
  return {DenseMatrix{rows, columns, std::move(values)}, {}, std::move(labels), std::move(targets)};
}

Examples stored_sparsely(Examples examples) {
  const auto dense = std::get<DenseMatrix>(examples.features);
  Buffer<std::uint64_t> starts(dense.rows + 1);
  Buffer<std::uint32_t> indices(dense.values.size());
  Buffer<float> values(dense.values.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < dense.values.size(); ++i) {
    if (dense.values[i] != 0) {
      indices[count] = i % dense.columns;
      values[count++] = dense.values[i];
    }
    starts[i / dense.columns + 1] = count;
  }
  examples.features = SparseMatrix{dense.rows, dense.columns, std::move(starts), std::move(indices),
                                   std::move(values)};
  return examples;
}

Fit::Fit(std::string spec, Examples given, std::size_t classes, int threads)
    : examples(std::move(given)),
      model_options{spec},
      pool(threads),
      rows(all_rows(examples.rows())) {
  const auto columns = [](const auto& form) {
    if constexpr (requires { form.shape; }) {
      return form.shape.size();
    } else {
      return form.columns;
    }
  };
  const Family& family = family_named(spec);
  problem = {family.task(spec).value_or(classes > 0 ? Task::kClassification : Task::kRegression),
             {std::visit(columns, examples.features)},
             classes};
  model = family.make(problem, model_options);
  weights.resize(model->layout().size());
}

Fit& Fit::train(const TrainerOptions& options, const Observers& observers,
                const Checkpoints& checkpoints) {
  Buffer<float> result(weights.size());
  model->initialize(result, examples, rows, options.seed, pool);
  summary = minimize(*model->objective(examples, pool), result, rows, options, pool, observers,
                     checkpoints);
  model->finish(result, examples, rows, pool);
  weights.assign(result.begin(), result.end());
  return *this;
}

Fit& Fit::train_as_recommended(TrainerOptions options) {
  const Family& family = family_named(*model_options.model);
  family.recommend(problem, examples, rows, model_options, options);
  model = family.make(problem, model_options);
  return train(options);
}

std::vector<float> Fit::scores() {
  std::vector<float> all(rows.size() * model->outputs());
  const Buffer<float> padded(weights);
  model->scorer(padded)->score(examples, rows, all, pool);
  return all;
}

double Fit::objective_value() {
  const std::vector<float> all = scores();
  const std::size_t outputs = model->outputs();
  double total = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    total += examples.weight(rows[i]) *
             model->loss(std::span(all).subspan(i * outputs, outputs), examples, rows[i]);
  }
  return total / rows.size() + summary.options.penalty().value(model->layout(), weights);
}

}  // namespace schuss

#include "schuss/models/net/loss.h"

#include <algorithm>

#include "schuss/models/softmax_loss.h"

namespace schuss::net {
namespace {

// Returns one row's loss, and replaces its score with `factor` times the gradient.
double squared_loss(float& score, double target, float factor) {
  const double error = score - target;
  score = static_cast<float>(factor * error);
  return error * error / 2;
}

}  // namespace

double LossSums::take() {
  double total = 0;
  for (Sum& sum : sums_) total += std::exchange(sum.value, 0);
  return total;
}

Value emit_loss(Program& program, const Value& scores, const LossSettings& settings,
                LossSums& sums) {
  const Value gradient = program.value(scores.shape);
  const auto step = [=, &sums](const Group& group) {
    const Examples& examples = group.pass.examples;
    const float scale = group.pass.scale / static_cast<float>(group.pass.batch.rows.size());
    std::copy_n(group[scores], group.rows * scores.size(), group[gradient]);
    std::span<float> values(group[gradient], scores.size());
    double total = 0;
    for (const RowIndex row : group.indices()) {
      const float weight = examples.weight(row);
      const auto [mean, deviation] = settings.targets;
      total +=
          weight *
          (settings.task == Task::kRegression
               ? squared_loss(values[0], (examples.targets[row] - mean) / deviation, scale * weight)
               : differentiate_softmax_loss(values, examples.classes[row],
                                            static_cast<float>(settings.label_smoothing),
                                            scale * weight));
      values = {values.data() + values.size(), values.size()};
    }
    sums.add(group.task, total);
  };
  program.per_group({scores, gradient}, step, 3000);
  return gradient;
}

}  // namespace schuss::net

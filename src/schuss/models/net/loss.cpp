#include "schuss/models/net/loss.h"

#include <algorithm>

#include "schuss/models/softmax_loss.h"

namespace schuss::net {

double LossSums::take() {
  double total = 0;
  for (Sum& sum : sums_) total += std::exchange(sum.value, 0);
  return total;
}

Value emit_loss(Program& program, const Value& scores, const LossSettings& settings,
                LossSums& sums) {
  const Value gradient = program.value(scores.shape);
  const auto step = [=, &settings, &sums](const Group& group) {
    const Examples& examples = group.pass.examples;
    const float scale = group.pass.scale / static_cast<float>(group.pass.batch.rows.size());
    std::copy_n(group[scores], group.rows * scores.size(), group[gradient]);
    std::span<float> values(group[gradient], scores.size());
    double total = 0;
    for (const RowIndex row : group.indices()) {
      const float weight = examples.weight(row);
      total += weight * (settings.head
                             ? settings.head->differentiate(values, examples, row, scale * weight)
                             : differentiate_softmax_loss(
                                   values, examples.classes[row],
                                   static_cast<float>(settings.label_smoothing), scale * weight));
      values = {values.data() + values.size(), values.size()};
    }
    sums.add(group.task, total);
  };
  program.per_group({scores, gradient}, step, /*multiply_adds=*/3000);
  return gradient;
}

}  // namespace schuss::net

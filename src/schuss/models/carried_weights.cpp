#include "schuss/models/carried_weights.h"

#include <algorithm>

namespace schuss {

void carry_tensor(TensorView<const float> from, TensorView<float> to, const Sources& classes,
                  const Sources& inputs) {
  // Two classes shared one score, which is the difference of theirs.
  const bool splits = from.rows() == 1 && to.rows() > 1;
  for (std::size_t row = 0; row < to.rows(); ++row) {
    const std::size_t source = from.rows() == to.rows() ? row : classes[row];
    for (std::size_t column = 0; column < to.columns(); ++column) {
      const std::size_t input = inputs.empty() ? column : inputs[column];
      float& weight = to.at(row, column);
      if (source == kNew || input == kNew) {
        weight = to.tensor.shape.size() == 1 ? -1 : 0;
      } else {
        weight = splits ? (source == 1 ? 0.5F : -0.5F) * from.at(0, input) : from.at(source, input);
      }
    }
  }
}

bool carry_weights(const Layout& earlier, std::span<const float> from, const Layout& grown,
                   std::span<float> to, const Growth& growth) {
  const std::size_t count = grown.tensors().size();
  const Sources same;
  for (std::size_t i = 0; i < count; ++i) {
    const TensorView<const float> before = {earlier.tensors()[i], from};
    const TensorView<float> after = {grown.tensors()[i], to};
    const bool has_more_inputs = before.columns() != after.columns();
    const bool has_more_classes = before.rows() != after.rows();
    if (has_more_inputs && (i > 0 || after.columns() != growth.features.size())) return false;
    if (has_more_classes && (i + 2 < count || after.rows() != growth.classes.size())) return false;
    carry_tensor(before, after, growth.classes, has_more_inputs ? growth.features : same);
  }
  return true;
}

}  // namespace schuss

#include "schuss/models/ensemble/carried_members.h"

#include <algorithm>
#include <cmath>

#include "schuss/models/carried_weights.h"

namespace schuss::ensemble {
namespace {

// Slots have the texts last, and fields do not.
std::vector<const Embedding::Slot*> slots_by_field(const Embedding& embedding) {
  std::vector<const Embedding::Slot*> slots;
  for (const Embedding::Slot& slot : embedding.slots()) slots.push_back(&slot);
  std::ranges::sort(slots, {}, &Embedding::Slot::feature);
  return slots;
}

// Calls `visit(earlier slot, grown slot, sources of its levels)` for each field that is not new.
void for_each_kept_slot(const Ensemble& earlier, const Ensemble& grown, const Growth& growth,
                        const auto& visit) {
  const auto before = slots_by_field(earlier.embedding());
  const auto after = slots_by_field(grown.embedding());
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (growth.fields[i] != kNew) visit(*before[growth.fields[i]], *after[i], growth.levels[i]);
  }
}

// A new text's vectors start at 0, which keeps the scores. If the weights that read them did too,
// neither would ever get a gradient.
void connect_new_texts(const Embedding& embedding, const Sources& inputs,
                       TensorView<float> first_layer, Random& random) {
  const double most = 1 / std::sqrt(inputs.size());
  for (const Embedding::Slot& slot : embedding.slots()) {
    if (slot.field.kind != Field::kText || inputs[slot.first_input] != kNew) continue;
    for (std::size_t row = 0; row < first_layer.rows(); ++row) {
      for (std::size_t i = 0; i < slot.inputs; ++i)
        first_layer.at(row, slot.first_input + i) = static_cast<float>(random.uniform(-most, most));
    }
  }
}

}  // namespace

void carry_members(const Ensemble& earlier, std::span<const float> from, const Ensemble& grown,
                   std::span<float> to, const Growth& growth) {
  Sources inputs(grown.embedding().inputs(), kNew);
  for_each_kept_slot(earlier, grown, growth, [&](auto& before, auto& after, auto& /*levels*/) {
    for (std::size_t i = 0; i < before.inputs; ++i)
      inputs[after.first_input + i] = before.first_input + i;
  });

  const Sources same;
  Random random(0, Purpose::kInitialWeights);
  for (std::size_t t = 0; t < grown.layout().tensors().size(); ++t) {
    const TensorView<const float> old_tensor = {earlier.layout().tensors()[t], from};
    const TensorView<float> tensor = {grown.layout().tensors()[t], to};
    const auto is_at = [&](const auto& offset_in) {
      return std::ranges::any_of(grown.members(), [&](const Member& member) {
        return offset_in(member) == tensor.tensor.offset;
      });
    };
    if (is_at([](const Member& member) { return member.embedding_weight; })) {
      grown.embedding().initialize(&to[tensor.tensor.offset], random);
      for_each_kept_slot(earlier, grown, growth, [&](auto& before, auto& after, auto& levels) {
        for (std::size_t row = 0; row < after.rows; ++row) {
          const std::size_t source = before.first_row + (levels.empty() ? row : levels[row]);
          std::copy_n(&old_tensor.at(source, 0), before.inputs,
                      &tensor.at(after.first_row + row, 0));
        }
      });
    } else if (tensor.tensor.offset != grown.shared().slopes) {  // Training ends by setting those.
      const bool is_first = is_at([](const Member& member) { return member.layers[0].weight; });
      carry_tensor(old_tensor, tensor, growth.classes, is_first ? inputs : same);
      if (is_first) connect_new_texts(grown.embedding(), inputs, tensor, random);
    }
  }
}

}  // namespace schuss::ensemble

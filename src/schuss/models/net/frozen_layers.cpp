#include "schuss/models/net/frozen_layers.h"

#include <algorithm>

#include "schuss/data/extractor.h"
#include "schuss/models/net/layers/input.h"

namespace schuss::net {

FrozenLayers::FrozenLayers(const Architecture& layers, Shape input,
                           const std::function<void(const Layout&, std::span<float>)>& fill)
    : architecture_(fit_part(layers, input)),
      layers_(make_sequence(architecture_, layout_)),
      weights_(layout_.size()) {
  fill(layout_, weights_);
}

void FrozenLayers::apply(const Examples& examples, std::span<const RowIndex> rows,
                         std::span<float> out, kernels::Precision precision,
                         ThreadPool& pool) const {
  if (rows.empty()) return;
  const std::lock_guard lock(mutex_);
  if (!program_ || precision != precision_) {
    precision_ = precision;
    lay_out(program_.emplace(false, Extractor::kBlockImages, false, precision));
    program_->set_weights(weights_.data(), pool);
  }
  program_->run({weights_.data(), examples, {rows}, pool, out.data()});
}

void FrozenLayers::lay_out(Program& program) const {
  const Value x = emit_input(program, architecture_.front().input, false, {});
  const Value y = flatten_->emit(program, layers_->emit(program, x).y).y;
  program.per_group({y}, [y](const Group& group) {
    std::copy_n(group[y], group.rows * y.size(), group.pass.scores + group.first * y.size());
  });
  program.link();
}

}  // namespace schuss::net

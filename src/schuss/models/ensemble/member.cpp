#include "schuss/models/ensemble/member.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/activations.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/kernels/multiply.h"

namespace schuss::ensemble {
namespace {

constexpr kernels::Activation kRelu = {kernels::Activation::kRelu};

// An embedding's rows are each seen by few examples, so they take longer steps. The first layer
// decays fastest, since it is there that a member picks up columns of noise.
constexpr Pace kEmbeddingPace = {.rate = 3, .decay = 0.05F, .elementwise = true};
constexpr std::array<Pace, Member::kHidden + 1> kLayerPaces = {
    Pace{.rate = 2, .decay = 0.45F}, Pace{.rate = 2, .decay = 0.3F},
    Pace{.rate = 1, .decay = 0.15F, .elementwise = true}};

Pace regularized(Pace pace, std::size_t regularization) {
  pace.log_decay_factor = regularization;
  return pace;
}

}  // namespace

Member::Member(const std::string& name, const Embedding& embedding, std::size_t width,
               std::size_t outputs, std::size_t regularization, Layout& layout)
    : embedding_weight(layout.add({.name = name + ".embedding",
                                   .shape = {embedding.table_rows(), kEmbeddingWidth},
                                   .pace = regularized(kEmbeddingPace, regularization)})) {
  for (std::size_t i = 0; i <= kHidden; ++i) {
    const std::size_t in = i == 0 ? embedding.inputs() : width;
    const std::size_t out = i < kHidden ? width : outputs;
    const std::string prefix = name + "." + std::to_string(i);
    const std::size_t weight = layout.add({prefix + ".weight",
                                           {out, in},
                                           Role::kWeight,
                                           i < kHidden,
                                           regularized(kLayerPaces[i], regularization)});
    layers[i] = {in, out, weight, layout.add({prefix + ".bias", {out}, Role::kBias})};
  }
}

void Member::initialize(const Embedding& embedding, std::span<const float> start, Random random,
                        float* weights) const {
  embedding.initialize(weights + embedding_weight, random);
  const auto draw = [&](std::size_t first, std::size_t count, double most) {
    std::generate_n(weights + first, count, [&] { return random.uniform(-most, most); });
  };
  for (const Layer& layer : layers) {
    const bool hidden = &layer != &layers.back();
    draw(layer.weight, layer.inputs * layer.outputs,
         (hidden ? 1.2 : 0.2) / std::sqrt(layer.inputs));
    if (hidden) draw(layer.bias, layer.outputs, 0.5);
  }
  std::ranges::copy(start, weights + layers.back().bias);
}

Buffer<float> Member::table(const Embedding& embedding, const float* weights) const {
  Buffer<float> table(embedding.table_size());
  embedding.make_table(weights + embedding_weight, stationary, table.data());
  return table;
}

Pass::Pass(const Embedding& embedding, const Member& like, std::size_t most_rows)
    : embedding_(embedding),
      found_(embedding, most_rows),
      scores_(most_rows * like.layers.back().outputs) {
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    inputs_[i] = Buffer<float>(most_rows * stride(like, i));
}

void Pass::take(const Examples& examples, std::span<const RowIndex> rows) {
  examples_ = &examples;
  rows_ = rows;
  walks_.clear();
  embedding_.find(examples, rows, found_);
}

void Pass::take_walks(const Examples& examples, std::span<const RowIndex> rows,
                      std::span<const WalkStep> steps) {
  examples_ = &examples;
  rows_ = rows;
  walks_.assign(embedding_, rows, steps);
  embedding_.find(examples, walks_.ends(), found_);
}

void Pass::multiply_hidden(const Member& member, const float* weights, std::size_t layer,
                           std::size_t rows, float* sums) const {
  const auto [in, out, weight, bias] = member.layers[layer];
  kernels::multiply({rows,
                     out,
                     in,
                     {inputs_[layer].data(), stride(member, layer)},
                     {weights + weight, out},
                     {sums, out},
                     false,
                     weights + bias});
}

std::span<float> Pass::forward(const Member& member, const float* weights, const float* table,
                               const Dropout& dropout) {
  const std::size_t rows = rows_.size();
  const bool walks = walks_.size() > 0;
  embedding_.look_up(*examples_, walks ? walks_.ends() : rows_, found_, table, inputs_[0].data());
  for (std::size_t i = 0; i < Member::kHidden; ++i) {
    const std::size_t out = member.layers[i].outputs;
    float* x = inputs_[i + 1].data();
    if (i == 0 && walks) {
      float* const spare = inputs_.back().data();
      multiply_hidden(member, weights, 0, walks_.size(), spare);
      walks_.follow(inputs_[0].data(), stride(member, 0), spare, weights + member.layers[0].weight,
                    out, x);
    } else {
      multiply_hidden(member, weights, i, rows, x);
    }
    for (const std::uint32_t key : dropout.keys) {
      kernels::relu_with_dropout(x, out, dropout.chance, key + static_cast<std::uint32_t>(i * out));
      x += out;
    }
    kernels::activate(kRelu, x, x, (rows - dropout.keys.size()) * out);
  }
  const auto [in, out, weight, bias] = member.layers.back();
  kernels::multiply_transposed({rows,
                                out,
                                in,
                                {inputs_.back().data(), in},
                                {weights + weight, in},
                                {scores_.data(), out},
                                false,
                                weights + bias});
  return std::span(scores_).first(rows * out);
}

void Pass::backward(const Member& member, const float* weights, const Dropout& dropout,
                    float* gradient, float* table_gradient) {
  const std::size_t rows = dropout.keys.size();
  if (rows == 0) return;
  if (transposed_.empty()) {  // Scoring needs none of these.
    const std::size_t most = std::max(inputs_[0].size(), inputs_[1].size());
    slopes_ = {Buffer<float>(most), Buffer<float>(most)};
    transposed_ = Buffer<float>(std::max(stride(member, 0), stride(member, 1)) * stride(member, 1));
  }
  const float* dy = scores_.data();
  for (std::size_t i = Member::kHidden + 1; i-- > 0;) {
    const auto [in, out, weight, bias] = member.layers[i];
    const std::size_t step = stride(member, i);
    const float* const x = inputs_[i].data();
    float* const dx = slopes_[i % 2].data();
    kernels::add_column_sums({rows, out}, dy, out, gradient + bias);
    if (i == Member::kHidden) {
      kernels::multiply(
          {out, in, rows, {dy, 1}, {x, step}, {gradient + weight, in}, true, nullptr, out});
      kernels::multiply({rows, in, out, {dy, out}, {weights + weight, in}, {dx, step}});
    } else {
      kernels::multiply(
          {in, out, rows, {x, 1}, {dy, out}, {gradient + weight, out}, true, nullptr, step});
      kernels::transpose(in, out, weights + weight, out, transposed_.data(), step);
      kernels::multiply({rows, in, out, {dy, out}, {transposed_.data(), step}, {dx, step}});
    }
    if (i > 0) {
      kernels::activation_gradient(kRelu, x, dx, dx, rows * in);
      kernels::scale(1 / (1 - dropout.chance), dx, rows * in);
    }
    dy = dx;
  }
  embedding_.add_gradient(*examples_, rows_.first(rows), found_, dy, table_gradient);
}

}  // namespace schuss::ensemble

#include "schuss/kernels/packed_weights.h"

#include <array>
#include <cstring>
#include <utility>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/packed_weights.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using Form = PackedWeights::Form;

constexpr size_t kMostVectors = kRegisters == 32 ? 5 : 3;
constexpr size_t kGroupSizes = kLanes >= 8 ? 3 : 1;  // Of 1, 2 and 4.

// kGroup values, repeated across a vector.
template <size_t kGroup>
HWY_INLINE Vec repeat(const float* from) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if constexpr (kGroup == 4) return hn::LoadDup128(kFloats, from);
  if constexpr (kGroup == 2) {
    double pair = 0;
    std::memcpy(&pair, from, sizeof pair);
    return hn::BitCast(kFloats, hn::Set(hn::Repartition<double, Floats>(), pair));
  }
#endif
  return splat(*from);
}

struct Panel {
  const float* values;
  size_t outputs;
  size_t inputs;
  float* y;
  size_t y_stride;
};

template <Precision kPrecision, size_t kGroup, size_t kVectors>
HWY_NOINLINE void apply_panel(const Panel panel, size_t rows, const Rows<const float> x) {
  constexpr size_t kRows = tile_rows(kVectors);
  const size_t last_step = panel.inputs - kGroup;
  const size_t whole_vectors = panel.outputs / kLanes;
  const Part rest(panel.outputs % kLanes);
  for (size_t first = 0; first < rows; first += kRows) {
    // Past the last row, a tile repeats it.
    const float* from[kRows];
    Vec sums[kRows][kVectors];
    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      from[r] = x[std::min(first + r, rows - 1)];
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[r][v] =
          load(panel.values + v * kLanes);
    }
    const float* weights = panel.values;
    size_t next = 0;
    do {
      const size_t l = std::min(next, last_step);
      add_outer_product<kPrecision>(
          sums, weights += kVectors * kLanes,
          [&](size_t r) SCHUSS_INLINE_LAMBDA { return repeat<kGroup>(from[r] + l); });
    } while ((next += kGroup) < panel.inputs);

    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      float* to = panel.y + std::min(first + r, rows - 1) * panel.y_stride;
      add_up_lanes<kGroup>(sums[r], [&](const auto& totals) SCHUSS_INLINE_LAMBDA {
        SCHUSS_UNROLL for (size_t v = 0; v < sizeof totals / sizeof(Vec); ++v) {
          if (v < whole_vectors) store(totals[v], to + v * kLanes);
          if (v == whole_vectors) rest.store(totals[v], to + v * kLanes);
        }
      });
    }
  }
}

template <Precision kPrecision, size_t... kIndex>
constexpr auto panel_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{
      apply_panel<kPrecision, 1 << (kIndex / kMostVectors), kIndex % kMostVectors + 1>...};
}

// Rough cycles for a row, at two multiply-adds or one load a cycle.
double cost_of(const Form& form) {
  const auto vectors = static_cast<double>(form.vectors);
  const double loads =
      (form.group > 1 ? 1.1 : 1) + vectors / static_cast<double>(tile_rows(form.vectors));
  const double step = std::max(vectors / 2, loads) + loads / 4;
  const double adding_up = form.group == 1 ? 0 : form.group == 2 ? vectors : 1.5 * vectors;
  return static_cast<double>(divide_up(form.outputs, form.panel_outputs())) *
         (static_cast<double>(divide_up(form.inputs, form.group)) * step + adding_up + 4);
}

// The last step takes the last kGroup inputs, so nothing is read past a row. Those that the step
// before has counted get a weight of zero.
template <size_t kGroup>
void pack_panel(const Form& form, size_t outputs, const float* weights, const float* bias,
                float* to) {
  const size_t width = form.vectors * kLanes;
  const size_t whole_steps = form.inputs / kGroup;
  const size_t left = form.inputs % kGroup;
  for (size_t j = 0; j < outputs; ++j) to[j * kGroup] = bias[j];
  to += width;
  if constexpr (kGroup == 1)
    return kernels::transpose(outputs, form.inputs, weights, form.inputs, to, width);
  for (size_t j = 0; j < outputs; ++j, weights += form.inputs, to += kGroup) {
    for (size_t step = 0; step < whole_steps; ++step) {
      std::memcpy(to + step * width, weights + step * kGroup, kGroup * sizeof(float));
    }
    for (size_t i = 1; i <= left; ++i)
      to[whole_steps * width + kGroup - i] = weights[form.inputs - i];
  }
}

}  // namespace

Form best_form(size_t outputs, size_t inputs) {
  Form best = {outputs, inputs, 1, 1, kLanes};
  for (size_t group = 1; group < 1U << kGroupSizes && group <= inputs; group *= 2) {
    for (size_t vectors = 1; vectors <= kMostVectors; ++vectors) {
      const Form form = {outputs, inputs, group, vectors, kLanes};
      if (cost_of(form) < cost_of(best)) best = form;
    }
  }
  return best;
}

void pack_weights(const Form& form, const float* weights, const float* bias, float* to) {
  const auto pack = form.group == 1   ? pack_panel<1>
                    : form.group == 2 ? pack_panel<2>
                                      : pack_panel<4>;
  for (size_t j = 0; j < form.outputs; j += form.panel_outputs(), to += form.panel_floats()) {
    pack(form, std::min(form.panel_outputs(), form.outputs - j), weights + j * form.inputs,
         bias + j, to);
  }
}

void apply_packed(const Form& form, const float* values, size_t rows, Rows<const float> x,
                  float* y) {
  constexpr std::make_index_sequence<kGroupSizes * kMostVectors> kAll;
  static constexpr std::array kPanels = {panel_table<Precision::kFloat32>(kAll),
                                         panel_table<kReduced>(kAll)};
  const auto& panels = kPanels[form.precision == Precision::kFloat32 ? 0 : 1];
  for (size_t j = 0; j < form.outputs; j += form.panel_outputs(), values += form.panel_floats()) {
    panels[form.group / 2 * kMostVectors + form.vectors - 1](
        {values, std::min(form.panel_outputs(), form.outputs - j), form.inputs, y + j,
         form.outputs},
        rows, x);
  }
}

void to_pairs(const float* from, size_t count, float* to) {
  for_each_vector(divide_up(count, 2), [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(load_pairs(from, i, count), to + i);
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, to_pairs, (const float* from, std::size_t count, float* to),
                (from, count, to))

PackedWeights::PackedWeights(std::size_t outputs, std::size_t inputs, Precision precision)
    : inputs_(inputs),
      form_(SCHUSS_KERNEL(best_form)(
          outputs, precision == Precision::kFloat32 ? inputs : divide_up(inputs, 2))),
      values_(divide_up(outputs, form_.panel_outputs()) * form_.panel_floats()) {
  form_.precision = precision;
  if (precision != Precision::kFloat32) pairs_ = Buffer<float>(outputs * form_.inputs);
}

void PackedWeights::pack(const float* weights, const float* bias) {
  for (std::size_t j = 0; j < form_.outputs && !pairs_.empty(); ++j) {
    to_pairs(weights + j * inputs_, inputs_, &pairs_[j * form_.inputs]);
  }
  SCHUSS_KERNEL(pack_weights)
  (form_, pairs_.empty() ? weights : pairs_.data(), bias, values_.data());
}

void PackedWeights::apply(std::size_t rows, Rows<const float> x, float* y) const {
  SCHUSS_KERNEL(apply_packed)(form_, values_.data(), rows, x, y);
}

}  // namespace schuss::kernels
#endif

// Chooses the method of a large product, and cuts it into blocks.
#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/base/buffer.h"
#include "schuss/kernels/multiply_large.h"

namespace schuss::kernels {
namespace {

using std::size_t;
using Cut = LargeProduct::Cut;
using Plan = LargeProduct::Plan;
using Tiling = LargeProduct::Tiling;

// Rough cycles for each vector: to copy it, to transpose it, and to mark its non-zeros.
constexpr double kCopying = 3;
constexpr double kTransposing = 6;
constexpr double kMarking = 2;

// Rough cycles to add one term to a row of a panel, which is `width` vectors wide. A core does
// nearly two multiply-adds in a cycle, but those of a narrow panel wait for each other.
double cycles_in_tile(double width) { return std::max(0.53 * width, 0.75); }

// The same where only a share of the terms is added, each of which must first be found.
double cycles_with_skipping(double width, double density) {
  return density * std::max(3.2, 0.58 * width + 0.2) + 0.25;
}

// Sets the plan's background to zero or to A's first value, and returns the share of other values.
double find_background(Plan& p) {
  constexpr size_t kSamples = 24;
  const bool by_rows = p.a.column_stride == 1;
  const size_t lines = by_rows ? p.m : p.k;
  const size_t length = by_rows ? p.k : p.m;
  const size_t run = std::min(length, kAlignedFloats);
  // A large background would round away the digits of the values that it is taken from.
  constexpr float kMostBackground = 8;
  const float first = std::abs(p.a.data[0]) <= kMostBackground ? p.a.data[0] : 0;
  size_t zeros = 0;
  size_t firsts = 0;
  for (size_t sample = 0; sample < kSamples; ++sample) {
    const float* values =
        p.a.data + sample * lines / kSamples * (by_rows ? p.a.row_stride : p.a.column_stride) +
        (sample * 7 % kSamples) * (length - run) / (kSamples - 1);
    zeros += std::count(values, values + run, 0.0F);
    firsts += std::count(values, values + run, first);
  }
  p.background = firsts > zeros ? first : 0;
  return 1 - static_cast<double>(std::max(zeros, firsts)) / static_cast<double>(kSamples * run);
}

// Chooses whether to skip, and returns the rough cycles for each term.
double choose_method(Plan& p, const Tiling& tiling) {
  const double density = find_background(p);
  const size_t panels = divide_up(p.n, tiling.panel_width);
  const auto rows = static_cast<double>(p.m);
  const auto vectors = static_cast<double>(divide_up(p.n, tiling.lanes));
  const double width = vectors / static_cast<double>(panels);
  // Each block packs its own parts of A and B.
  const double a_reads = rows / static_cast<double>(tiling.lanes) *
                         static_cast<double>(divide_up(panels, tiling.most_panels));
  const double b_reads = vectors * static_cast<double>(divide_up(p.m, tiling.most_rows));
  const double c_vectors = rows * vectors / static_cast<double>(p.k);
  const double moving = (p.a.column_stride == 1 ? 0 : kTransposing * a_reads) +
                        (p.b.column_stride == 1 ? kCopying : kTransposing) * b_reads +
                        (p.swapped ? (kTransposing - kCopying) * c_vectors : 0);
  const double dense = static_cast<double>(round_up(p.m, tiling.tile_rows) * panels) *
                       cycles_in_tile(width) / (p.precision == Precision::kFloat32 ? 1 : 2);
  const double skipping = kMarking * a_reads +
                          rows * static_cast<double>(panels) * cycles_with_skipping(width, density);
  p.skips = skipping < dense;
  if (p.skips) p.precision = Precision::kFloat32;
  return moving + std::min(dense, skipping);
}

Plan with_operands_swapped(const LargeProduct::Operands& operands) {
  Plan swapped = {operands, true};
  std::swap(swapped.m, swapped.n);
  if (operands.cut != Cut::kAny)
    swapped.cut = operands.cut == Cut::kRows ? Cut::kColumns : Cut::kRows;
  swapped.a = operands.b.transposed();
  swapped.b = operands.a.transposed();
  return swapped;
}

void cut_into_blocks(Plan& p, const Tiling& tiling, size_t threads) {
  p.down = divide_up(p.m, tiling.most_rows);
  p.across = divide_up(p.n, tiling.most_panels * tiling.panel_width);
  if (p.cut == Cut::kRows && p.m >= threads * 4 * kAlignedFloats)
    p.down = round_up(p.down, threads);
  if (p.cut == Cut::kColumns && p.n >= threads * tiling.panel_width)
    p.across = round_up(p.across, threads);
  // A few blocks must come out even among the threads. Cutting across packs A again, and down B.
  while (p.down * p.across % threads != 0 && p.down * p.across < 4 * threads) {
    const size_t height = p.m / p.down;
    const size_t width = p.n / p.across;
    const bool can_cut_down = height >= 2 * kAlignedFloats;
    const bool rather_across = p.cut == Cut::kAny ? width >= height : p.cut == Cut::kColumns;
    if (width > tiling.panel_width && (rather_across || !can_cut_down)) {
      ++p.across;
    } else if (can_cut_down) {
      ++p.down;
    } else {
      break;
    }
  }
}

}  // namespace

LargeProduct::LargeProduct(const Operands& operands, std::size_t threads) : plan_{operands} {
  const Tiling own = tiling();
  Plan swapped = with_operands_swapped(operands);
  if (choose_method(swapped, own) < choose_method(plan_, own)) plan_ = swapped;
  cut_into_blocks(plan_, own, threads);
}

}  // namespace schuss::kernels

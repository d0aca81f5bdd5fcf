// A block's sums stay in the second-level cache. For each kTerms terms, a panel of B is packed into
// the first-level cache, and all the block's rows of A pass by it.
#include "schuss/kernels/multiply_large.h"

#include <array>
#include <utility>

#include "schuss/base/thread_pool.h"
#include "schuss/kernels/prefetcher.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/multiply_large.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using Cut = LargeProduct::Cut;
using Plan = LargeProduct::Plan;

constexpr size_t kTerms = 64;  // Or pairs of them, in bfloat16.
constexpr size_t kPanelVectors = kRegisters == 32 ? 8 : 6;
constexpr size_t kPanelWidth = kPanelVectors * kLanes;
constexpr size_t kMostPanels = kRegisters == 32 ? 4 : 8;
constexpr size_t kMostRows = 256;
constexpr size_t kRowRoom = kMostRows + 16;  // With the background's row, and in whole tiles.
constexpr size_t kTileVectors = kRegisters == 32 ? 4 : 3;
constexpr size_t kTileRows = kRegisters == 32 ? 6 : 4;

constexpr size_t background_row(size_t rows) { return round_up(rows, 2); }

struct Scratch {
  float sums[kMostPanels][kRowRoom][kPanelWidth];
  float panel[kTerms][kPanelWidth];
  float a[kRowRoom][kTerms];
  std::uint64_t non_zeros[kRowRoom];  // In `a`.
};

// Copies lines of `length` values, of which `read(line, i)` gives a vector from i.
template <class Read>
HWY_INLINE void copy_lines(size_t lines, size_t length, bool transposing, const Read& read,
                           float* to, size_t stride) {
  for (size_t line = 0; line < lines; line += transposing ? kLanes : 1) {
    for (size_t i = 0; i < length; i += kLanes) {
      if (!transposing) {
        store(read(line, i), to + line * stride + i);
        continue;
      }
      Vec square[kLanes];
      SCHUSS_UNROLL for (size_t j = 0; j < kLanes; ++j) {
        square[j] = read(std::min(line + j, lines - 1), i);
      }
      transpose_square(square);
      SCHUSS_UNROLL for (size_t j = 0; j < kLanes; ++j) {
        store(square[j], to + (i + j) * stride + line);
      }
    }
  }
}

// Packs `count` rows of `terms` terms, as [row][term] or else as [term][row].
template <Precision kPrecision>
HWY_NOINLINE void pack(Strided from, size_t count, size_t terms, bool by_rows, float* to,
                       size_t to_stride) {
  const bool along = from.column_stride == 1;  // Whether terms are neighbours in memory.
  const size_t stride = along ? from.row_stride : from.column_stride;
  const auto copy = [&](size_t places, const auto& read) SCHUSS_INLINE_LAMBDA {
    copy_lines(along ? count : places, along ? places : count, along != by_rows, read, to,
               to_stride);
  };
  if constexpr (kPrecision == Precision::kFloat32) {
    copy(terms, [=, length = along ? terms : count](size_t line, size_t i) SCHUSS_INLINE_LAMBDA {
      return load_up_to(from.data + line * stride, i, length);
    });
  } else if (along) {
    copy(divide_up(terms, 2), [=](size_t line, size_t i) SCHUSS_INLINE_LAMBDA {
      return load_pairs(from.data + line * stride, i, terms);
    });
  } else {
    copy(divide_up(terms, 2), [=](size_t line, size_t i) SCHUSS_INLINE_LAMBDA {
      const float* first = from.data + 2 * line * stride;
      return pair_lanes(load_up_to(first, i, count),
                        2 * line + 1 < terms ? load_up_to(first + stride, i, count) : zero());
    });
  }
}

// Takes the background from each row, and marks what is left. A last row is all background: it
// stands for what was taken from each.
void mark_values(Strided a, size_t rows, size_t terms, float background, Scratch& s) {
  const std::uint64_t all = ~std::uint64_t{0} >> (kTerms - terms);
  for (size_t row = 0; row < rows; ++row) {
    std::uint64_t bits = 0;
    SCHUSS_UNROLL for (size_t l = 0; l < kTerms; l += kLanes) {
      const Vec values = hn::Sub(load_up_to(a.from(row, 0).data, l, terms), splat(background));
      store(values, s.a[row] + l);
      bits |= non_zero_bits(values) << l;
    }
    s.non_zeros[row] = bits & all;
  }
  const size_t last = background_row(rows);
  std::fill_n(s.a[last], kTerms, background);
  std::fill(s.non_zeros + rows, s.non_zeros + last + 2, 0);
  if (background != 0) s.non_zeros[last] = all;
}

// What is needed after a pass: B's next panel, and either A's next terms or the panel's part of C.
struct Ahead {
  Prefetcher b;
  Prefetcher other;

  HWY_INLINE void step() {
    b.step();
    other.step();
  }
};

Prefetcher fetcher_of(Strided part, size_t rows, size_t columns, size_t steps,
                      bool to_write = false) {
  if (part.column_stride == 1) return {part.data, part.row_stride, rows, columns, steps, to_write};
  return {part.data, part.column_stride, columns, rows, steps, to_write};
}

struct Pass {
  const Scratch& scratch;
  Strided a;
  size_t rows;
  size_t places;  // Terms, or pairs of them.
  float* sums;
  bool is_first;

  template <size_t kRows, size_t kVectors>
  HWY_INLINE void start(const float* from, Vec (&tile)[kRows][kVectors]) const {
    SCHUSS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t r = i / kVectors;
      const size_t v = i % kVectors;
      tile[r][v] = is_first ? zero() : load(from + r * kPanelWidth + v * kLanes);
    }
  }
  template <size_t kRows, size_t kVectors>
  static HWY_INLINE void finish(const Vec (&tile)[kRows][kVectors], float* to) {
    SCHUSS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) {
      store(tile[i / kVectors][i % kVectors],
            to + i / kVectors * kPanelWidth + i % kVectors * kLanes);
    }
  }
};

// Loads are what runs out first, so two rows share those of the terms that both have.
template <size_t kVectors>
HWY_NOINLINE void add_marked(const Pass pass, Ahead& ahead) {
  const Scratch& s = pass.scratch;
  for (size_t row = 0; row <= background_row(pass.rows); row += 2) {
    ahead.step();
    float* const to = pass.sums + row * kPanelWidth;
    Vec sums[2][kVectors];
    pass.start(to, sums);
    const std::uint64_t both = s.non_zeros[row] & s.non_zeros[row + 1];
    for_each_bit(both, [&](size_t l) SCHUSS_INLINE_LAMBDA {
      const Vec factors[] = {splat(s.a[row][l]), splat(s.a[row + 1][l])};
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Vec right = in_register(load(s.panel[l] + v * kLanes));
        SCHUSS_UNROLL for (size_t r = 0; r < 2; ++r) {
          sums[r][v] = hn::MulAdd(factors[r], right, sums[r][v]);
        }
      }
    });
    SCHUSS_UNROLL for (size_t r = 0; r < 2; ++r) {
      for_each_bit(s.non_zeros[row + r] & ~both, [&](size_t l) SCHUSS_INLINE_LAMBDA {
        add_multiple(sums[r], s.a[row + r][l], s.panel[l]);
      });
    }
    pass.finish(sums, to);
  }
}

// Past the last row, a tile repeats it.
template <Precision kPrecision, size_t kVectors>
HWY_NOINLINE void add_tile(const Pass& pass, size_t row, size_t column) {
  float* const to = pass.sums + row * kPanelWidth + column;
  const float* a[kTileRows];
  Vec sums[kTileRows][kVectors];
  SCHUSS_UNROLL for (size_t r = 0; r < kTileRows; ++r) {
    a[r] = pass.a.data + std::min(row + r, pass.rows - 1) * pass.a.row_stride;
  }
  pass.start(to, sums);
  const float* b = &pass.scratch.panel[0][column];
  const size_t places = pass.places;
  size_t l = 0;
  do {
    add_outer_product<kPrecision>(sums, b,
                                  [&](size_t r) SCHUSS_INLINE_LAMBDA { return splat(a[r][l]); });
    b += kPanelWidth;
  } while (++l < places);
  pass.finish(sums, to);
}

template <size_t... kIndex>
constexpr auto marked_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{add_marked<kIndex + 1>...};
}
template <Precision kPrecision, size_t... kIndex>
constexpr auto tile_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{add_tile<kPrecision, kIndex + 1>...};
}

template <Precision kPrecision>
void add_tiles(const Pass& pass, size_t vectors, Ahead& ahead) {
  static constexpr auto kTiles = tile_table<kPrecision>(std::make_index_sequence<kTileVectors>());
  for (size_t row = 0; row < pass.rows; row += kTileRows) {
    ahead.step();
    for_each_tile_height(vectors, kTileVectors, [&](size_t width, size_t first, size_t end) {
      for (; first < end; first += width) kTiles[width - 1](pass, row, first * kLanes);
    });
  }
}

void write_panel(const Plan& p, Share rows, Share columns, float (*sums)[kPanelWidth]) {
  const auto total = [&](size_t row, size_t i) SCHUSS_INLINE_LAMBDA {
    return p.skips ? hn::Add(load(sums[row] + i), load(sums[background_row(rows.count)] + i))
                   : load(sums[row] + i);
  };
  const size_t stride = p.swapped ? p.m : p.n;
  const auto write = [&](Vec sum, size_t row, size_t column, auto memory) SCHUSS_INLINE_LAMBDA {
    float* to = p.c + row * stride + column;
    const float* base = p.accumulate ? to : p.bias != nullptr ? p.bias + column : nullptr;
    memory.store(base != nullptr ? hn::Add(sum, memory.load(base)) : sum, to);
  };
  if (!p.swapped) {
    for (size_t row = 0; row < rows.count; ++row) {
      for_each_vector(columns.count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
        write(total(row, i), rows.first + row, columns.first + i, memory);
      });
    }
    return;
  }
  for (size_t i = 0; i < columns.count; i += kLanes) {
    for_each_vector(rows.count, [&](size_t row, auto memory) SCHUSS_INLINE_LAMBDA {
      Vec square[kLanes];
      SCHUSS_UNROLL for (size_t j = 0; j < kLanes; ++j) square[j] = total(row + j, i);
      transpose_square(square);
      SCHUSS_UNROLL for (size_t j = 0; j < kLanes; ++j) {
        if (i + j < columns.count)
          write(square[j], columns.first + i + j, rows.first + row, memory);
      }
    });
  }
}

template <Precision kPrecision>
void multiply_block(const Plan& p, Share rows, Share columns, Scratch& s) {
  static constexpr auto kMarked = marked_table(std::make_index_sequence<kPanelVectors>());
  constexpr size_t kPerFloat = kPrecision == Precision::kFloat32 ? 1 : 2;
  const size_t panels = divide_up(columns.count, kPanelWidth);
  const Strided c = p.swapped ? Strided{p.c, 1, p.m} : Strided{p.c, p.n};
  const auto panel_at = [&](size_t j) {
    Share panel(columns.count, panels, j, kLanes);
    panel.first += columns.first;
    return panel;
  };
  for (size_t first = 0; first < p.k; first += kPerFloat * kTerms) {
    const size_t terms = std::min(kPerFloat * kTerms, p.k - first);
    Strided a = p.a.from(rows.first, first);
    if (kPerFloat > 1 || a.column_stride != 1) {
      pack<kPrecision>(a, rows.count, terms, true, s.a[0], kTerms);
      a = {s.a[0], kTerms};
    }
    if (p.skips) mark_values(a, rows.count, terms, p.background, s);
    for (size_t j = 0; j < panels; ++j) {
      const Share panel = panel_at(j);
      pack<kPrecision>(p.b.from(first, panel.first).transposed(), panel.count, terms, false,
                       s.panel[0], kPanelWidth);
      auto& sums = s.sums[terms == p.k ? 0 : j];  // With one pass, panels can share the cache.
      const Pass pass = {s, a, rows.count, divide_up(terms, kPerFloat), sums[0], first == 0};
      const size_t vectors = divide_up(panel.count, kLanes);
      const size_t steps = divide_up(rows.count, p.skips ? 2 : kTileRows);
      const size_t later = std::min(kPerFloat * kTerms, p.k - first - terms);
      const bool same_terms = j + 1 < panels;
      Ahead ahead;
      if (const Share next = panel_at((j + 1) % panels); same_terms || later > 0) {
        ahead.b = fetcher_of(p.b.from(same_terms ? first : first + terms, next.first),
                             same_terms ? terms : later, next.count, steps);
      }
      if (later == 0) {
        ahead.other =
            fetcher_of(c.from(rows.first, panel.first), rows.count, panel.count, steps, true);
      } else if (!same_terms) {
        ahead.other = fetcher_of(p.a.from(rows.first, first + terms), rows.count, later, steps);
      }
      p.skips ? kMarked[vectors - 1](pass, ahead) : add_tiles<kPrecision>(pass, vectors, ahead);
      if (later == 0) write_panel(p, rows, panel, sums);
    }
  }
}

}  // namespace

LargeProduct::Tiling large_tiling() {
  return {kLanes, kTileRows, kPanelWidth, kMostPanels, kMostRows};
}

size_t large_scratch_floats() { return sizeof(Scratch) / sizeof(float); }

void run_block(const Plan& p, size_t block, float* scratch) {
  const bool by_columns = p.cut == Cut::kColumns;
  const Share rows(p.m, p.down, by_columns ? block % p.down : block / p.across, kAlignedFloats);
  const Share columns(p.n, p.across, by_columns ? block / p.down : block % p.across, kLanes);
  Scratch& room = *reinterpret_cast<Scratch*>(scratch);
  if (p.precision == Precision::kBfloat16) return multiply_block<kReduced>(p, rows, columns, room);
  multiply_block<Precision::kFloat32>(p, rows, columns, room);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

LargeProduct::Tiling LargeProduct::tiling() { return SCHUSS_KERNEL(large_tiling)(); }

std::size_t LargeProduct::scratch_floats() { return SCHUSS_KERNEL(large_scratch_floats)(); }

void LargeProduct::run(std::size_t block, float* scratch) const {
  SCHUSS_KERNEL(run_block)(plan_, block, scratch);
}

}  // namespace schuss::kernels
#endif

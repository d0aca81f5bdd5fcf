// A block of particles, one in each vector lane: formulas on them, and their paths through a
// reaction network with any rates.
//
// A block's numbers lie in rows, each with one double for each particle. The first rows are the
// species' counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "schuss/kernels/formula_op.h"

namespace schuss::kernels {

/// The same on every instruction set.
inline constexpr std::size_t kBlockParticles = 32;

/// rows[out] = op(rows[in[0]], ...).
struct Instruction {
  Op op;
  std::uint32_t out;
  std::uint32_t in[3];
};

void evaluate(std::span<const Instruction> code, double* rows);

/// Four words of xoshiro128++ (Blackman and Vigna 2021) for each particle.
struct alignas(64) Generators {
  std::uint32_t words[4][kBlockParticles];
};

/// Fills one row with standard normal numbers.
void draw_normals(Generators& generators, double* row);

/// A network whose rates do not depend on time.
struct Kinetics {
  struct Change {
    std::uint32_t species;
    std::uint32_t input;  ///< Its place in `sizes`, or kNoInput if no rate depends on it.
    double amount;
  };
  /// Rows. `sum` gains `per_firing` for each firing, and loses `per_expected` for each that was
  /// expected. Scores and likelihood ratios of paths are such sums.
  struct Link {
    std::uint32_t per_firing;
    std::uint32_t per_expected;
    std::uint32_t sum;
  };
  struct Reaction {
    std::uint32_t hazard;  ///< A row.
    std::span<const Change> changes;
    std::span<const Link> links;
  };
  static constexpr std::uint32_t kNoInput = ~std::uint32_t{0};

  std::span<const Reaction> reactions;
  std::span<const Instruction> rate_code;  ///< Gives the hazards, and the links' rows.
  /// For each species that rates depend on, a row with the change in its count that would change
  /// one of them about twofold.
  std::span<const std::uint32_t> sizes;
  std::span<const Instruction> size_code;

  /// The rows that `advance_particles` needs beside the block's.
  std::size_t scratch_rows() const { return 3 * reactions.size() + 2 * sizes.size(); }
};

struct Advance {
  double duration;
  /// In one leap, counts change by about this share of their size at most. With 0, paths are exact.
  double tolerance;
  std::uint64_t most_steps;
};

struct Advanced {
  double steps = 0;   ///< Of the whole block.
  double leaps = 0;   ///< Those among them that were leaps.
  double exact = 0;   ///< The firings that were simulated one by one, over all particles.
  double leaped = 0;  ///< The rest.
  /// A reaction whose rate was negative or NaN. Such a rate counts as 0.
  std::optional<std::uint32_t> invalid;
};

/// Carries the particles on, and adds to `tally`. Those with 0 in the row `alive` stay as they are.
/// One that explodes, or needs too many steps, gets 0 there.
void advance_particles(const Kinetics& kinetics, const Advance& advance, double* rows,
                       double* alive, double* scratch, Generators& generators, Advanced& tally);

}  // namespace schuss::kernels

// What the two layouts of a Winograd convolution share: by groups of examples, and by points.
#pragma once

#include "schuss/kernels/winograd.h"
#include "schuss/models/net/layers/convolution.h"

namespace schuss::net::winograd {

using kernels::Blocked;
using kernels::winograd::kPoints;
using kernels::winograd::Spectrum;
using kernels::winograd::Tiling;

/// The memory of a spectrum, with one spare matrix in front.
class Room {
 public:
  // The points lie an odd number of cache lines apart, so they fall in different cache sets.
  Room(std::size_t rows, std::size_t columns)
      : height_(Blocked::height_for(rows)),
        stride_(Blocked::floats_for(rows, columns) + kAlignedFloats) {}

  std::size_t floats() const { return (kPoints + 1) * stride_; }

  Spectrum at(float* memory, Share tiles) const { return before(memory + stride_, tiles); }
  /// One matrix lower. Each point's product can then replace the operand of the point before, which
  /// is still in the first-level cache.
  Spectrum before(float* memory, Share tiles) const {
    return {{memory, height_}, stride_, tiles.first, tiles.count};
  }

 private:
  std::size_t height_;
  std::size_t stride_;
};

inline Share all(std::size_t count) { return {count, 1, 0}; }

/// The part of a spectrum that has these tiles.
Spectrum part_of(const Spectrum& whole, Share tiles);

struct Plan {
  Plan(const Program& program, const Convolving& c);

  /// Filters are tiles too, each in an image of its own.
  Tiling filters(std::size_t channels) const;
  /// Each has the program transform the filters whenever they change. The first has a row for each
  /// input, and the second for each output.
  Spectrum forward_filters(Program& program, const AffineWeights& weights) const;
  Spectrum backward_filters(Program& program, const AffineWeights& weights) const;

  // These work at one point, on `rows` tiles.

  /// to = from * filters. It may overwrite `from`.
  void to_outputs(std::size_t rows, Blocked from, Blocked filters, Blocked to) const;
  /// dx = dy * filters. It may overwrite dy.
  void to_inputs(std::size_t rows, Blocked dy, Blocked filters, Blocked dx) const;
  /// The filters' gradient. It may overwrite the inputs in `from`, and `spare`, which is as large
  /// as dy.
  void to_filters(std::size_t rows, Blocked from, Blocked dy, Blocked spare, Blocked sums,
                  bool accumulate) const;

  bool is_bfloat16() const { return precision == kernels::Precision::kBfloat16; }

  std::size_t inputs;
  std::size_t outputs;
  kernels::Precision precision;
  std::size_t tiles;  ///< In an image.
  Tiling x{};
  Tiling y{};
};

/// For filters that far outweigh a task's tiles. Threads then share out the points of a whole slab,
/// so each filter is fetched once, and has one gradient.
namespace by_points {
bool suits(const Program& program, const Plan& plan);
void emit_forward(Program& program, const Convolving& c);
Value emit_backward(Program& program, const Convolving& c, const Value& dy);
}  // namespace by_points

}  // namespace schuss::net::winograd

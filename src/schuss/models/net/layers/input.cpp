#include "schuss/models/net/layers/input.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "schuss/base/error.h"
#include "schuss/base/random.h"
#include "schuss/base/split_mix.h"
#include "schuss/kernels/columns.h"
#include "schuss/kernels/multiply.h"

namespace schuss::net {
namespace {

// Shuffled rows are far apart, so the hardware cannot foresee them.
template <class T>
void prefetch_row(const Array<T>& values, std::size_t row, std::size_t size) {
  const std::size_t count = std::min(size, 1024 / sizeof(T));
  for (std::size_t i = 0; i < count; i += kAlignment / sizeof(T))
    __builtin_prefetch(&values[row * size + i]);
}

void scale_plane(const std::uint8_t* x, std::size_t count, float centre, float scale, float* out) {
  kernels::scale_bytes(x, count, centre, scale, out);
}
void scale_plane(const float* x, std::size_t count, float centre, float scale, float* out) {
  kernels::scale_values(x, count, centre, scale, out);
}

// Under --flip 0.5, an image is mirrored in every other epoch, so that two epochs show both views
// (Jordan 2024). Its pixels say where in that cycle it starts, since a stream's rows have no
// numbers.
bool is_mirrored(const Augmentation& how, const Batch& batch, std::size_t i,
                 std::span<const std::byte> image) {
  if (how.flip == 0 || how.flip == 1) return how.flip == 1;
  const std::uint64_t epoch = batch.position_of(i) / std::max<std::size_t>(how.epoch_rows, 1);
  const double start =
      split_mix_draw(XXH3_64bits(image.data(), image.size()), batch.seed) * 0x1p-32;
  return std::fmod(start + static_cast<double>(epoch) * how.flip, 1.0) < how.flip;
}

void augment(const Augmentation& how, Random random, bool mirrored, Shape shape, const float* from,
             float* to) {
  const auto draw_shift = [&] {
    return static_cast<std::ptrdiff_t>(random.below(2 * how.shift + 1) - how.shift);
  };
  const auto height = static_cast<std::ptrdiff_t>(shape.height);
  const auto width = static_cast<std::ptrdiff_t>(shape.width);
  const std::ptrdiff_t down = draw_shift();
  const std::ptrdiff_t right = std::clamp(draw_shift(), 1 - width, width - 1);
  const std::ptrdiff_t left_edge = std::max<std::ptrdiff_t>(right, 0);
  const std::ptrdiff_t kept = width - std::abs(right);
  for (std::size_t channel = 0; channel < shape.channels; ++channel, from += shape.pixels()) {
    for (std::ptrdiff_t y = 0; y < height; ++y, to += width) {
      const float* line = from + std::clamp<std::ptrdiff_t>(y - down, 0, height - 1) * width;
      std::fill_n(to, left_edge, line[0]);
      std::copy_n(line + left_edge - right, kept, to + left_edge);
      std::fill(to + left_edge + kept, to + width, line[width - 1]);
      if (mirrored) std::reverse(to, to + width);
    }
  }
}

class RowFetcher {
 public:
  RowFetcher(Shape shape, bool flattened, Augmentation augmentation)
      : shape_(shape),
        interleaves_(!flattened && shape.channels > 1 && shape.pixels() > 1),
        augments_(augmentation.shift > 0 || augmentation.flip > 0),
        augmentation_(augmentation) {}

  std::size_t scratch_floats() const { return interleaves_ || augments_ ? 2 * shape_.size() : 0; }

  void fetch(const Images& images, const Group& group, float* out) const {
    // An image of one pixel is a row of features, such as a pretrained network makes.
    const auto* floats = std::get_if<Array<float>>(&images.pixels);
    if (floats != nullptr && shape_.pixels() == 1) return fetch_rows(*floats, group, out);
    std::visit([&](const auto& pixels) { fetch_images(pixels, group, out); }, images.pixels);
  }

  void fetch(const DenseMatrix& matrix, const Group& group, float* out) const {
    fetch_rows(matrix.values, group, out);
  }

  void fetch(const SparseMatrix& matrix, const Group& group, float* out) const {
    std::fill_n(out, group.rows * matrix.columns, 0.0F);
    float* next = out;
    for (const RowIndex row : group.indices()) {
      for (std::size_t i = matrix.starts[row]; i < matrix.starts[row + 1]; ++i) {
        next[matrix.indices[i]] = matrix.values[i];
      }
      next += matrix.columns;
    }
    scale_rows(group, out);
  }

  static void fetch(const Sequences& /*sequences*/, const Group& /*group*/, float* /*out*/) {
    throw Error("a network cannot take sentences");
  }

 private:
  void fetch_rows(const Array<float>& values, const Group& group, float* out) const {
    const std::size_t size = shape_.size();
    for (const RowIndex row : group.indices()) prefetch_row(values, row, size);
    float* next = out;
    for (const RowIndex row : group.indices()) next = std::copy_n(&values[row * size], size, next);
    scale_rows(group, out);
  }

  void scale_rows(const Group& group, float* rows) const {
    const auto& [centre, scale] = group.pass.examples.scaling;
    if (scale.empty()) return;
    kernels::scale_columns({group.rows, shape_.size()}, rows,
                           centre.empty() ? nullptr : centre.data(), scale.data(), nullptr, rows);
  }

  template <class T>
  void fetch_images(const Array<T>& pixels, const Group& group, float* out) const {
    const auto& [centre, scale] = group.pass.examples.scaling;
    const Batch& batch = group.pass.batch;
    const std::size_t size = shape_.size();
    const std::size_t plane = shape_.pixels();
    for (std::size_t i = group.first; i < group.first + group.rows; ++i, out += size) {
      if (i + 1 < batch.rows.size()) prefetch_row(pixels, batch.rows[i + 1], size);
      float* planar = interleaves_ ? group.scratch() : out;
      float* scaled = augments_ ? group.scratch() + size : planar;
      for (std::size_t c = 0; c < shape_.channels; ++c) {
        scale_plane(&pixels[batch.rows[i] * size + c * plane], plane,
                    centre.empty() ? 0 : centre[c], scale.empty() ? 1 : scale[c],
                    scaled + c * plane);
      }
      if (augments_) {
        const auto image = std::as_bytes(std::span(&pixels[batch.rows[i] * size], size));
        augment(augmentation_, {batch.seed, Purpose::kAugmentation, batch.position_of(i)},
                is_mirrored(augmentation_, batch, i, image), shape_, scaled, planar);
      }
      if (interleaves_)
        kernels::transpose(shape_.channels, plane, planar, plane, out, shape_.channels);
    }
  }

  Shape shape_;
  bool interleaves_;
  bool augments_;
  Augmentation augmentation_;
};

}  // namespace

Value emit_input(Program& program, Shape shape, bool flattened, Augmentation augmentation) {
  const RowFetcher fetcher(shape, flattened, augmentation);
  program.need_scratch(fetcher.scratch_floats());
  const Value x = program.value(flattened ? Shape{shape.size()} : shape, false);
  program.per_group({x}, [=](const Group& group) {
    std::visit([&](const auto& form) { fetcher.fetch(form, group, group[x]); },
               group.pass.examples.features);
  });
  return x;
}

}  // namespace schuss::net

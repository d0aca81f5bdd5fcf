#include "schuss/io/image/picture_fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "schuss/kernels/multiply.h"
#include "schuss/kernels/pixels.h"

namespace schuss {
namespace {

struct Filter {
  double radius;  // In pixels of the coarser picture.
  double (*weight)(double distance, double pixel);
};

constexpr Filter kTriangle = {1, [](double distance, double pixel) { return pixel - distance; }};

// Keys' cubic convolution, with a = -1/2.
constexpr Filter kCubic = {2, [](double distance, double pixel) {
                             const double x = std::min(distance / pixel, 2.0);
                             return x < 1 ? (1.5 * x - 2.5) * x * x + 1
                                          : ((2.5 - 0.5 * x) * x - 4) * x + 2;
                           }};

// One side of a picture is scaled to `length` pixels, of which `kept` from `skipped` on are wanted.
struct Side {
  std::size_t length;
  std::size_t kept = length;
  std::size_t skipped = 0;
};

// Along one axis, the run of old pixels that makes each new one, and their weights. Whole
// numbers among those are in fixed point.
template <class Weight>
class Resampling {
 public:
  Resampling(std::size_t full, std::size_t shrinkage, Side to, Filter filter) {
    const std::size_t from = divide_up(full, shrinkage);
    const double step = static_cast<double>(full) / static_cast<double>(shrinkage * to.length);
    const double pixel = std::max(step, 1.0);
    const double reach = filter.radius * pixel;
    for (std::size_t i = to.skipped; i < to.skipped + to.kept; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * step;
      const auto first = static_cast<std::size_t>(std::round(std::max(centre - reach, 0.0)));
      const std::size_t end = std::min(static_cast<std::size_t>(std::round(centre + reach)), from);
      const auto weight = [&](std::size_t k) {
        return filter.weight(std::abs(static_cast<double>(k) + 0.5 - centre), pixel);
      };
      double total = 0;
      for (std::size_t k = first; k < end; ++k) total += weight(k);
      for (std::size_t k = first; k < end; ++k) weights_.push_back(stored(weight(k) / total));
      firsts_.push_back(first);
      starts_.push_back(weights_.size());
    }
  }

  std::size_t size() const { return firsts_.size(); }
  /// How many old pixels are used, from first(0) on.
  std::size_t used() const { return firsts_.back() + weights(size() - 1).size() - first(0); }
  std::size_t first(std::size_t i) const { return firsts_[i]; }
  std::span<const Weight> weights(std::size_t i) const {
    return std::span(weights_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

 private:
  static Weight stored(double weight) {
    if constexpr (std::is_integral_v<Weight>)
      weight = std::round(weight * (1 << kernels::kWeightBits));
    return static_cast<Weight>(weight);
  }

  std::vector<std::size_t> firsts_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Weight> weights_;
};

using ExactResampling = Resampling<std::int32_t>;

// Gives [y][x][channel]. Rows are mixed first, since that pass runs along memory in whole vectors.
template <std::size_t kChannels, class Sample>
std::vector<float> resized(const Buffer<Sample>& samples, const Picture& picture, Shape to) {
  const Shape from = picture.sample_shape();
  if (from.height == to.height && from.width == to.width) return {samples.begin(), samples.end()};
  const Resampling<float> down(picture.shape.height, picture.shrinkage, {to.height}, kTriangle);
  const Resampling<float> across(picture.shape.width, picture.shrinkage, {to.width}, kTriangle);
  std::vector<float> result(to.pixels() * kChannels);
  std::vector<float> row(from.width * kChannels);
  for (std::size_t y = 0; y < to.height; ++y) {
    kernels::mix_rows(&samples[down.first(y) * row.size()], row.size(), down.weights(y),
                      row.data());
    for (std::size_t x = 0; x < to.width; ++x) {
      float sums[kChannels] = {};
      const float* mixed = &row[across.first(x) * kChannels];
      for (const float weight : across.weights(x)) {
        for (float& sum : sums) sum += weight * *mixed++;
      }
      std::ranges::copy(sums, &result[(y * to.width + x) * kChannels]);
    }
  }
  return result;
}

// Gives the used rows, as [y][x][channel]. A band of them is transposed, so that mixing its columns
// runs along memory in whole vectors.
template <class Sample>
Buffer<float> mixed_across(const Buffer<Sample>& samples, Shape from, const ExactResampling& down,
                           const ExactResampling& across) {
  constexpr std::size_t kBand = kAlignedFloats;
  constexpr float kLevel = 255.0F / std::numeric_limits<Sample>::max();
  const std::size_t old_size = across.used() * from.channels;
  const std::size_t new_size = across.size() * from.channels;
  const std::size_t column = from.channels * kBand;
  Buffer<float> band(kBand * old_size);
  Buffer<float> old_columns(band.size());
  Buffer<float> new_columns(kBand * new_size);
  Buffer<float> result(down.used() * new_size);
  for (std::size_t y = 0; y < down.used(); y += kBand) {
    const std::size_t rows = std::min(kBand, down.used() - y);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t pixel = (down.first(0) + y + row) * from.width + across.first(0);
      kernels::mix_rows(&samples[pixel * from.channels], old_size, {&kLevel, 1},
                        &band[row * old_size]);
    }
    kernels::transpose(rows, old_size, band.data(), old_size, old_columns.data(), kBand);
    for (std::size_t x = 0; x < across.size(); ++x) {
      kernels::mix_levels(&old_columns[(across.first(x) - across.first(0)) * column], column,
                          across.weights(x), &new_columns[x * column]);
    }
    kernels::transpose(new_size, rows, new_columns.data(), kBand, &result[y * new_size], new_size);
  }
  return result;
}

// By its EXIF code, and once its axes are the upright ones.
bool is_mirrored(const Picture& picture) { return picture.orientation % 4 >= 2; }
bool is_upside_down(const Picture& picture) { return (picture.orientation - 1) % 4 >= 2; }

// The height and the width, with torchvision's rounding.
std::pair<Side, Side> sides_of_crop(const Picture& picture, const Crop& crop) {
  const Shape from = picture.upright_shape();
  const Shape to = crop.shape;
  Side height = {to.height};
  Side width = {to.width};
  if (from.height != to.height || from.width != to.width) {
    const auto scale = [&](Side& tight, std::size_t own, Side& loose, std::size_t other) {
      tight.length = static_cast<std::size_t>(static_cast<double>(tight.kept) / crop.share);
      loose.length = std::max(loose.kept, tight.length * other / own);
    };
    if (from.height * to.width < from.width * to.height) {
      scale(height, from.height, width, from.width);
    } else {
      scale(width, from.width, height, from.height);
    }
  }
  const auto centre = [](Side& side, bool reversed) {
    const std::size_t spare = side.length - side.kept;
    const auto before = static_cast<std::size_t>(std::nearbyint(static_cast<double>(spare) / 2));
    side.skipped = reversed ? spare - before : before;
  };
  centre(height, is_upside_down(picture));
  centre(width, is_mirrored(picture));
  return {height, width};
}

// For a picture on its side: the same picture, stored with its rows and columns swapped.
Picture transposed(const Picture& picture) {
  constexpr std::size_t kBandRows = 32;  // Few enough that a line of each stays in the cache.
  Picture result = {picture.upright_shape(), picture.deep, picture.orientation - 4,
                    picture.shrinkage};
  const Shape from = picture.sample_shape();
  const auto swap_axes = [&]<class Sample>(const Buffer<Sample>& samples) {
    Buffer<Sample> swapped(samples.size());
    for (std::size_t top = 0; top < from.height; top += kBandRows) {
      const std::size_t bottom = std::min(top + kBandRows, from.height);
      for (std::size_t x = 0; x < from.width; ++x) {
        for (std::size_t c = 0; c < from.channels; ++c) {
          const Sample* const column = &samples[x * from.channels + c];
          Sample* const row = &swapped[x * from.height * from.channels + c];
          for (std::size_t y = top, step = from.channels, stride = from.width * step; y < bottom;
               ++y)
            row[y * step] = column[y * stride];
        }
      }
    }
    result.samples = std::move(swapped);
  };
  std::visit(swap_axes, picture.samples);
  return result;
}

// From `values` that are as the picture was stored, but have their new size.
void lay_out_upright(const Picture& picture, std::span<const float> values, Shape shape,
                     std::span<float> planes) {
  const std::size_t channels = picture.shape.channels;
  const bool on_side = picture.is_on_its_side();
  // Where the upright picture's first pixel is among the stored ones, and the steps from it.
  auto right = static_cast<std::ptrdiff_t>(channels);
  auto down = static_cast<std::ptrdiff_t>(channels * (on_side ? shape.height : shape.width));
  if (on_side) std::swap(right, down);
  const float* origin = values.data();
  if (is_mirrored(picture)) {
    origin += right * static_cast<std::ptrdiff_t>(shape.width - 1);
    right = -right;
  }
  if (is_upside_down(picture)) {
    origin += down * static_cast<std::ptrdiff_t>(shape.height - 1);
    down = -down;
  }

  float* out = planes.data();
  for (std::size_t c = 0; c < shape.channels; ++c) {
    for (std::ptrdiff_t y = 0; y < static_cast<std::ptrdiff_t>(shape.height); ++y) {
      for (std::ptrdiff_t x = 0; x < static_cast<std::ptrdiff_t>(shape.width); ++x) {
        const float* const pixel = origin + y * down + x * right;
        *out++ = channels > shape.channels
                     ? 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2]
                     : pixel[std::min(c, channels - 1)];
      }
    }
  }
}

}  // namespace

void crop_picture(const Picture& picture, const Crop& crop, std::span<float> planes) {
  // Each pass rounds and clips, so the first must run across the upright picture, as Pillow's does.
  if (picture.is_on_its_side()) return crop_picture(transposed(picture), crop, planes);
  const auto [height, width] = sides_of_crop(picture, crop);
  const Filter filter = crop.is_bilinear ? kTriangle : kCubic;
  const ExactResampling down(picture.shape.height, picture.shrinkage, height, filter);
  const ExactResampling across(picture.shape.width, picture.shrinkage, width, filter);
  const Buffer<float> rows = std::visit(
      [&](const auto& samples) {
        return mixed_across(samples, picture.sample_shape(), down, across);
      },
      picture.samples);
  const std::size_t row_size = across.size() * picture.shape.channels;
  Buffer<float> values(down.size() * row_size);
  for (std::size_t y = 0; y < down.size(); ++y) {
    kernels::mix_levels(&rows[(down.first(y) - down.first(0)) * row_size], row_size,
                        down.weights(y), &values[y * row_size]);
  }
  lay_out_upright(picture, values, crop.shape, planes);
}

void fit_picture(const Picture& picture, Shape shape, std::span<float> planes) {
  const std::size_t channels = picture.shape.channels;
  const Shape stored =
      picture.is_on_its_side() ? Shape{channels, shape.width, shape.height} : shape;
  const std::vector<float> values = std::visit(
      [&](const auto& samples) {
        return channels == 3 ? resized<3>(samples, picture, stored)
                             : resized<1>(samples, picture, stored);
      },
      picture.samples);
  lay_out_upright(picture, values, shape, planes);
  if (picture.deep) {
    for (float& value : planes) value /= 257;
  } else {
    // Floats from 2^23 on are whole, so this rounds, and in vectors.
    for (float& value : planes) value = value + 0x1p23F - 0x1p23F;
  }
}

}  // namespace schuss

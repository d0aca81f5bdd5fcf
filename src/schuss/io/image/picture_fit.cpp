#include "schuss/io/image/picture_fit.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "schuss/kernels/pixels.h"

namespace schuss {
namespace {

// Along one axis, the run of old pixels that makes each new one, and their weights.
class Resampling {
 public:
  Resampling(std::size_t full, std::size_t shrinkage, std::size_t to) {
    const std::size_t from = divide_up(full, shrinkage);
    const double step = static_cast<double>(full) / static_cast<double>(shrinkage * to);
    const double reach = std::max(step, 1.0);
    for (std::size_t i = 0; i < to; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * step;
      const auto first = static_cast<std::size_t>(std::round(std::max(centre - reach, 0.0)));
      const std::size_t end = std::min(static_cast<std::size_t>(std::round(centre + reach)), from);
      const auto weight = [&](std::size_t k) {
        return reach - std::abs(static_cast<double>(k) + 0.5 - centre);
      };
      double total = 0;
      for (std::size_t k = first; k < end; ++k) total += weight(k);
      for (std::size_t k = first; k < end; ++k)
        weights_.push_back(static_cast<float>(weight(k) / total));
      firsts_.push_back(first);
      starts_.push_back(weights_.size());
    }
  }

  std::size_t first(std::size_t i) const { return firsts_[i]; }
  std::span<const float> weights(std::size_t i) const {
    return std::span(weights_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

 private:
  std::vector<std::size_t> firsts_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<float> weights_;
};

// Gives [y][x][channel]. Rows are mixed first, since that pass runs along memory in whole vectors.
template <std::size_t kChannels, class Sample>
std::vector<float> resized(const Buffer<Sample>& samples, const Picture& picture, Shape to) {
  const Shape from = picture.sample_shape();
  if (from.height == to.height && from.width == to.width) return {samples.begin(), samples.end()};
  const Resampling down(picture.shape.height, picture.shrinkage, to.height);
  const Resampling across(picture.shape.width, picture.shrinkage, to.width);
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

}  // namespace

void fit_picture(const Picture& picture, Shape shape, std::span<float> planes) {
  const std::size_t channels = picture.shape.channels;
  const bool on_side = picture.is_on_its_side();
  const Shape stored = on_side ? Shape{channels, shape.width, shape.height} : shape;
  const std::vector<float> values = std::visit(
      [&](const auto& samples) {
        return channels == 3 ? resized<3>(samples, picture, stored)
                             : resized<1>(samples, picture, stored);
      },
      picture.samples);

  // Where the upright picture's first pixel is among the stored ones, and the steps from it.
  auto right = static_cast<std::ptrdiff_t>(channels);
  auto down = static_cast<std::ptrdiff_t>(channels * stored.width);
  if (on_side) std::swap(right, down);
  const float* origin = values.data();
  if (picture.orientation % 4 >= 2) {  // These EXIF codes flip left and right.
    origin += right * static_cast<std::ptrdiff_t>(shape.width - 1);
    right = -right;
  }
  if ((picture.orientation - 1) % 4 >= 2) {  // These flip top and bottom.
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
  if (picture.deep) {
    for (float& value : planes) value /= 257;
  } else {
    // Floats from 2^23 on are whole, so this rounds, and in vectors.
    for (float& value : planes) value = value + 0x1p23F - 0x1p23F;
  }
}

}  // namespace schuss

#include "schuss/data/image_style.h"

#include <algorithm>
#include <array>

#include "schuss/data/stored.h"

namespace schuss {
namespace {

constexpr std::array kGroundNames = {"varied", "dark", "light"};

float white_of(const std::vector<const std::uint8_t*>& /*sample*/, Shape /*shape*/) { return 255; }

float white_of(const std::vector<const float*>& sample, Shape shape) {
  float least = 0;
  float greatest = 0;
  for (const float* image : sample) {
    for (const float pixel : std::span(image, shape.size())) {
      least = std::min(least, pixel);
      greatest = std::max(greatest, pixel);
    }
  }
  if (least < 0) return 0;
  for (const float white : {1.0F, 255.0F, 65535.0F}) {
    if (greatest <= white) return white;
  }
  return 0;
}

template <class Pixel>
ImageStyle style_of(const Array<Pixel>& pixels, std::size_t rows, Shape shape) {
  constexpr std::size_t kSampleImages = 400;
  std::vector<const Pixel*> sample(std::min(rows, kSampleImages));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = &pixels[i * rows / sample.size() * shape.size()];
  }
  ImageStyle style = {shape, white_of(sample, shape)};
  if (shape.channels > 1 || style.white == 0) return style;
  const auto nearly_all_stand_on = [&](float level) {
    const auto is_ground = [&](float pixel) { return std::abs(pixel - level) < style.white / 8; };
    const std::size_t standing = std::ranges::count_if(
        sample, [&](const Pixel* image) { return share_of_edge(image, shape, is_ground) > 0.4; });
    return 100 * standing >= 98 * sample.size();
  };
  const bool dark = nearly_all_stand_on(0);
  if (dark != nearly_all_stand_on(style.white)) {
    style.ground = dark ? ImageStyle::Ground::kDark : ImageStyle::Ground::kLight;
  }
  return style;
}

}  // namespace

ImageStyle ImageStyle::of(const Images& images) {
  return std::visit([&](const auto& pixels) { return style_of(pixels, images.rows, images.shape); },
                    images.pixels);
}

Json ImageStyle::to_json() const {
  return {{"channels", shape.channels},
          {"height", shape.height},
          {"width", shape.width},
          {"white", static_cast<int>(white)},
          {"ground", kGroundNames.at(static_cast<std::size_t>(ground))}};
}

ImageStyle ImageStyle::from_json(const Json& json) {
  return {stored::image_shape(json), static_cast<float>(stored::count(json, "white", 0, 65535)),
          stored::choice<Ground>(json, "ground", kGroundNames)};
}

}  // namespace schuss

#include "schuss/pipeline/pretrained/backbone.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/data/stored.h"
#include "schuss/io/image/picture_fit.h"
#include "schuss/pipeline/trained_model.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

float white_in(const Array<std::uint8_t>& /*pixels*/) { return 255; }

// Resizing elsewhere may have left values a little outside their range.
float white_in(const Array<float>& pixels) {
  constexpr float kOvershoot = 0.25;
  float least = 0;
  float greatest = 0;
  for (const float pixel : pixels) {
    if (!std::isfinite(pixel)) throw Error("some pixels are NaN or infinite");
    least = std::min(least, pixel);
    greatest = std::max(greatest, pixel);
  }
  const float white = greatest <= 1 + kOvershoot           ? 1
                      : greatest <= 255 * (1 + kOvershoot) ? 255
                                                           : 65535;
  if (least >= -kOvershoot * std::min(white, greatest) && greatest <= white * (1 + kOvershoot))
    return white;
  throw Error(
      "its values run from {:g} to {:g}, and are no brightnesses from 0 to 1, 255 or 65535; give "
      "the images as they were before they were standardised",
      least, greatest);
}

template <class Pixel>
Picture picture_of(const Pixel* planes, Shape shape, float white) {
  Buffer<std::uint8_t> samples(shape.size());
  const float level = 255 / white;
  for (std::size_t c = 0; c < shape.channels; ++c) {
    for (std::size_t i = c; i < samples.size(); i += shape.channels)
      samples[i] =
          static_cast<std::uint8_t>(std::lrint(std::clamp(*planes++ * level, 0.0F, 255.0F)));
  }
  return {.shape = shape, .samples = std::move(samples)};
}

Images cropped(const Images& images, std::span<const RowIndex> rows, float white, const Crop& crop,
               ThreadPool& pool) {
  Buffer<std::uint8_t> crops(rows.size() * crop.shape.size());
  pool.run(rows.size(), [&](std::size_t i, int /*thread*/) {
    const auto take = [&](const auto& pixels) {
      return picture_of(&pixels[rows[i] * images.shape.size()], images.shape, white);
    };
    Buffer<float> planes(crop.shape.size());
    crop_picture(std::visit(take, images.pixels), crop, planes);
    std::ranges::transform(planes, &crops[i * planes.size()],
                           [](float value) { return static_cast<std::uint8_t>(value); });
  });
  return {rows.size(), crop.shape, std::move(crops)};
}

Scaling with_white(Scaling scaling, float white) {
  for (float& centre : scaling.centre) centre *= white / 255;
  for (float& scale : scaling.scale) scale *= 255 / white;
  return scaling;
}

}  // namespace

std::shared_ptr<const Backbone> Backbone::stored_in(const Safetensors& file,
                                                    kernels::Precision training_precision,
                                                    std::string origin) try {
  if (!file.metadata().contains(kKey)) return nullptr;
  const Json json = parse_json(file.metadata().at(kKey));
  const Crop crop = {stored::image_shape(json), stored::number(json, "crop"),
                     json.value("bilinear", false)};
  stored::require(crop.shape.channels == 3 && crop.share >= 0.1 && crop.share <= 1, "crop");
  const auto fill = [&](const Layout& layout, std::span<float> weights) {
    read_tensors(file, kPrefix, layout, weights);
  };
  return std::make_shared<const Backbone>(
      Parts{.name = json.at("name").get<std::string>(),
            .crop = crop,
            .scaling = {stored::numbers<float>(json, "centre", 3),
                        stored::numbers<float>(json, "scale", 3)},
            .frozen = std::make_unique<net::FrozenLayers>(
                net::parse_layers(json.at("layers").get<std::string>()), crop.shape, fill),
            .training_precision = training_precision,
            .origin = std::move(origin)});
} catch (const Json::exception& error) {
  throw Error("its {} cannot be read: {}", kKey, printable(error.what()));
}

std::string Backbone::description() const {
  const auto [channels, height, width] = parts_.crop.shape;
  Json json = {{"name", parts_.name},
               {"layers", net::to_text(parts_.frozen->architecture())},
               {"channels", channels},
               {"height", height},
               {"width", width},
               {"crop", parts_.crop.share},
               {"centre", parts_.scaling.centre},
               {"scale", parts_.scaling.scale}};
  if (parts_.crop.is_bilinear) json["bilinear"] = true;
  return to_text(json);
}

double Backbone::seconds_for(std::size_t images) const {
  return seconds_ * static_cast<double>(images) / std::max<double>(images_, 1);
}

std::string Backbone::summary() const {
  const Shape out = output();
  const std::string part =
      out.pixels() == 1
          ? fmt::format("to {} features by a frozen", with_commas(out.channels))
          : fmt::format("through the first {} blocks, frozen, of a",
                        std::ranges::count(parts_.frozen->architecture(), net::LayerKind::kResidual,
                                           &net::LayerSpec::kind));
  return fmt::format("pictures: cropped to {}x{}, and taken {} {}", parts_.crop.shape.width,
                     parts_.crop.shape.height, part, printable(parts_.name));
}

Images Backbone::apply(const Images& images, Use use, ThreadPool& pool,
                       const std::function<void(std::size_t)>& on_block) const {
  if (images.shape.channels != 1 && images.shape.channels != 3)
    throw Error("its images have {} channels, and not 1 or 3", images.shape.channels);
  const float white =
      std::visit([](const auto& pixels) { return white_in(pixels); }, images.pixels);
  const std::vector<RowIndex> rows = all_rows(images.rows);
  const std::size_t size = output().size();
  Buffer<float> features(rows.size() * size);
  const auto precision =
      use == Use::kTraining ? parts_.training_precision : kernels::Precision::kFloat32;
  const Stopwatch clock;
  for (std::size_t first = 0; first < rows.size(); first += kBlockImages) {
    const auto block = std::span(rows).subspan(first, std::min(kBlockImages, rows.size() - first));
    const auto out = std::span(features).subspan(first * size, block.size() * size);
    if (images.shape == parts_.crop.shape) {
      parts_.frozen->apply({images, with_white(parts_.scaling, white)}, block, out, precision,
                           pool);
    } else {
      parts_.frozen->apply({cropped(images, block, white, parts_.crop, pool), parts_.scaling},
                           std::span(rows).first(block.size()), out, precision, pool);
    }
    if (on_block) on_block(first + block.size());
  }
  seconds_ += clock.seconds();
  images_ += images.rows;
  return {images.rows, output(), std::move(features)};
}

}  // namespace schuss

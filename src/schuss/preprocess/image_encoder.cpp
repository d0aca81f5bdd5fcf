#include <algorithm>

#include "schuss/data/stored.h"
#include "schuss/preprocess/feature_encoder.h"

namespace schuss {
namespace {

struct PixelSums {
  double values = 0;
  double squares = 0;
};

// Sums over bytes are exact, and 32 bits hold a run of 2^16 squares, so the inner loop vectorises.
void add_pixels(std::span<const std::uint8_t> pixels, double origin, PixelSums& sums) {
  constexpr std::size_t kRun = std::size_t{1} << 16;
  for (std::size_t first = 0; first < pixels.size(); first += kRun) {
    const auto run = pixels.subspan(first, std::min(kRun, pixels.size() - first));
    std::uint32_t values = 0;
    std::uint32_t squares = 0;
    for (const std::uint8_t pixel : run) {
      values += pixel;
      squares += static_cast<std::uint16_t>(pixel * pixel);
    }
    const double shift = origin * static_cast<double>(run.size());
    sums.values += values - shift;
    sums.squares += squares - origin * (2.0 * values - shift);
  }
}

void add_pixels(std::span<const float> pixels, double origin, PixelSums& sums) {
  for (const float pixel : pixels) {
    sums.values += pixel - origin;
    sums.squares += (pixel - origin) * (pixel - origin);
  }
}

template <class Pixel>
Scaling channel_scaling(const Array<Pixel>& pixels, Shape shape, const TrainingRows& training,
                        ThreadPool& pool) {
  const auto rows = training.rows;
  const auto plane = [&](RowIndex row, std::size_t channel) {
    return std::span(pixels).subspan(row * shape.size() + channel * shape.pixels(), shape.pixels());
  };
  const std::size_t parts = std::min<std::size_t>(64, divide_up(rows.size(), 1024));
  const auto count = static_cast<double>(rows.size() * shape.pixels());
  Scaling scaling;
  for (std::size_t channel = 0; channel < shape.channels; ++channel) {
    // Measuring from one of the values keeps a large mean from swamping the variance.
    const double origin = plane(rows[0], channel)[0];
    std::vector<PixelSums> sums(parts);
    pool.run(parts, [&](std::size_t part, int /*thread*/) {
      const Share share(rows.size(), parts, part);
      PixelSums own;
      for (const RowIndex row : rows.subspan(share.first, share.count)) {
        add_pixels(plane(row, channel), origin, own);
      }
      sums[part] = own;
    });
    double mean = 0;
    double square = 0;
    for (const PixelSums& part : sums) {
      mean += part.values / count;
      square += part.squares / count;
    }
    if (!std::isfinite(square)) {
      throw Error("{}: some pixels are NaN or infinite; replace them, as numpy.nan_to_num does",
                  training.data.source);
    }
    const double variance = square - mean * mean;
    scaling.centre.push_back(static_cast<float>(origin + mean));
    scaling.scale.push_back(variance > 1e-60 ? static_cast<float>(1 / std::sqrt(variance)) : 1);
  }
  return scaling;
}

std::string shape_in_words(Shape shape) {
  return fmt::format("{}x{}x{}", shape.channels, shape.height, shape.width);
}

// The root mean square of a sample of the images, over that of the training images.
double relative_size(const Images& images, const Scaling& scaling) {
  constexpr std::size_t kSampleImages = 64;
  const std::size_t count = std::min(images.rows, kSampleImages);
  const std::size_t size = images.shape.size();
  PixelSums sums;
  const auto add_sample = [&](const auto& pixels) {
    for (std::size_t i = 0; i < count; ++i)
      add_pixels(std::span(pixels).subspan(i * images.rows / count * size, size), 0, sums);
  };
  std::visit(add_sample, images.pixels);
  double usual = 0;
  for (std::size_t c = 0; c < scaling.scale.size(); ++c)
    usual += std::pow(scaling.centre[c], 2) + std::pow(scaling.scale[c], -2);
  return std::sqrt(sums.squares / (usual * static_cast<double>(count * images.shape.pixels())));
}

class ImageEncoder final : public FeatureEncoder {
 public:
  ImageEncoder(Shape shape, Scaling scaling) : shape_(shape), scaling_(std::move(scaling)) {}

  Examples apply(const Dataset& data, ThreadPool& /*pool*/,
                 std::vector<std::string>& notices) const override {
    const auto* images = std::get_if<Images>(&data.features);
    if (images == nullptr || images->shape != shape_) {
      throw Error("the model takes images of {} (channels, height, width), but {} holds {}",
                  shape_in_words(shape_), data.source,
                  images != nullptr ? "images of " + shape_in_words(images->shape) : "no images");
    }
    if (!scaling_.scale.empty() && images->rows > 0) check_scale(*images, data.source, notices);
    return {.features = *images, .scaling = scaling_};
  }

  Shape shape() const override { return shape_; }

  std::string feature_name(std::size_t feature) const override {
    return fmt::format("pixel[{}][{}][{}]", feature / shape_.pixels(),
                       feature % shape_.pixels() / shape_.width, feature % shape_.width);
  }

  std::vector<std::string> summary() const override {
    return {fmt::format("images of {}: {}", shape_in_words(shape_),
                        scaling_.scale.empty() ? "used as stored" : "each channel standardised")};
  }

  Json to_json() const override {
    Json json = {{"kind", "images"},
                 {"channels", shape_.channels},
                 {"height", shape_.height},
                 {"width", shape_.width}};
    if (!scaling_.scale.empty()) {
      json["centre"] = scaling_.centre;
      json["scale"] = scaling_.scale;
    }
    return json;
  }

 private:
  // Dividing by 255, or forgetting to, would otherwise show only in the accuracy.
  void check_scale(const Images& images, const std::string& source,
                   std::vector<std::string>& notices) const {
    constexpr double kFarFactor = 100;
    const double ratio = relative_size(images, scaling_);
    const double factor = std::max(ratio, 1 / ratio);
    if (!std::isfinite(factor) || factor < kFarFactor) return;
    notices.push_back(fmt::format(
        "{}: its values are far {} than those of the training images; give both one scale, such as "
        "0 to 255",
        source, ratio < 1 ? "smaller" : "larger"));
  }

  Shape shape_;
  Scaling scaling_;
};

}  // namespace

SharedEncoder learn_image_encoder(const TrainingRows& training, ThreadPool& pool) {
  const auto& images = std::get<Images>(training.data.features);
  Scaling scaling;
  // A pretrained network's channels are on one scale already, and its later layers rely on that.
  const std::string& scale = training.options.scale;
  if (scale == "standard" || (scale == "auto" && !training.data.layout.extractor)) {
    scaling = std::visit(
        [&](const auto& pixels) { return channel_scaling(pixels, images.shape, training, pool); },
        images.pixels);
  }
  return std::make_shared<ImageEncoder>(images.shape, std::move(scaling));
}

SharedEncoder load_image_encoder(const Json& json) {
  const Shape shape = stored::image_shape(json);
  Scaling scaling;
  if (json.contains("scale")) {
    scaling = {stored::numbers<float>(json, "centre", shape.channels),
               stored::numbers<float>(json, "scale", shape.channels)};
  }
  return std::make_shared<ImageEncoder>(shape, std::move(scaling));
}

}  // namespace schuss

#include "schuss/models/net/whitened_start.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/split_mix.h"
#include "schuss/kernels/arrays.h"
#include "schuss/optim/spectrum.h"

namespace schuss::net {
namespace {

// Patches from random places in the rows' images, one to a row, as [y][x][channel]. Those of the
// padding are left out.
Eigen::MatrixXf sample_patches(const LayerSpec& layer, const Examples& examples,
                               std::span<const RowIndex> rows) {
  constexpr std::size_t kPatches = 8192;
  const Shape shape = layer.input;
  const Scaling& scaling = examples.scaling;
  Eigen::MatrixXf patches(kPatches, layer.size * layer.size * shape.channels);
  const auto fill = [&](const auto& pixels) {
    for (std::size_t i = 0; i < kPatches; ++i) {
      const auto corner = [&](std::size_t length, std::uint64_t axis) {
        return split_mix_draw(axis, i) % (length - std::min(length, layer.size) + 1);
      };
      const std::size_t top = corner(shape.height, 0);
      const std::size_t left = corner(shape.width, 1);
      const auto* image = &pixels[rows[i * rows.size() / kPatches] * shape.size()];
      for (std::size_t tap = 0; tap < layer.size * layer.size; ++tap) {
        const std::size_t y = std::min(top + tap / layer.size, shape.height - 1);
        const std::size_t x = std::min(left + tap % layer.size, shape.width - 1);
        for (std::size_t c = 0; c < shape.channels; ++c) {
          const float value = image[c * shape.pixels() + y * shape.width + x];
          patches.data()[(tap * shape.channels + c) * kPatches + i] =
              (value - (scaling.centre.empty() ? 0 : scaling.centre[c])) *
              (scaling.scale.empty() ? 1 : scaling.scale[c]);
        }
      }
    }
  };
  std::visit(fill, std::get<Images>(examples.features).pixels);
  return patches;
}

Eigen::MatrixXd covariance_of(const Eigen::MatrixXf& centred) {
  Eigen::MatrixXd sums(centred.cols(), centred.cols());
  for (Eigen::Index i = 0; i < centred.cols(); ++i) {
    for (Eigen::Index j = 0; j <= i; ++j) {
      sums(i, j) = sums(j, i) = kernels::dot(&centred(0, i), &centred(0, j), centred.rows());
    }
  }
  return sums / static_cast<double>(centred.rows());
}

void set_whitening(Eigen::MatrixXf patches, std::span<float> filters, std::span<float> biases) {
  // Added to each eigenvalue, as a share of their mean. It keeps directions that are mostly noise
  // from being scaled up.
  constexpr double kFloor = 0.1;
  const Eigen::RowVectorXf mean = patches.colwise().mean();
  patches.rowwise() -= mean;
  const Spectrum spectrum(covariance_of(patches));
  const Eigen::Index size = patches.cols();
  const double floor = kFloor * spectrum.values.mean();
  for (Eigen::Index output = 0; output < std::ssize(biases); ++output) {
    const Eigen::Index component = size - 1 - output / 2;
    const double variance = spectrum.values[component] + floor;
    const double factor = (output % 2 == 0 ? 1 : -1) / std::sqrt(variance > 0 ? variance : 1);
    Eigen::Map<Eigen::VectorXf> filter(&filters[output * size], size);
    filter = (factor * spectrum.vectors.col(component)).cast<float>();
    biases[output] = -filter.dot(mean);
  }
}

void set_identity(const LayerSpec& layer, std::span<float> filters) {
  const std::size_t inputs = layer.input.channels;
  const std::size_t middle = layer.size / 2 * (layer.size + 1);
  const std::size_t size = filters.size() / layer.outputs;
  for (std::size_t c = 0; c < std::min(inputs, layer.outputs); ++c) {
    std::fill_n(&filters[c * size], size, 0.0F);
    filters[c * size + middle * inputs + c] = 1;
  }
}

}  // namespace

void start_whitened(const Architecture& layers, const Layout& layout, const Examples& examples,
                    std::span<const RowIndex> rows, std::span<float> weights) {
  const auto values = [&](const LayerSpec& layer, const char* part) {
    const Tensor& tensor = layout.tensor(layer.name + part);
    return weights.subspan(tensor.offset, tensor.size());
  };
  bool whitened = false;
  for (const LayerSpec& layer : layers) {
    if (layer.kind == LayerKind::kWhiten) {
      set_whitening(sample_patches(layer, examples, rows), values(layer, ".weight"),
                    values(layer, ".bias"));
      whitened = true;
    } else if (layer.kind == LayerKind::kConv && whitened) {
      set_identity(layer, values(layer, ".weight"));
    }
  }
}

}  // namespace schuss::net

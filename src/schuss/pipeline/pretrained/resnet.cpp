#include "schuss/pipeline/pretrained/resnet.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/models/net/architecture.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {
namespace {

using net::LayerKind;

constexpr std::array kNormalisationParts = {".weight", ".bias", ".running_mean", ".running_var"};
constexpr std::size_t kStages = 4;

}  // namespace

ResNet::ResNet(const Safetensors& file) : file_(file) {
  if (file.metadata().contains("schuss.format"))
    throw Error("{} is a model of schuss's own; to go on from it, give it to --init", file.name());
  constexpr std::string_view kLandmark = "layer1.0.conv1.weight";
  for (const StoredTensor& tensor : file.tensors()) {
    if (tensor.name.ends_with(kLandmark))
      prefix_ = tensor.name.substr(0, tensor.name.size() - kLandmark.size());
  }
  layers_ = {add_convolution({prefix_ + "conv1", prefix_ + "bn1"}, 3, 2),
             {LayerKind::kRelu},
             {.kind = LayerKind::kMaxPool, .size = 3, .stride = 2, .pad = 1}};
  channels_ = layers_.front().outputs;
  for (std::size_t stage = 1; stage <= kStages; ++stage) {
    const auto block = [&](std::size_t i) {
      return fmt::format("{}layer{}.{}.", prefix_, stage, i);
    };
    add_block(block(0), stage > 1 ? 2 : 1);
    for (last_stage_ = 1; has(block(last_stage_) + "conv1.weight"); ++last_stage_)
      add_block(block(last_stage_), 1);
  }
  layers_.push_back({LayerKind::kGlobalAvgPool});
  refuse_other_tensors();
}

bool ResNet::has(const std::string& name) const {
  return std::ranges::binary_search(file_.tensors(), name, {}, &StoredTensor::name);
}

net::LayerSpec ResNet::add_convolution(const Source& source, std::size_t inputs,
                                       std::size_t stride) {
  const auto checked_shape = [&](const std::string& name, const auto& fits) {
    if (!has(name)) refuse("it has no tensor " + quote(name));
    const std::vector<std::size_t>& shape = file_.tensor(name).shape;
    if (!fits(shape)) refuse(fmt::format("its {} has the shape {}", quote(name), shape));
    return shape;
  };
  const auto filters = checked_shape(source.convolution + ".weight", [&](const auto& n) {
    return n.size() == 4 && n[0] > 0 && n[1] == inputs && n[2] == n[3] && n[2] % 2 == 1;
  });
  for (const char* part : kNormalisationParts) {
    checked_shape(source.normalisation + part,
                  [&](const auto& n) { return n.size() == 1 && n[0] == filters[0]; });
  }
  sources_.push_back(source);
  return {LayerKind::kConv, filters[0], filters[2], stride, filters[2] / 2};
}

// A bottleneck has three convolutions, and takes its stride in the second.
void ResNet::add_block(const std::string& name, std::size_t stride) {
  const std::size_t count = has(name + "conv3.weight") ? 3 : 2;
  net::LayerSpec block = {LayerKind::kResidual};
  std::size_t channels = channels_;
  for (std::size_t i = 1; i <= count; ++i) {
    if (i > 1) block.inner.push_back({LayerKind::kRelu});
    const Source source = {fmt::format("{}conv{}", name, i), fmt::format("{}bn{}", name, i)};
    block.inner.push_back(add_convolution(source, channels, i == count - 1 ? stride : 1));
    channels = block.inner.back().outputs;
  }
  if (stride > 1 || channels != channels_) {
    block.shortcut = {
        add_convolution({name + "downsample.0", name + "downsample.1"}, channels_, stride)};
  }
  channels_ = channels;
  depth_ += count;
  block_starts_.push_back(layers_.size());
  layers_.insert(layers_.end(), {block, {LayerKind::kRelu}});
}

// A variant with more parts, such as squeeze-and-excitation, would give nonsense without them.
void ResNet::refuse_other_tensors() const {
  std::set<std::string> used;
  for (const Source& source : sources_) {
    used.insert(source.convolution + ".weight");
    used.insert(source.normalisation + ".num_batches_tracked");
    for (const char* part : kNormalisationParts) used.insert(source.normalisation + part);
  }
  for (const StoredTensor& tensor : file_.tensors()) {
    const bool is_head =
        !tensor.name.starts_with(prefix_) || tensor.name.starts_with(prefix_ + "fc.");
    if (!is_head && !used.contains(tensor.name))
      refuse("it also has the tensor " + quote(tensor.name));
  }
}

void ResNet::refuse(const std::string& reason) const {
  throw Error("{} is not a plain ResNet with timm's or torchvision's names: {}", file_.name(),
              reason);
}

// The normalisation gives (y - mean) * factor + bias, where factor = weight / sqrt(variance + eps).
void ResNet::fill(std::size_t first_tensor, const Layout& layout, std::span<float> weights) const {
  const std::vector<Tensor>& tensors = layout.tensors();
  for (std::size_t i = 0; i < tensors.size(); i += 2) {
    const Source& source = sources_[(first_tensor + i) / 2];
    const auto part = [&](std::size_t index) {
      return floats_of(file_.tensor(source.normalisation + kNormalisationParts[index]));
    };
    const Buffer<float> scales = part(0);
    Buffer<float> biases = part(1);
    const Buffer<float> means = part(2);
    const Buffer<float> variances = part(3);
    Buffer<float> filters = floats_of(file_.tensor(source.convolution + ".weight"));
    const std::size_t size = filters.size() / biases.size();
    for (std::size_t out = 0; out < biases.size(); ++out) {
      const auto factor =
          static_cast<float>(scales[out] / std::sqrt(variances[out] + net::kNormEpsilon));
      for (float& value : std::span(filters).subspan(out * size, size)) value *= factor;
      biases[out] -= means[out] * factor;
    }
    if (!set_tensor_values(tensors[i], filters, weights) ||
        !set_tensor_values(tensors[i + 1], biases, weights)) {
      throw Error("{} is damaged: {} or {} has a value that is not finite, or a negative variance",
                  file_.name(), quote(source.convolution), quote(source.normalisation));
    }
  }
}

}  // namespace schuss

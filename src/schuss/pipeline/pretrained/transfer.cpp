#include "schuss/pipeline/pretrained/transfer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/image/picture_data.h"
#include "schuss/io/read.h"
#include "schuss/models/net/family.h"
#include "schuss/models/spec.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/pretrained/fine_tuning.h"
#include "schuss/pipeline/pretrained/hub.h"
#include "schuss/pipeline/pretrained/resnet.h"

namespace schuss {
namespace {

constexpr std::size_t kTrainedSide = 224;
// A ResNet shrinks an image by this in all, and its last blocks need more than one pixel.
constexpr std::size_t kTotalStride = 32;
constexpr std::size_t kLeastSide = 2 * kTotalStride;

bool names_network(const TrainOptions& options) {
  return options.pretrained && lower_case(*options.pretrained) != "none";
}

// The work follows the area, so less effort takes smaller pictures.
std::size_t side_for(const TrainOptions& options) {
  const double side = kTrainedSide * std::sqrt(std::min(options.trainer.effort.value_or(1), 1.0));
  return std::max<std::size_t>(std::lround(side / kTotalStride) * kTotalStride, kLeastSide);
}

// Rounding in bfloat16 moves a feature far less than it differs from one picture to the next.
kernels::Precision precision_for(const TrainOptions& options) {
  const bool rounds =
      options.model.precision ? options.model.precision == "bf16" : !options.trainer.is_textbook();
  return rounds && kernels::has_bfloat16() ? kernels::Precision::kBfloat16
                                           : kernels::Precision::kFloat32;
}

// Nothing stands for the blocks of the last stage.
std::optional<std::uint64_t> blocks_to_tune(const TrainOptions& options) {
  const std::optional<std::string>& head = options.model.model;
  const bool can_tune =
      (!head || &family_named(*head) == &net::family()) && options.preprocess.scale != "standard";
  if (options.fine_tune > 0 && !can_tune) {
    throw UsageError(
        "--fine-tune needs a head that is a list of layers, and no --scale standard; leave those "
        "options out");
  }
  if (options.fine_tune) return options.fine_tune;
  if (can_tune && options.trainer.effort > 1) return std::nullopt;
  return 0;
}

Shape shape_for(const TrainOptions& options, const ReadOptions& reading) {
  const auto [width, height] =
      reading.image_size.value_or(std::pair(side_for(options), side_for(options)));
  if (std::min(width, height) < kLeastSide)
    throw UsageError("--pretrained needs an --image-size of {} or more", kLeastSide);
  return {3, height, width};
}

Scaling scaling_for(const TimmConfig& config) {
  Scaling scaling;
  for (std::size_t c = 0; c < config.means.size(); ++c) {
    scaling.centre.push_back(static_cast<float>(255 * config.means[c]));
    scaling.scale.push_back(static_cast<float>(1 / (255 * config.deviations[c])));
  }
  return scaling;
}

std::shared_ptr<const Backbone> backbone_of_resnet(const TrainOptions& options,
                                                   const ReadOptions& reading, std::string origin) {
  const Shape shape = shape_for(options, reading);
  const auto [file, config] = open_pretrained(*options.pretrained, reading.on_notice);
  const Crop crop = {shape, config.crop_share, config.is_bilinear};
  const ResNet network(file);
  const std::size_t tuned = blocks_to_tune(options).value_or(network.blocks_in_last_stage());
  if (tuned > network.blocks()) {
    throw UsageError("--fine-tune {} is more than the {} blocks of a {}", tuned, network.blocks(),
                     network.name());
  }
  const net::Architecture& layers = network.layers();
  const auto cut = tuned == 0
                       ? layers.end()
                       : layers.begin() + static_cast<std::ptrdiff_t>(network.start_of_last(tuned));
  const auto part = [&](const net::Architecture& own, Shape input, std::size_t first_tensor) {
    return std::make_unique<net::FrozenLayers>(
        own, input, std::bind_front(&ResNet::fill, &network, first_tensor));
  };
  auto frozen = part({layers.begin(), cut}, crop.shape, 0);
  auto later = tuned == 0
                   ? nullptr
                   : part({cut, layers.end()}, frozen->output(), frozen->layout().tensors().size());
  return std::make_shared<const Backbone>(
      Backbone::Parts{network.name(), crop, scaling_for(config), std::move(frozen),
                      std::move(later), precision_for(options), std::move(origin)});
}

Dataset through(const std::shared_ptr<const Backbone>& backbone, Extractor::Use use, Dataset data,
                ReadOptions reading, ThreadPool& pool) {
  if (!has_named_pictures(data)) {
    if (data.layout.extractor)
      throw Error("{} was read for another pretrained network, or another --effort", data.source);
    return extracted(data, backbone, use, pool, [&](std::size_t done) {
      if (reading.on_extracted) reading.on_extracted(done, data.rows());
    });
  }
  std::vector<std::string> paths(data.rows());
  for (std::size_t row = 0; row < paths.size(); ++row) paths[row] = data.id->texts[row];
  reading.load_extractor = [&] { return backbone; };
  const FileLayout trained = {.extractor = backbone};
  Dataset again =
      read_dataset(paths, reading, pool, use == Extractor::Use::kScoring ? &trained : nullptr);
  data.features = std::move(again.features);
  data.layout = std::move(again.layout);
  std::erase_if(data.notices, [](const std::string& notice) {
    return notice.find(kResizedNotice) != std::string::npos;
  });
  return data;
}

}  // namespace

std::string backbone_origin(const TrainOptions& options) {
  if (options.init && (names_network(options) || options.fine_tune)) {
    throw UsageError(
        "the --init model keeps its own layers, pretrained or not; leave out --pretrained and "
        "--fine-tune");
  }
  const char* rounding = precision_for(options) == kernels::Precision::kBfloat16 ? ", in bf16" : "";
  if (options.init) return "the model " + *options.init + rounding;
  if (!names_network(options)) return "";
  const std::optional<std::uint64_t> blocks = blocks_to_tune(options);
  return fmt::format("{} at {} pixels, tuning {}{}", *options.pretrained, side_for(options),
                     blocks ? std::to_string(*blocks) : "a stage", rounding);
}

std::shared_ptr<const Backbone> load_backbone(const TrainOptions& options,
                                              const ReadOptions& reading) {
  std::string origin = backbone_origin(options);
  if (origin.empty()) return nullptr;
  if (!options.init) return backbone_of_resnet(options, reading, std::move(origin));
  const Safetensors file(*options.init);
  try {
    return Backbone::stored_in(file, precision_for(options), std::move(origin));
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", file.name(), error.what());
  }
}

std::optional<TrainingData> with_features(const TrainingData& data, const TrainOptions& options,
                                          ThreadPool& pool, const ReadOptions& hooks) {
  const std::string origin = backbone_origin(options);
  if (options.fine_tune && !options.pretrained) throw UsageError("--fine-tune needs --pretrained");
  const Backbone* present = Backbone::of(data.train.layout);
  if (present != nullptr && present->parts().origin == origin) return data;
  if (options.init && !std::holds_alternative<Images>(data.train.features)) return std::nullopt;
  ReadOptions reading = {.image_size = data.train.layout.image_size,
                         .on_notice = hooks.on_notice,
                         .on_extracted = hooks.on_extracted};
  const std::shared_ptr<const Backbone> backbone = load_backbone(options, reading);
  if (!backbone && present == nullptr) return std::nullopt;
  if (!backbone || data.large)
    throw Error("{} was read for another --pretrained than this run has", data.train.source);
  using enum Extractor::Use;
  TrainingData result = {through(backbone, kTraining, data.train, reading, pool)};
  if (data.test) result.test = through(backbone, kScoring, *data.test, reading, pool);
  if (data.validation)
    result.validation = through(backbone, kScoring, *data.validation, reading, pool);
  return result;
}

void add_extraction_seconds(const TrainingData& data, PreparedData& prepared) {
  const Backbone* backbone = Backbone::of(data.train.layout);
  if (backbone == nullptr) return;
  const auto seconds_for = [&](const Dataset& set) {
    return backbone->seconds_for(std::llround(set.rows() / set.sample_share.value_or(1)));
  };
  prepared.train_seconds += seconds_for(data.train);
  if (data.test) prepared.test_seconds += seconds_for(*data.test);
}

void suit_to_backbone(const Preprocessor& preprocessor, ModelOptions& model) {
  const Backbone* backbone = Backbone::of(preprocessor.layout());
  if (backbone == nullptr) return;
  if (backbone->parts().training_precision == kernels::Precision::kBfloat16)
    suggest(model.precision, "bf16");
  if (starts_fine_tuning(preprocessor)) model.model = fine_tuned_layers(preprocessor, model.model);
}

}  // namespace schuss

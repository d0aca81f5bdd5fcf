#include "schuss/pipeline/trained_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "schuss/base/text.h"
#include "schuss/io/array/format_version.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/kernels/checks.h"
#include "schuss/kernels/multiply.h"
#include "schuss/pipeline/explain/background.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/pretrained/backbone.h"

namespace schuss {
namespace {

// Raise it whenever a file gains something that the last release would pass over. Format 2 only
// adds to format 1.
constexpr std::uint64_t kModelFormat = 2;

// The tensor of bytes that holds Preprocessor::vocabulary.
constexpr const char* kVocabulary = "vocabulary";

// The tensor of integers that holds Model::support.
constexpr const char* kSupport = "support";

// Keys of the metadata that a file may lack.
constexpr const char* kPositive = "schuss.positive";
constexpr const char* kThreshold = "schuss.threshold";
constexpr const char* kBackground = "schuss.background";

// Copies a tensor between the order in memory and the order in files.
void reorder_tensor(const Tensor& tensor, const float* from, float* to, bool to_memory) {
  if (!tensor.channels_last) {
    std::copy_n(from, tensor.size(), to);
    return;
  }
  // A matrix is transposed. In files, an image is [channel][rest], and a convolution's weights are
  // one such block for each output.
  const bool has_blocks = tensor.shape.size() > 3;
  const std::size_t blocks = has_blocks ? tensor.shape[0] : 1;
  std::size_t rows = tensor.shape[has_blocks ? 1 : 0];
  std::size_t columns = tensor.size() / blocks / rows;
  if (!to_memory) std::swap(rows, columns);
  for (std::size_t i = 0; i < tensor.size(); i += rows * columns) {
    kernels::transpose(rows, columns, from + i, columns, to + i, rows);
  }
}

const std::string& metadata_field(const Safetensors& file, const std::string& key) {
  const auto found = file.metadata().find(key);
  if (found == file.metadata().end()) throw Error("it has no {}", key);
  return found->second;
}

double penalty_field(const Safetensors& file, const std::string& key) {
  const std::optional<double> value = to_number(metadata_field(file, key));
  if (!value || *value < 0) throw Error("its {} is not a penalty", key);
  return *value;
}

std::string_view vocabulary_in(const Safetensors& file) {
  const auto found = std::ranges::find(file.tensors(), kVocabulary, &StoredTensor::name);
  if (found == file.tensors().end()) return {};
  return {reinterpret_cast<const char*>(found->bytes.data()), found->bytes.size()};
}

void check_model_format(const Safetensors& file) {
  if (file.metadata().contains("schuss.checkpoint")) {
    throw Error(
        "{0} is a checkpoint, not a model; finish its run with: schuss train DATA --resume {0} -o "
        "MODEL",
        file.name());
  }
  if (file.metadata().contains("schuss.detector")) {
    throw Error("{0} is an intrusion detector; use it with: schuss detect score {0} DATA",
                file.name());
  }
  const auto format = file.metadata().find("schuss.format");
  if (format == file.metadata().end()) {
    throw Error(
        "{0} has weights, but is not a schuss model; make one with: schuss train DATA --model "
        "LAYERS --init {0} --epochs 0 -o MODEL",
        file.name());
  }
  if (!is_known_version(format->second, kModelFormat)) {
    throw Error("{} has model format {}, which needs a newer schuss", file.name(),
                quote(format->second));
  }
}

}  // namespace

Buffer<float> tensor_values(const Tensor& tensor, std::span<const float> weights) {
  Buffer<float> values(tensor.size());
  reorder_tensor(tensor, &weights[tensor.offset], values.data(), false);
  return values;
}

bool set_tensor_values(const Tensor& tensor, std::span<const float> values,
                       std::span<float> weights) {
  reorder_tensor(tensor, values.data(), &weights[tensor.offset], true);
  return std::isfinite(kernels::largest_magnitude(values.data(), values.size()));
}

void read_tensors(const Safetensors& file, const std::string& prefix, const Layout& layout,
                  std::span<float> weights) {
  for (const Tensor& tensor : layout.tensors()) {
    const StoredTensor& stored = file.tensor(prefix + tensor.name);
    if (stored.shape != tensor.shape) {
      throw Error(
          "{}: tensor {} has the shape {}, but the model needs {}; give the --model that the "
          "weights were made for",
          file.name(), stored.name, stored.shape, tensor.shape);
    }
    if (!set_tensor_values(tensor, floats_of(stored), weights))
      throw Error("{}: tensor {} has a value that is not finite", file.name(), stored.name);
  }
}

void read_weights(const Safetensors& file, const Layout& layout, std::span<float> weights) {
  read_tensors(file, "", layout, weights);
  std::set<std::string> wanted = {kVocabulary, kSupport};
  for (const Tensor& tensor : layout.tensors()) wanted.insert(tensor.name);
  for (const StoredTensor& stored : file.tensors()) {
    if (stored.name.starts_with(Backbone::kPrefix) && file.metadata().contains(Backbone::kKey))
      continue;
    // PyTorch counts a batch normalisation's batches, which has no bearing on its output.
    if (!wanted.contains(stored.name) && !stored.name.ends_with(".num_batches_tracked")) {
      throw Error(
          "{} has a tensor {} that the model has no place for; give the --model that the weights "
          "were made for",
          file.name(), quote(stored.name));
    }
  }
}

void for_each_tensor(const TrainedModel& trained, const TensorVisitor& visit) {
  if (const Backbone* backbone = Backbone::of(trained.preprocessor.layout())) {
    const net::FrozenLayers& frozen = *backbone->parts().frozen;
    for (const Tensor& tensor : frozen.layout().tensors())
      visit(Backbone::kPrefix + tensor.name, tensor, frozen.weights());
  }
  for (const Tensor& tensor : trained.model->layout().tensors())
    visit(tensor.name, tensor, trained.weights);
}

std::string encode_model(const TrainedModel& trained) {
  std::vector<Buffer<float>> values;
  std::vector<StoredTensor> tensors;
  for_each_tensor(trained, [&](std::string name, const Tensor& tensor, auto weights) {
    values.push_back(tensor_values(tensor, weights));
    tensors.push_back(
        {std::move(name), "F32", tensor.shape, std::as_bytes(std::span(values.back()))});
  });
  const std::string names = trained.preprocessor.vocabulary();
  if (!names.empty())
    tensors.push_back({kVocabulary, "U8", {names.size()}, std::as_bytes(std::span(names))});
  if (const std::span<const std::uint32_t> support = trained.model->support(); !support.empty())
    tensors.push_back({kSupport, "I32", {support.size()}, std::as_bytes(support)});
  Metadata metadata = {{"format", "pt"},
                       {"schuss.format", std::to_string(kModelFormat)},
                       {"schuss.model", trained.model->spec()},
                       {"schuss.preprocessing", to_text(trained.preprocessor.to_json())},
                       {"schuss.l2", fmt::format("{}", trained.penalty.l2)},
                       {"schuss.l1", fmt::format("{}", trained.penalty.l1)}};
  const auto& [positive, threshold] = trained.decision;
  if ((threshold && !trained.preprocessor.is_multi_label()) || positive != Decision().positive)
    metadata[kPositive] = to_text(Json(trained.preprocessor.classes()[positive]));
  if (threshold) metadata[kThreshold] = fmt::format("{}", *threshold);
  if (trained.background) metadata[kBackground] = to_text(trained.background->to_json());
  if (const Backbone* backbone = Backbone::of(trained.preprocessor.layout()))
    metadata[Backbone::kKey] = backbone->description();
  return encode_safetensors(std::move(tensors), metadata);
}

Array<std::uint32_t> support_in(const Safetensors& file) {
  const auto found = std::ranges::find(file.tensors(), kSupport, &StoredTensor::name);
  if (found == file.tensors().end()) return {};
  Buffer<std::uint32_t> support(found->bytes.size() / sizeof(std::uint32_t));
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(support));
  std::ranges::copy(found->bytes.first(bytes.size()), bytes.begin());
  return support;
}

Decision decision_in(const Safetensors& file, const Preprocessor& preprocessor) {
  const std::vector<std::string>& classes = preprocessor.classes();
  if (preprocessor.is_multi_label() && file.metadata().contains(kThreshold)) {
    const std::optional<double> threshold = to_number(metadata_field(file, kThreshold));
    if (!threshold || *threshold < 0 || *threshold > 1)
      throw Error("its {} is not a probability", kThreshold);
    return {.threshold = threshold};
  }
  if (classes.size() != 2 || !file.metadata().contains(kPositive)) return {};
  const Json name = parse_json(metadata_field(file, kPositive));
  if (name != classes[0] && name != classes[1]) throw Error("its {} is no class", kPositive);
  Decision decision = {.positive = name == classes[0] ? 0U : 1U};
  if (!file.metadata().contains(kThreshold)) return decision;
  decision.threshold = to_number(metadata_field(file, kThreshold));
  if (!decision.threshold) throw Error("its {} is not a number", kThreshold);
  return decision;
}

TrainedModel decode_model(const Safetensors& file) {
  check_model_format(file);
  TrainedModel trained;
  try {
    trained.penalty = {penalty_field(file, "schuss.l2"), penalty_field(file, "schuss.l1")};
    trained.preprocessor = Preprocessor::from_json(
        parse_json(metadata_field(file, "schuss.preprocessing")), vocabulary_in(file));
    if (const auto backbone = Backbone::stored_in(file)) {
      if (backbone->output() != trained.preprocessor.input_shape())
        throw Error("its frozen layers do not fit the others");
      trained.preprocessor.set_extractor(backbone);
    }
    const std::string& spec = metadata_field(file, "schuss.model");
    const Family& family = family_named(spec);
    if (trained.preprocessor.task() == Task::kTagging && family.task(spec) != Task::kTagging) {
      throw Error("the model {} cannot tag sentences", quote(spec));
    }
    const Problem problem = problem_of(trained.preprocessor);
    require_suited_encoding(family, problem, spec);
    trained.model = family.make(problem, {.model = spec, .support = support_in(file)});
    trained.decision = decision_in(file, trained.preprocessor);
    if (file.metadata().contains(kBackground)) {
      trained.background = std::make_shared<const Background>(Background::from_json(
          parse_json(metadata_field(file, kBackground)), trained.preprocessor));
    }
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", file.name(), error.what());
  }
  trained.weights = Buffer<float>(trained.model->layout().size());
  read_weights(file, trained.model->layout(), trained.weights);
  return trained;
}

void save_model(const TrainedModel& trained, const std::string& path) {
  write_file(path, encode_model(trained));
}

TrainedModel load_model(const std::string& path) { return decode_model(Safetensors(path)); }

}  // namespace schuss

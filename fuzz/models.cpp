// Layer lists, and the files that hold models, checkpoints and detectors.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "case.h"
#include "schuss/base/text.h"
#include "schuss/detect/alerts/allow_list.h"
#include "schuss/detect/summary.h"
#include "schuss/detect/train.h"
#include "schuss/models/net/architecture.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/resume.h"
#include "schuss/train/checkpoint.h"

namespace schuss::fuzz {
namespace {

// The first part of these cases is data. Each of the others is `schuss.KEY=VALUE`, or a tensor: a
// line of its name, type and shape, and its bytes up to the final zeros. So the offsets and the
// checksum are always right. With `raw`, the second part is the file itself.
std::string stored_file(const Case& input) {
  constexpr std::size_t kMostBytes = 1 << 16;
  if (input.option("raw")) return input.part(1);
  Metadata metadata;
  std::vector<StoredTensor> tensors;
  std::vector<std::string> contents(input.parts());
  for (std::size_t i = 1; i < input.parts(); ++i) {
    const std::string part = input.part(i);
    const std::size_t end = part.find_first_of("=\n");
    if (end == part.npos) continue;
    contents[i] = part.substr(end + 1);
    const std::vector<std::string> words = split(part.substr(0, end), ' ');
    if (words.size() == 1) metadata[words[0]] = contents[i];
    if (words.size() < 2) continue;
    StoredTensor& tensor = tensors.emplace_back(StoredTensor{words[0], words[1]});
    std::size_t bytes = tensor.type == "U8" ? 1 : 4;
    for (const std::string& word : std::span(words).subspan(2)) {
      bytes *= tensor.shape.emplace_back(to_unsigned(word).value_or(0));
    }
    contents[i].resize(std::min(bytes, kMostBytes));
    tensor.bytes = std::as_bytes(std::span(contents[i]));
  }
  return encode_safetensors(std::move(tensors), std::move(metadata));
}

// A model file with the weights that its description asks for, which would else stop most changes.
std::string with_fitting_weights(Metadata metadata) {
  const std::string& spec = metadata["schuss.model"];
  TrainedModel trained = {Preprocessor::from_json(parse_json(metadata["schuss.preprocessing"]),
                                                  metadata["vocabulary"])};
  trained.model = family_named(spec).make(problem_of(trained.preprocessor), {.model = spec});
  if (trained.model->layout().size() > 1 << 15) throw Error("too slow");
  trained.weights = Buffer<float>(trained.model->layout().size());
  std::ranges::fill(trained.weights, 0.5F);
  return encode_model(trained);
}

// About the multiplications for one example.
double cost_of(const net::Architecture& layers) {
  double cost = 0;
  for (const net::LayerSpec& layer : layers) {
    const double window = layer.kind == net::LayerKind::kDense
                              ? 1.0 * layer.input.size()
                              : 1.0 * layer.size * layer.size * layer.input.channels;
    cost += (window + 16) * layer.output.size() + cost_of(layer.inner);
  }
  return cost;
}

// A few words can ask, within the limits, for hours of work.
bool is_slow(const std::string& spec, Shape input, std::size_t outputs) {
  return net::starts_with_layer(spec) &&
         cost_of(net::fit_layers(net::parse_layers(spec), input, outputs)) > 2e5;
}

// A checkpoint's options may also name other files.
bool asks_for_much(const TrainOptions& options) {
  const std::string spec = options.model.model.value_or("");
  const auto are_digits = [](unsigned char a, unsigned char b) { return isdigit(a) && isdigit(b); };
  return std::ranges::adjacent_find(spec, are_digits) != spec.end() ||
         options.model.clusters > 99U || options.init || options.preprocess.template_file;
}

detect::FlowSource flow_source(Case& input) {
  detect::FlowSource source = {{input.file(input.part(0))}};
  input.set(describe(source.options));
  return source;
}

void use_detector(const detect::Detector& detector, const detect::FlowSource& source,
                  const Case& input, ThreadPool& pool) {
  to_plain_text(facts_of(detector));
  detect::AlertOptions options;
  input.set(describe(options));
  options.allow.reset();
  const auto parse_lines = [](std::string_view alerts) {
    for (const std::string& line : split(trim(alerts), '\n')) {
      if (!line.empty()) read_back([&] { return parse_json(line); });
    }
  };
  write_alerts(detector, source, options, pool, {parse_lines});
  if (detector.schema.counts_hosts) {
    report_html(write_incidents(detector, source, {{.ecs = true}, 0}, pool, {parse_lines}));
  }
  report_html(evaluate(detector, source, pool));
}

}  // namespace

// The part is the list. The network is trained on a few images, or on rows.
void layers(Case& input, ThreadPool& pool) {
  constexpr std::size_t kClasses = 3;
  const std::string spec = to_text(net::parse_layers(input.part(0)));
  if (read_back([&] { return to_text(net::parse_layers(spec)); }) != spec) {
    fail("the layers change when they are written out");
  }
  const Shape shape = {input.count("channels", 40), input.count("height", 16),
                       input.count("width", 16)};
  family_named(spec).make({Task::kClassification, shape, kClasses}, {.model = spec});
  if (is_slow(spec, shape, kClasses)) return;

  const std::size_t rows = kClasses - 1 + input.count("rows", 20);
  Buffer<std::uint8_t> pixels(rows * shape.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = i * i % 251;
  Buffer<double> labels(rows);
  for (std::size_t i = 0; i < rows; ++i) labels[i] = i % kClasses;
  const Dataset data = {"images", Images{rows, shape, std::move(pixels)},
                        Labels{"class", std::move(labels), {"a", "b", "c"}}};
  TrainOptions options = {{.model = spec}, {.batch_size = input.count("batch", 20)}};
  if (const auto trained = train_briefly(data, options, pool)) use_model(*trained, data, pool);
}

void model(Case& input, ThreadPool& pool) {
  std::string file = stored_file(input);
  if (input.option("refit")) file = with_fitting_weights(Safetensors("model", file).metadata());
  const TrainedModel trained = decode_model(Safetensors("model", file));
  const Preprocessor& learnt = trained.preprocessor;
  if (is_slow(trained.model->spec(), learnt.input_shape(), trained.model->outputs())) return;
  use_model(trained, read_file(input.file(input.part(0)), {}, pool, &learnt.layout()), pool);
}

// Resumes for a few epochs at most.
void checkpoint(Case& input, ThreadPool& pool) {
  const std::string path = input.file(stored_file(input));
  const Safetensors file = open_checkpoint(path);
  TrainOptions options = resumed_options(file, {});
  if (asks_for_much(options)) return;
  adopt_checkpoint(file, file.metadata(), options);
  if (asks_for_much(options)) return;

  int calls = 0;
  const auto count_call = [&](const Progress& /*progress*/) {
    if (++calls > 3) throw Error("enough");
    return true;
  };
  const TrainResult result =
      train(TrainingData{read_file(input.file(input.part(0)), {}, pool)}, {}, pool,
            {.resume = path, .on_progress = count_call, .on_epoch = count_call});
  to_text(to_json(result));
}

// The part is a log, to train on and then to score.
void flows(Case& input, ThreadPool& pool) {
  const detect::FlowSource source = flow_source(input);
  detect::DetectOptions options;
  input.set(describe(options));
  const std::string file = encode_detector(train_detector(source, options, nullptr, pool));
  use_detector(read_back([&] { return detect::decode_detector(Safetensors("saved", file)); }),
               source, input, pool);
}

void allow(Case& input, ThreadPool& /*pool*/) {
  const detect::AllowList list(input.file(input.part(0)), {"scan", "web attack"});
  list.allows({"10.0.5.1", "backup.example", "53", "scan"});
  list.allows({input.part(1), "fd00:5::1", input.part(2), "web attack"});
}

void detector(Case& input, ThreadPool& pool) {
  const detect::Detector loaded = detect::decode_detector(Safetensors("model", stored_file(input)));
  const detect::FlowSource source = flow_source(input);
  if (input.option("update")) train_detector(source, {}, &loaded, pool);
  use_detector(loaded, source, input, pool);
}

}  // namespace schuss::fuzz

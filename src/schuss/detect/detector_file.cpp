#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/data/stored.h"
#include "schuss/detect/columns/ports.h"
#include "schuss/detect/detector.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss::detect {
namespace {

constexpr const char* kDetectorKey = "schuss.detector";
// A later version must still open every file that has one of these numbers. The second added the
// clusters' isolations, the counts over hours, the counts' levels and the attacks' reaches. The
// third has an ensemble for a classifier, and may be of one-way records.
constexpr int kFirstFormat = 1;
constexpr int kSecondFormat = 2;
constexpr int kDetectorFormat = 3;
constexpr const char* kEnsemblePrefix = "ensemble.";

constexpr std::array kMatchingNames = {"any case", "any spelling", "protocol", "same case"};
constexpr std::array kDateOrderNames = {"day-first", "month-first", "unknown"};

using Sizes = std::vector<std::size_t>;

// What the shapes of the tensors follow from.
struct Counts {
  std::size_t knots;
  std::size_t units;  // Of a ShallowNetwork.
  int format;
};

// Calls `visit(name, shape, values)` for each tensor, so that writing and reading cannot disagree.
template <class AnyDetector, class Visit>
void for_each_tensor(AnyDetector& detector, Counts counts, const Visit& visit) {
  auto& [schema, encoder, mixture, surprise, classifier, threshold, kinds, levels, reaches] =
      detector;
  const std::size_t numbers = schema.number_count();
  visit("scaling.centres", Sizes{numbers}, encoder.centres);
  visit("scaling.scales", Sizes{numbers}, encoder.scales);
  const std::size_t width = encoder.width();
  visit("novelty.means", Sizes{mixture.components, width}, mixture.means);
  visit("novelty.variances", Sizes{mixture.components, width}, mixture.variances);
  visit("novelty.costs", Sizes{counts.knots}, surprise.costs);
  visit("novelty.surprises", Sizes{counts.knots}, surprise.surprises);
  if (counts.format > kFirstFormat) {
    visit("novelty.isolations", Sizes{mixture.components}, mixture.isolations);
    visit("novelty.shares", Sizes{mixture.components}, mixture.shares);
    visit("novelty.anchors", Sizes{mixture.components}, mixture.anchors);
    visit("counts.busy", Sizes{schema.host_count_fields()}, levels.busy);
    visit("counts.ceilings", Sizes{schema.host_count_fields()}, levels.ceilings);
    if (kinds.size() > 1)
      visit("classifier.reaches", Sizes{kinds.size() - 1, mixture.components}, reaches);
  }
  if (auto* network = std::get_if<ShallowNetwork>(&classifier); network && kinds.size() > 1) {
    visit("classifier.0.weight", Sizes{counts.units, width}, network->hidden_weights);
    visit("classifier.0.bias", Sizes{counts.units}, network->hidden_biases);
    visit("classifier.2.weight", Sizes{kinds.size(), counts.units}, network->output_weights);
    visit("classifier.2.bias", Sizes{kinds.size()}, network->output_biases);
  }
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    auto& [rows, values, codes] = kinds[i].sample;
    visit(fmt::format("sample.{}.numbers", i), Sizes{rows, numbers}, values);
    visit(fmt::format("sample.{}.codes", i), Sizes{rows, schema.categories.size()}, codes);
  }
}

const char* type_of(const std::vector<float>& /*values*/) { return "F32"; }
const char* type_of(const std::vector<std::uint32_t>& /*values*/) { return "I32"; }

Json schema_json(const FlowSchema& schema) {
  Json json = {{"format", schema.format},   {"layout", schema.layout.to_json()},
               {"numbers", schema.numbers}, {"categories", schema.categories},
               {"benign", schema.benign},   {"counts_hosts", schema.counts_hosts},
               {"left_out", Json::array()}};
  for (std::size_t role = 0; role < kRoles; ++role) json[kRoleFacts[role].key] = schema.roles[role];
  if (schema.times) {
    json["times"] = {{"calendar", schema.times->is_calendar},
                     {"resolution", schema.times->resolution},
                     {"order", kDateOrderNames.at(static_cast<std::size_t>(schema.times->order))}};
  }
  json["optional"] = schema.optional;
  json["counts_hours"] = schema.counts_hours;
  json["sent_bytes"] = schema.sent_bytes;
  for (const auto& [name, reason] : schema.left_out) {
    json["left_out"].push_back({{"name", name}, {"reason", reason}});
  }
  return json;
}

FlowSchema schema_from(const Json& json) {
  FlowSchema schema = {json.at("format"), FileLayout::from_json(json.at("layout"))};
  json.at("numbers").get_to(schema.numbers);
  json.at("categories").get_to(schema.categories);
  json.at("benign").get_to(schema.benign);
  json.at("counts_hosts").get_to(schema.counts_hosts);
  for (std::size_t role = 0; role < kRoles; ++role) {
    schema.roles[role] = json.value(kRoleFacts[role].key, "");
  }
  if (json.contains("times")) {
    schema.times = {json.at("times").at("calendar"),
                    stored::number(json.at("times"), "resolution")};
    if (json.at("times").contains("order")) {
      schema.times->order = stored::choice<DateOrder>(json.at("times"), "order", kDateOrderNames);
    }
    const double resolution = schema.times->resolution;
    stored::require(resolution == 0 || (resolution >= 1 && resolution <= kSecondsInDay),
                    "resolution");
  }
  schema.optional = json.value("optional", schema.optional);
  schema.counts_hours = json.value("counts_hours", false);
  schema.sent_bytes = json.value("sent_bytes", "");
  for (const Json& column : stored::list(json, "left_out")) {
    schema.left_out.push_back({column.at("name"), column.at("reason")});
  }
  stored::require(schema.field_count() > 0 && schema.field_count() <= limits::kFlowFields,
                  "fields");
  return schema;
}

void check_values(const Detector& detector) {
  const auto is_positive = [](float x) { return x > 0; };
  const auto& [schema, encoder, mixture, surprise, classifier, threshold, kinds, levels, reaches] =
      detector;
  stored::require(std::ranges::all_of(encoder.scales, is_positive), "scales");
  stored::require(std::ranges::all_of(mixture.variances, is_positive), "variances");
  stored::require(std::ranges::all_of(mixture.shares, is_positive), "shares");
  stored::require(
      std::ranges::all_of(mixture.anchors, [&](auto k) { return k < detector.mixture.components; }),
      "anchors");
  stored::require(std::ranges::all_of(levels.busy, is_positive) &&
                      std::ranges::all_of(levels.ceilings, is_positive),
                  "levels");
  stored::require(
      surprise.tail_cost > 0 &&
          std::ranges::adjacent_find(surprise.costs, std::greater_equal()) == surprise.costs.end(),
      "costs");
  stored::require(threshold.false_alarm_rate > 0 && threshold.false_alarm_rate < 1, "budget");
  for (const Kind& kind : kinds) {
    for (auto code = kind.sample.codes.begin(); code != kind.sample.codes.end();) {
      for (const Vocabulary& words : encoder.vocabularies) {
        stored::require(*code++ < words.size(), "codes");
      }
    }
  }
}

// The encoder must be whole.
Classifier classifier_from(const Json& json, const Detector& detector, const Safetensors& file) {
  std::vector<Knots> knots;
  for (const Json& own : stored::list(json, "knots")) knots.push_back(load_knots(own));
  stored::require(knots.size() == detector.schema.number_count(), "knots");
  Classifier classifier = Classifier::of_shape(json.at("model"), detector.kinds.size(),
                                               std::move(knots), detector.encoder);
  Buffer<float> weights(classifier.model->layout().size());
  read_tensors(file, kEnsemblePrefix, classifier.model->layout(), weights);
  classifier.weights = std::move(weights);
  return classifier;
}

int format_of(const Detector& detector) {
  if (detector.mixture.isolations.empty()) return kFirstFormat;
  const bool is_shallow = std::holds_alternative<ShallowNetwork>(detector.classifier);
  return is_shallow && detector.knows_attacks() ? kSecondFormat : kDetectorFormat;
}

// Earlier releases kept ports as the log spelt them, and flows now have them in plain digits.
void respell_ports(std::vector<std::string>& values) {
  PortSpelling spelling;
  spelling.learn(values);
  for (std::string& value : values) {
    if (const auto port = spelling.respelt(value)) value = std::to_string(*port);
  }
}

Detector detector_from(const Json& json, int format, const Safetensors& file) {
  Detector detector = {schema_from(json.at("schema"))};
  for (const Json& values : stored::list(json, "vocabularies")) {
    std::vector<Vocabulary>& all = detector.encoder.vocabularies;
    using Matching = Vocabulary::Matching;
    const Matching matching =
        json.contains("matching")
            ? stored::choice<Matching>(json.at("matching").at(all.size()), "by", kMatchingNames)
            : Matching::kAnyCase;
    auto texts = values.get<std::vector<std::string>>();
    const FlowSchema& schema = detector.schema;
    if (place_among(schema.categories, schema.roles[kDestinationPort]) == all.size())
      respell_ports(texts);
    all.emplace_back(std::move(texts), matching);
  }
  stored::require(detector.encoder.vocabularies.size() == detector.schema.categories.size(),
                  "vocabularies");
  for (const Json& kind : stored::list(json, "kinds")) {
    detector.kinds.push_back({kind.at("name"),
                              stored::count(kind, "seen", 1, SIZE_MAX),
                              {stored::count(kind, "kept", 1, limits::kRows)}});
  }
  stored::require(!detector.kinds.empty(), "kinds");
  detector.surprise.tail_cost = static_cast<float>(stored::single(json, "tail_cost"));
  detector.threshold = {static_cast<float>(stored::single(json, "threshold")),
                        stored::number(json, "false_alarm_rate"),
                        stored::count(json, "threshold_flows", 1, SIZE_MAX), json.at("calibrated")};

  detector.mixture.components = stored::count(json, "components", 1, limits::kClasses);
  (format == kFirstFormat ? detector.mixture.one_sided : detector.mixture.ignored) =
      detector.schema.host_count_fields();
  const bool has_ensemble = detector.knows_attacks() && format > kSecondFormat;
  const bool has_network = detector.knows_attacks() && !has_ensemble;
  if (has_ensemble) detector.classifier = Classifier();
  const Counts counts = {stored::count(json, "knots", 1, limits::kClasses),
                         has_network ? stored::count(json, "units", 1, limits::kClasses) : 0,
                         format};
  for_each_tensor(
      detector, counts,
      [&]<class T>(const std::string& name, const Sizes& shape, std::vector<T>& values) {
        const StoredTensor& tensor = file.tensor(name);
        stored::require(tensor.shape == shape && tensor.type == type_of(values), name);
        values.resize(tensor.bytes.size() / sizeof(T));
        std::ranges::copy(tensor.bytes, std::as_writable_bytes(std::span(values)).begin());
        stored::require(std::ranges::all_of(values, [](T x) { return std::isfinite(x); }), name);
      });
  check_values(detector);
  if (has_ensemble) detector.classifier = classifier_from(json.at("classifier"), detector, file);
  return detector;
}

}  // namespace

bool is_detector(const Safetensors& file) { return file.metadata().contains(kDetectorKey); }

std::string encode_detector(const Detector& detector) {
  const auto* const network = std::get_if<ShallowNetwork>(&detector.classifier);
  const Counts counts = {detector.surprise.costs.size(),
                         network != nullptr ? network->hidden_biases.size() : 0,
                         format_of(detector)};
  Json json = {{"version", counts.format},
               {"schema", schema_json(detector.schema)},
               {"vocabularies", Json::array()},
               {"components", detector.mixture.components},
               {"knots", counts.knots},
               {"units", counts.units},
               {"tail_cost", detector.surprise.tail_cost},
               {"threshold", detector.threshold.score},
               {"false_alarm_rate", detector.threshold.false_alarm_rate},
               {"threshold_flows", detector.threshold.flows},
               {"calibrated", detector.threshold.is_calibrated}};
  for (const Vocabulary& words : detector.encoder.vocabularies) {
    json["vocabularies"].emplace_back(words.values());
    json["matching"].push_back(
        {{"by", kMatchingNames.at(static_cast<std::size_t>(words.matching()))}});
  }
  for (const auto& [name, seen, sample] : detector.kinds) {
    json["kinds"].push_back({{"name", name}, {"seen", seen}, {"kept", sample.rows}});
  }
  std::vector<StoredTensor> tensors;
  for_each_tensor(detector, counts, [&](std::string name, Sizes shape, const auto& values) {
    tensors.push_back(
        {std::move(name), type_of(values), std::move(shape), std::as_bytes(std::span(values))});
  });
  std::vector<Buffer<float>> weights;
  if (const auto* const classifier = std::get_if<Classifier>(&detector.classifier)) {
    Json& own =
        json["classifier"] = {{"model", classifier->model->spec()}, {"knots", Json::array()}};
    for (const Knots& knots : classifier->knots) own["knots"].push_back(to_json(knots));
    for (const Tensor& tensor : classifier->model->layout().tensors()) {
      const std::span<const float> values =
          weights.emplace_back(tensor_values(tensor, classifier->weights));
      tensors.push_back(
          {kEnsemblePrefix + tensor.name, "F32", tensor.shape, std::as_bytes(values)});
    }
  }
  return encode_safetensors(std::move(tensors), {{kDetectorKey, to_text(json)}});
}

Detector decode_detector(const Safetensors& file) {
  if (!is_detector(file)) {
    throw Error("{} is not a detector; make one with: schuss detect train DATA -o MODEL",
                file.name());
  }
  try {
    const Json json = parse_json(file.metadata().at(kDetectorKey));
    for (const int format : {kFirstFormat, kSecondFormat, kDetectorFormat}) {
      if (json.at("version").get<double>() == format) return detector_from(json, format, file);
    }
  } catch (const Json::exception&) {
    throw Error("{} is damaged: its description is incomplete", file.name());
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", file.name(), error.what());
  }
  throw Error("{} has a format that needs a newer schuss", file.name());
}

}  // namespace schuss::detect

#include "schuss/pipeline/resume.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "schuss/base/fingerprint.h"
#include "schuss/base/json.h"
#include "schuss/base/text.h"
#include "schuss/data/columns.h"
#include "schuss/optim/schedule.h"
#include "schuss/pipeline/large/large_data.h"

namespace schuss {
namespace {

constexpr const char* kDataKey = "schuss.data";
constexpr const char* kValidationKey = "schuss.validation";
constexpr const char* kLandmarksKey = "schuss.landmarks";
constexpr const char* kPreprocessingKey = "schuss.preprocessing";
constexpr const char* kVocabularyKey = "schuss.vocabulary";

// Metadata must be text, and a vocabulary need not be.
std::string to_hex(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes)
    digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (unsigned char byte = 0; digits.size() >= 2; digits.remove_prefix(2)) {
    std::from_chars(digits.data(), digits.data() + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

class DataFingerprint {
 public:
  explicit DataFingerprint(const Examples& examples) {
    std::visit([this](const auto& form) { add_form(form); }, examples.features);
    add(examples.scaling.centre, examples.scaling.scale, examples.classes, examples.targets,
        examples.weights);
    if (!examples.groups.empty()) add(examples.groups);
    if (const auto& [starts, classes] = examples.label_sets; !starts.empty()) add(starts, classes);
    if (!examples.offsets.empty()) add(examples.offsets);
    if (!examples.other_targets.empty()) add(examples.other_targets);
  }
  std::string hex() const { return sum_.hex(); }

 private:
  template <class... Ranges>
  void add(const Ranges&... ranges) {
    (sum_.add(std::as_bytes(std::span(ranges))), ...);
  }
  void add_form(const Images& images) {
    std::visit([this](const auto& pixels) { add(pixels); }, images.pixels);
  }
  void add_form(const DenseMatrix& matrix) { add(matrix.values); }
  void add_form(const SparseMatrix& matrix) { add(matrix.starts, matrix.indices, matrix.values); }
  void add_form(const Sequences& sequences) {
    add(sequences.starts, sequences.tags);
    for (const FeatureLists& lists : {sequences.features, sequences.pair_features}) {
      add(lists.starts, lists.indices, lists.values);
    }
  }

  Fingerprint sum_;
};

OptionValues stored_options(const Safetensors& checkpoint, const std::string& key) try {
  return parse_json(checkpoint.metadata().at(key)).get<OptionValues>();
} catch (const std::exception&) {
  throw Error("{} is damaged: it does not say which run it belongs to", checkpoint.name());
}

// Whether an option only says when to stop, so that a resumed run may change it.
bool only_limits(const std::string& name, const OptionValues& chosen) {
  if (name != "epochs") return name == "time-limit";
  Schedule schedule =
      named_schedule(chosen.contains("schedule") ? chosen.at("schedule") : "constant");
  schedule.warmup = chosen.contains("warmup") ? 1 : 0;
  return !schedule.depends_on_length();
}

// With the tags where they were, a CoNLL file gives features from the columns that did before.
void use_same_token_columns(const FileLayout& layout, ReadOptions& options) {
  std::vector<std::string> used;
  std::vector<std::string> unused;
  for (std::size_t i = 0; i < layout.fields.size(); ++i) {
    const std::string column = std::to_string(i + 1);
    if (!layout.fields[i].is_label()) {
      (layout.fields[i].role == FileLayout::Role::kUnused ? unused : used).push_back(column);
    } else if (options.label != column) {
      return;
    }
  }
  if (!options.text) options.text = used;
  if (!options.ignore && !unused.empty()) options.ignore = unused;
}

}  // namespace

Metadata data_identity(const Examples& examples) {
  return {{kDataKey, DataFingerprint(examples).hex()}};
}

Metadata portable_identity(const TrainingData& data, const PreparedData& prepared,
                           ThreadPool& pool) {
  const bool sampled = data.large && data.large->is_sampled();
  const RowRun all = whole_run(data.train);
  std::vector<RowRun> landmarks = {{all.data, 0, 0}};
  for (std::size_t i = 0; i < (sampled ? all.count : prepared.rows.size()); ++i) {
    if (!is_landmark(sampled ? data.large->sample_numbers[i] : i)) continue;
    append_row(landmarks, all.data, sampled ? i : prepared.rows[i]);
  }
  std::vector<std::string> notices;
  Dataset gathered = gather_rows(std::move(landmarks));
  if (prepared.preprocessor.is_of_first_release()) round_to_floats(gathered, 0);
  const Examples examples = prepared.preprocessor.apply(gathered, pool, notices);
  Metadata identity = {
      {kLandmarksKey, fmt::format("{} {}", sampled ? data.large->train.rows : prepared.rows.size(),
                                  DataFingerprint(examples).hex())},
      {kPreprocessingKey, to_text(prepared.preprocessor.to_json())},
      {kVocabularyKey, to_hex(prepared.preprocessor.vocabulary())}};
  if (prepared.held_examples)
    identity[kValidationKey] = DataFingerprint(*prepared.held_examples).hex();
  return identity;
}

std::optional<Preprocessor> saved_preprocessor(const Safetensors& checkpoint) {
  const Metadata& saved = checkpoint.metadata();
  if (!saved.contains(kPreprocessingKey) || !saved.contains(kVocabularyKey)) return std::nullopt;
  return Preprocessor::from_json(parse_json(saved.at(kPreprocessingKey)),
                                 from_hex(saved.at(kVocabularyKey)));
}

ReadOptions read_as_before(ReadOptions options, const Safetensors& earlier) try {
  const auto saved = earlier.metadata().find(kPreprocessingKey);
  if (saved == earlier.metadata().end()) return options;
  const Json preprocessing = parse_json(saved->second);
  const FileLayout layout = FileLayout::from_json(preprocessing.at("layout"));
  if (!options.missing && !layout.missing.empty()) options.missing = layout.missing;
  if (!options.label_separator && !layout.label_separator.empty())
    options.label_separator = layout.label_separator;
  const bool same_run = earlier.metadata().contains("schuss.checkpoint");
  const bool names_targets = options.label || options.labels;
  std::string other_targets;
  for (std::size_t i = 0; i < layout.fields.size(); ++i) {
    const FileLayout::Field& field = layout.fields[i];
    const std::string column = layout.has_header ? field.name : std::to_string(i + 1);
    if (field.is_label() && !names_targets && !layout.lines) options.label = column;
    if (field.role == FileLayout::Role::kOtherTarget) other_targets += "," + column;
    if (field.role != FileLayout::Role::kWeight || options.weight) continue;
    if (layout.has_header) options.former_weight = column;
    if (!layout.has_header && same_run) options.weight = column;
  }
  if (!same_run) options.former_images = layout.images;
  if (options.label && !names_targets) *options.label += other_targets;
  options.as_first_release = same_run && !preprocessing.contains("revision");
  if (layout.conll) use_same_token_columns(layout, options);
  if (!options.label && preprocessing.at("labels").at("task") == "clustering")
    options.label = "none";
  return options;
} catch (const Json::exception&) {
  throw Error("{} is damaged: it does not say how its data was read", earlier.name());
}

Metadata run_identity(const TrainOptions& asked, const TrainOptions& chosen, Metadata data) {
  data["schuss.asked"] = to_text(values_of(asked));
  data["schuss.chosen"] = to_text(values_of(chosen));
  return data;
}

TrainOptions resumed_options(const Safetensors& checkpoint, const TrainOptions& given,
                             std::span<const std::string> named) {
  OptionValues asked = stored_options(checkpoint, "schuss.asked");
  const OptionValues chosen = stored_options(checkpoint, "schuss.chosen");
  const OptionValues defaults = values_of({});
  const auto has = [](const OptionValues& values, const std::string& name,
                      const std::string& value) {
    return values.contains(name) && values.at(name) == value;
  };
  asked.erase("time-limit");
  for (const auto& [name, value] : values_of(given)) {
    if (has(asked, name, value) || has(chosen, name, value)) continue;
    if (has(defaults, name, value) && std::ranges::count(named, name) == 0) continue;
    if (!only_limits(name, chosen)) {
      const OptionValues& known = asked.contains(name) ? asked : chosen;
      throw Error(
          "cannot resume {} with --{} {}: its run had {}{}; leave the option out, or start a new "
          "run",
          checkpoint.name(), name, printable(value),
          known.contains(name) ? printable(known.at(name)) : "no such option",
          name == "epochs" ? ", and its schedule depends on that" : "");
    }
    asked[name] = value;
  }
  TrainOptions options;
  set_options(options, asked);
  return options;
}

std::optional<std::string> saved_model(const Safetensors& checkpoint) {
  const OptionValues chosen = stored_options(checkpoint, "schuss.chosen");
  return chosen.contains("model") ? std::optional(chosen.at("model")) : std::nullopt;
}

void adopt_checkpoint(const Safetensors& checkpoint, const Metadata& data, TrainOptions& chosen) {
  const Metadata& saved = checkpoint.metadata();
  const char* key = saved.contains(kDataKey) && data.contains(kDataKey) ? kDataKey : kLandmarksKey;
  if (!saved.contains(key) || !data.contains(key) || saved.at(key) != data.at(key)) {
    throw Error(
        "cannot resume {}: its run had other data, or read it with other options such as --label "
        "or --image-size; to go on training a model with new data, use --init",
        checkpoint.name());
  }
  const auto validation_of = [](const Metadata& run) {
    return run.contains(kValidationKey) ? run.at(kValidationKey) : "";
  };
  if (validation_of(saved) != validation_of(data)) {
    throw Error("cannot resume {}: give --validation the same file as its run had, if it had one",
                checkpoint.name());
  }
  const OptionValues stored = stored_options(checkpoint, "schuss.chosen");
  OptionValues kept = stored;
  std::erase_if(kept, [&](const auto& option) { return only_limits(option.first, stored); });
  // A run that had none of these must not get one from today's defaults.
  chosen.trainer.bias_rate.reset();
  chosen.trainer.l2.reset();
  chosen.model.shift.reset();
  chosen.model.flip.reset();
  chosen.trainer.l1.reset();
  chosen.trainer.merge_every.reset();
  set_options(chosen, kept);
}

}  // namespace schuss

#include "schuss/preprocess/preprocessor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/data/columns.h"
#include "schuss/data/extractor.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/counted_rows.h"
#include "schuss/preprocess/feature_encoder.h"

namespace schuss {
namespace {

SharedEncoder learn_features(const TrainingRows& training, ThreadPool& pool) {
  if (training.task == Task::kTagging) return learn_sentence_encoder(training, pool);
  if (training.options.template_file || training.options.min_count) {
    throw UsageError("--template and --min-count apply to --model crf only");
  }
  if (std::holds_alternative<Images>(training.data.features)) {
    return learn_image_encoder(training, pool);
  }
  if (columns_in(training.data) == 0) {
    throw Error("{} has labels but no features; if its lines have several cells, give --separator",
                training.data.source);
  }
  return suits_matrix_encoder(training, pool) ? learn_matrix_encoder(training, pool)
                                              : learn_column_encoder(training, pool);
}

// Later files need not have the columns that give no features.
void mark_unused(FileLayout& layout, const FeatureEncoder& features, const Regression& regression) {
  std::size_t column = 0;
  for (FileLayout::Field& field : layout.fields) {
    if (field.is_label() || field.role == FileLayout::Role::kWeight) continue;
    if (!features.uses_column(column++) && !regression.takes_column(field.name))
      field.role = FileLayout::Role::kUnused;
  }
}

void describe_sentences(FileLayout& layout, const FeatureEncoder& features,
                        const LabelEncoder& labels) {
  if (!layout.conll) return;
  layout.tags = labels.classes();
  std::size_t column = 0;
  for (FileLayout::Field& field : layout.fields) {
    if (field.role == FileLayout::Role::kTexts) field.unread = !features.uses_column(column++);
  }
}

// The reader took the sizes of numbers from its first rows, before it knew which of them count.
void measure_magnitudes(FileLayout& layout, const Dataset& data, std::span<const RowIndex> rows) {
  const auto& table = std::get<Table>(data.features);
  rows = rows.first(std::min(rows.size(), FileLayout::Magnitude::kValues));
  std::size_t column = 0;
  for (FileLayout::Field& field : layout.fields) {
    if (field.role == FileLayout::Role::kWeight) continue;
    const Array<double>& numbers =
        field.is_label() ? data.labels->values : table.columns[column++].numbers;
    if (field.is_label() && !data.labels->names.empty()) continue;
    if (!field.magnitude || numbers.empty()) continue;
    std::vector<double> values;
    for (const RowIndex row : rows) values.push_back(numbers[row]);
    field.magnitude = FileLayout::Magnitude::of(std::move(values));
  }
}

// The layout gains the columns that it lacks, in their order. Those that were unused are offered
// again.
void take_in_fields(FileLayout& layout, const FileLayout& later) {
  using Role = FileLayout::Role;
  const auto names_in = [](const FileLayout& of) {
    std::vector<std::string> names;
    std::ranges::transform(of.fields, std::back_inserter(names), &FileLayout::Field::name);
    return names;
  };
  const std::size_t known = layout.fields.size();
  std::optional<std::ptrdiff_t> former_weights;
  const Sources places = match_names(names_in(later), names_in(layout));
  for (std::size_t i = 0; i < places.size(); ++i) {
    const FileLayout::Field& field = later.fields[i];
    if (field.is_label() || field.role == Role::kWeight) continue;
    if (places[i] == known || layout.fields[places[i]].role == Role::kWeight) {
      layout.fields.push_back(field);
      if (places[i] < known) former_weights = places[i];
    } else if (FileLayout::Field& own = layout.fields[places[i]]; own.role == Role::kUnused) {
      own = {own.name, field.role, field.magnitude};
    }
  }
  if (former_weights) layout.fields.erase(layout.fields.begin() + *former_weights);
}

// The weights of an earlier run are no new column, though this run may do without them.
Dataset without_former_weights(Dataset data, const FileLayout& layout) {
  auto* const table = std::get_if<Table>(&data.features);
  const auto weights =
      std::ranges::find(layout.fields, FileLayout::Role::kWeight, &FileLayout::Field::role);
  if (table == nullptr || weights == layout.fields.end()) return data;
  for (Column& column : table->columns) {
    if (column.name == weights->name) column.use = ColumnUse::kIgnore;
  }
  return data;
}

SharedEncoder load_features(const Json& json, std::string_view vocabulary) {
  const auto kind = json.at("kind").get<std::string>();
  if (kind == "sentences") return load_sentence_encoder(json, vocabulary);
  if (kind == "matrix") return load_matrix_encoder(json);
  if (kind == "columns") return load_column_encoder(json, vocabulary);
  stored::require(kind == "images", "kind");
  return load_image_encoder(json);
}

}  // namespace

double count_cases(std::span<const float> weights, std::span<const RowIndex> rows) {
  double sum = 0;
  for (const RowIndex row : weights.empty() ? rows.first(0) : rows) sum += weights[row];
  return std::max(sum, static_cast<double>(rows.size()));
}

Preprocessor Preprocessor::learn(const Dataset& data, std::span<const RowIndex> rows,
                                 std::optional<Task> task, const PreprocessOptions& options,
                                 ThreadPool& pool) {
  if (std::holds_alternative<Sentences>(data.features)) {
    task = Task::kTagging;
  } else if (task == Task::kTagging) {
    throw Error("crf needs sentences, as a CoNLL file has them, but {} holds none", data.source);
  }
  Preprocessor learnt;
  Regression& regression = learnt.regression_;
  if (const std::optional<Regression> asked = Regression::asked(data, options, task)) {
    regression = *asked;
    task = Task::kRegression;
  }
  std::vector<RowIndex> kept = rows_that_count(data, rows, task != Task::kClustering);
  learnt.layout_ = layout_of(data);
  learnt.labels_ = LabelEncoder::learn(data, kept, task, learnt.doubts_);
  if (options.keeps_origin || !regression.allows_origin())
    learnt.labels_.measure_targets_from_zero();
  if (options.class_weights) learnt.labels_.learn_class_weights(data, kept, *options.class_weights);
  Examples answers;
  std::vector<std::string> notices;
  if (task != Task::kTagging) learnt.labels_.apply(data, answers, notices);
  if (!regression.is_plain()) {
    regression.apply(data, answers, pool, notices);
    std::erase_if(kept, [&](RowIndex row) { return answers.weight(row) == 0; });
    if (kept.empty()) throw Error("{} has no training row with all its targets", data.source);
    regression.learn_scales(data, answers, kept);
    answers = regression.responses(std::move(answers));
  }
  learnt.features_ = learn_features(
      {regression.features_of(data), kept, learnt.task(), answers, options, learnt.doubts_}, pool);
  if (!data.weights.empty() && data.labels && std::holds_alternative<Table>(data.features)) {
    measure_magnitudes(learnt.layout_, data, kept);
  }
  if (task != Task::kTagging) mark_unused(learnt.layout_, *learnt.features_, regression);
  describe_sentences(learnt.layout_, *learnt.features_, learnt.labels_);
  learnt.add_cases(data, kept);
  return learnt;
}

void Preprocessor::add_cases(const Dataset& data, std::span<const RowIndex> rows) {
  if (!fields().empty()) cases_ += count_cases(data.weights, rows) / data.sample_share.value_or(1);
}

std::optional<Preprocessor> Preprocessor::grown(const Dataset& data, std::span<const RowIndex> rows,
                                                const PreprocessOptions& options,
                                                ThreadPool& pool) const {
  const bool has_labels = task() != Task::kClustering;
  if (task() == Task::kTagging || (has_labels && !data.labels)) return std::nullopt;
  const std::vector<RowIndex> kept = rows_that_count(data, rows, has_labels);
  Preprocessor next = *this;
  next.doubts_.clear();
  const std::vector<std::string> added =
      has_labels ? next.labels_.take_in_classes(data, kept) : std::vector<std::string>();
  if (!added.empty()) {
    next.doubts_.push_back(fmt::format("{}: the model gains {} new class{}, such as {}",
                                       data.source, with_commas(added.size()),
                                       added.size() > 1 ? "es" : "", quote(added.front())));
  }
  Examples answers;
  std::vector<std::string> notices;
  next.labels_.apply(data, answers, notices);
  SharedEncoder encoder =
      layout_.has_header
          ? features_->grown({without_former_weights(regression_.features_of(data), layout_), kept,
                              task(), answers, options, next.doubts_},
                             pool)
          : nullptr;
  if (!encoder) return added.empty() ? std::nullopt : std::optional(std::move(next));
  next.features_ = std::move(encoder);
  take_in_fields(next.layout_, data.layout);
  mark_unused(next.layout_, *next.features_, regression_);
  return next;
}

Growth Preprocessor::growth_from(const Preprocessor& earlier) const {
  Growth growth;
  const std::vector<std::string>& before = earlier.classes();
  for (const std::string& name : classes()) {
    const auto found = std::ranges::find(before, name);
    growth.classes.push_back(found != before.end() ? found - before.begin() : kNew);
  }
  features_->trace(*earlier.features_, growth);
  if (!growth.features.empty()) return growth;
  growth.features.resize(input_shape().size());
  std::iota(growth.features.begin(), growth.features.end(), 0);
  return growth;
}

void Preprocessor::learn_class_weights(const Dataset& data, std::span<const RowIndex> rows,
                                       std::span<const std::string> entries) {
  labels_.learn_class_weights(data, rows_that_count(data, rows, task() == Task::kClassification),
                              entries);
}

Preprocessor Preprocessor::from_json(const Json& json, std::string_view vocabulary) {
  try {
    Preprocessor loaded;
    loaded.layout_ = FileLayout::from_json(json.at("layout"));
    loaded.labels_ = LabelEncoder::from_json(json.at("labels"));
    if (json.contains("regression")) {
      loaded.regression_ = Regression::from_json(json.at("regression"));
      stored::require(loaded.task() == Task::kRegression, "task");
    }
    loaded.features_ = load_features(json.at("features"), vocabulary);
    describe_sentences(loaded.layout_, *loaded.features_, loaded.labels_);
    if (json.contains("cases")) loaded.cases_ = stored::number(json, "cases");
    stored::require(loaded.cases_ >= 0, "cases");
    loaded.of_first_release_ = !json.contains("revision");
    const bool has_sentences = json.at("features").at("kind") == "sentences";
    stored::require((loaded.task() == Task::kTagging) == has_sentences, "task");
    return loaded;
  } catch (const Json::exception& error) {
    throw Error("the model's preprocessing is damaged: {}", printable(error.what()));
  }
}

Json Preprocessor::to_json() const {
  Json json = {{"layout", layout_.to_json()},
               {"labels", labels_.to_json()},
               {"features", features_->to_json()}};
  if (!regression_.is_plain()) json["regression"] = regression_.to_json();
  if (cases_ > 0) json["cases"] = cases_;
  if (!of_first_release_) json["revision"] = 2;
  return json;
}

Examples Preprocessor::apply(const Dataset& data, ThreadPool& pool,
                             std::vector<std::string>& notices) const {
  notices.insert(notices.end(), data.notices.begin(), data.notices.end());
  constexpr std::size_t kDoublesOfFirstRelease = 1 << 22;
  Dataset matched = regression_.features_of(data);
  if (layout_.extractor && !data.layout.extractor)
    matched = extracted(std::move(matched), layout_.extractor, Extractor::Use::kScoring, pool);
  if (of_first_release_) round_to_floats(matched, kDoublesOfFirstRelease);
  if (data.layout.first_index && features_->source_columns() > 0) {
    match_indices(matched, layout_.first_index.value_or(1), features_->source_columns(), pool,
                  notices);
  }
  Examples examples = features_->apply(matched, pool, notices);
  labels_.apply(data, examples, notices);
  regression_.apply(data, examples, pool, notices);
  return examples;
}

std::string Preprocessor::vocabulary() const { return features_->vocabulary(); }

Shape Preprocessor::input_shape() const { return features_->shape(); }

std::size_t Preprocessor::pair_features() const { return features_->pair_features(); }

std::vector<Field> Preprocessor::fields() const { return features_->fields(); }

std::vector<double> Preprocessor::feature_origins() const { return features_->origins(); }

std::string Preprocessor::feature_name(std::size_t feature) const {
  return features_->feature_name(feature);
}

std::size_t Preprocessor::columns() const { return features_->source_columns(); }

SourceColumn Preprocessor::column(std::size_t index) const {
  SourceColumn source = features_->source_column(index);
  if (regression_.offset && regression_.offset->column == source.name)
    source.kind = SourceColumn::kNumber;
  return source;
}

std::size_t Preprocessor::column_of(std::size_t feature) const {
  return features_->column_of(feature);
}

std::vector<std::string> Preprocessor::summary() const {
  std::vector<std::string> lines =
      layout_.extractor ? std::vector{layout_.extractor->summary()} : features_->summary();
  for (const FileLayout::Field& field : layout_.fields) {
    if (!regression_.takes_column(field.name)) continue;
    const std::string start = printable(field.name) + ": ";
    std::erase_if(lines, [&](const std::string& line) { return line.starts_with(start); });
    lines.push_back(start + regression_.treatment_of(field.name));
  }
  if (task() != Task::kClustering) {
    const std::string name = labels_.name().empty() ? "label" : printable(labels_.name());
    lines.push_back(fmt::format("{}: {}", name, labels_.summary()));
    if (!regression_.is_plain())
      lines.back() += fmt::format(", by the {} loss", regression_.loss.text());
    if (const std::vector<double>& levels = regression_.quantiles; !levels.empty())
      lines.back() += fmt::format(", with the quantiles {}", fmt::join(levels, ", "));
  }
  return lines;
}

}  // namespace schuss

#include "schuss/data/layout.h"

#include <algorithm>

#include <array>
#include <cmath>

#include "schuss/base/limits.h"
#include "schuss/base/quantile.h"
#include "schuss/data/dataset.h"
#include "schuss/data/stored.h"
#include "schuss/data/text/tokenizer.h"

namespace schuss {
namespace {

constexpr std::array kRoleNames = {"numbers", "texts",  "number label", "text label",
                                   "weight",  "unused", "other target"};
constexpr std::array kClassWordsNames = {"none", "NA", "all"};

}  // namespace

std::optional<FileLayout::Magnitude> FileLayout::Magnitude::of(std::vector<double> values) {
  for (double& value : values) value = std::abs(value);
  std::erase_if(values, [](double size) { return size == 0 || !std::isfinite(size); });
  if (values.empty()) return std::nullopt;
  const double median = median_of(values);
  return Magnitude{
      static_cast<int>(std::lround(std::log10(median))),
      std::ranges::all_of(values, [](double size) { return size == std::floor(size); })};
}

const FileLayout::Field* FileLayout::only_text() const {
  const auto count = [this](Role role) { return std::ranges::count(fields, role, &Field::role); };
  if (conll || count(Role::kTexts) != 1 || count(Role::kNumbers) > 0) return nullptr;
  return &*std::ranges::find(fields, Role::kTexts, &Field::role);
}

Json FileLayout::to_json() const {
  Json json = Json::object();
  if (first_index) json["first_index"] = *first_index;
  if (columns) json["columns"] = *columns;
  if (images) json["images"] = images->to_json();
  if (tokenizer) json["tokenizer"] = tokenizer->to_json();
  if (fields.empty()) return json;
  json["header"] = has_header;
  if (conll) json["conll"] = true;
  if (lines) json["lines"] = true;
  if (!label_separator.empty()) json["label_separator"] = label_separator;
  json["decimal_comma"] = decimal_comma;
  json["missing"] = missing;
  if (class_words != ClassWords::kNone)
    json["class_words"] = kClassWordsNames.at(static_cast<std::size_t>(class_words));
  for (const Field& field : fields) {
    json["fields"].push_back(
        {{"name", field.name}, {"role", kRoleNames.at(static_cast<std::size_t>(field.role))}});
    if (!field.magnitude) continue;
    json["fields"].back()["magnitude"] = field.magnitude->power_of_ten;
    json["fields"].back()["whole"] = field.magnitude->whole;
  }
  return json;
}

FileLayout FileLayout::from_json(const Json& json) {
  stored::require(json.is_object(), "layout");
  FileLayout layout;
  if (json.contains("first_index")) layout.first_index = stored::count(json, "first_index", 0, 1);
  if (json.contains("columns"))
    layout.columns = stored::count(json, "columns", 0, limits::kSparseIndex + 1);
  if (json.contains("images")) layout.images = ImageStyle::from_json(json.at("images"));
  if (json.contains("tokenizer"))
    layout.tokenizer =
        std::make_shared<const Tokenizer>(Tokenizer::from_json(json.at("tokenizer")));
  if (!json.contains("fields")) return layout;
  json.at("header").get_to(layout.has_header);
  layout.conll = json.value("conll", false);
  layout.lines = json.value("lines", false);
  layout.label_separator = json.value("label_separator", "");
  json.at("decimal_comma").get_to(layout.decimal_comma);
  json.at("missing").get_to(layout.missing);
  if (json.contains("class_words"))
    layout.class_words = stored::choice<ClassWords>(json, "class_words", kClassWordsNames);
  for (const Json& field : stored::list(json, "fields")) {
    layout.fields.push_back(
        {field.at("name").get<std::string>(), stored::choice<Role>(field, "role", kRoleNames)});
    if (!field.contains("magnitude")) continue;
    const double power = stored::number(field, "magnitude");
    stored::require(std::abs(power) < 400, "magnitude");
    layout.fields.back().magnitude = {static_cast<int>(power), field.at("whole").get<bool>()};
  }
  return layout;
}

FileLayout layout_of(const Dataset& data) {
  FileLayout layout = data.layout;
  if (const auto* images = std::get_if<Images>(&data.features);
      images != nullptr && !layout.extractor)
    layout.images = ImageStyle::of(*images);
  if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) layout.columns = dense->columns;
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features))
    layout.columns = sparse->columns;
  if (const auto* all = std::get_if<Sentences>(&data.features);
      all != nullptr && all->columns > 0) {
    layout.tokenizer = std::make_shared<const Tokenizer>(Tokenizer::of(*all));
    if (data.labels) layout.tags = data.labels->names;
  }
  return layout;
}

}  // namespace schuss

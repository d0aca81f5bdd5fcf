#include "schuss/preprocess/table/column_growth.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/preprocess/table/column_values.h"

namespace schuss {
namespace {

bool awaits_values(const ColumnEncoding& column) {
  const auto* left_out = std::get_if<LeftOut>(&column.how);
  return left_out != nullptr && left_out->lacks_variety();
}

// Hashing already gives each new value a feature.
bool has_new_categories(const ColumnEncoding& encoding, const Column& column) {
  const auto* categories = std::get_if<CategoryEncoding>(&encoding.how);
  if (categories == nullptr || categories->is_hashed()) return false;
  const Texts texts = texts_of(column);
  for (std::size_t entry = 0; entry < texts.entries(); ++entry) {
    if (categories->feature_of(texts.entry(entry)) >= categories->named()) return true;
  }
  return false;
}

// The new rows alone may make a known column of categories look constant, or like numbers.
CategoryEncoding as_categories(ColumnEncoding fresh, const Column& column,
                               std::span<const RowIndex> rows) {
  if (auto* categories = std::get_if<CategoryEncoding>(&fresh.how)) return std::move(*categories);
  const Texts texts = texts_of(column);
  return CategoryEncoding::learn(count_values(texts, rows),
                                 {.least_rows = CategoryEncoding::kLeastRows, .as_field = true});
}

// The members of an ensemble depend on whether any column drifts, so a new one must not.
void forget_drift(ColumnEncoding& column) {
  if (auto* number = std::get_if<NumberEncoding>(&column.how)) number->drifts = false;
  if (auto* date = std::get_if<DateEncoding>(&column.how)) date->time.drifts = false;
}

std::size_t fields_in(const ColumnEncoding& column) {
  const auto* date = std::get_if<DateEncoding>(&column.how);
  return date != nullptr ? date->fields().size() : std::min<std::size_t>(column.width(), 1);
}

// Of a category's features or levels. Those after the named ones are for rare values.
Sources category_sources(const CategoryEncoding& earlier, const CategoryEncoding& grown) {
  const std::size_t others = grown.is_field() ? 1 : grown.width() - grown.named();
  Sources sources;
  for (std::size_t i = 0; i < earlier.named(); ++i) sources.push_back(i);
  sources.resize(grown.named(), others > 0 ? earlier.named() : kNew);
  for (std::size_t i = 0; i < others; ++i) sources.push_back(earlier.named() + i);
  return sources;
}

}  // namespace

std::vector<ColumnEncoding> grow_columns(std::span<const ColumnEncoding> columns,
                                         const TrainingRows& training, ThreadPool& pool) {
  Dataset data = training.data;
  std::vector<Column>& given = std::get<Table>(data.features).columns;
  std::vector<std::string> known_names;
  std::vector<std::string> given_names;
  std::ranges::transform(columns, std::back_inserter(known_names), &ColumnEncoding::name);
  std::ranges::transform(given, std::back_inserter(given_names), &Column::name);
  const Sources places = match_names(given_names, known_names);

  // Only the columns that may bring something are learnt.
  bool has_news = false;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].use == ColumnUse::kIgnore) continue;
    if (places[i] == columns.size() || awaits_values(columns[places[i]])) {
      has_news = true;
    } else if (has_new_categories(columns[places[i]], given[i])) {
      has_news = true;
      if (!std::get<CategoryEncoding>(columns[places[i]].how).has_rare_values())
        given[i].use = ColumnUse::kCategory;
    } else {
      given[i].use = ColumnUse::kIgnore;
    }
  }
  if (!has_news) return {};
  PreprocessOptions options = training.options;
  options.fields = fields_of(columns).empty() ? PreprocessOptions::Fields::kNever
                                              : PreprocessOptions::Fields::kAlways;
  std::vector<ColumnEncoding> fresh = learn_columns(
      {data, training.rows, training.task, training.answers, options, training.doubts}, pool);

  std::ranges::for_each(fresh, forget_drift);
  std::vector<ColumnEncoding> grown;
  for (const ColumnEncoding& column : columns) {
    std::string_view terms = column.vocabulary();
    grown.push_back(ColumnEncoding::from_json(column.to_json(), terms));
  }
  bool has_grown = false;
  const auto tell = [&](const ColumnEncoding& column, std::string_view what) {
    training.doubts.push_back(
        fmt::format("{}: the column {} {}", data.source, quote(column.name), what));
    has_grown = true;
  };
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (places[i] == columns.size()) {
      if (fresh[i].width() > 0) tell(fresh[i], "is new, and the model needs it from now on");
      grown.push_back(std::move(fresh[i]));
      has_grown = true;
      continue;
    }
    ColumnEncoding& known = grown[places[i]];
    auto* categories = std::get_if<CategoryEncoding>(&known.how);
    if (awaits_values(known) && fresh[i].width() > 0) {
      known.how = std::move(fresh[i].how);
      tell(known, "now varies, and the model needs it from now on");
    } else if (categories != nullptr && given[i].use != ColumnUse::kIgnore) {
      if (const std::size_t added =
              categories->take_in(as_categories(std::move(fresh[i]), given[i], training.rows)))
        tell(known,
             fmt::format("has {} new categor{}", with_commas(added), added > 1 ? "ies" : "y"));
    }
  }
  if (!has_grown) return {};
  return grown;
}

void trace_columns(std::span<const ColumnEncoding> earlier, std::span<const ColumnEncoding> grown,
                   Growth& growth) {
  const bool has_fields = !fields_of(grown).empty();
  std::size_t feature = 0;
  std::size_t field = 0;
  for (std::size_t i = 0; i < grown.size(); ++i) {
    const std::size_t fields = has_fields ? fields_in(grown[i]) : 0;
    if (i >= earlier.size() || earlier[i].width() == 0) {
      growth.features.resize(growth.features.size() + grown[i].width(), kNew);
      growth.fields.resize(growth.fields.size() + fields, kNew);
      continue;
    }
    const auto* categories = std::get_if<CategoryEncoding>(&grown[i].how);
    const auto* before = std::get_if<CategoryEncoding>(&earlier[i].how);
    const bool is_category = categories != nullptr && before != nullptr;
    const Sources levels = is_category ? category_sources(*before, *categories) : Sources();
    for (std::size_t k = 0; k < grown[i].width(); ++k) {
      const std::size_t source = is_category && fields == 0 ? levels[k] : k;
      growth.features.push_back(source == kNew ? kNew : feature + source);
    }
    feature += earlier[i].width();
    for (std::size_t k = 0; k < fields; ++k) {
      growth.fields.push_back(field++);
      growth.levels.resize(growth.fields.size());
      growth.levels.back() = levels;
    }
  }
  growth.levels.resize(growth.fields.size());
}

}  // namespace schuss

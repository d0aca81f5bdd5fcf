// Puts the features of all columns side by side.
#include <algorithm>
#include <map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/table/column_growth.h"
#include "schuss/preprocess/table/row_encoder.h"

namespace schuss {
namespace {

// With more columns than this, the summary has a line for each treatment instead.
constexpr std::size_t kListedColumns = 50;

std::string treatment_of(const ColumnEncoding& column) {
  return std::visit([](const auto& encoding) { return encoding.summary(); }, column.how);
}

bool keeps_its_numbers(const ColumnEncoding& column) {
  const auto* number = std::get_if<NumberEncoding>(&column.how);
  return number != nullptr && number->is_as_stored() && number->centre == 0 && number->width() == 1;
}

// Whether rows are sparse, where that must not depend on the data to come.
std::optional<bool> form_of_rows(std::span<const ColumnEncoding> columns, const Dataset& data) {
  if (const std::vector<Field> fields = fields_of(columns); !fields.empty())
    return std::ranges::count(fields, Field::kText, &Field::kind) > 0;
  std::size_t width = 0;
  for (const ColumnEncoding& column : columns) width += column.width();
  return width > kNarrowRow ? std::optional(suits_sparse_rows(columns, data)) : std::nullopt;
}

class ColumnEncoder final : public FeatureEncoder {
 public:
  ColumnEncoder(std::vector<ColumnEncoding> columns, bool named, std::optional<bool> sparse)
      : columns_(std::move(columns)), named_(named), sparse_(sparse) {
    for (const ColumnEncoding& column : columns_)
      firsts_.push_back(firsts_.back() + column.width());
  }

  Examples apply(const Dataset& data, ThreadPool& pool,
                 std::vector<std::string>& notices) const override {
    const auto* dense = std::get_if<DenseMatrix>(&data.features);
    if (dense != nullptr && keeps_numbers_ && dense->columns == columns_.size() &&
        (dense->largest ||
         kernels::all_usable(dense->values.data(), dense->values.size(), false))) {
      return {*dense};
    }
    std::vector<std::string> names;
    if (named_) std::ranges::transform(columns_, std::back_inserter(names), &ColumnEncoding::name);
    return encode_rows(columns_, in_column_order(data, names, columns_.size()), sparse_, pool,
                       notices);
  }

  Shape shape() const override { return {firsts_.back()}; }
  std::vector<Field> fields() const override { return fields_of(columns_); }
  std::size_t source_columns() const override { return columns_.size(); }
  bool uses_column(std::size_t column) const override { return columns_[column].width() > 0; }

  std::vector<double> origins() const override {
    std::vector<double> origins;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto* number = std::get_if<NumberEncoding>(&columns_[i].how);
      if (number == nullptr || !number->is_as_stored() || number->centre == 0) continue;
      origins.resize(firsts_.back());
      origins[firsts_[i]] = number->centre;
    }
    return origins;
  }

  SourceColumn source_column(std::size_t column) const override {
    const auto& [name, how] = columns_[column];
    if (!uses_column(column)) return {name, SourceColumn::kLeftOut};
    if (const auto* date = std::get_if<DateEncoding>(&how))
      return {name, SourceColumn::kDate, date->format};
    if (const auto* number = std::get_if<NumberEncoding>(&how))
      return {name, SourceColumn::kNumber, {}, number->unit};
    return {name, std::holds_alternative<CategoryEncoding>(how) ? SourceColumn::kCategory
                                                                : SourceColumn::kText};
  }

  std::size_t column_of(std::size_t feature) const override {
    return std::ranges::upper_bound(firsts_, feature) - firsts_.begin() - 1;
  }

  std::string feature_name(std::size_t feature) const override {
    const std::size_t column = column_of(feature);
    const auto suffix = [&](const auto& encoding) {
      return encoding.suffix(feature - firsts_[column]);
    };
    return columns_.at(column).name + std::visit(suffix, columns_[column].how);
  }

  std::vector<std::string> summary() const override {
    std::vector<std::string> lines;
    std::map<std::string, std::vector<std::string>> groups;
    for (const ColumnEncoding& column : columns_) {
      const std::string treatment = printable(treatment_of(column));
      const bool plain = std::holds_alternative<NumberEncoding>(column.how) || column.width() == 0;
      if (!plain || (named_ && columns_.size() <= kListedColumns)) {
        lines.push_back(fmt::format("{}: {}", printable(column.name), treatment));
      } else {
        const std::size_t bins = treatment.find(", with ");
        groups[bins == treatment.npos ? treatment
                                      : treatment.substr(0, bins) + ", with piecewise-linear bins"]
            .push_back(printable(column.name));
      }
    }
    for (const auto& [treatment, names] : groups) {
      const std::size_t shown = names.size() <= 4 ? names.size() : 3;
      const std::string more =
          shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "";
      lines.push_back(
          fmt::format("{}{}: {}", join(std::span(names).first(shown), ", "), more, treatment));
    }
    return lines;
  }

  // Without a header, nothing says which of the columns is the new one.
  SharedEncoder grown(const TrainingRows& training, ThreadPool& pool) const override {
    const Dataset& data = training.data;
    if (!named_ || !data.layout.has_header || !std::holds_alternative<Table>(data.features))
      return nullptr;
    std::vector<ColumnEncoding> columns = grow_columns(columns_, training, pool);
    if (columns.empty()) return nullptr;
    std::vector<std::string> names;
    std::ranges::transform(columns, std::back_inserter(names), &ColumnEncoding::name);
    const std::optional<bool> sparse =
        sparse_ && fields().empty()
            ? sparse_
            : form_of_rows(columns, in_column_order(data, names, names.size()));
    return std::make_shared<ColumnEncoder>(std::move(columns), true, sparse);
  }

  void trace(const FeatureEncoder& earlier, Growth& growth) const override {
    if (const auto* before = dynamic_cast<const ColumnEncoder*>(&earlier))
      trace_columns(before->columns_, columns_, growth);
  }

  Json to_json() const override {
    Json json = {{"kind", "columns"}, {"named", named_}, {"columns", Json::array()}};
    if (sparse_) json["sparse_rows"] = *sparse_;
    for (const ColumnEncoding& column : columns_) json["columns"].push_back(column.to_json());
    return json;
  }

  std::string vocabulary() const override {
    std::string terms;
    for (const ColumnEncoding& column : columns_) terms += column.vocabulary();
    return terms;
  }

 private:
  std::vector<ColumnEncoding> columns_;
  bool named_;
  std::optional<bool> sparse_;  // The form of wide training rows.
  bool keeps_numbers_ = std::ranges::all_of(columns_, keeps_its_numbers);
  std::vector<std::size_t> firsts_ = {0};  // Each column's first feature, and then their number.
};

}  // namespace

SharedEncoder learn_column_encoder(const TrainingRows& training, ThreadPool& pool) {
  const Dataset& data = training.data;
  std::vector<ColumnEncoding> columns = learn_columns(training, pool);
  const std::optional<bool> sparse = form_of_rows(columns, data);
  auto encoder = std::make_shared<ColumnEncoder>(
      std::move(columns), std::holds_alternative<Table>(data.features), sparse);
  if (encoder->shape().size() == 0) {
    if (training.rows.size() == 1)
      throw Error("{} has one row, and 1 sample is nothing to learn from", data.source);
    throw Error("{} has no column to learn from ({})", data.source, join(encoder->summary(), "; "));
  }
  if (encoder->shape().size() > limits::kFeatures) {
    throw Error("{} makes more than the limit of {} features", data.source,
                with_commas(limits::kFeatures));
  }
  return encoder;
}

SharedEncoder load_column_encoder(const Json& json, std::string_view vocabulary) {
  std::vector<ColumnEncoding> columns = stored_columns(json, vocabulary);
  std::optional<bool> sparse;
  if (json.contains("sparse_rows")) sparse = json.at("sparse_rows").get<bool>();
  auto encoder =
      std::make_shared<ColumnEncoder>(std::move(columns), json.at("named").get<bool>(), sparse);
  const std::size_t features = encoder->shape().size();
  stored::require(features > 0 && features <= limits::kFeatures, "columns");
  return encoder;
}

}  // namespace schuss

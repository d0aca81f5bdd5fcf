// The part of LabelEncoder that takes labels as the targets of a regression.
#include <algorithm>
#include <cmath>

#include "schuss/base/error.h"
#include "schuss/base/quantile.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/preprocess/label_encoder.h"
#include "schuss/preprocess/label_words.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {
namespace {

PercentSigns percent_signs_of(const Labels& labels) {
  const auto has_sign = [](const std::string& name) { return name.find('%') != name.npos; };
  if (std::ranges::none_of(labels.names, has_sign)) return nullptr;
  return [&labels, has_sign](std::size_t row) {
    const double code = labels.values[row];
    return !std::isnan(code) && has_sign(labels.names[static_cast<std::size_t>(code)]);
  };
}

Array<double> amounts_of(const Dataset& data) {
  const Labels& labels = *data.labels;
  const auto checked = [&](std::optional<double> value, std::size_t row) {
    if (value && std::abs(*value) <= std::numeric_limits<float>::max()) return *value;
    throw Error(
        "{}: regression needs numbers within 3e38 as labels, but row {} has {}; name another "
        "--label, or choose a model for classes",
        data.source, row + 1, quote(label_text(labels, row)));
  };
  Buffer<double> amounts(labels.names.empty() ? 0 : labels.values.size());
  for (std::size_t row = 0; row < labels.values.size(); ++row) {
    const double value = labels.values[row];
    if (!labels.names.empty()) {
      amounts[row] =
          std::isnan(value) ? value : checked(number_in_cell(label_text(labels, row), '.'), row);
    } else if (!std::isnan(value)) {
      checked(value, row);
    }
  }
  return labels.names.empty() ? labels.values : std::move(amounts);
}

// Floats resolve 1e-7 of a value. So targets that lie hundreds of times further from 0 than from
// each other are measured from their median. Outliers move neither that nor the typical distance.
double origin_for(std::span<const double> amounts, std::span<const RowIndex> rows) {
  constexpr double kFarFromZero = 256;
  std::vector<double> values;
  for (const RowIndex row : spread_sample(rows, 1001)) values.push_back(amounts[row]);
  const double median = values.empty() ? 0 : median_of(values);
  return std::abs(median) > kFarFromZero * median_distance(std::move(values), median) ? median : 0;
}

}  // namespace

void LabelEncoder::learn_targets(const Dataset& data, std::span<const RowIndex> rows) {
  Array<double> amounts = amounts_of(data);
  const PercentSigns has_sign = percent_signs_of(*data.labels);
  percent_ = PercentStyle::of(amounts, has_sign);
  std::string doubt;  // Applying the encoder will tell of it.
  if (percent_->signs) amounts = percent_->adopt(amounts, has_sign, doubt);
  origin_ = origin_for(amounts, rows);
  double count = 0;
  double sum = 0;
  double largest = 0;
  for (const RowIndex row : rows) {
    count += data.weight(row);
    sum += data.weight(row) * (amounts[row] - origin_);
    largest = std::max(largest, std::abs(amounts[row]));
  }
  percent_->largest = std::max(percent_->largest, largest);
  const double mean = sum / count;
  double squares = 0;
  for (const RowIndex row : rows) {
    const double gap = amounts[row] - origin_ - mean;
    squares += data.weight(row) * gap * gap;
  }
  moments_ = {mean, squares > 0 ? std::sqrt(squares / count) : 1};
  percent_->typical = std::hypot(origin_ + mean, std::sqrt(squares / count));
}

// Rows without a label get 0.
Buffer<float> LabelEncoder::targets_of(const Dataset& data,
                                       std::vector<std::string>& notices) const {
  Array<double> amounts = amounts_of(data);
  std::string doubt;
  if (percent_) amounts = percent_->adopt(amounts, percent_signs_of(*data.labels), doubt);
  if (!doubt.empty())
    notices.push_back(fmt::format("{}: {} {}", data.source, labels_called(name_), doubt));
  Buffer<float> targets(amounts.size());
  std::ranges::transform(amounts, targets.begin(), [&](double amount) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return std::isnan(amount) ? 0 : std::clamp(amount - origin_, -kLargest, kLargest);
  });
  return targets;
}

}  // namespace schuss

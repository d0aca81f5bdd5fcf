#include "schuss/preprocess/table/column_notices.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/preprocess/figures.h"

namespace schuss {
namespace {

// Null for a column that is neither a number nor a date.
const NumberEncoding* numbers_in(const ColumnEncoding& column) {
  const auto* date = std::get_if<DateEncoding>(&column.how);
  return date != nullptr ? &date->time : std::get_if<NumberEncoding>(&column.how);
}

// For each column of a matrix, whether it has a value that is missing or unfamiliar.
std::vector<unsigned> find_odd_columns(const Dataset& data,
                                       std::span<const ColumnEncoding> columns) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  std::vector<float> lows(columns.size(), -HUGE_VALF);
  std::vector<float> highs(columns.size(), HUGE_VALF);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (numbers_in(columns[i]) == nullptr) continue;
    const auto [low, high] = numbers_in(columns[i])->familiar_range();
    lows[i] = static_cast<float>(std::clamp(low, -kLargest, kLargest));
    highs[i] = static_cast<float>(std::clamp(high, -kLargest, kLargest));
  }
  std::vector<unsigned> odd(columns.size());
  const auto see = [&](std::size_t i, float value) {  // Without branches, so that it is vectorised.
    odd[i] |= static_cast<unsigned>(!(value >= lows[i])) | static_cast<unsigned>(value > highs[i]);
  };
  if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) {
    for (std::size_t first = 0; first < dense->values.size(); first += odd.size()) {
      for (std::size_t i = 0; i < odd.size(); ++i) see(i, dense->values[first + i]);
    }
  } else {
    const auto& sparse = std::get<SparseMatrix>(data.features);
    for (std::size_t k = 0; k < sparse.values.size(); ++k) see(sparse.indices[k], sparse.values[k]);
  }
  return odd;
}

}  // namespace

std::string ColumnNotices::in_rows(std::size_t count) const {
  return fmt::format("in {} of {} rows", with_commas(count), with_commas(data_.rows()));
}

void ColumnNotices::add(const std::string& column, std::string_view what) {
  lines_.push_back(fmt::format("{}: the column {} {}", data_.source, quote(column), what));
}

void ColumnNotices::check_numbers(const ColumnEncoding& column, std::span<const double> values) {
  if (!has_weightless_rows_) return check_counted_numbers(column, values);
  std::vector<double> counted;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (counts(row)) counted.push_back(values[row]);
  }
  check_counted_numbers(column, counted);
}

// A change of unit can leave every value within the range of training. Values that are all the same
// are more likely one month or one shop.
void ColumnNotices::check_sizes(const std::string& column, const NumberEncoding& number,
                                std::span<const double> values) {
  constexpr std::size_t kRowsToMissValues = 100;
  if (!number.sizes || number.drifts) return;
  const auto has_size = [](double value) { return value != 0 && std::isfinite(value); };
  if (values.size() >= kRowsToMissValues && !number.mostly_zero &&
      std::ranges::none_of(values, has_size))
    return add(column, "has moved far from training: it is 0 or missing in every row");
  const auto now = size_percentiles(values);
  if (!now || now->front() == now->back()) return;

  const auto [low, usual, high] = *number.sizes;
  const double shift = std::log((*now)[1] / usual);
  const double top_shift = std::log(now->back() / high);
  // Four standard errors of a median, were the sizes log-normal.
  const auto count =
      std::ranges::count_if(values.first(std::min<std::size_t>(values.size(), 512)), has_size);
  const double noise = 1.5 * std::log(high / low) / std::sqrt(count + 1);
  const bool has_top_moved = top_shift * shift > 0 && std::abs(top_shift) > std::numbers::ln2 / 2;
  if (std::abs(shift) <= std::max(std::numbers::ln2, noise) || !has_top_moved) return;
  add(column, fmt::format("has moved far from training: its typical size is {:.3g}, and was "
                          "{:.3g}; has its unit changed?",
                          (*now)[1], usual));
}

void ColumnNotices::check_counted_numbers(const ColumnEncoding& column,
                                          std::span<const double> values) {
  const NumberEncoding& number = *numbers_in(column);
  const bool is_date = std::holds_alternative<DateEncoding>(column.how);
  if (!is_date) check_sizes(column.name, number, values);
  const std::pair<double, double> range = number.familiar_range();
  const std::size_t odd = values.size() - kernels::count_within(values.data(), values.size(),
                                                                range.first, range.second);
  if (odd == 0) return;
  const std::size_t missing = kernels::survey_numbers(values.data(), values.size()).missing;
  if (missing > 0 && !number.flags_missing && !is_date)
    add(column.name, fmt::format("has no value {}, which get its mean", in_rows(missing)));
  if (odd == missing) return;
  const char* const treatment =
      number.extrapolates() ? "the model extrapolates to them" : "they are clipped";
  if (is_date) {
    return add(column.name, fmt::format("has times far outside those of training {}; {}",
                                        in_rows(odd - missing), treatment));
  }
  const auto shown = [&](double x) { return fine_enough(x, number.greatest - number.least, 6); };
  const auto example = std::ranges::find_if(
      values, [&](double x) { return std::isfinite(x) && (x < range.first || x > range.second); });
  if (example == values.end()) return;  // A damaged model's range may be no range at all.
  add(column.name,
      fmt::format("has values far outside the training range of {} to {}, such as {}, {}; {}",
                  shown(number.least), shown(number.greatest), shown(*example),
                  in_rows(odd - missing), treatment));
}

void ColumnNotices::check_matrix(std::span<const ColumnEncoding> columns) {
  const std::vector<unsigned> odd = find_odd_columns(data_, columns);
  const auto is_told = [&](std::size_t i) { return odd[i] != 0 && numbers_in(columns[i]); };
  if (const auto* dense = std::get_if<DenseMatrix>(&data_.features)) {
    std::vector<double> values;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!is_told(i)) continue;
      values.resize(dense->rows);
      for (std::size_t row = 0; row < dense->rows; ++row) values[row] = dense->at(row, i);
      check_numbers(columns[i], values);
    }
  } else if (std::ranges::count(odd, 1U) > 0) {
    const auto& sparse = std::get<SparseMatrix>(data_.features);
    std::vector<std::vector<double>> values(columns.size());
    for (std::size_t row = 0; row < sparse.rows; ++row) {
      for (std::size_t k = sparse.starts[row]; k < sparse.starts[row + 1] && counts(row); ++k) {
        if (is_told(sparse.indices[k])) values[sparse.indices[k]].push_back(sparse.value(k));
      }
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (is_told(i)) check_counted_numbers(columns[i], values[i]);
    }
  }
}

// Where training had rare values, new ones look like those, until there are far more of them.
void ColumnNotices::check_categories(const ColumnEncoding& column, const Texts& texts,
                                     std::span<const std::uint32_t> features) {
  const auto& encoding = std::get<CategoryEncoding>(column.how);
  if (std::ranges::all_of(features, [&](auto feature) { return feature < encoding.named(); }))
    return;
  const auto is_unnamed = [&](std::uint32_t code) { return features[code] >= encoding.named(); };
  const auto is_told = [&](const std::uint32_t& code) {
    return is_unnamed(code) && counts(&code - texts.codes.data());
  };
  const auto* const example = std::ranges::find_if(texts.codes, is_told);
  if (example == texts.codes.end()) return;
  const std::size_t count = std::ranges::count_if(texts.codes, is_told);
  const double named_share = std::reduce(encoding.centres().begin(), encoding.centres().end(), 0.0);
  const bool far_more = count >= 10 && static_cast<double>(data_.rows() - count) <
                                           named_share / 2 * static_cast<double>(data_.rows());
  if (!encoding.has_rare_values() || far_more) {
    add(column.name, fmt::format("has values {} in training, such as {}, {}",
                                 encoding.has_rare_values() ? "rare or not seen" : "not seen",
                                 quote(texts.entry(*example)), in_rows(count)));
  }
  constexpr std::size_t kMostTried = 1000;
  for (std::size_t code = 0, tried = 0; code < features.size() && tried < kMostTried; ++code) {
    if (!is_unnamed(code)) continue;
    ++tried;
    const std::vector<std::string> rivals = encoding.rival_values(texts.entry(code));
    if (rivals.empty()) continue;
    return add(
        column.name,
        fmt::format("has values that fit several of training, and count as none of them, such "
                    "as {} for {} or {}",
                    quote(texts.entry(code)), quote(rivals[0]), quote(rivals[1])));
  }
}

void ColumnNotices::append_to(std::vector<std::string>& notices) const {
  constexpr std::size_t kMostLines = 20;
  const std::size_t shown = std::min(lines_.size(), kMostLines);
  notices.insert(notices.end(), lines_.begin(),
                 lines_.begin() + static_cast<std::ptrdiff_t>(shown));
  if (shown == lines_.size()) return;
  notices.push_back(fmt::format("{}: there are {} more such notices about its columns",
                                data_.source, with_commas(lines_.size() - shown)));
}

}  // namespace schuss

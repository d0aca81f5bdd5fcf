#include "schuss/models/preconditioner.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "schuss/base/quantile.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/spec.h"

namespace schuss {
namespace {

// Sizes within this factor count as alike.
constexpr double kLikeSizes = 4;
// A column with a smaller share of non-zeros is rare: it is never centred, nor scaled up.
constexpr double kCommonShare = 0.2;

// What the sums say of each column.
struct ColumnSizes {
  const FeatureMoments& sums;
  bool sparse;
  bool may_centre;
  double doubt;  // This share of a column's mean square, or of 1, is added to its variance.

  bool is_common(std::size_t j) const {
    return sums.present[j] >= kCommonShare * sums.totals.weight;
  }

  // Centring would fill in sparse rows, and a flag, whose non-zeros are all equal, can do without.
  bool suits_centring(std::size_t j) const {
    const bool flag =
        sums.values[j] * sums.values[j] >= (1 - 1e-12) * sums.squares[j] * sums.present[j];
    return may_centre && is_common(j) && !(sparse && flag && sums.present[j] < sums.totals.weight);
  }

  // Whether the features may well have been scaled already. The start of a sorted stream lies off
  // centre and has a small spread, so scaling by it would do harm.
  bool look_standardised() const {
    for (std::size_t j = 0; j < sums.present.size(); ++j) {
      if (sums.present[j] == 0) continue;
      const double square = sums.squares[j] / sums.present[j] + doubt;
      if (square > 16 || (square < 1.0 / 16 && is_common(j))) return false;
    }
    return true;
  }

  // The spread of a column that will be centred, or else its typical non-zero. 0 if it is constant.
  double size(std::size_t j) const {
    if (sums.present[j] == 0) return 0;
    const double typical = sums.squares[j] / sums.present[j];
    if (!suits_centring(j)) return std::sqrt(typical + doubt);
    const double square = sums.squares[j] / sums.totals.weight;
    const double variance = square - sums.mean(j) * sums.mean(j) + doubt * std::max(square, 1.0);
    return variance > 1e-13 * square ? std::sqrt(variance) : 0;
  }
};

// Words and the like need no scaling, and a pass over so many columns would be much of a short run.
bool are_like_words(double columns, double non_zeros, double squared_norm, double largest) {
  return columns > 1024 && 20 * non_zeros < columns && squared_norm < 100 * non_zeros &&
         largest * largest * non_zeros < 1e7 * squared_norm;
}

// The matrix that multiplies the features. Its biases are the next tensor.
const Tensor& feature_weights(const Layout& layout, std::size_t features) {
  const std::vector<Tensor>& tensors = layout.tensors();
  if (tensors.size() < 2 || tensors[0].shape.size() != 2 || tensors[0].shape[1] != features ||
      (tensors[0].name != "weight" && tensors[0].name != "0.weight")) {
    throw UsageError("--precondition needs a linear model, or a network that starts with dense");
  }
  return tensors[0];
}

// Calls `change(weight, feature)` on each output's weights, and adds the results to its bias.
template <class Change>
void convert(const Layout& layout, std::size_t features, std::span<float> weights,
             const Change& change) {
  const Tensor& tensor = feature_weights(layout, features);
  const std::size_t outputs = tensor.shape[0];
  for (std::size_t k = 0; k < outputs; ++k) {
    float& bias = weights[layout.tensors()[1].offset + k];
    double sum = bias;
    for (std::size_t j = 0; j < features; ++j) {
      sum += change(weights[tensor.channels_last ? j * outputs + k : k * features + j], j);
    }
    bias = static_cast<float>(sum);
  }
}

}  // namespace

FeatureMoments::Care Preconditioner::care_for(const Examples& examples) {
  return {.trims_outliers = !examples.classes.empty()};
}

void Preconditioner::guard_steps(const FeatureMoments& moments, TrainerOptions& options) const {
  if (moments.totals.trimmed == 0 || options.clip || options.optimizer == "sdca") return;
  const StreamProfile row = profile(moments);
  options.clip = two_digits(4 * row.weight * std::sqrt(row.squared_norm + 1));
}

bool Preconditioner::applies_to(const Examples& examples) {
  return examples.scaling.scale.empty() &&
         (std::holds_alternative<DenseMatrix>(examples.features) ||
          std::holds_alternative<SparseMatrix>(examples.features));
}

Preconditioner Preconditioner::from(const FeatureMoments& moments, const Examples& examples,
                                    Terms terms) {
  const FeatureMoments::Totals& totals = moments.totals;
  const std::size_t columns = moments.present.size();
  if (are_like_words(static_cast<double>(columns), totals.non_zeros / totals.weight,
                     totals.squares / totals.weight, totals.largest)) {
    return {};
  }
  // The first few rows of a stream say little of the spreads and means to come.
  const ColumnSizes column = {moments, RowReader(examples).is_sparse(), terms.may_centre,
                              terms.more_to_come ? std::exp2(1 - totals.rows) : 0};
  const double chance = terms.more_to_come ? 4 / totals.rows : 0;
  if (terms.more_to_come && column.look_standardised()) return {};
  std::vector<double> sizes(columns);
  double least = HUGE_VAL;  // Of the common columns.
  double greatest = 0;
  double squares = 0;
  for (std::size_t j = 0; j < columns; ++j) {
    const double size = column.size(j);
    if (size == 0) continue;
    sizes[j] = std::sqrt(size * size + 4 * terms.l2);
    greatest = std::max(greatest, sizes[j]);
    squares += sizes[j] * sizes[j];
    if (column.is_common(j)) least = std::min(least, sizes[j]);
  }
  if (greatest == 0) greatest = 1;
  const double typical = std::sqrt(squares / static_cast<double>(columns));
  if (least > greatest) {  // All are rare, and one outsized column must not shrink the rest.
    std::vector<double> used = sizes;
    std::erase(used, 0.0);
    least = used.empty() ? 1 : std::min(greatest, kLikeSizes * median_of(used));
  }
  // With more columns than rows, many weights fit equally well, and SGD finds the shortest in its
  // own units. So the user's are kept, unless the large columns make up most of a row.
  const bool keeps_units =
      static_cast<double>(columns) > totals.rows && typical > 0 && typical <= 2 * least;
  const bool alike = keeps_units || greatest <= kLikeSizes * least;
  const double middle = keeps_units ? std::max(typical, least) : std::sqrt(least * greatest);
  const double shared = middle < 2 && middle > 0.5 ? 1 : middle;

  Scaling scaling = {std::vector<float>(columns), std::vector<float>(columns)};
  double offset = 0;  // The curvature that the means would add, less what chance explains.
  for (std::size_t j = 0; j < columns; ++j) {
    const double size = alike ? shared : sizes[j] > 0 ? std::max(sizes[j], least) : greatest;
    scaling.scale[j] = static_cast<float>(1 / std::clamp(size, 1e-18, 1e37));
    const auto mean = static_cast<float>(moments.mean(j));
    // A smaller centre is one that RowReader may leave out.
    if (!column.suits_centring(j) || std::abs(mean * scaling.scale[j]) < 0.5F) continue;
    scaling.centre[j] = mean;
    offset += (mean / size) * (mean / size) - chance;
  }
  return Preconditioner(alike && shared == 1 && offset < 4 ? Scaling() : scaling);
}

Preconditioner Preconditioner::find(const Examples& examples, std::span<const RowIndex> rows,
                                    Terms terms, FeatureMoments& moments) {
  const RowReader reader(examples);
  const RowReader::Profile row = reader.profile();
  const double largest = largest_value(examples);
  if (are_like_words(static_cast<double>(reader.columns()), row.non_zeros, row.squared_norm,
                     largest)) {
    const auto count = static_cast<double>(rows.size());
    moments = {{count, count, count * row.non_zeros, count * row.squared_norm, largest}};
    return {};
  }
  moments.add(examples, rows, care_for(examples));
  Preconditioner found = from(moments, examples, terms);
  if (shared_scale(found.scaling_) || rows.size() <= kMomentSampleRows) return found;
  // Columns of unlike sizes tend to have long tails, which a sample misjudges.
  moments = {};
  moments.add(examples, rows, {true, care_for(examples).trims_outliers});
  return from(moments, examples, terms);
}

bool Preconditioner::is_near(const Preconditioner& other) const {
  if (is_identity() != other.is_identity() ||
      shared_scale(scaling_).has_value() != shared_scale(other.scaling_).has_value()) {
    return false;
  }
  for (std::size_t j = 0; j < scaling_.scale.size(); ++j) {
    const double ratio = scaling_.scale[j] / other.scaling_.scale[j];
    const double shift = (scaling_.centre[j] - other.scaling_.centre[j]) * other.scaling_.scale[j];
    if (ratio > 1.5 || ratio < 1 / 1.5 || std::abs(shift) > 0.75) return false;
  }
  return true;
}

Examples Preconditioner::scaled(Examples examples) const {
  if (!is_identity()) examples.scaling = scaling_;
  return examples;
}

void Preconditioner::to_scaled(const Layout& layout, std::span<float> weights) const {
  if (is_identity()) return;
  convert(layout, scaling_.scale.size(), weights, [&](float& weight, std::size_t j) {
    return double{std::exchange(weight, weight / scaling_.scale[j])} * scaling_.centre[j];
  });
}

void Preconditioner::to_original(const Layout& layout, std::span<float> weights) const {
  if (is_identity()) return;
  convert(layout, scaling_.scale.size(), weights, [&](float& weight, std::size_t j) {
    weight *= scaling_.scale[j];
    return -double{weight} * scaling_.centre[j];
  });
}

void Preconditioner::scale_penalty(const Layout& layout, TrainerOptions& options) const {
  const std::optional<double> shared = shared_scale(scaling_);
  if (shared == 1 || (options.penalty().l2 == 0 && options.penalty().l1 == 0)) return;
  if (shared && layout.tensors().size() == 2) {
    if (options.l2) *options.l2 *= *shared * *shared;
    if (options.l1) *options.l1 *= *shared;
    return;
  }
  const Tensor& tensor = feature_weights(layout, scaling_.scale.size());
  Buffer<float> scales(tensor.size());
  for (std::size_t i = 0; i < scales.size(); ++i) {
    scales[i] = scaling_.scale[tensor.channels_last ? i / tensor.shape[0] : i % tensor.shape[1]];
  }
  options.penalty_scales = std::move(scales);
}

StreamProfile Preconditioner::profile(const FeatureMoments& moments) const {
  const FeatureMoments::Totals& totals = moments.totals;
  double squares = is_identity() ? totals.squares : 0;
  for (std::size_t j = 0; j < scaling_.scale.size(); ++j) {
    const double centre = scaling_.centre[j];
    const double scale = scaling_.scale[j];
    squares +=
        scale * scale *
        (moments.squares[j] - 2 * centre * moments.values[j] + centre * centre * totals.weight);
  }
  const double non_zeros = totals.non_zeros / totals.weight;
  return {std::max(squares, 0.0) / totals.weight, non_zeros, totals.weight / totals.rows,
          std::min(static_cast<double>(moments.present.size()), totals.rows * non_zeros)};
}

std::optional<double> shared_scale(const Scaling& scaling) {
  if (scaling.scale.empty()) return 1;
  if (std::ranges::adjacent_find(scaling.scale, std::not_equal_to()) != scaling.scale.end())
    return std::nullopt;
  return scaling.scale[0];
}

}  // namespace schuss

#include "schuss/sklearn/conditioning.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "schuss/models/row_reader.h"
#include "schuss/optim/sample.h"

namespace schuss::estimator {
namespace {

// Sizes within this factor count as alike.
constexpr double kLikeSizes = 4;
// A column with a smaller share of non-zeros is rare: it is never centred, nor scaled up.
constexpr double kCommonShare = 0.2;

// Weighted sums over a column's non-zeros.
struct Sums {
  std::vector<double> present;
  std::vector<double> values;
  std::vector<double> squares;
  double total = 0;
  bool sparse;

  Sums(const Examples& examples, std::span<const RowIndex> rows, const RowReader& reader)
      : present(reader.columns()),
        values(present.size()),
        squares(present.size()),
        sparse(reader.is_sparse()) {
    RowReader::Scratch scratch(reader);
    for (std::size_t at = 0; at < rows.size(); ++at) {
      reader.prefetch(rows, at);
      const kernels::FeatureRow x = reader.read(rows[at], scratch);
      const double weight = examples.weight(rows[at]);
      const auto add = [&](std::size_t column, double value) {
        present[column] += value != 0 ? weight : 0;
        values[column] += weight * value;
        squares[column] += weight * value * value;
      };
      if (x.indices == nullptr) {
        for (std::size_t i = 0; i < x.count; ++i) add(i, x.values[i]);
      } else {
        for (std::size_t i = 0; i < x.count; ++i) add(x.indices[i], x.values[i]);
      }
      total += weight;
    }
  }

  bool is_common(std::size_t column) const { return present[column] >= kCommonShare * total; }
  double mean(std::size_t column) const { return values[column] / total; }

  // Centring would fill in sparse rows, and a flag, whose non-zeros are all equal, can do without.
  bool suits_centring(std::size_t column) const {
    const bool flag =
        values[column] * values[column] >= (1 - 1e-12) * squares[column] * present[column];
    return is_common(column) && !(sparse && flag && present[column] < total);
  }

  // The spread of a column that will be centred, or else its typical non-zero. 0 if it is constant.
  double size(std::size_t column, bool may_centre) const {
    if (present[column] == 0) return 0;
    if (!may_centre || !suits_centring(column)) return std::sqrt(squares[column] / present[column]);
    const double variance = squares[column] / total - mean(column) * mean(column);
    return variance > 1e-13 * squares[column] / total ? std::sqrt(variance) : 0;
  }
};

Scaling scaling_from(const Sums& sums, std::size_t rows, double l2, bool may_centre) {
  const std::size_t columns = sums.present.size();
  std::vector<double> sizes(columns);
  double least = HUGE_VAL;  // Of the common columns.
  double greatest = 0;
  double squares = 0;
  for (std::size_t j = 0; j < columns; ++j) {
    const double size = sums.size(j, may_centre);
    if (size == 0) continue;
    sizes[j] = std::sqrt(size * size + 4 * l2);
    greatest = std::max(greatest, sizes[j]);
    squares += sizes[j] * sizes[j];
    if (sums.is_common(j)) least = std::min(least, sizes[j]);
  }
  if (greatest == 0) greatest = 1;
  least = std::min(least, greatest);
  // With more columns than rows, many weights fit equally well, and SGD finds the shortest in its
  // own units. So the user's are kept, unless the large columns make up most of a row.
  const double typical = std::sqrt(squares / static_cast<double>(columns));
  const bool keeps_units = columns > rows && typical > 0 && typical <= 2 * least;
  const bool alike = keeps_units || greatest <= kLikeSizes * least;
  const double middle = keeps_units ? std::max(typical, least) : std::sqrt(least * greatest);
  const double shared = middle < 2 && middle > 0.5 ? 1 : middle;

  Scaling scaling = {std::vector<float>(columns), std::vector<float>(columns)};
  double offset = 0;  // The curvature that the means would add, in one direction.
  for (std::size_t j = 0; j < columns; ++j) {
    const double size = alike ? shared : sizes[j] > 0 ? std::max(sizes[j], least) : greatest;
    scaling.scale[j] = static_cast<float>(1 / std::clamp(size, 1e-18, 1e37));
    const auto mean = static_cast<float>(sums.mean(j));
    // A smaller centre is one that RowReader may leave out.
    if (!may_centre || !sums.suits_centring(j) || std::abs(mean * scaling.scale[j]) < 0.5F)
      continue;
    scaling.centre[j] = mean;
    offset += (mean / size) * (mean / size);
  }
  return alike && shared == 1 && offset < 4 ? Scaling() : scaling;
}

// Calls `change(weight, feature)` on each output's weights, and adds the results to its bias.
template <class Change>
void convert(const Layout& layout, std::span<float> weights, const Change& change) {
  const Tensor& tensor = layout.tensors()[0];
  const std::size_t outputs = tensor.shape[0];
  const std::size_t features = tensor.shape[1];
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

bool is_even(const Scaling& scaling) {
  return std::ranges::adjacent_find(scaling.scale, std::not_equal_to()) == scaling.scale.end();
}

Scaling find_conditioning(const Examples& examples, std::span<const RowIndex> rows, double l2,
                          bool may_centre) {
  constexpr std::size_t kSampleRows = 512;
  const RowReader reader(examples);
  // Words and the like need none, and a pass over so many columns would be much of a short run.
  const RowReader::Profile row = reader.profile();
  if (reader.columns() > 1024 && 20 * row.non_zeros < static_cast<double>(reader.columns()) &&
      row.squared_norm < 100 * row.non_zeros) {
    return {};
  }
  Random random(0, Purpose::kRateSearch);
  const std::vector<RowIndex> sample = sample_of(rows, kSampleRows, random);
  Scaling scaling = scaling_from(Sums(examples, sample, reader), rows.size(), l2, may_centre);
  // Columns of unlike sizes tend to have long tails, which a sample misjudges.
  if (is_even(scaling) || sample.size() == rows.size()) return scaling;
  return scaling_from(Sums(examples, rows, reader), rows.size(), l2, may_centre);
}

void to_conditioned(const Scaling& scaling, const Layout& layout, std::span<float> weights) {
  if (scaling.scale.empty()) return;
  convert(layout, weights, [&](float& weight, std::size_t j) {
    return double{std::exchange(weight, weight / scaling.scale[j])} * scaling.centre[j];
  });
}

void to_user_units(const Scaling& scaling, const Layout& layout, std::span<float> weights) {
  if (scaling.scale.empty()) return;
  convert(layout, weights, [&](float& weight, std::size_t j) {
    weight *= scaling.scale[j];
    return -double{weight} * scaling.centre[j];
  });
}

std::vector<float> weight_scales(const Scaling& scaling, const Tensor& tensor) {
  std::vector<float> scales(tensor.size(), 1);
  for (std::size_t i = 0; i < scales.size() && !scaling.scale.empty(); ++i) {
    scales[i] = scaling.scale[tensor.channels_last ? i / tensor.shape[0] : i % tensor.shape[1]];
  }
  return scales;
}

}  // namespace schuss::estimator

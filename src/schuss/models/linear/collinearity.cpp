#include "schuss/models/linear/collinearity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/kernels/checks.h"
#include "schuss/kernels/multiply.h"
#include "schuss/models/linear/cholesky.h"
#include "schuss/optim/sample.h"
#include "schuss/train/trainer.h"

namespace schuss::linear {
namespace {

using Features = std::vector<std::uint32_t>;

// The search costs the cube of this.
constexpr std::size_t kMostCandidates = 128;
// Enough to show a close pair among thousands of features.
constexpr std::size_t kSketchRows = 32;

// Some features in some rows, each scaled to length 1 unless it is constant.
class Sketch {
 public:
  Sketch(const RowReader& reader, std::span<const RowIndex> rows,
         std::span<const std::uint32_t> features, bool centres)
      : rows_(rows.size()), width_(features.size()), values_(rows_ * width_) {
    RowReader::Scratch scratch(reader);
    std::vector<double> centre(width_);
    for (std::size_t i = 0; i < rows_; ++i) {
      reader.prefetch(rows, i);
      gather_features(reader.read(rows[i], scratch), features, row(i));
      for (std::size_t j = 0; j < width_; ++j) centre[j] += row(i)[j];
    }
    for (double& sum : centre) sum = centres ? sum / static_cast<double>(rows_) : 0;
    std::vector<double> scale(width_);
    for (std::size_t i = 0; i < rows_; ++i) {
      for (std::size_t j = 0; j < width_; ++j)
        scale[j] += (row(i)[j] - centre[j]) * (row(i)[j] - centre[j]);
    }
    for (double& sum : scale) sum = sum > 0 ? 1 / std::sqrt(sum) : 0;
    for (std::size_t i = 0; i < rows_; ++i) {
      for (std::size_t j = 0; j < width_; ++j)
        row(i)[j] = static_cast<float>((row(i)[j] - centre[j]) * scale[j]);
    }
  }

  // Fills a row of `out` for each of `count` features from the `first`, with all its correlations.
  void correlate(std::size_t first, std::size_t count, float* out) const {
    kernels::multiply({.m = count,
                       .n = width_,
                       .k = rows_,
                       .a = {&values_[first], 1},
                       .b = {values_.data(), width_},
                       .c = {out, width_},
                       .a_step = width_});
  }

 private:
  float* row(std::size_t i) { return &values_[i * width_]; }

  std::size_t rows_;
  std::size_t width_;
  Buffer<float> values_;
};

// Those that are not 0 in a fifth of the rows. Rarer ones would often agree by chance.
Features common_features(const RowReader& reader, std::span<const RowIndex> rows) {
  RowReader::Scratch scratch(reader);
  Buffer<std::uint8_t> counts(reader.columns());
  const std::size_t enough = divide_up(rows.size(), 5);
  Features common;
  for (const RowIndex row : rows) {
    const kernels::FeatureRow x = reader.read(row, scratch);
    for (std::uint32_t i = 0; i < x.count; ++i) {
      const std::uint32_t feature = x.index(i);
      if (x.values[i] != 0 && ++counts[feature] == enough) common.push_back(feature);
    }
  }
  std::ranges::sort(common);
  return common;
}

// The `count` features that have the closest partners. To keep the cost in proportion to their
// number, partners are sought among a few thousand neighbours.
Features most_correlated(const RowReader& reader, std::span<const RowIndex> rows,
                         const Features& features, std::size_t count, bool centres) {
  constexpr std::size_t kMostNeighbours = 2048;
  constexpr std::size_t kTileRows = 16;
  std::vector<std::pair<float, std::uint32_t>> ranked;
  const std::size_t groups = divide_up(features.size(), kMostNeighbours);
  for (std::size_t g = 0; g < groups; ++g) {
    const Share share(features.size(), groups, g);
    const auto group = std::span(features).subspan(share.first, share.count);
    const Sketch sketch(reader, rows, group, centres);
    Buffer<float> tile(kTileRows * group.size());
    for (std::size_t j = 0; j < group.size(); ++j) {
      if (j % kTileRows == 0)
        sketch.correlate(j, std::min(kTileRows, group.size() - j), tile.data());
      float* const correlations = &tile[j % kTileRows * group.size()];
      correlations[j] = 0;
      ranked.emplace_back(-kernels::largest_magnitude(correlations, group.size()), group[j]);
    }
  }
  std::ranges::nth_element(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count));
  Features closest(count);
  for (std::size_t i = 0; i < count; ++i) closest[i] = ranked[i].second;
  std::ranges::sort(closest);
  return closest;
}

Features candidates_in(const RowReader& reader, std::span<const RowIndex> rows, bool centres,
                       Random& random) {
  // With about as many features as rows, each would be explained by the others.
  const std::size_t most = std::min(kMostCandidates, rows.size() / 2);
  if (reader.columns() <= most) return all_rows(reader.columns());
  const std::vector<RowIndex> sample = sample_of(rows, kSketchRows, random);
  const Features common = common_features(reader, sample);
  return common.size() <= most ? common : most_correlated(reader, sample, common, most, centres);
}

}  // namespace

Features collinear_features(const RowReader& reader, std::span<const RowIndex> rows,
                            bool has_biases) {
  constexpr std::size_t kSpareRows = 16;
  constexpr double kRidge = 1e-4;  // Far above the rounding of the correlations.
  Random random(0, Purpose::kSubset);
  const Features candidates = candidates_in(reader, rows, has_biases, random);
  const std::size_t size = candidates.size();
  if (size < 2) return {};
  Buffer<float> correlations(size * size);
  Sketch(reader, sample_of(rows, 2 * size + kSpareRows, random), candidates, has_biases)
      .correlate(0, size, correlations.data());
  std::vector<double> square(correlations.begin(), correlations.end());
  for (std::size_t j = 0; j < size; ++j) square[j * size + j] = 1 + kRidge;
  const Cholesky factor(std::move(square), std::vector(size, true));

  // The last feature of a collinear set has a small pivot. Most data has none. The bar is
  // lower for the rest of the set, or chance would split a pair.
  bool any = false;
  for (std::size_t j = 0; j < size; ++j) any |= factor.pivot(j) * kMostInflation < 1;
  Features collinear;
  for (std::size_t j = 0; any && j < size; ++j) {
    if (factor.inverse_at(j) > kMostInflation / 2) collinear.push_back(candidates[j]);
  }
  return collinear;
}

void gather_features(const kernels::FeatureRow& x, std::span<const std::uint32_t> features,
                     float* values) {
  if (x.indices == nullptr) {
    std::ranges::transform(features, values, [&](std::uint32_t j) { return x.values[j]; });
    return;
  }
  std::size_t at = 0;
  for (const std::uint32_t feature : features) {
    while (at < x.count && x.indices[at] < feature) ++at;
    *values++ = at < x.count && x.indices[at] == feature ? x.values[at] : 0;
  }
}

}  // namespace schuss::linear

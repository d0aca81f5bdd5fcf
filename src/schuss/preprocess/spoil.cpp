#include "schuss/preprocess/spoil.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "schuss/base/random.h"

namespace schuss {
namespace {

constexpr double kUsualOutlierScale = 100;

enum SpoilStream : std::uint32_t { kMislabelledRows, kOutlyingRows, kWrongLabels };

std::vector<RowIndex> victims_among(std::span<const RowIndex> rows, double share, Random random) {
  std::vector<RowIndex> victims(rows.begin(), rows.end());
  random.shuffle(std::span(victims));
  victims.resize(std::llround(share * static_cast<double>(rows.size())));
  return victims;
}

Buffer<std::int32_t> wrong_classes(std::span<const std::int32_t> right, std::uint32_t classes,
                                   std::span<const RowIndex> victims, Random random) {
  Buffer<std::int32_t> labels(right);
  for (const RowIndex row : victims) {
    labels[row] = static_cast<std::int32_t>((right[row] + 1 + random.below(classes - 1)) % classes);
  }
  return labels;
}

Buffer<float> wrong_targets(std::span<const float> right, std::span<const RowIndex> rows,
                            std::span<const RowIndex> victims, Random random) {
  std::vector<float> sorted;
  for (const RowIndex row : rows) sorted.push_back(right[row]);
  std::sort(sorted.begin(), sorted.end());
  if (sorted.front() == sorted.back()) throw Error("--corrupt-labels needs labels that differ");
  Buffer<float> labels(right);
  for (const RowIndex row : victims) {
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), right[row]);
    const auto equal = static_cast<std::uint32_t>(end - first);
    const std::uint32_t other = random.below(static_cast<std::uint32_t>(sorted.size()) - equal);
    labels[row] = sorted[other < first - sorted.begin() ? other : other + equal];
  }
  return labels;
}

// Multiplies the stored values of some rows, as a wrong unit would. Zeros stay zeros.
struct Magnifier {
  std::span<const RowIndex> victims;
  float factor;
  std::vector<bool> is_code;  // For each feature, if rows are fields.

  // `start(row)` is where a row's values begin, and `feature(i)` is that of the i-th value.
  template <class T>
  Array<float> magnified(const Array<T>& stored, const auto& start, const auto& feature) const {
    Buffer<float> values(stored.size());
    std::copy(stored.begin(), stored.end(), values.begin());
    for (const std::size_t row : victims) {
      for (std::size_t i = start(row); i < start(row + 1); ++i)
        values[i] *= is_code.empty() || !is_code[feature(i)] ? factor : 1;
    }
    return values;
  }

  void operator()(Images& images) const {
    const auto start = [&](std::size_t row) { return row * images.shape.size(); };
    images.pixels =
        std::visit([&](const auto& pixels) { return magnified(pixels, start, std::identity()); },
                   images.pixels);
  }
  void operator()(DenseMatrix& matrix) const {
    matrix.values = magnified(
        matrix.values, [&](std::size_t row) { return row * matrix.columns; },
        [&](std::size_t i) { return i % matrix.columns; });
    matrix.largest.reset();
  }
  void operator()(SparseMatrix& matrix) const {
    matrix.values = magnified(
        matrix.values, [&](std::size_t row) { return matrix.starts[row]; },
        [&](std::size_t i) { return matrix.indices[i]; });
    matrix.largest.reset();
  }
  void operator()(auto& /*form*/) const { throw UsageError("--outliers needs numeric features"); }
};

}  // namespace

OptionGroup describe(SpoilOptions& options) {
  return {"Bad data on purpose",
          {{"corrupt-labels", options.corrupt_labels, syntax::fraction(),
            "Give this share of the training rows a wrong label"},
           {"outliers", options.outliers, syntax::fraction(),
            "Multiply the features of this share of the training rows by --outlier-scale"},
           {"outlier-scale", options.outlier_scale, syntax::positive(),
            fmt::format("The factor of --outliers; {} if not given", kUsualOutlierScale)}}};
}

Examples spoil(Examples examples, std::span<const RowIndex> rows, std::size_t classes,
               const SpoilOptions& options, std::uint64_t seed, std::span<const Field> fields) {
  const auto stream = [seed](SpoilStream part) { return Random(seed, Purpose::kSpoil, 0, part); };
  if (options.outlier_scale && !options.outliers) {
    throw UsageError("--outlier-scale needs --outliers");
  }
  if (options.corrupt_labels > 0 && !rows.empty()) {
    const auto victims = victims_among(rows, *options.corrupt_labels, stream(kMislabelledRows));
    if (!examples.targets.empty()) {
      examples.targets = wrong_targets(examples.targets, rows, victims, stream(kWrongLabels));
    } else if (classes > 1 && examples.classes.size() == examples.rows() &&
               examples.label_sets.starts.empty()) {
      examples.classes = wrong_classes(examples.classes, static_cast<std::uint32_t>(classes),
                                       victims, stream(kWrongLabels));
    } else {
      throw UsageError("--corrupt-labels needs a model that learns from a label for each row");
    }
  }
  if (options.outliers > 0) {
    const auto victims = victims_among(rows, *options.outliers, stream(kOutlyingRows));
    const auto factor = static_cast<float>(options.outlier_scale.value_or(kUsualOutlierScale));
    Magnifier magnifier = {victims, factor};
    for (const Field& field : fields) {
      magnifier.is_code.insert(magnifier.is_code.end(), field.features(),
                               field.kind == Field::kCategory);
    }
    std::visit(magnifier, examples.features);
  }
  return examples;
}

}  // namespace schuss

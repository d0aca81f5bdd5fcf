#include "schuss/detect/classifier.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/activations.h"
#include "schuss/kernels/flows.h"
#include "schuss/kernels/multiply.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

Buffer<float> transposed(const Buffer<float>& matrix, std::size_t rows) {
  Buffer<float> result(matrix.size());
  const std::size_t columns = matrix.size() / rows;
  kernels::transpose(rows, columns, matrix.data(), columns, result.data(), rows);
  return result;
}

}  // namespace

Classifier Classifier::fit(std::size_t classes, const Descent& descent) {
  constexpr std::size_t kBatch = 128;
  constexpr std::size_t kLeastUpdates = 3000;
  const std::size_t rows = descent.examples.rows();
  const TrainerOptions recipe = {
      .optimizer = "adam",
      .lr = 0.01,
      .momentum = 0.7,
      .beta2 = 0.9,
      .schedule = "one-cycle",
      .batch_size = kBatch,
      .epochs = std::clamp<std::size_t>(kLeastUpdates / divide_up(rows, kBatch), 4, 200),
      .lr_is_suggestion = true};
  const auto tensors = descent.fit(fmt::format("dense(64) relu dense({})", classes), classes,
                                   all_rows(rows), recipe);
  const auto values = [&](const char* name) {
    return std::vector(tensors.at(name).begin(), tensors.at(name).end());
  };
  return {values("0.weight"), values("0.bias"), values("2.weight"), values("2.bias")};
}

ClassifierPass::ClassifierPass(const Classifier& classifier, std::span<const float> references)
    : units_(classifier.hidden_biases.size()),
      classes_(classifier.output_biases.size()),
      by_unit_(classifier.hidden_weights),
      by_feature_(transposed(by_unit_, units_)),
      unit_biases_(classifier.hidden_biases),
      by_class_(classifier.output_weights),
      to_classes_(transposed(by_class_, classes_)),
      class_biases_(classifier.output_biases),
      sums_(Tile::kRows * units_),
      hidden_(Tile::kRows * units_),
      scores_(2 * Tile::kRows * classes_),
      unit_slopes_(units_),
      slopes_(by_unit_.size() / units_) {
  const std::size_t width = slopes_.size();
  const std::size_t count = references.size() / width;
  reference_sums_ = Buffer<float>(count * units_);
  kernels::multiply({count,
                     units_,
                     width,
                     {references.data(), width},
                     {by_feature_.data(), units_},
                     {reference_sums_.data(), units_},
                     false,
                     unit_biases_.data()});
}

void ClassifierPass::judge(const Tile& tile, Opinion* out) {
  tile.multiply(by_feature_, unit_biases_, sums_.data());
  kernels::activate({kernels::Activation::kRelu}, sums_.data(), hidden_.data(), tile.rows * units_);
  kernels::multiply({tile.rows,
                     classes_,
                     units_,
                     {hidden_.data(), units_},
                     {to_classes_.data(), classes_},
                     {scores_.data(), classes_},
                     false,
                     class_biases_.data()});
  // With a class in each row, vectors run along the flows however few the classes are.
  float* const by_class = scores_.data() + Tile::kRows * classes_;
  kernels::transpose(tile.rows, classes_, scores_.data(), classes_, by_class, tile.rows);
  float log_sums[Tile::kRows];
  float best[Tile::kRows];
  kernels::log_sum_exp_columns({classes_ - 1, tile.rows}, by_class + tile.rows, log_sums, best);
  for (std::size_t row = 0; row < tile.rows; ++row) {
    out[row] = {log_sums[row] - by_class[row], static_cast<std::uint32_t>(best[row]) + 1};
  }
}

std::span<const float> ClassifierPass::slopes(std::size_t row, std::size_t reference,
                                              std::size_t kind) {
  const float* const sums = &sums_[row * units_];
  const float* const usual = &reference_sums_[reference * units_];
  for (std::size_t unit = 0; unit < units_; ++unit) {
    const float rise = sums[unit] - usual[unit];
    const float passed = (rise + std::abs(sums[unit]) - std::abs(usual[unit])) / 2;
    unit_slopes_[unit] = (by_class_[kind * units_ + unit] - by_class_[unit]) * passed * rise /
                         (rise * rise + 1e-12F);
  }
  const std::size_t width = slopes_.size();
  kernels::multiply({1,
                     width,
                     units_,
                     {unit_slopes_.data(), units_},
                     {by_unit_.data(), width},
                     {slopes_.data(), width}});
  return slopes_;
}

}  // namespace schuss::detect

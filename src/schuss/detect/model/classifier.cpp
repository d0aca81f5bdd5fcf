#include "schuss/detect/model/classifier.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/activations.h"
#include "schuss/kernels/arrays.h"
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

Classifier Classifier::fit(std::size_t classes, const EncodedFlows& encoded) {
  constexpr std::size_t kBatch = 128;
  constexpr std::size_t kLeastUpdates = 3000;
  const std::size_t rows = encoded.examples.rows();
  const TrainerOptions recipe = {
      .optimizer = "adam",
      .lr = 0.01,
      .momentum = 0.7,
      .beta2 = 0.9,
      .schedule = "one-cycle",
      .batch_size = kBatch,
      .epochs = std::clamp<std::size_t>(kLeastUpdates / divide_up(rows, kBatch), 4, 50),
      .lr_is_suggestion = true};
  const auto tensors = encoded.fit(fmt::format("dense(64) relu dense({})", classes), classes,
                                   all_rows(rows), recipe);
  const auto values = [&](const char* name) {
    return std::vector(tensors.at(name).begin(), tensors.at(name).end());
  };
  return {values("0.weight"), values("0.bias"), values("2.weight"), values("2.bias")};
}

ClassifierPass::ClassifierPass(const Classifier& classifier, const FlowEncoder& encoder,
                               std::span<const float> references)
    : units_(classifier.hidden_biases.size()),
      attacks_(classifier.output_biases.size() - 1),
      width_(encoder.width()),
      by_unit_(classifier.hidden_weights),
      by_feature_(transposed(by_unit_, units_)),
      origins_(encoder.origins()),
      unit_biases_(classifier.hidden_biases),
      margins_(attacks_ * units_),
      margin_biases_(attacks_),
      references_(references),
      reference_sums_(references.size() / width_ * units_),
      reference_categories_(reference_sums_.size() * encoder.vocabularies.size()),
      sums_(Tile::kRows * units_),
      hidden_(Tile::kRows * units_),
      scores_(Tile::kRows * attacks_),
      unit_slopes_(Tile::kRows * units_),
      number_slopes_(Tile::kRows * encoder.centres.size()) {
  for (std::size_t j = 0; j < origins_.size(); ++j) {
    kernels::add_scaled(origins_[j], &by_feature_[j * units_], unit_biases_.data(), units_);
  }
  for (std::size_t i = 0; i < margins_.size(); ++i) {
    margins_[i] = classifier.output_weights[units_ + i] - classifier.output_weights[i % units_];
  }
  for (std::size_t i = 0; i < attacks_; ++i) {
    margin_biases_[i] = classifier.output_biases[i + 1] - classifier.output_biases[0];
  }

  const auto sum_features = [&](std::size_t first, std::size_t end, kernels::Rows<float> out,
                                const float* bias) {
    kernels::multiply({references.size() / width_,
                       units_,
                       end - first,
                       {&references[first], width_},
                       {&by_feature_[first * units_], units_},
                       out,
                       false,
                       bias});
  };
  sum_features(0, width_, {reference_sums_.data(), units_}, classifier.hidden_biases.data());
  const std::vector<std::size_t> starts = encoder.field_starts();
  const std::size_t categories = encoder.vocabularies.size();
  for (std::size_t i = 0; i < categories; ++i) {
    const std::size_t field = encoder.centres.size() + i;
    sum_features(starts[field], starts[field + 1],
                 {&reference_categories_[i * units_], categories * units_}, nullptr);
  }
}

// A short tile's other columns hold what earlier flows left, which does no harm.
void ClassifierPass::judge(const Tile& tile, Opinions& out) {
  constexpr std::size_t kRows = Tile::kRows;
  tile.apply({units_, origins_.data(), unit_biases_.data(), by_feature_.data()}, sums_.data());
  kernels::transpose(kRows, units_, sums_.data(), units_, hidden_.data(), kRows);
  kernels::activate({kernels::Activation::kRelu}, hidden_.data(), hidden_.data(), hidden_.size());
  for (std::size_t i = 0; i < attacks_; ++i)
    std::fill_n(&scores_[i * kRows], kRows, margin_biases_[i]);
  kernels::multiply({attacks_,
                     kRows,
                     units_,
                     {margins_.data(), units_},
                     {hidden_.data(), kRows},
                     {scores_.data(), kRows},
                     true});
  kernels::log_sum_exp_columns({attacks_, kRows}, scores_.data(), out.log_odds.data(),
                               out.attacks.data());
}

float ClassifierPass::chance_of_likeliest(const Opinions& opinions, std::size_t row) const {
  const float margin = scores_[static_cast<std::size_t>(opinions.attacks[row]) * Tile::kRows + row];
  return 1 / (std::exp(opinions.log_odds[row] - margin) + std::exp(-margin));
}

void ClassifierPass::blame(const Tile& tile, std::span<const Suspect> suspects, float* out) {
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    const auto& [row, component, kind] = suspects[i];
    kernels::weigh_relu_secants(&sums_[row * units_], &reference_sums_[component * units_],
                                &margins_[(kind - 1) * units_], units_, &unit_slopes_[i * units_]);
  }
  const std::size_t numbers = tile.number_count;
  if (numbers > 0) {
    kernels::multiply({suspects.size(),
                       numbers,
                       units_,
                       {unit_slopes_.data(), units_},
                       {by_unit_.data(), width_},
                       {number_slopes_.data(), numbers}});
  }
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    const auto& [row, component, kind] = suspects[i];
    kernels::weigh_differences(tile.numbers_of(row), &references_[component * width_],
                               number_slopes_.data() + i * numbers, numbers, out);
    out += numbers;
    const float* usual = reference_categories_.data() + component * tile.category_count * units_;
    for (const std::uint32_t feature : tile.hot_of(row)) {
      *out++ = kernels::sum_weighed_differences(&by_feature_[feature * units_], usual,
                                                &unit_slopes_[i * units_], units_);
      usual += units_;
    }
  }
}

}  // namespace schuss::detect

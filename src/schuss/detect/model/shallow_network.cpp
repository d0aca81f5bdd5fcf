#include "schuss/detect/model/shallow_network.h"

#include <algorithm>

#include "schuss/kernels/activations.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/differences.h"
#include "schuss/kernels/multiply.h"

namespace schuss::detect {
namespace {

Buffer<float> transposed(const Buffer<float>& matrix, std::size_t rows) {
  Buffer<float> result(matrix.size());
  const std::size_t columns = matrix.size() / rows;
  kernels::transpose(rows, columns, matrix.data(), columns, result.data(), rows);
  return result;
}

// It looks categories up where the general network would multiply by zeros.
class NetworkMargins final : public ClassMargins {
 public:
  NetworkMargins(const ShallowNetwork& network, const FlowEncoder& encoder,
                 std::span<const float> references);

  void find(const Tile& tile, float* out) override;
  void blame(const Tile& tile, std::span<const Suspect> suspects, float* out) override;

 private:
  std::size_t units_;
  std::size_t attacks_;
  std::size_t width_;
  Buffer<float> by_unit_;     // [unit][feature]
  Buffer<float> by_feature_;  // [feature][unit]
  std::vector<float> origins_;
  Buffer<float> unit_biases_;  // At the origins.
  Buffer<float> margins_;      // [attack][unit]: its weights less those of benign.
  Buffer<float> margin_biases_;

  std::span<const float> references_;
  Buffer<float> reference_sums_;        // [component][unit], before the ReLU.
  Buffer<float> reference_categories_;  // [component][category][unit]: its part of those sums.

  Buffer<float> sums_;    // [flow][unit]
  Buffer<float> hidden_;  // [unit][flow], so that vectors are full however few the classes are.
  Buffer<float> unit_slopes_;
  Buffer<float> number_slopes_;
};

NetworkMargins::NetworkMargins(const ShallowNetwork& network, const FlowEncoder& encoder,
                               std::span<const float> references)
    : units_(network.hidden_biases.size()),
      attacks_(network.output_biases.size() - 1),
      width_(encoder.width()),
      by_unit_(network.hidden_weights),
      by_feature_(transposed(by_unit_, units_)),
      origins_(encoder.origins()),
      unit_biases_(network.hidden_biases),
      margins_(attacks_ * units_),
      margin_biases_(attacks_),
      references_(references),
      reference_sums_(references.size() / width_ * units_),
      reference_categories_(reference_sums_.size() * encoder.vocabularies.size()),
      sums_(Tile::kRows * units_),
      hidden_(Tile::kRows * units_),
      unit_slopes_(Tile::kRows * units_),
      number_slopes_(Tile::kRows * encoder.centres.size()) {
  for (std::size_t j = 0; j < origins_.size(); ++j) {
    kernels::add_scaled(origins_[j], &by_feature_[j * units_], unit_biases_.data(), units_);
  }
  for (std::size_t i = 0; i < margins_.size(); ++i) {
    margins_[i] = network.output_weights[units_ + i] - network.output_weights[i % units_];
  }
  for (std::size_t i = 0; i < attacks_; ++i) {
    margin_biases_[i] = network.output_biases[i + 1] - network.output_biases[0];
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
  sum_features(0, width_, {reference_sums_.data(), units_}, network.hidden_biases.data());
  const std::vector<std::size_t> starts = encoder.field_starts();
  const std::size_t categories = encoder.vocabularies.size();
  for (std::size_t i = 0; i < categories; ++i) {
    const std::size_t field = encoder.centres.size() + i;
    sum_features(starts[field], starts[field + 1],
                 {&reference_categories_[i * units_], categories * units_}, nullptr);
  }
}

// A short tile's other columns hold what earlier flows left, which does no harm.
void NetworkMargins::find(const Tile& tile, float* out) {
  constexpr std::size_t kRows = Tile::kRows;
  tile.apply({units_, origins_.data(), unit_biases_.data(), by_feature_.data()}, sums_.data());
  kernels::transpose(kRows, units_, sums_.data(), units_, hidden_.data(), kRows);
  kernels::activate({kernels::Activation::kRelu}, hidden_.data(), hidden_.data(), hidden_.size());
  for (std::size_t i = 0; i < attacks_; ++i) std::fill_n(out + i * kRows, kRows, margin_biases_[i]);
  kernels::multiply({attacks_,
                     kRows,
                     units_,
                     {margins_.data(), units_},
                     {hidden_.data(), kRows},
                     {out, kRows},
                     true});
}

void NetworkMargins::blame(const Tile& tile, std::span<const Suspect> suspects, float* out) {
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

}  // namespace

std::size_t ShallowNetwork::parameters() const {
  return hidden_weights.size() + hidden_biases.size() + output_weights.size() +
         output_biases.size();
}

std::unique_ptr<ClassMargins> ShallowNetwork::margins(const FlowEncoder& encoder,
                                                      std::span<const float> references) const {
  return std::make_unique<NetworkMargins>(*this, encoder, references);
}

}  // namespace schuss::detect

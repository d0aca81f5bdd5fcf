#include "schuss/models/sparse_linear/naive_bayes.h"

#include <cmath>
#include <numeric>

#include "schuss/models/row_reader.h"
#include "schuss/models/sparse_linear/model.h"

namespace schuss::sparse_linear {

// A class at a time, so that each pair's weight is looked up once.
void NaiveBayes::add(std::span<const RowIndex> rows) {
  const RowReader reader(examples_);
  RowReader::Scratch scratch(reader);
  std::vector<std::vector<RowIndex>> by_class(support_.classes());
  double mean_weight = 0;
  for (const RowIndex row : rows) {
    by_class[examples_.classes[row]].push_back(row);
    mean_weight += examples_.weight(row) / static_cast<double>(rows.size());
  }
  std::vector<float> own(support_.features());
  std::vector<std::uint32_t> met(own.size() + 1);
  for (std::uint32_t k = 0; k < by_class.size(); ++k) {
    std::size_t count = 0;
    for (const RowIndex row : by_class[k]) {
      const kernels::FeatureRow x = reader.read(row, scratch);
      const auto weight = static_cast<float>(examples_.weight(row) / mean_weight);
      for (std::uint32_t i = 0; i < x.count; ++i) {
        const float amount = weight * x.values[i];
        if (!std::isnormal(amount) || amount < 0 || x.values[i] > kLargestWord) continue;
        const std::uint32_t feature = met[count] = x.index(i);
        count += own[feature] == 0 ? 1 : 0;
        own[feature] += amount;
      }
    }
    for (const std::uint32_t feature : std::span(met).first(count)) {
      if (const auto place = support_.place_of(feature, k)) sums_[*place] += own[feature];
      totals_[k] += std::exchange(own[feature], 0);
    }
  }
}

// log(sum / total + smoothing), less what a pair that never occurs has, so that those stay at 0.
Buffer<float> NaiveBayes::weights() const {
  constexpr double kSmoothing = 0.02;  // For a class of the mean size, in rows of length 1.
  const double mean =
      std::reduce(totals_.begin(), totals_.end()) / static_cast<double>(totals_.size());
  Buffer<float> weights(sums_.size());
  for (std::size_t feature = 0; feature < support_.features(); ++feature) {
    support_.for_each_weight(feature, [&](std::size_t k, std::size_t place) {
      if (sums_[place] == 0) return;
      weights[place] =
          std::log(1 + static_cast<float>(sums_[place] * mean / ((totals_[k] + 1) * kSmoothing)));
    });
  }
  return weights;
}

}  // namespace schuss::sparse_linear

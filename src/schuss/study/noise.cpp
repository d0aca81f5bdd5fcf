#include "schuss/study/noise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "schuss/base/buffer.h"
#include "schuss/base/random.h"

namespace schuss::study {
namespace {

// Few weights need many batches for a steady estimate. Many weights need few, and each costs more.
std::size_t affordable_batches(const Objective& objective) {
  return std::clamp<std::size_t>((std::size_t{1} << 22) / objective.layout().size(), 16, 1024);
}

std::vector<RowIndex> in_random_order(std::span<const RowIndex> rows, std::uint64_t seed) {
  std::vector<RowIndex> order(rows.begin(), rows.end());
  Random(seed, Purpose::kGradientNoise).shuffle(std::span(order));
  return order;
}

// The gradients of batches that share no row. Their sample variance estimates tr(S) / b.
class GradientSpread {
 public:
  GradientSpread(Objective& objective, std::span<const float> weights, const Batch& rows,
                 std::size_t batches)
      : mean_(weights.size()) {
    const std::size_t batch_size = rows.rows.size() / batches;
    Buffer<float> gradient(weights.size());
    for (std::size_t k = 0; k < batches; ++k) {
      objective.add_gradient(weights, rows.part(k * batch_size, batch_size), 1, gradient);
      const double share = 1 / static_cast<double>(k + 1);
      double squares = 0;
      for (std::size_t i = 0; i < mean_.size(); ++i) {  // Welford's update.
        const double step = std::exchange(gradient[i], 0) - mean_[i];
        mean_[i] += share * step;
        squares += step * step;
      }
      variance_ += squares * (1 - share) / static_cast<double>(batches - 1);
    }
  }

  double variance() const { return variance_; }

  double squared_mean(const Layout& layout, std::span<const float> weights, Penalty penalty) const {
    double squares = 0;
    for (const Piece& piece : layout.pieces()) {
      const Penalty own = piece.penalised ? penalty : Penalty{};
      for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
        const double slope = own.slope(i, weights[i], mean_[i]);
        squares += slope * slope;
      }
    }
    return squares;
  }

 private:
  std::vector<double> mean_;
  double variance_ = 0;
};

}  // namespace

std::optional<double> batch_variance(Objective& objective, std::span<const float> weights,
                                     std::span<const RowIndex> rows, std::uint64_t batch_size,
                                     std::uint64_t seed) {
  if (batch_size >= rows.size()) return 0;
  const std::size_t batches = std::min<std::size_t>(
      rows.size() / batch_size,
      std::clamp<std::size_t>(16384 / batch_size, 16, 4 * affordable_batches(objective)));
  if (batches < 2) return std::nullopt;
  const std::vector<RowIndex> order = in_random_order(rows, seed);
  const GradientSpread spread(objective, weights, Batch{order, seed}.part(0, batches * batch_size),
                              batches);
  // Disjoint batches differ from each other more than from their mean over all the rows.
  return spread.variance() * (1 - static_cast<double>(batch_size) / rows.size());
}

double noise_scale(Objective& objective, std::span<const float> weights,
                   std::span<const RowIndex> rows, Penalty penalty, std::uint64_t seed) {
  const auto all = static_cast<double>(rows.size());
  if (rows.size() < 2) return all;
  const std::vector<RowIndex> order = in_random_order(rows, seed);
  // Estimating |G| takes many times B rows, so the sample grows until it has them.
  for (std::size_t wanted = 4096;; wanted *= 4) {
    const std::size_t size = std::min(wanted, rows.size());
    const std::size_t batches = std::clamp<std::size_t>(size / 8, 2, affordable_batches(objective));
    const std::size_t batch_size = size / batches;
    const auto used = static_cast<double>(batches * batch_size);
    const GradientSpread spread(objective, weights,
                                Batch{order, seed}.part(0, batches * batch_size), batches);
    const double noise = spread.variance() * static_cast<double>(batch_size);
    const double signal =
        spread.squared_mean(objective.layout(), weights, penalty) - noise * (1 / used - 1 / all);
    const double scale = noise < all * signal ? noise / signal : all;
    if (size == rows.size() || 16 * scale <= used) return scale;
  }
}

double useful_batch(std::span<const NoisePoint> noise, double batch_size) {
  double steps = 0;  // As many as full batches would have taken.
  double examples = 0;
  for (std::size_t i = 1; i < noise.size(); ++i) {
    const double scale = std::sqrt(noise[i - 1].scale * noise[i].scale);
    const auto updates = static_cast<double>(noise[i].updates - noise[i - 1].updates);
    steps += updates / (1 + scale / batch_size);
    examples += updates / (1 + scale / batch_size) * scale;
  }
  return steps > 0 ? examples / steps : noise.front().scale;
}

std::optional<double> knee_of(std::span<const double> sizes, std::span<const double> updates) {
  if (sizes.size() < 3) return std::nullopt;
  const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
  constexpr int kCandidates = 400;
  const auto candidate = [low = *least, high = *most](int i) {
    return low * std::pow(high / low, 1.0 * i / kCandidates);
  };
  int best = 0;
  double best_misfit = std::numeric_limits<double>::infinity();
  for (int i = 0; i <= kCandidates; ++i) {
    double sum = 0;  // Of the logarithms of the S that each batch size implies.
    double squares = 0;
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      const double implied = std::log(updates[k] / (1 + candidate(i) / sizes[k]));
      sum += implied;
      squares += implied * implied;
    }
    const double misfit = squares - sum * sum / static_cast<double>(sizes.size());
    if (misfit < best_misfit) std::tie(best, best_misfit) = std::pair(i, misfit);
  }
  return best > 0 && best < kCandidates ? std::optional(candidate(best)) : std::nullopt;
}

}  // namespace schuss::study

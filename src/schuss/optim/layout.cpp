#include "schuss/optim/layout.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "schuss/base/buffer.h"
#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/thread_pool.h"
#include "schuss/kernels/arrays.h"

namespace schuss {
namespace {

constexpr std::size_t kPieceValues = 8192;

// Separate sums let the compiler use vectors. The zeros after a tensor fill its last group.
double sum_of_sizes(const float* values, std::size_t count) {
  std::array<float, kAlignedFloats> sums{};
  for (std::size_t at = 0; at < count; at += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += std::abs(values[at + lane]);
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

float Pace::shrink(double learning_rate, std::span<const float> weights) const {
  const double factor = log_decay_factor ? std::exp(weights[*log_decay_factor]) : 1;
  return static_cast<float>(std::max(0.0, 1 - learning_rate * rate * decay * factor));
}

std::size_t Tensor::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

std::size_t Layout::add(Tensor tensor) {
  const double values = std::accumulate(tensor.shape.begin(), tensor.shape.end(), 1.0,
                                        [](double a, std::size_t b) { return a * b; });
  if (size_ + values > limits::kParameters) {
    throw Error("the model would have more than the limit of {} parameters",
                with_commas(limits::kParameters));
  }
  tensor.offset = size_;
  size_ += round_up(tensor.size(), kAlignedFloats);
  return tensors_.emplace_back(std::move(tensor)).offset;
}

const Tensor& Layout::tensor(std::string_view name) const {
  return tensors_.at(std::ranges::find(tensors_, name, &Tensor::name) - tensors_.begin());
}

Tensor& Layout::tensor(std::string_view name) {
  return const_cast<Tensor&>(std::as_const(*this).tensor(name));
}

std::size_t Layout::parameters() const {
  std::size_t count = 0;
  for (const Tensor& tensor : tensors_)
    count += tensor.role != Role::kStatistic ? tensor.size() : 0;
  return count;
}

std::vector<Piece> Layout::pieces() const {
  std::vector<Piece> pieces;
  for (const Tensor& tensor : tensors_) {
    if (tensor.role == Role::kStatistic) continue;
    const std::size_t parts = divide_up(tensor.size(), kPieceValues);
    for (std::size_t part = 0; part < parts; ++part) {
      const Share share(tensor.size(), parts, part, kAlignedFloats);
      pieces.push_back(
          {tensor.offset + share.first, share.count, tensor.role == Role::kWeight, tensor.pace});
    }
  }
  return pieces;
}

double Penalty::value(const Layout& layout, std::span<const float> weights) const {
  if (l2 == 0 && l1 == 0) return 0;
  double total = 0;
  Buffer<float> scaled(std::min(scales.size(), kPieceValues));
  for (const Piece& piece : layout.pieces()) {
    if (!piece.penalised) continue;
    const float* values = &weights[piece.first];
    if (piece.first < scales.size()) {
      std::ranges::fill(scaled, 0.0F);
      kernels::multiply_each(&scales[piece.first], values, scaled.data(), piece.count);
      values = scaled.data();
    }
    total += l2 / 2 * kernels::dot(values, values, piece.count);
    if (l1 > 0) total += l1 * sum_of_sizes(values, piece.count);
  }
  return total;
}

double Penalty::slope(std::size_t i, double weight, double loss_slope) const {
  const double scale = i < scales.size() ? scales[i] : 1;
  const double pull = l1 * scale;
  const double smooth = loss_slope + l2 * scale * scale * weight;
  return smooth + (weight != 0 ? std::copysign(pull, weight) : std::clamp(-smooth, -pull, pull));
}

}  // namespace schuss

// A model's parameters live in one flat vector. Its layout names the parts.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace schuss {

enum class Role {
  kWeight,     ///< Trained, and penalised.
  kBias,       ///< Trained, and never penalised.
  kStatistic,  ///< Set by the objective itself, such as a running mean. It has no gradient.
};

/// How the rules whose steps have a size of their own, Adam and Muon, treat a tensor.
struct Pace {
  float rate = 1;   ///< Multiplies the learning rate.
  float decay = 0;  ///< Each update shrinks the tensor by this times its rate.
  /// The place in the flat vector of a value whose exponential multiplies `decay`.
  std::optional<std::size_t> log_decay_factor;
  bool elementwise = false;  ///< Keeps Muon from taking it for a linear map.
  /// Batch normalisation follows, so the loss ignores a weight's scale and a bias altogether.
  bool normalised = false;

  float shrink(double learning_rate, std::span<const float> weights) const;
};

struct Tensor {
  std::string name;
  std::vector<std::size_t> shape;  ///< As model files have it.
  Role role = Role::kWeight;
  /// In memory a matrix is transposed, and a convolution's weights are [out][y][x][in].
  bool channels_last = false;
  Pace pace;
  std::size_t offset = 0;  ///< Set by Layout::add.

  std::size_t size() const;
};

/// A run of the flat vector within one tensor, sized to be one thread's task.
struct Piece {
  std::size_t first;
  std::size_t count;
  bool penalised;
  Pace pace;
};

class Layout {
 public:
  /// Appends a tensor and returns its offset. Each starts on a cache line, and the gaps hold zeros.
  /// Throws Error past limits::kParameters.
  std::size_t add(Tensor tensor);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  /// The tensor of this name, which must exist.
  const Tensor& tensor(std::string_view name) const;
  /// The same, for changing its role or pace.
  Tensor& tensor(std::string_view name);
  /// The length of the flat vector.
  std::size_t size() const { return size_; }
  /// How many values are trained.
  std::size_t parameters() const;
  /// Covers the trained values.
  std::vector<Piece> pieces() const;

 private:
  std::vector<Tensor> tensors_;
  std::size_t size_ = 0;
};

/// l2/2 * sum(w^2) + l1 * sum(|w|), over the tensors whose role is kWeight.
struct Penalty {
  double l2 = 0;
  double l1 = 0;
  /// The first so many weights count as scales[i] * w[i]. They lie within one tensor.
  std::span<const float> scales;

  double value(const Layout& layout, std::span<const float> weights) const;
  /// The whole objective's slope in the penalised weight i. At L1's kink it is the smallest there
  /// is.
  double slope(std::size_t i, double weight, double loss_slope) const;
};

}  // namespace schuss

// y = gamma * (x - mean) / sqrt(variance + epsilon) + beta, for each channel (Ioffe and Szegedy
// 2015).
//
// Training takes the mean and variance over the batch, and keeps running values for scoring. Each
// direction has three steps: groups add to their task's sums, one step turns all the sums into
// coefficients, and groups apply those. Ranks that share a batch add up their sums in between.
//
// A batch with one value for each channel has no variance, and normalising by it would erase the
// input. Such a batch is normalised as in scoring: by the running values, which it leaves alone.
#include <algorithm>
#include <cmath>

#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

constexpr float kRunningShare = 0.1F;  // PyTorch's `momentum`.

struct NormTensors {
  std::size_t gamma;
  std::size_t beta;
  std::size_t running_mean;
  std::size_t running_variance;
};

class NormSteps {
 public:
  NormSteps(Shape shape, NormTensors tensors, Program& program)
      : pixels_(shape.pixels()),
        channels_(shape.channels),
        tensors_(tensors),
        task_stride_(round_up(channels_, kAlignedFloats)),
        sums_(program.training() ? Program::kMostTasks * task_stride_ : 0),
        totals_(2 * channels_ + 1),
        mean_(channels_),
        variance_(channels_),
        scale_(channels_),
        beta_(channels_),
        x_scale_(channels_),
        shift_(channels_),
        zeros_(channels_) {
    program.need_scratch(2 * channels_);
  }

  // The sums are shifted by the first pixel. Deviations from it are small, so single precision
  // holds their squares well.
  void add_moments(const Group& group, const float* x) {
    const auto count = static_cast<double>(group.rows * pixels_);
    add_sums(group, x, x, x, x, [&](std::size_t c, double sum, double squares) {
      return Sums{sum + count * x[c], squares + (2 * sum + count * x[c]) * x[c]};
    });
  }

  void use_batch_statistics(const Group& slab) {
    take_sums(slab);
    add_other_ranks(slab);
    if (!has_variance()) return use_running_statistics(slab.pass.weights);
    for (std::size_t c = 0; c < channels_; ++c) {
      const auto [sum, squares] = total(c);
      const double mean = sum / count_;
      set_statistics(slab.pass.weights, c, mean, std::max(squares / count_ - mean * mean, 0.0));
    }
  }

  void use_running_statistics(const float* weights) {
    for (std::size_t c = 0; c < channels_; ++c) {
      set_statistics(weights, c, weights[tensors_.running_mean + c],
                     weights[tensors_.running_variance + c]);
    }
  }

  void normalise(const Group& group, const float* x, float* y) const {
    kernels::scale_columns(extent(group), x, mean_.data(), scale_.data(), beta_.data(), y);
  }

  void add_gradient_moments(const Group& group, const float* x, const float* dy) {
    add_sums(group, dy, zeros_.data(), x, mean_.data(),
             [](std::size_t /*c*/, double sum, double product) {
               return Sums{sum, product};
             });
  }

  // With u the normalised input: dx = scale * (dy - mean of dy - u * mean of (dy * u)).
  // The last two terms come through the batch's statistics.
  void use_gradient_moments(const Group& slab) {
    take_sums(slab);
    for (std::size_t c = 0; c < channels_; ++c) {
      const auto [sum, product] = total(c);
      slab.pass.target[tensors_.gamma + c] +=
          static_cast<float>(product / std::sqrt(variance_[c] + kNormEpsilon));
      slab.pass.target[tensors_.beta + c] += static_cast<float>(sum);
    }
    add_other_ranks(slab);
    for (std::size_t c = 0; c < channels_; ++c) {
      const auto [sum, product] = has_variance() ? total(c) : Sums();
      const double variance = variance_[c] + kNormEpsilon;
      shift_[c] = static_cast<float>(-scale_[c] * sum / count_);
      x_scale_[c] = static_cast<float>(-scale_[c] * product / variance / count_);
    }
  }

  void input_gradient(const Group& group, const float* x, const float* dy, float* dx) const {
    kernels::mix_columns(extent(group), x, mean_.data(), x_scale_.data(), shift_.data(), dy,
                         scale_.data(), dx);
  }

  void update_running_statistics(float* weights) const {
    if (!has_variance()) return;
    const auto unbias = static_cast<float>(count_ / (count_ - 1));
    for (std::size_t c = 0; c < channels_; ++c) {
      float& mean = weights[tensors_.running_mean + c];
      float& variance = weights[tensors_.running_variance + c];
      mean += kRunningShare * (mean_[c] - mean);
      variance += kRunningShare * (unbias * variance_[c] - variance);
    }
  }

 private:
  struct Sums {
    double first = 0;
    double second = 0;
  };

  kernels::Extent extent(const Group& group) const { return {group.rows * pixels_, channels_}; }

  template <class Convert>
  void add_sums(const Group& group, const float* u, const float* u_centre, const float* v,
                const float* v_centre, const Convert& convert) {
    float* found = group.scratch();
    kernels::column_moments(extent(group), u, u_centre, v, v_centre, found, found + channels_);
    for (std::size_t c = 0; c < channels_; ++c) {
      const Sums part = convert(c, found[c], found[channels_ + c]);
      Sums& sums = sums_[group.task * task_stride_ + c];
      sums = {sums.first + part.first, sums.second + part.second};
    }
  }

  void take_sums(const Group& slab) {
    std::fill(totals_.begin(), totals_.end(), 0.0);
    for (std::size_t task = 0; task < slab.tasks; ++task) {
      for (std::size_t c = 0; c < channels_; ++c) {
        const Sums part = std::exchange(sums_[task * task_stride_ + c], {});
        totals_[2 * c] += part.first;
        totals_[2 * c + 1] += part.second;
      }
    }
    totals_.back() = static_cast<double>(slab.rows * pixels_);
  }

  void add_other_ranks(const Group& slab) {
    if (const auto* sum = slab.pass.batch.sum_over_ranks) (*sum)(totals_);
    count_ = totals_.back();
  }

  bool has_variance() const { return count_ > 1; }

  Sums total(std::size_t c) const { return {totals_[2 * c], totals_[2 * c + 1]}; }

  void set_statistics(const float* weights, std::size_t c, double mean, double variance) {
    mean_[c] = static_cast<float>(mean);
    variance_[c] = static_cast<float>(variance);
    scale_[c] =
        static_cast<float>(weights[tensors_.gamma + c] / std::sqrt(variance + kNormEpsilon));
    beta_[c] = weights[tensors_.beta + c];
  }

  std::size_t pixels_;
  std::size_t channels_;
  NormTensors tensors_;
  std::size_t task_stride_;
  Buffer<Sums> sums_;           // [task][channel]
  std::vector<double> totals_;  // Each channel's Sums, and then the count.
  double count_ = 0;            // Of one channel's values, on all ranks.
  std::vector<float> mean_, variance_, scale_, beta_, x_scale_, shift_, zeros_;
};

class BatchNorm final : public Layer {
 public:
  BatchNorm(const LayerSpec& spec, Layout& layout) : channels_(spec.input.channels) {
    const auto add = [&](const char* name, Role role) {
      return layout.add({spec.name + name, {channels_}, role});
    };
    tensors_ = {add(".weight", Role::kBias), add(".bias", Role::kBias),
                add(".running_mean", Role::kStatistic), add(".running_var", Role::kStatistic)};
  }

  void initialize(std::span<float> weights, std::uint64_t /*seed*/) const override {
    std::fill_n(&weights[tensors_.gamma], channels_, 1.0F);
    std::fill_n(&weights[tensors_.running_variance], channels_, 1.0F);
  }

  Traced emit(Program& program, const Value& x) const override {
    const auto steps = std::make_shared<NormSteps>(x.shape, tensors_, program);
    if (program.training()) {
      program.need_whole_batch();
      program.per_group({x}, [=](const Group& g) { steps->add_moments(g, g[x]); });
      program.per_slab({}, [=](const Group& g) { steps->use_batch_statistics(g); });
      program.on_finished_step([=](float* weights) { steps->update_running_statistics(weights); });
    } else {
      program.on_new_weights(channels_,
                             [=](const float* weights) { steps->use_running_statistics(weights); });
    }
    const auto normalise = [=, &program] {
      Value y = program.in_place_of(x);
      y.has_gradient = true;
      program.per_group({x, y}, [=](const Group& g) { steps->normalise(g, g[x], g[y]); });
      return y;
    };
    const Value y = normalise();
    program.offer_remake(y, normalise);
    return {y, [=, &program](const Value& dy) {
              program.per_group(
                  {x, dy}, [=](const Group& g) { steps->add_gradient_moments(g, g[x], g[dy]); });
              program.per_slab({}, [=](const Group& g) { steps->use_gradient_moments(g); });
              if (!x.has_gradient) return Value();
              const Value dx = program.in_place_of(dy);
              program.per_group({x, dy, dx}, [=](const Group& g) {
                steps->input_gradient(g, g[x], g[dy], g[dx]);
              });
              return dx;
            }};
  }

 private:
  std::size_t channels_;
  NormTensors tensors_{};
};

}  // namespace

LayerPointer make_batch_norm(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<BatchNorm>(spec, layout);
}

}  // namespace schuss::net

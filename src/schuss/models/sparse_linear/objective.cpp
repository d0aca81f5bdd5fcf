#include "schuss/models/sparse_linear/objective.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/base/split_mix.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/class_scores.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/softmax_loss.h"

namespace schuss::sparse_linear {
namespace {

// Among more classes than this no feature has a full row, and a step looks only at the classes that
// its features list. The others' margins are their biases, which therefore stay fixed.
constexpr std::size_t kMostClassesInStep = Support::kMostListed * Support::kFullRowGain;
// A row with a smaller loss is learnt, and its step would change next to nothing.
constexpr double kSettledLoss = 0.01;

std::uint64_t entry_print(std::uint32_t index, float value) {
  return mix_bits(std::uint64_t{index} << 32 | std::bit_cast<std::uint32_t>(value));
}

class SparseLinearObjective final : public SparseObjective {
 public:
  SparseLinearObjective(const SparseLinearModel& model, Recipe recipe, const Examples& examples)
      : model_(model), recipe_(std::move(recipe)), examples_(examples) {}

  const Layout& layout() const override { return model_.layout(); }

  double weights_per_example() const override {
    return (reader_.profile().non_zeros + 1) * std::min<double>(classes_, 16);
  }

  std::unique_ptr<SparseObjective> twin() const override {
    return make_objective(model_, recipe_, examples_);
  }

  double visit(const Batch& batch, Sink& sink) override {
    if (classes_ > kMostClassesInStep) read_fixed_biases(sink);
    double total = 0;
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      const RowIndex row = batch.rows[i];
      const auto [x, is_held] = thin_out(reader_.read(row, scratch_),
                                         mix_bits(mix_bits(batch.seed) + batch.position_of(i)));
      reader_.prefetch(batch.rows, i);
      float factor = examples_.weight(row);
      // An outsized row would overshoot on a quadratic loss.
      if (model_.is_multi_label() && sink.takes_estimates())
        factor /= std::max(1.0F, factor * reach_of(x, sink));
      const Step step = {x, examples_.classes_of(row), factor, !is_held && sink.wants_gradient()};
      total += examples_.weight(row) * (classes_ > kMostClassesInStep ? step_on_listed(step, sink)
                                                                      : step_on_all(step, sink));
      sink.finish_example();
    }
    return total;
  }

 private:
  struct Step {
    FeatureRow x;
    std::span<const std::int32_t> right;
    float factor;  // Of the gradient.
    bool learns;
  };

  // How far a step moves the row's own margins, for each unit of slope.
  float reach_of(const FeatureRow& x, const Sink& sink) const {
    return sink.rate(weights_) * kernels::dot(x.values, x.values, x.count) + sink.rate(biases_);
  }

  // The features that dropout leaves, and whether the row is held out. Each entry's fingerprint,
  // times a random odd number, is its draw.
  std::pair<FeatureRow, bool> thin_out(const FeatureRow& x, std::uint64_t key) {
    const auto bar = static_cast<std::uint64_t>(recipe_.dropout * 0x1p64);
    const std::array<float, 2> factors = {1, 1 / (1 - recipe_.dropout)};
    std::uint64_t print = 0;
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < x.count; ++i) {
      const float value = x.values[i];
      if (value == 0) continue;
      const std::uint32_t index = x.index(i);
      const std::uint64_t own = entry_print(index, value);
      const auto small = static_cast<std::size_t>(std::abs(value) <= kLargestWord);
      print += own;
      indices_[count] = index;
      values_[count] = value * factors[small];
      count += static_cast<std::size_t>(own * (key | 1) >= bar * small);
    }
    return {{indices_.data(), values_.data(), count},
            std::ranges::binary_search(recipe_.held_prints, print)};
  }

  bool is_worth_taking(const Step& step, double loss, const Sink& sink) const {
    const bool settled = !model_.is_multi_label() && loss < kSettledLoss && sink.takes_estimates();
    return step.learns && !settled;
  }

  // Turns margins into slopes, and returns the loss.
  double differentiate(std::span<float> margins, std::span<const std::int32_t> right,
                       float factor) const {
    if (!model_.is_multi_label()) {
      margins[right[0]] -= recipe_.lead;
      return differentiate_softmax_loss(margins, right[0], 0, factor);
    }
    const auto mirror = [&] {
      for (const std::int32_t k : right) {
        if (k != kUnknownClass) margins[k] = -margins[k];
      }
    };
    mirror();
    const double loss =
        kernels::differentiate_squared_hinge(margins.data(), margins.size(), factor);
    mirror();
    return loss;
  }

  double step_on_all(const Step& step, Sink& sink) {
    sink.read(biases_, margins_.data());
    sink.add_scores(weights_, rows_, step.x, margins_.data());
    const double loss = differentiate(margins_, step.right, step.factor);
    if (!is_worth_taking(step, loss, sink)) return loss;
    sink.add_gradient(weights_, rows_, step.x, margins_.data());
    sink.add_gradient(biases_, margins_.data());
    return loss;
  }

  // Between steps, `margins_` is all zeros. The classes that are not listed count as one more.
  double step_on_listed(const Step& step, Sink& sink) {
    sink.add_scores(weights_, rows_, step.x, margins_.data());
    const std::span<const std::uint32_t> listed = list_classes(step);
    double rest = idle_total_;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      packed_[i] = margins_[listed[i]] + fixed_[listed[i]].bias;
      rest -= fixed_[listed[i]].idle;
    }
    const bool several = model_.is_multi_label();
    packed_[listed.size()] = static_cast<float>(several ? std::sqrt(2 * std::max(rest, 0.0)) - 1
                                                        : std::log(std::max(rest, 1e-30)));
    const double loss =
        differentiate(std::span(packed_).first(listed.size() + 1), right_places_, step.factor);
    if (is_worth_taking(step, loss, sink)) {
      for (std::size_t i = 0; i < listed.size(); ++i) margins_[listed[i]] = packed_[i];
      sink.add_gradient(weights_, rows_, step.x, margins_.data());
    }
    for (const std::uint32_t k : listed) {
      margins_[k] = 0;
      is_listed_[k] = 0;
    }
    return loss;
  }

  // The row's own classes come first.
  std::span<const std::uint32_t> list_classes(const Step& step) {
    std::uint32_t* end = listed_.data();
    const auto add = [&end, is_listed = is_listed_.data()](std::uint32_t k, auto... /*place*/) {
      *end = k;
      end += 1 - std::exchange(is_listed[k], 1);
    };
    right_places_.clear();
    for (const std::int32_t k : step.right) {
      if (k == kUnknownClass) continue;
      right_places_.push_back(static_cast<std::int32_t>(right_places_.size()));
      add(k);
    }
    for (std::size_t i = 0; i < step.x.count; ++i)
      model_.pairs().for_each_weight(step.x.indices[i], add);
    return {listed_.data(), end};
  }

  void read_fixed_biases(const Sink& sink) {
    sink.read(biases_, packed_.data());
    idle_total_ = 0;
    for (std::size_t k = 0; k < classes_; ++k) {
      const float bias = packed_[k];
      const float excess = std::max(1 + bias, 0.0F);
      if (fixed_[k].idle == 0 || fixed_[k].bias != bias)
        fixed_[k] = {bias, model_.is_multi_label() ? excess * excess / 2 : std::exp(bias)};
      idle_total_ += fixed_[k].idle;
    }
  }

  struct Fixed {
    float bias;
    float idle;  // What the class adds to the loss or the softmax's sum, if it is not listed.
  };

  const SparseLinearModel& model_;
  Recipe recipe_;
  const Examples& examples_;
  std::size_t classes_ = model_.outputs();
  kernels::ClassRows rows_ = model_.pairs().rows();
  WeightTable weights_{model_.layout(), 0, 1};
  WeightTable biases_{model_.layout(), 1, classes_};
  RowReader reader_{examples_};
  RowReader::Scratch scratch_{reader_};
  Buffer<std::uint32_t> indices_{reader_.columns()};
  Buffer<float> values_{reader_.columns()};
  Buffer<float> margins_{classes_};

  Buffer<Fixed> fixed_{classes_};
  double idle_total_ = 0;
  Buffer<std::uint16_t> is_listed_{classes_};
  Buffer<std::uint32_t> listed_{classes_ + 1};
  Buffer<float> packed_{classes_ + 1};
  std::vector<std::int32_t> right_places_;
};

}  // namespace

std::unique_ptr<SparseObjective> make_objective(const SparseLinearModel& model, Recipe recipe,
                                                const Examples& examples) {
  return std::make_unique<SparseLinearObjective>(model, std::move(recipe), examples);
}

std::uint64_t fingerprint_of(const FeatureRow& x) {
  std::uint64_t print = 0;
  for (std::uint32_t i = 0; i < x.count; ++i) {
    if (x.values[i] != 0) print += entry_print(x.index(i), x.values[i]);
  }
  return print;
}

}  // namespace schuss::sparse_linear

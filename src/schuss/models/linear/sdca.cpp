#include "schuss/models/linear/sdca.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "schuss/base/quantile.h"
#include "schuss/models/linear/row_scores.h"
#include "schuss/optim/sample.h"

namespace schuss::linear {
namespace {

// Counting less than a step's whole reach overshoots by a factor under 2, which is stable, and
// quickens coordinate methods (successive over-relaxation). Merging two copies halves it again.
constexpr float kCountedReach = 0.6F;

// Every loss but the logistic has the slope y * clamp((y s - 1) / softness, least, most).
struct Hinge {
  float softness;
  float least;
  float most = 0;

  static Hinge of(LossKind kind) {
    if (kind == LossKind::kSquaredHinge) return {0.5, -HUGE_VALF};
    if (kind == LossKind::kModifiedHuber) return {0.5, -4};
    return kind == LossKind::kSquared ? Hinge{1, -HUGE_VALF, HUGE_VALF} : Hinge{0, -1};
  }
};

class SdcaObjective final : public SparseObjective {
 public:
  SdcaObjective(const Layout& layout, const Loss& loss, const Examples& examples, double full_rate,
                std::shared_ptr<Buffer<float>> records)
      : layout_(layout),
        model_(layout, loss, examples),
        full_rate_(full_rate),
        records_(std::move(records)) {}

  const Layout& layout() const override { return layout_; }
  double weights_per_example() const override { return model_.weights_per_example(); }

  std::unique_ptr<SparseObjective> twin() const override {
    return std::make_unique<SdcaObjective>(layout_, model_.loss, model_.examples, full_rate_,
                                           records_);
  }

  void list_state(State& state) override { state.add("dual_variables", *records_); }

  double visit(const Batch& batch, Sink& sink) override {
    if (model_.loss.width() > 1)
      return visit_rows(batch.rows, sink, std::span<float>(scores_), std::span<float>(slopes_));
    // With their length known, these stay in registers.
    std::array<float, 1> score = {};
    std::array<float, 1> slope = {};
    return visit_rows(batch.rows, sink, std::span(score), std::span(slope));
  }

 private:
  // How far a step moves the row's own scores, for each unit of slope.
  struct Reach {
    float by_weights;
    float in_all;
  };

  template <class Values>
  double visit_rows(std::span<const RowIndex> rows, Sink& sink, Values scores, Values slopes) {
    double total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const FeatureRow x = model_.score(
          rows, i, sink, scores, [this](RowIndex later) { prefetch_line(record_of(later)); });
      std::ranges::copy(scores, slopes.begin());
      total += model_.loss.differentiate(slopes, model_.examples, rows[i]);
      if (sink.wants_gradient()) step(x, rows[i], scores, slopes, sink);
      sink.finish_example();
    }
    return total;
  }

  template <class Values>
  void step(const FeatureRow& x, RowIndex row, Values scores, Values slopes, Sink& sink) const {
    float* const record = record_of(row);
    float& squared_norm = record[0];
    if (squared_norm == 0) squared_norm = kernels::dot(x.values, x.values, x.count);
    const Values old(record + 1, slopes.size());
    const float rate = sink.rate(model_.weights);
    const float by_weights = kCountedReach * rate * squared_norm;
    const Reach reach = {by_weights,
                         by_weights + (model_.trains_biases ? sink.rate(model_.biases) : 0)};
    if (model_.loss.kind == LossKind::kLogistic) {
      look_ahead_on_logistic(row, reach, old, slopes);
    } else {
      look_ahead_on_hinge(row, reach, scores, old, slopes);
    }
    // The biases have no L2, so they give nothing back.
    if (model_.trains_biases) sink.add_gradient(model_.biases, slopes);
    const float share = rate * share_per_rate_;
    unsigned moves = 0;
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      slopes[k] -= old[k];
      old[k] += share * slopes[k];
      moves |= static_cast<unsigned>(slopes[k] != 0);
    }
    if (moves != 0) sink.add_gradient(model_.weights, x, slopes.data());
  }

  // Both turn `slopes` into those at the end of the step.

  template <class Values>
  void look_ahead_on_hinge(RowIndex row, Reach reach, Values scores, Values old,
                           Values slopes) const {
    const float weight = model_.examples.weight(row);
    const float stiffness = 1 / std::max(hinge_.softness + weight * reach.in_all, 1e-30F);
    const auto slope_at = [&, hinge = hinge_](std::size_t k, float y) {
      const float margin = y * (scores[k] + reach.by_weights * old[k]);
      return weight * y * std::min(std::max((margin - 1) * stiffness, hinge.least), hinge.most);
    };
    const std::size_t right = own_output(row, slopes.size());
    for (std::size_t k = 0; k < slopes.size(); ++k) slopes[k] = slope_at(k, -1);
    slopes[right] = slope_at(right, model_.loss.target(model_.examples, row, right));
  }

  // By one Newton step, with the largest curvature between the old slopes and the present ones.
  template <class Values>
  void look_ahead_on_logistic(RowIndex row, Reach reach, Values old, Values slopes) const {
    const std::size_t right = own_output(row, slopes.size());
    const float weight = model_.examples.weight(row);
    const float doubt =
        std::min(std::max(std::abs(slopes[right]), std::abs(old[right])), weight / 2);
    const float curvature = doubt * (1 - doubt * (1 / std::max(weight, 1e-30F)));
    const float damping = 1 / (1 + curvature * reach.in_all);
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      slopes[k] = damping * (slopes[k] + curvature * reach.by_weights * old[k]);
    }
  }

  std::size_t own_output(RowIndex row, std::size_t width) const {
    return width == 1 ? 0 : model_.examples.classes[row];
  }

  float* record_of(RowIndex row) const { return &(*records_)[row * (model_.loss.width() + 1)]; }

  const Layout& layout_;
  RowScores model_;
  Hinge hinge_ = Hinge::of(model_.loss.kind);
  double full_rate_;
  float share_per_rate_ = static_cast<float>(1 / full_rate_);
  // For each row |x|^2, once it is known, and then g. Twins visit different rows.
  std::shared_ptr<Buffer<float>> records_;
  Buffer<float> scores_{model_.loss.width()};
  Buffer<float> slopes_{model_.loss.width()};
};

// The median, as a few long documents would decide a mean. Empty rows do not count.
double typical_squared_norm(const Examples& examples, std::span<const RowIndex> rows) {
  const RowReader reader(examples);
  RowReader::Scratch scratch(reader);
  Random random(0, Purpose::kRateSearch);
  std::vector<double> norms;
  for (const RowIndex row : sample_of(rows, 128, random)) {
    const FeatureRow x = reader.read(row, scratch);
    const double norm = kernels::dot(x.values, x.values, x.count);
    if (norm > 0) norms.push_back(examples.weight(row) * norm);
  }
  return norms.empty() ? 1 : median_of(norms);
}

}  // namespace

std::unique_ptr<SparseObjective> make_sdca_objective(const Layout& layout, const Loss& loss,
                                                     const Examples& examples, double full_rate) {
  return std::make_unique<SdcaObjective>(
      layout, loss, examples, full_rate,
      std::make_shared<Buffer<float>>(examples.rows() * (loss.width() + 1)));
}

// A step may move a typical row's score by about the range over which the loss curves, and for a
// hinge it goes at most half way. Longer steps add more noise than progress. The biases have no
// dual form, so their noise stays: an epoch may move them by at most 25 such ranges.
DualRates dual_rates(const Loss& loss, const Examples& examples, std::span<const RowIndex> rows,
                     double l2) {
  const bool logistic = loss.kind == LossKind::kLogistic;
  const double range = logistic ? 8 : 2;
  const double share = logistic ? 1 : 0.5;
  const auto count = static_cast<double>(rows.size());
  double total_weight = 0;
  for (const RowIndex row : rows) total_weight += examples.weight(row);
  return {std::min(range / typical_squared_norm(examples, rows), share / (l2 * count)),
          range * std::min(25.0, count / 200) / total_weight};
}

}  // namespace schuss::linear

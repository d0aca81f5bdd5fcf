#include "schuss/models/linear/objective.h"

#include <algorithm>
#include <vector>

#include "schuss/base/quantile.h"
#include "schuss/models/linear/row_scores.h"
#include "schuss/models/linear/sdca.h"

namespace schuss::linear {
namespace {

// A loss of bounded slope takes bounded steps, except on rows that weigh far more than most.
float heavy_weight(const Examples& examples) {
  constexpr std::size_t kSampleRows = 64;
  const Array<float>& weights = examples.weights;
  std::vector<float> sample;
  for (std::size_t i = 0; i < weights.size(); i += divide_up(weights.size(), kSampleRows)) {
    if (weights[i] > 0) sample.push_back(weights[i]);
  }
  return sample.empty() ? HUGE_VALF : 64 * median_of(sample);
}

class LinearObjective final : public SparseObjective {
 public:
  LinearObjective(const Layout& layout, const Loss& loss, const Examples& examples)
      : layout_(layout), model_(layout, loss, examples) {}

  const Layout& layout() const override { return layout_; }
  double weights_per_example() const override { return weights_per_example_; }

  std::unique_ptr<SparseObjective> twin() const override {
    return make_objective(layout_, model_.loss, model_.examples);
  }

  std::unique_ptr<SparseObjective> dual(double full_rate) const override {
    if (!model_.loss.has_dual()) return nullptr;
    return make_sdca_objective(layout_, model_.loss, model_.examples, full_rate);
  }

  double visit(const Batch& batch, Sink& sink) override {
    // With its length known, every loop over a single score disappears.
    float score = 0;
    if (model_.loss.head) return visit_with_head(batch.rows, sink);
    if (model_.loss.width() == 1)
      return visit_rows(batch.rows, sink, std::span<float, 1>(&score, 1));
    return visit_rows(batch.rows, sink, std::span<float>(scores_));
  }

  Curvature curvature() const override {
    return model_.loss.has_curvature() ? Curvature::kFull : Curvature::kNone;
  }

  // A row adds (x x') (x) C, where x ends in a 1 for the biases, and C is the loss's curvature in
  // the scores.
  void add_curvature(std::span<const float> weights, const Batch& batch,
                     std::span<double> target) override {
    const std::size_t width = model_.loss.width();
    for (const RowIndex row : batch.rows) {
      const FeatureRow x = model_.reader.read(row, model_.scratch);
      std::copy_n(&weights[model_.biases.offset], width, scores_.data());
      kernels::add_scores(x, &weights[model_.weights.offset], width, {}, scores_.data());
      find_score_curvature(row,
                           model_.examples.weight(row) / static_cast<double>(batch.rows.size()));
      list_entries(x);
      for (std::size_t a = 0; a < entries_.size(); ++a) {
        for (std::size_t k = 0; k < width; ++k) {
          add_line(a, &score_curvature_[k * width],
                   &target[(entries_[a].first + k) * weights.size()]);
        }
      }
    }
  }

 private:
  struct Entry {
    std::size_t first;  // Where its weights start.
    double value;
  };

  template <std::size_t kWidth>
  double visit_rows(std::span<const RowIndex> rows, Sink& sink, std::span<float, kWidth> scores) {
    double total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const FeatureRow x = model_.score(rows, i, sink, scores, [](RowIndex /*later*/) {});
      total += model_.loss.differentiate(scores, model_.examples, rows[i]);
      if (std::any_of(scores.begin(), scores.end(), [](float slope) { return slope != 0; })) {
        if (model_.loss.is_quadratic() || model_.examples.weight(rows[i]) > heavy_weight_)
          temper(scores, x, bend_ * model_.examples.weight(rows[i]), sink);
        sink.add_gradient(model_.weights, x, scores.data());
        if (model_.trains_biases) sink.add_gradient(model_.biases, scores);
      }
      sink.finish_example();
    }
    return total;
  }

  // An exponential bends ever more as its score rises, so there a step moves that by at most 1.
  double visit_with_head(std::span<const RowIndex> rows, Sink& sink) {
    const RegressionHead& head = *model_.loss.head;
    const bool exponential = head.regression().loss.has_log_link();
    const std::span<float> scores(scores_);
    double total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const FeatureRow x = model_.score(rows, i, sink, scores, [](RowIndex /*later*/) {});
      const double weight = model_.examples.weight(rows[i]);
      double bend = exponential ? 0 : head.usual_curvature();
      for (std::size_t k = 0; k < scores.size(); ++k) {
        const auto [value, slope, curvature] = head.at(k, scores[k], model_.examples, rows[i]);
        total += weight * value;
        scores[k] = static_cast<float>(weight * slope);
        if (exponential) bend = std::max({bend, curvature, std::abs(slope)});
      }
      temper(scores, x, static_cast<float>(weight * bend), sink);
      sink.add_gradient(model_.weights, x, scores.data());
      if (model_.trains_biases) sink.add_gradient(model_.biases, scores);
      sink.finish_example();
    }
    return total;
  }

  // Shortens a step that would overshoot its own row, whose weighted loss has this curvature.
  static void temper(std::span<float> slopes, const FeatureRow& x, float bend, const Sink& sink) {
    const float squared_norm = kernels::dot(x.values, x.values, x.count) + 1;
    const float share = sink.safe_share(bend * squared_norm);
    if (share == 1) return;
    for (float& slope : slopes) slope *= share;
  }

  void find_score_curvature(RowIndex row, double share) {
    const std::size_t width = model_.loss.width();
    score_curvature_.assign(width * width, 0);
    if (model_.loss.is_softmax()) kernels::softmax(scores_.data(), width);
    for (std::size_t k = 0; k < width; ++k) {
      double* line = &score_curvature_[k * width];
      if (model_.loss.is_softmax()) {  // diag(p) - p p', with each line summing to zero exactly.
        for (std::size_t l = 0; l < width; ++l) {
          const double both = share * scores_[k] * scores_[l];
          line[l] -= both;
          line[k] += both;
        }
      } else {
        line[k] = share * model_.loss.at(k, scores_[k], model_.examples, row).curvature;
      }
    }
  }

  void list_entries(const FeatureRow& x) {
    entries_.clear();
    for (std::size_t i = 0; i < x.count; ++i) {
      const std::size_t column = x.index(i);
      if (x.values[i] != 0)
        entries_.push_back({model_.weights.offset + column * model_.weights.width, x.values[i]});
    }
    entries_.push_back({model_.biases.offset, 1});
  }

  // One line of the Hessian, from entry a on.
  void add_line(std::size_t a, const double* score_line, double* line) const {
    const std::size_t width = model_.loss.width();
    const double own = entries_[a].value;
    for (const auto& [first, value] : std::span(entries_).subspan(a)) {
      for (std::size_t l = 0; l < width; ++l) line[first + l] += own * value * score_line[l];
    }
  }

  const Layout& layout_;
  RowScores model_;
  float bend_ = model_.loss.kind == LossKind::kLogistic  ? 0.25F
                : model_.loss.kind == LossKind::kSquared ? 1
                                                         : 2;
  float heavy_weight_ = heavy_weight(model_.examples);
  Buffer<float> scores_{model_.loss.width()};
  double weights_per_example_ = model_.weights_per_example();
  std::vector<double> score_curvature_;
  std::vector<Entry> entries_;
};

}  // namespace

std::unique_ptr<SparseObjective> make_objective(const Layout& layout, const Loss& loss,
                                                const Examples& examples) {
  return std::make_unique<LinearObjective>(layout, loss, examples);
}

}  // namespace schuss::linear

#include "schuss/models/linear/objective.h"

#include <algorithm>
#include <vector>

#include "schuss/models/linear/sdca.h"
#include "schuss/models/row_reader.h"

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
  if (sample.empty()) return HUGE_VALF;
  std::ranges::nth_element(sample, sample.begin() + std::ssize(sample) / 2);
  return 64 * sample[sample.size() / 2];
}

class LinearObjective final : public SparseObjective {
 public:
  LinearObjective(const Layout& layout, const Loss& loss, const Examples& examples)
      : layout_(layout),
        loss_(loss),
        examples_(examples),
        weights_(layout, 0, loss.width()),
        biases_(layout, 1, loss.width()),
        reader_(examples),
        scratch_(reader_),
        scores_(loss.width()),
        weights_per_example_((reader_.profile().non_zeros + 1) *
                             static_cast<double>(loss.width())) {}

  const Layout& layout() const override { return layout_; }
  double weights_per_example() const override { return weights_per_example_; }

  std::unique_ptr<SparseObjective> twin() const override {
    return make_objective(layout_, loss_, examples_);
  }

  std::unique_ptr<SparseObjective> dual(double full_rate) const override {
    if (!loss_.has_dual()) return nullptr;
    return make_dual_objective(layout_, loss_, examples_, full_rate);
  }

  double visit(const Batch& batch, Sink& sink) override {
    // With its length known, every loop over a single score disappears.
    float score = 0;
    if (loss_.width() == 1) return visit_rows(batch.rows, sink, std::span<float, 1>(&score, 1));
    return visit_rows(batch.rows, sink, std::span<float>(scores_));
  }

  Curvature curvature() const override {
    return loss_.has_curvature() ? Curvature::kFull : Curvature::kNone;
  }

  // A row adds (x x') (x) C, where x ends in a 1 for the biases, and C is the loss's curvature in
  // the scores.
  void add_curvature(std::span<const float> weights, const Batch& batch,
                     std::span<double> target) override {
    const std::size_t width = loss_.width();
    for (const RowIndex row : batch.rows) {
      const FeatureRow x = reader_.read(row, scratch_);
      std::copy_n(&weights[biases_.offset], width, scores_.data());
      kernels::add_scores(x, &weights[weights_.offset], width, {}, scores_.data());
      find_score_curvature(row, examples_.weight(row) / static_cast<double>(batch.rows.size()));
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
      FeatureRow x = reader_.read(rows[i], scratch_);
      x.memo = memo_.data();
      sink.read(biases_, scores);
      sink.add_scores(weights_, x, scores.data());
      prefetch(rows, i);  // Here it overlaps the loss, which is one long chain of latencies.
      total += loss_.differentiate(scores, examples_, rows[i]);
      if (std::any_of(scores.begin(), scores.end(), [](float slope) { return slope != 0; })) {
        if (loss_.is_quadratic() || examples_.weight(rows[i]) > heavy_weight_)
          temper(scores, x, rows[i], sink);
        sink.add_gradient(weights_, x, scores.data());
        if (trains_biases_) sink.add_gradient(biases_, scores);
      }
      sink.finish_example();
    }
    return total;
  }

  // Shortens a step that would overshoot its own row.
  void temper(std::span<float> slopes, const FeatureRow& x, RowIndex row, const Sink& sink) const {
    const float bend = loss_.kind == LossKind::kLogistic  ? 0.25F
                       : loss_.kind == LossKind::kSquared ? 1
                                                          : 2;
    const float squared_norm = kernels::dot(x.values, x.values, x.count) + 1;
    const float share = sink.safe_share(bend * examples_.weight(row) * squared_norm);
    if (share == 1) return;
    for (float& slope : slopes) slope *= share;
  }

  void prefetch(std::span<const RowIndex> rows, std::size_t i) const {
    reader_.prefetch(rows, i);
    loss_.prefetch(examples_, rows[std::min(i + 8, rows.size() - 1)]);
  }

  void find_score_curvature(RowIndex row, double share) {
    const std::size_t width = loss_.width();
    score_curvature_.assign(width * width, 0);
    if (loss_.is_softmax()) kernels::softmax(scores_.data(), width);
    for (std::size_t k = 0; k < width; ++k) {
      double* line = &score_curvature_[k * width];
      if (loss_.is_softmax()) {  // diag(p) - p p', with each line summing to zero exactly.
        for (std::size_t l = 0; l < width; ++l) {
          const double both = share * scores_[k] * scores_[l];
          line[l] -= both;
          line[k] += both;
        }
      } else {
        line[k] = share * loss_.at<double>(scores_[k], loss_.target(examples_, row, k)).curvature;
      }
    }
  }

  void list_entries(const FeatureRow& x) {
    entries_.clear();
    for (std::size_t i = 0; i < x.count; ++i) {
      const std::size_t column = x.indices != nullptr ? x.indices[i] : i;
      if (x.values[i] != 0)
        entries_.push_back({weights_.offset + column * weights_.width, x.values[i]});
    }
    entries_.push_back({biases_.offset, 1});
  }

  // One line of the Hessian, from entry a on.
  void add_line(std::size_t a, const double* score_line, double* line) const {
    const std::size_t width = loss_.width();
    const double own = entries_[a].value;
    for (const auto& [first, value] : std::span(entries_).subspan(a)) {
      for (std::size_t l = 0; l < width; ++l) line[first + l] += own * value * score_line[l];
    }
  }

  const Layout& layout_;
  Loss loss_;
  const Examples& examples_;
  WeightTable weights_;
  WeightTable biases_;
  bool trains_biases_ = layout_.tensors()[1].role == Role::kBias;
  float heavy_weight_ = heavy_weight(examples_);
  RowReader reader_;
  RowReader::Scratch scratch_;
  Buffer<float> memo_{reader_.columns()};
  Buffer<float> scores_;
  double weights_per_example_;
  std::vector<double> score_curvature_;
  std::vector<Entry> entries_;
};

}  // namespace

std::unique_ptr<SparseObjective> make_objective(const Layout& layout, const Loss& loss,
                                                const Examples& examples) {
  return std::make_unique<LinearObjective>(layout, loss, examples);
}

}  // namespace schuss::linear

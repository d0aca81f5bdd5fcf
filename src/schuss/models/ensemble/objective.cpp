#include "schuss/models/ensemble/objective.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "schuss/base/split_mix.h"
#include "schuss/models/ensemble/folds.h"

namespace schuss::ensemble {
namespace {

constexpr float kUsualDropout = 0.04F;
constexpr float kMostDropout = 0.6F;

class EnsembleObjective final : public Objective {
 public:
  EnsembleObjective(const Ensemble& model, const Examples& examples, ThreadPool& pool)
      : model_(model),
        examples_(examples),
        pool_(pool),
        folds_(folds_of(model.embedding(), examples, model.targets(), pool)),
        scratch_(pool.threads()),
        sums_(model.members().size()) {}

  const Layout& layout() const override { return model_.layout(); }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    const auto rows = static_cast<double>(batch.rows.size() * sums_.size());
    const double learnt_rows = rows * (kFolds - 1) / kFolds;
    const float regularization = weights[model_.shared().regularization];
    const float dropout = std::min(kUsualDropout * std::exp(regularization), kMostDropout);
    const Step step = {weights.data(), batch, static_cast<float>(scale / learnt_rows),
                       target.data(), dropout};
    pool_.run(sums_.size(), [&](std::size_t member, int thread) {
      if (!scratch_[thread]) scratch_[thread].emplace(model_);
      sums_[member] = add_member(member, step, *scratch_[thread]);
    });
    Sums total;
    for (const Sums& own : sums_) total += own;
    const double allowed = overconfidence(regularization, weights[model_.shared().rows]);
    target[model_.shared().regularization] +=
        static_cast<float>(scale * (allowed * total.held_loss - total.held_slope) / rows);
    return total.loss / learnt_rows;
  }

 private:
  struct Step {
    const float* weights;
    const Batch& batch;
    float scale;
    float* gradient;
    float dropout;
  };

  struct Sums {
    double loss = 0;
    double held_loss = 0;
    double held_slope = 0;

    void operator+=(const Sums& other) {
      loss += other.loss;
      held_loss += other.held_loss;
      held_slope += other.held_slope;
    }
  };

  struct Scratch {
    explicit Scratch(const Ensemble& model)
        : pass(model.embedding(), model.members().front(), Pass::kMostRows),
          table(model.embedding().table_size()),
          table_gradient(table.size()),
          slopes(model.scores()) {}

    Pass pass;
    Buffer<float> table;
    Buffer<float> table_gradient;
    Buffer<float> slopes;
    std::array<RowIndex, Pass::kMostRows> rows{};
    std::array<std::uint32_t, Pass::kMostRows> keys{};
  };

  // The slope that is aimed for, as a share of the held-out loss. A member may be a little too
  // sure, since the mean of several is less so. A few rows are weak evidence against the usual
  // strength, and outside its range the strength is pushed back.
  static double overconfidence(double regularization, double rows) {
    constexpr double kAllowed = 0.02;
    constexpr double kPriorRows = 8;
    constexpr double kLeast = -3;
    constexpr double kMost = 4;
    return kAllowed + kPriorRows * regularization / std::max(rows, 1.0) +
           4 * (regularization - std::clamp(regularization, kLeast, kMost));
  }

  Sums add_member(std::size_t index, const Step& step, Scratch& scratch) const {
    const Member& member = model_.members()[index];
    model_.embedding().make_table(step.weights + member.embedding_weight, member.stationary,
                                  scratch.table.data());
    Sums sums;
    for (std::size_t first = 0; first < step.batch.rows.size(); first += Pass::kMostRows)
      sums += add_part(index, step, step.batch.part(first, Pass::kMostRows), scratch);
    model_.embedding().drain_gradient(scratch.table_gradient.data(), member.stationary,
                                      step.gradient + member.embedding_weight);
    return sums;
  }

  Sums add_part(std::size_t index, const Step& step, const Batch& part, Scratch& scratch) const {
    const Member& member = model_.members()[index];
    // The rows to learn from go first, and those held out last.
    std::span<RowIndex> rows = std::span(scratch.rows).first(part.rows.size());
    const std::uint64_t stream = mix_bits(mix_bits(part.seed) + index);
    std::size_t learnt = 0;
    for (std::size_t i = 0, held = rows.size(); i < rows.size(); ++i) {
      if (held_share(folds_[part.rows[i]], member.held_out) == 1) {
        rows[--held] = part.rows[i];
      } else {
        scratch.keys[learnt] = static_cast<std::uint32_t>(mix_bits(stream + part.position_of(i)));
        rows[learnt++] = part.rows[i];
      }
    }
    if (member.held_out == kLateFold) rows = rows.first(learnt);  // Only `finish` scores those.
    const Pass::Dropout dropout = {step.dropout, std::span(scratch.keys).first(learnt)};
    scratch.pass.take(examples_, rows);
    const std::span<float> all =
        scratch.pass.forward(member, step.weights, scratch.table.data(), dropout);

    Sums sums;
    const std::size_t width = model_.scores();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::span<float> scores = all.subspan(i * width, width);
      const float held = examples_.weight(rows[i]) * held_share(folds_[rows[i]], member.held_out);
      if (held > 0) {
        std::ranges::copy(scores, scratch.slopes.begin());
        sums.held_loss += held * model_.differentiate(scratch.slopes, examples_, rows[i], false);
        const float* const baseline = step.weights + model_.shared().baseline;
        for (std::size_t k = 0; k < width; ++k)
          sums.held_slope += held * scratch.slopes[k] * (scores[k] - baseline[k]);
      }
      if (i >= learnt) continue;
      const float weight = examples_.weight(rows[i]) - held;
      sums.loss += weight * model_.differentiate(scores, examples_, rows[i], true);
      for (float& slope : scores) slope *= weight * step.scale;
    }
    scratch.pass.backward(member, step.weights, dropout, step.gradient,
                          scratch.table_gradient.data());
    return sums;
  }

  const Ensemble& model_;
  const Examples& examples_;
  ThreadPool& pool_;
  std::vector<Folds> folds_;
  std::vector<std::optional<Scratch>> scratch_;  // For each thread.
  std::vector<Sums> sums_;                       // For each member.
};

}  // namespace

std::unique_ptr<Objective> make_objective(const Ensemble& model, const Examples& examples,
                                          ThreadPool& pool) {
  return std::make_unique<EnsembleObjective>(model, examples, pool);
}

}  // namespace schuss::ensemble

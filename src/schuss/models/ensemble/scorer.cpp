#include "schuss/models/ensemble/scorer.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "schuss/kernels/arrays.h"
#include "schuss/models/ensemble/forecast.h"
#include "schuss/models/ensemble/intervals.h"
#include "schuss/models/softmax_loss.h"

namespace schuss::ensemble {
namespace {

class EnsembleScorer final : public Scorer {
 public:
  EnsembleScorer(const Ensemble& model, std::span<const float> weights, Folds held_out)
      : model_(model), weights_(weights.data()), passes_(1) {
    for (const Member& member : model.voters()) {
      if (held_out == 0 || member.held_out == held_out) voters_.push_back(&member);
    }
    for (const Member& member : model.forecasters()) forecasters_.push_back(&member);
    for (const Member& member : model.members())
      tables_.push_back(member.table(model.embedding(), weights_));
    const std::span<const Embedding::Slot> slots = model.embedding().valued_slots();
    for (std::size_t j = 0; j < slots.size(); ++j) {
      if (slope(j) != 0 || slots[j].field.drifts) open_ended_.push_back(j);
    }
  }

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    if (std::ssize(passes_) < pool.threads()) passes_.resize(pool.threads());
    pool.run(divide_up(rows.size(), Pass::kMostRows), [&](std::size_t part, int thread) {
      const std::size_t first = part * Pass::kMostRows;
      const std::size_t count = std::min(Pass::kMostRows, rows.size() - first);
      Pass& pass = pass_for(thread, count);
      pass.take(examples, rows.subspan(first, count));
      predict(pass, examples, rows.subspan(first, count), scores.subspan(first * model_.outputs()));
    });
  }

  void score_walks(const Examples& examples, std::span<const RowIndex> rows,
                   std::span<const WalkStep> steps, std::span<float> scores,
                   ThreadPool& /*pool*/) override {
    Pass& pass = pass_for(0, 2 * rows.size());
    pass.take_walks(examples, rows.first(steps.size()), steps);
    predict(pass, examples, rows.first(steps.size()), scores);
  }

 private:
  Pass& pass_for(int thread, std::size_t rows) {
    std::optional<Pass>& pass = passes_[thread];
    if (!pass || pass->most_rows() < rows)
      pass.emplace(model_.embedding(), model_.members().front(), rows);
    return *pass;
  }

  void predict(Pass& pass, const Examples& examples, std::span<const RowIndex> rows,
               std::span<float> scores) const {
    scores = scores.first(rows.size() * model_.outputs());
    score_part(pass, rows, scores.first(rows.size() * model_.scores()));
    if (model_.is_regression()) {
      shift_quantiles(model_, weights_, scores);
      model_.head().predict(scores, examples, rows);
    } else if (model_.outputs() == 2) {
      add_first_class(scores);
    }
  }

  float slope(std::size_t slot) const { return weights_[model_.shared().slopes + slot]; }

  void score_part(Pass& pass, std::span<const RowIndex> rows, std::span<float> out) const {
    const std::size_t width = model_.scores();
    write_mean(pass, voters_, out);
    std::vector<float> forecasts;
    for (std::size_t i = 0; i < rows.size() && !open_ended_.empty(); ++i) {
      const float* const values = pass.values_of(rows[i]);
      float drift = 0;
      for (const std::size_t j : open_ended_) {
        const Embedding::Slot& slot = model_.embedding().slots()[j];
        const float excess = slot.excess(values[j]);
        for (float& score : out.subspan(i * width, width)) score += slope(j) * excess;
        if (slot.field.drifts) drift += std::abs(excess);
      }
      const float share = weights_[model_.shared().forecast] * std::min(drift / kFullDrift, 1.0F);
      if (share == 0) continue;
      if (forecasts.empty()) {
        forecasts.resize(out.size());
        write_mean(pass, forecasters_, forecasts);
      }
      kernels::blend(share, &forecasts[i * width], 1 - share, &out[i * width], width);
    }
  }

  void write_mean(Pass& pass, std::span<const Member* const> members, std::span<float> out) const {
    const float calibration = weights_[model_.shared().calibration];
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = (1 - calibration) * weights_[model_.shared().baseline + i % model_.scores()];
    for (const Member* member : members) {
      const Buffer<float>& table = tables_[member - model_.members().data()];
      kernels::add_scaled(calibration / static_cast<float>(members.size()),
                          pass.forward(*member, weights_, table.data(), {}).data(), out.data(),
                          out.size());
    }
  }

  const Ensemble& model_;
  const float* weights_;
  std::vector<const Member*> voters_;
  std::vector<const Member*> forecasters_;
  std::vector<Buffer<float>> tables_;        // For each member.
  std::vector<std::size_t> open_ended_;      // The slots whose excess counts.
  std::vector<std::optional<Pass>> passes_;  // For each thread.
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(const Ensemble& model, std::span<const float> weights,
                                    Folds held_out) {
  return std::make_unique<EnsembleScorer>(model, weights, held_out);
}

}  // namespace schuss::ensemble

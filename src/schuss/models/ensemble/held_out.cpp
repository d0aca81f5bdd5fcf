#include "schuss/models/ensemble/held_out.h"

#include <algorithm>
#include <cmath>

namespace schuss::ensemble {

HeldOut::HeldOut(const Ensemble& model, const Examples& examples, std::span<const RowIndex> rows,
                 ThreadPool& pool)
    : model_(model),
      examples_(examples),
      rows_(rows),
      folds_(folds_of(model.embedding(), examples, model.targets(), pool)) {}

std::vector<RowIndex> HeldOut::rows_in(Folds folds) const {
  std::vector<RowIndex> rows;
  std::ranges::copy_if(rows_, std::back_inserter(rows),
                       [&](RowIndex row) { return (folds_[row] & folds) != 0; });
  return rows;
}

std::vector<float> HeldOut::scores(const Member& member, const float* weights,
                                   const Buffer<float>& table,
                                   std::span<const RowIndex> rows) const {
  Pass pass(model_.embedding(), member, Pass::kMostRows);
  std::vector<float> scores;
  for (std::size_t first = 0; first < rows.size(); first += Pass::kMostRows) {
    pass.take(examples_, rows.subspan(first, std::min(Pass::kMostRows, rows.size() - first)));
    std::ranges::copy(pass.forward(member, weights, table.data(), {}), std::back_inserter(scores));
  }
  return scores;
}

std::vector<RowIndex> HeldOut::voters_rows() const {
  std::vector<RowIndex> rows;
  for (const Member& voter : model_.voter_of_each_fold())
    std::ranges::copy(rows_in(voter.held_out), std::back_inserter(rows));
  return rows;
}

std::vector<float> HeldOut::voters_scores(const float* weights, std::size_t later,
                                          ThreadPool& pool) const {
  const std::span<const Member> voters = model_.voters();
  std::vector<std::vector<float>> parts(model_.voter_of_each_fold().size());
  pool.run(parts.size(), [&](std::size_t m, int /*thread*/) {
    const Member& judge = voters[(m + later) % voters.size()];
    parts[m] = scores(judge, weights, judge.table(model_.embedding(), weights),
                      rows_in(voters[m].held_out));
  });
  std::vector<float> all;
  for (const std::vector<float>& part : parts) std::ranges::copy(part, std::back_inserter(all));
  return all;
}

// The loss is convex in the share, so bisection finds where its slope is zero. The last step is a
// secant's, which is exact for the squared loss.
double HeldOut::best_share(std::span<const RowIndex> rows, std::span<const float> from,
                           std::span<const float> to, double least, double most) const {
  constexpr int kBisections = 5;
  const std::size_t width = model_.scores();
  std::vector<float> scores(width);
  const auto slope_at = [&](double share) {
    double slope = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto way = [&](std::size_t k) { return to[i * width + k] - from[i * width + k]; };
      for (std::size_t k = 0; k < width; ++k)
        scores[k] = from[i * width + k] + static_cast<float>(share) * way(k);
      model_.differentiate(scores, examples_, rows[i], true);
      const Folds own = folds_[rows[i]] & (kLateFold - 1);
      const float weight = examples_.weight(rows[i]) * held_share(own, own);
      for (std::size_t k = 0; k < width; ++k) slope += weight * scores[k] * way(k);
    }
    return slope;
  };
  std::array<double, 2> ends = {least, most};
  std::array<double, 2> slopes = {slope_at(least), slope_at(most)};
  for (int step = 0; step < kBisections; ++step) {
    const double middle = (ends[0] + ends[1]) / 2;
    const double slope = slope_at(middle);
    ends[slope < 0 ? 0 : 1] = middle;
    slopes[slope < 0 ? 0 : 1] = slope;
  }
  const double rise = slopes[1] - slopes[0];
  if (rise > 0) return std::lerp(ends[0], ends[1], std::clamp(-slopes[0] / rise, 0.0, 1.0));
  return slopes[0] == 0 ? 1 : ends[0];
}

// Averaging takes out some of the noise for which a single member must be shrunk, and a few rows
// prove little, so the ensemble goes only part of the way.
void calibrate(const Ensemble& model, std::span<float> weights, const HeldOut& held,
               ThreadPool& pool) {
  constexpr double kPartOfTheWay = 0.7;
  constexpr double kPriorRows = 20;
  const std::vector<RowIndex> rows = held.voters_rows();
  const std::vector<float> scores = held.voters_scores(weights.data(), 0, pool);
  std::vector<float> guesses(scores.size());
  for (std::size_t i = 0; i < guesses.size(); ++i)
    guesses[i] = weights[model.shared().baseline + i % model.scores()];
  const double best = held.best_share(rows, guesses, scores, 0.125, 2);
  const auto count = static_cast<double>(rows.size());
  weights[model.shared().calibration] =
      static_cast<float>(std::pow(best, kPartOfTheWay * count / (count + kPriorRows)));
}

}  // namespace schuss::ensemble

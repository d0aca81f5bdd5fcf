#include "schuss/detect/scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/flows.h"

namespace schuss::detect {
namespace {

constexpr float kOddsShift = 2;
// A field is a reason if it weighs at least this share of the first.
constexpr float kLeastReason = 0.15F;

float soft_plus(float x) { return x > 16 ? x : x < -16 ? 0 : std::log(1 + std::exp(x)); }

}  // namespace

FlowScorer::FlowScorer(const Detector& detector)
    : detector_(detector),
      starts_(detector.encoder.field_starts()),
      costs_(detector.mixture, detector.schema.number_count()),
      precisions_(detector.mixture.variances),
      distances_(starts_.back()),
      blame_(starts_.back()) {
  if (!detector.classifier.empty())
    classifier_.emplace(detector.classifier, detector.mixture.means);
  for (float& value : precisions_) value = 1 / value;
}

void FlowScorer::score_tile(const FlowValues& flows) {
  detector_.encoder.encode(flows, first_, tile_);
  std::array<MixtureCosts::Match, Tile::kRows> matches;
  std::array<ClassifierPass::Opinion, Tile::kRows> opinions;
  opinions.fill({-HUGE_VALF, 0});
  costs_.match(tile_, matches.data());
  if (classifier_) classifier_->judge(tile_, opinions.data());
  for (std::size_t row = 0; row < tile_.rows; ++row) {
    const auto [log_odds, kind] = opinions[row];
    const float surprise = detector_.surprise(matches[row].cost);
    verdicts_[row] = {surprise + soft_plus(log_odds + kOddsShift), surprise, matches[row].component,
                      log_odds > 0 ? kind : 0, kind};
  }
}

// Each model's part of the score is divided among the features, by what their distances from the
// nearest benign traffic add to that model's output.
void FlowScorer::share_blame(std::size_t row) {
  const Verdict& verdict = verdicts_[row];
  const std::size_t width = blame_.size();
  float* const distances = distances_.data();
  float* const blame = blame_.data();
  tile_.write_features(row, distances_);
  kernels::add_scaled(-1, &detector_.mixture.means[verdict.component * width], distances, width);

  kernels::multiply_each(distances, &precisions_[verdict.component * width], blame, width);
  const float novelty = verdict.surprise / std::max(kernels::dot(blame, distances, width), 1.0F);
  const float evidence = verdict.score - verdict.surprise;
  if (evidence > kLeastReason * verdict.surprise) {
    const float* slopes = classifier_->slopes(row, verdict.component, verdict.nearest_kind).data();
    const float margin = std::max(kernels::dot(slopes, distances, width), 1.0F);
    kernels::blend(evidence / margin, slopes, novelty, blame, width);
  }
  kernels::multiply_each(blame, distances, blame, width);
}

std::span<const std::size_t> FlowScorer::reasons(std::size_t flow) {
  share_blame(flow - first_);
  // Each field's sum takes the place of its number, negated so that the least is the weightiest.
  const std::size_t fields = starts_.size() - 1;
  for (std::size_t field = tile_.number_count; field < fields; ++field) {
    blame_[field] = std::reduce(blame_.data() + starts_[field], blame_.data() + starts_[field + 1]);
  }
  std::transform(blame_.data(), blame_.data() + fields, blame_.data(), std::negate());
  float enough = 0;
  std::size_t count = 0;
  for (; count < kMostReasons; ++count) {
    const std::size_t field = kernels::place_of_least(blame_.data(), fields);
    if (count > 0 && !(blame_[field] < enough)) break;
    if (count == 0) enough = kLeastReason * std::min(blame_[field], 0.0F);
    blame_[reasons_[count] = field] = HUGE_VALF;
  }
  return std::span(reasons_).first(count);
}

}  // namespace schuss::detect

#include "schuss/detect/model/scorer.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/flows.h"

namespace schuss::detect {
namespace {

constexpr float kOddsShift = 2;
constexpr float kSureChance = 0.9F;
// A field is a reason if it weighs at least this share of the first.
constexpr float kLeastReason = 0.15F;

}  // namespace

FlowScorer::FlowScorer(const Detector& detector)
    : detector_(detector),
      fields_(detector.schema.field_count()),
      coder_(detector.encoder.vocabularies),
      costs_(detector.mixture, detector.encoder),
      parts_(Tile::kRows * fields_),
      blame_(Tile::kRows * fields_) {
  if (!detector.classifier.empty()) {
    classifier_.emplace(detector.classifier, detector.encoder, detector.mixture.means);
  }
}

const float* FlowScorer::counts_of(std::size_t row) const {
  return flows_->numbers.data() + (first_ + row + 1) * tile_.number_count - detector_.levels.size();
}

void FlowScorer::score_tile(const FlowValues& flows) {
  flows_ = &flows;
  detector_.encoder.encode(flows, first_, tile_);
  const std::size_t rows = tile_.rows;
  suspects_.clear();

  std::array<MixtureCosts::Match, Tile::kRows> matches;
  std::array<float, Tile::kRows> surprises;
  std::array<float, Tile::kRows> scores;
  costs_.match(tile_, matches.data());
  for (std::size_t row = 0; row < rows; ++row) surprises[row] = matches[row].value;
  detector_.surprise.apply({surprises.data(), rows}, surprises.data());
  for (std::size_t row = 0; row < rows; ++row) {
    const float evidence = detector_.levels.most_evidence(counts_of(row));
    scores[row] = surprises[row] + evidence;
    verdicts_[row] = {scores[row], surprises[row], evidence, matches[row].place,
                      detector_.mixture.reference(matches[row])};
  }
  if (!classifier_) return;

  ClassifierPass::Opinions opinions;
  classifier_->judge(tile_, opinions);
  kernels::add_soft_plus(opinions.log_odds.data(), kOddsShift, scores.data(), rows, scores.data());
  for (std::size_t row = 0; row < rows; ++row) {
    Verdict& verdict = verdicts_[row];
    verdict.score = scores[row];
    verdict.nearest_kind = static_cast<std::uint32_t>(opinions.attacks[row]) + 1;
    const auto is_sure = [&] {
      const std::size_t place =
          (verdict.nearest_kind - 1) * detector_.mixture.components + verdict.cluster;
      return matches[row].value <= detector_.reaches[place] &&
             classifier_->chance_of_likeliest(opinions, row) >= kSureChance;
    };
    const bool is_named = opinions.log_odds[row] > 0 && (detector_.reaches.empty() || is_sure());
    verdict.likely_kind = is_named ? verdict.nearest_kind : 0;
  }
}

// Each model's part of the score is divided among the fields, by what their differences from the
// nearest benign traffic add to that model's output. A host count has its own evidence.
void FlowScorer::share_blame() {
  const kernels::Extent extent = {suspects_.size(), fields_};
  std::array<float, Tile::kRows> surprises;
  std::array<float, Tile::kRows> evidence;
  for (std::size_t i = 0; i < suspects_.size(); ++i) {
    const Verdict& verdict = verdicts_[suspects_[i].row];
    const float added = verdict.score - verdict.surprise - verdict.count_evidence;
    surprises[i] = verdict.surprise;
    evidence[i] = added > kLeastReason * verdict.surprise ? added : 0;
  }
  std::fill_n(blame_.data(), extent.rows * extent.columns, 0.0F);
  costs_.blame(tile_, suspects_, parts_.data());
  kernels::subtract_shares(extent, parts_.data(), surprises.data(), blame_.data());
  const CountLevels& levels = detector_.levels;
  for (std::size_t i = 0; i < suspects_.size(); ++i) {
    const float* const counts = counts_of(suspects_[i].row);
    float* const blame = blame_.data() + i * fields_ + tile_.number_count - levels.size();
    for (std::size_t j = 0; j < levels.size(); ++j) blame[j] -= levels.evidence(j, counts[j]);
  }
  if (!classifier_) return;
  classifier_->blame(tile_, suspects_, parts_.data());
  kernels::subtract_shares(extent, parts_.data(), evidence.data(), blame_.data());
}

void FlowScorer::find_reasons() {
  std::array<kernels::Least, Tile::kRows> weightiest;
  std::array<float, Tile::kRows> enough;
  for (std::uint32_t rank = 0; rank < kMostReasons; ++rank) {
    kernels::least_of_rows({suspects_.size(), fields_}, blame_.data(), weightiest.data());
    for (std::size_t i = 0; i < suspects_.size(); ++i) {
      const auto [field, blame] = weightiest[i];
      Reasons& reasons = reasons_[suspects_[i].row];
      if (rank == 0) enough[i] = kLeastReason * std::min(blame, 0.0F);
      reasons.count = rank == 0 ? 1 : reasons.count + (blame < enough[i]);
      reasons.fields[rank] = field;
      blame_[i * fields_ + field] = HUGE_VALF;
    }
  }
}

std::span<const std::uint32_t> FlowScorer::reasons(std::size_t flow) {
  if (suspects_.empty()) {
    for (std::uint32_t row = 0; row < tile_.rows; ++row) {
      const Verdict& verdict = verdicts_[row];
      if (verdict.score <= detector_.threshold.score) continue;
      suspects_.push_back({row, verdict.component, verdict.nearest_kind});
    }
    share_blame();
    find_reasons();
  }
  const Reasons& found = reasons_[flow - first_];
  return {found.fields.data(), found.count};
}

}  // namespace schuss::detect

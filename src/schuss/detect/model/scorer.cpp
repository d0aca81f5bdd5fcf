#include "schuss/detect/model/scorer.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/flows.h"

namespace schuss::detect {
namespace {

constexpr float kOddsShift = 2;
// Where attacks and benign flows overlap, a smaller weight lets the surprise blur the classifier's
// order. Detectors with a shallow network have 1.
constexpr float kEnsembleWeight = 3;
constexpr float kSureChance = 0.9F;
// A field is a reason if it weighs at least this share of the first.
constexpr float kLeastReason = 0.15F;

}  // namespace

FlowScorer::FlowScorer(const Detector& detector)
    : detector_(detector),
      fields_(detector.schema.field_count()),
      coder_(detector.encoder.vocabularies),
      costs_(detector.mixture, detector.encoder),
      margins_(Tile::kRows * (detector.kinds.size() - 1)),
      parts_(Tile::kRows * fields_),
      blame_(Tile::kRows * fields_) {
  if (!detector.knows_attacks()) return;
  classifier_ = std::visit(
      [&](const auto& model) { return model.margins(detector.encoder, detector.mixture.means); },
      detector.classifier);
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
  costs_.match(tile_, matches.data());
  for (std::size_t row = 0; row < rows; ++row) surprises[row] = matches[row].value;
  detector_.surprise.apply({surprises.data(), rows}, surprises.data());
  for (std::size_t row = 0; row < rows; ++row) {
    const float evidence = detector_.levels.most_evidence(counts_of(row));
    verdicts_[row] = {surprises[row] + evidence, surprises[row], evidence, matches[row].place,
                      detector_.mixture.reference(matches[row])};
  }
  if (classifier_) classify({matches.data(), rows});
}

void FlowScorer::classify(std::span<const MixtureCosts::Match> matches) {
  std::array<float, Tile::kRows> log_odds;  // Of an attack of any kind.
  std::array<float, Tile::kRows> likeliest;
  classifier_->find(tile_, margins_.data());
  kernels::log_sum_exp_columns({detector_.kinds.size() - 1, Tile::kRows}, margins_.data(),
                               log_odds.data(), likeliest.data());
  std::array<float, Tile::kRows> added{};
  kernels::add_soft_plus(log_odds.data(), kOddsShift, added.data(), matches.size(), added.data());
  const float weight =
      std::holds_alternative<Classifier>(detector_.classifier) ? kEnsembleWeight : 1;
  for (std::size_t row = 0; row < matches.size(); ++row) {
    const auto attack = static_cast<std::uint32_t>(likeliest[row]);
    Verdict& verdict = verdicts_[row];
    verdict.score += weight * added[row];
    verdict.nearest_kind = attack + 1;
    const auto is_sure = [&] {
      const float margin = margins_[attack * Tile::kRows + row];
      const float chance = 1 / (std::exp(log_odds[row] - margin) + std::exp(-margin));
      const float reach =
          detector_.reaches[attack * detector_.mixture.components + verdict.cluster];
      return matches[row].value <= reach && chance >= kSureChance;
    };
    const bool is_named = log_odds[row] > 0 && (detector_.reaches.empty() || is_sure());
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

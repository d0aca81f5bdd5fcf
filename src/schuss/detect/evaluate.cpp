#include "schuss/detect/evaluate.h"

#include <algorithm>

#include "schuss/base/sort.h"
#include "schuss/base/text.h"
#include "schuss/detect/columns/labels.h"
#include "schuss/metrics/metrics.h"

namespace schuss::detect {
namespace {

// The points crowd towards few false alarms, where a detector is used. `benign` is sorted.
std::vector<RocPoint> roc_of(std::span<const float> benign, std::vector<float> attacks) {
  if (benign.empty() || attacks.empty()) return {};
  radix_sort(attacks);
  const auto share_above = [](std::span<const float> scores, float threshold) {
    return static_cast<double>(scores.end() - std::ranges::upper_bound(scores, threshold)) /
           static_cast<double>(scores.size());
  };
  std::vector<RocPoint> points;
  for (std::size_t above = 0; above < benign.size(); above += 1 + above / 40) {
    const float threshold = benign[benign.size() - 1 - above];
    points.push_back({share_above(benign, threshold), share_above(attacks, threshold)});
  }
  points.push_back({1, 1});
  return points;
}

}  // namespace

FlowTotals judge_flows(
    const Detector& detector, const FlowSource& source, ThreadPool& pool,
    const std::function<void(const FlowBlock&, std::span<const Verdict>)>& take) {
  std::vector<std::optional<FlowScorer>> scorers(pool.threads());
  std::vector<std::vector<Verdict>> verdicts(pool.threads());
  const auto work = [&](const FlowBlock& block, std::size_t slot) {
    if (!scorers[slot]) scorers[slot].emplace(detector);
    std::vector<Verdict>& own = verdicts[slot];
    own.resize(block.rows());
    scorers[slot]->score(block, [&](std::size_t flow, const Verdict& found) { own[flow] = found; });
  };
  return read_flows(
      source,
      {.schema = &detector.schema,
       .work = work,
       .take = [&](const FlowBlock& block, std::size_t slot) { take(block, verdicts[slot]); }},
      pool);
}

std::optional<double> Tally::alert_rate() const {
  if (flows == 0) return std::nullopt;
  return static_cast<double>(alerts) / static_cast<double>(flows);
}

Tally Evaluation::total(std::optional<bool> seen) const {
  Tally sum = {!seen ? "all attacks" : *seen ? "seen in training" : "not seen in training"};
  for (const Tally& kind : attacks) {
    if (seen && seen != kind.seen) continue;
    sum.flows += kind.flows;
    sum.alerts += kind.alerts;
    sum.named += kind.named;
  }
  return sum;
}

double Evaluation::accuracy() const {
  return static_cast<double>(benign.flows - benign.alerts + total().alerts) /
         static_cast<double>(rows());
}

Evaluation evaluate(const Detector& detector, const FlowSource& source, ThreadPool& pool) {
  KindNumbers labels(detector.schema, source.options, detector.kinds);
  std::vector<Tally> tallies(1);
  std::vector<float> benign;
  std::vector<float> seen;
  std::vector<float> unseen;
  const auto take = [&](const FlowBlock& block, std::span<const Verdict> verdicts) {
    for (std::size_t row = 0; row < verdicts.size(); ++row) {
      const std::optional<std::uint32_t> kind = labels.kind_of(block, row);
      if (!kind) continue;
      tallies.resize(labels.names().size());
      Tally& tally = tallies[*kind];
      const Verdict& verdict = verdicts[row];
      const bool is_alert = verdict.score > detector.threshold.score;
      tally.seen = *kind < detector.kinds.size();
      ++tally.flows;
      tally.alerts += is_alert;
      tally.named += is_alert && verdict.likely_kind == (tally.seen ? *kind : 0);
      (*kind == 0 ? benign : tally.seen ? seen : unseen).push_back(verdict.score);
    }
  };
  const std::uint64_t flows = judge_flows(detector, source, pool, take).flows;
  if (!labels.has_labels()) {
    throw Error("{} has no labelled flows; name the labels' column with --label", source.name());
  }
  for (std::size_t kind = 0; kind < tallies.size(); ++kind)
    tallies[kind].name = labels.names()[kind];

  Evaluation result = {source.name(), detector.threshold, tallies[0]};
  std::copy_if(tallies.begin() + 1, tallies.end(), std::back_inserter(result.attacks),
               [](const Tally& tally) { return tally.flows > 0; });
  std::ranges::stable_sort(result.attacks, std::greater(),
                           [](const Tally& tally) { return std::pair(tally.seen, tally.flows); });
  if (flows > result.rows()) {
    source.on_notice(fmt::format("{}: {} flows have no label, and are left out", source.name(),
                                 with_commas(flows - result.rows())));
  }
  if (benign.empty()) source.on_notice(labels.no_benign_flows(source).what());

  radix_sort(benign);
  std::vector<float> attacks = seen;
  attacks.insert(attacks.end(), unseen.begin(), unseen.end());
  result.seen_roc = roc_of(benign, std::move(seen));
  result.unseen_roc = roc_of(benign, std::move(unseen));
  result.roc = roc_of(benign, attacks);
  if (!result.roc.empty()) result.auc = area_under_roc(std::move(benign), std::move(attacks));
  return result;
}

}  // namespace schuss::detect

#include "schuss/detect/train.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "schuss/base/text.h"
#include "schuss/detect/columns/labels.h"
#include "schuss/detect/evaluate.h"
#include "schuss/detect/sample/sample.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kLeastBenign = 10;
// One in so many benign flows is kept from both models, to set the scale and the threshold.
constexpr std::size_t kHeldOutOneIn = 4;
constexpr std::size_t kKeptBenign = 16'384;
constexpr std::size_t kKeptOfAttack = 512;
constexpr std::size_t kMostCategoryValues = 127;
constexpr std::size_t kLeastUsesOfValue = 3;
// Isolation costs some power against attacks that training lacks. Where attacks have been labelled,
// few are left among the benign flows, so it weighs less.
constexpr double kIsolation = 1;
constexpr double kIsolationWithLabels = 0.05;

// Gives features to the commonest values of each category, and codes the sample anew. The flows
// that are held out have no say, so that they meet new values as often as later flows will.
std::vector<Vocabulary> choose_vocabularies(FlowSample& sample, std::size_t fitted_benign) {
  const std::size_t categories = sample.vocabularies.size();
  std::vector<Vocabulary> chosen;
  for (std::size_t i = 0; i < categories; ++i) {
    const std::vector<std::string>& values = sample.vocabularies[i].values();
    std::vector<std::size_t> uses(values.size() + 1);
    for (const Kind& kind : sample.kinds) {
      const std::size_t rows = &kind == sample.kinds.data() ? fitted_benign : kind.sample.rows;
      for (std::size_t row = 0; row < rows; ++row) ++uses[kind.sample.codes[row * categories + i]];
    }
    std::vector<std::uint32_t> order(values.size());
    std::iota(order.begin(), order.end(), 1);
    std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t code) { return uses[code]; });
    std::vector<std::string> common;
    for (const std::uint32_t code : order) {
      if (uses[code] < kLeastUsesOfValue || common.size() == kMostCategoryValues) break;
      common.push_back(values[code - 1]);
    }
    chosen.emplace_back(std::move(common), Vocabulary::matching_for(sample.schema.categories[i]));

    std::vector<std::uint32_t> codes = {0};
    for (const std::string& value : values) codes.push_back(chosen[i].find(value));
    for (Kind& kind : sample.kinds) {
      for (std::size_t row = 0; row < kind.sample.rows; ++row) {
        std::uint32_t& code = kind.sample.codes[row * categories + i];
        code = codes[code];
      }
    }
  }
  return chosen;
}

void set_reaches(Detector& detector, std::span<const FlowValues* const> attacks, ThreadPool& pool) {
  constexpr float kMargin = 1.5F;
  const std::size_t components = detector.mixture.components;
  detector.reaches.assign(attacks.size() * components, -1);
  for (std::size_t attack = 0; attack < attacks.size(); ++attack) {
    for (const auto [component, cost] :
         detector.mixture.match_all(*attacks[attack], detector.encoder, pool)) {
      float& reach = detector.reaches[attack * components + component];
      reach = std::max(reach, kMargin * (cost + 1));
    }
  }
}

// One scan among flows that are taken as benign can outnumber the budget, and would lift the
// threshold above every later attack. So bursts may lift it only so far above that of the `calm`
// flows alone, which leaves room for counts that are e times as high.
void limit_lift_by_bursts(Threshold& threshold, std::vector<float> calm, const FlowSource& source) {
  constexpr float kMostLift = 4;
  if (calm.empty()) return;
  const float most =
      Threshold::for_budget(std::move(calm), threshold.false_alarm_rate).score + kMostLift;
  if (threshold.score <= most) return;
  source.on_notice(fmt::format(
      "{} has flows that look like scans, floods, beacons or uploads; they would lift the "
      "threshold to {:.1f}, so it is held at {:.1f} and their alerts are outside the budget. Check "
      "its incidents, and put those that are benign in an allow list",
      source.name(), threshold.score, most));
  threshold.score = most;
}

// Tells a network that is busier than that of training from one that is attacked now and then.
class BurstMinutes {
 public:
  void add(double time, bool is_burst) {
    Minute& minute = minutes_[std::floor(time / 60)];
    ++minute.flows;
    minute.bursts += is_burst;
  }

  // Each minute weighs the same, since a short flood may have most of a day's flows.
  bool are_usual() const {
    constexpr double kUsualShare = 1.0 / 6;
    double sum = 0;
    for (const auto& [start, minute] : minutes_) sum += minute.bursts / minute.flows;
    return sum > kUsualShare * static_cast<double>(minutes_.size());
  }

 private:
  struct Minute {
    double flows = 0;
    double bursts = 0;
  };

  std::unordered_map<double, Minute> minutes_;
};

// An attack that no host count shows cannot be told from a new service, so this only says so. A
// score is about -log of a rate, which gives the rise that a smaller budget explains.
void report_rise(const Threshold& before, const Threshold& after, const FlowSource& source) {
  constexpr double kNotableRise = 5;
  const double explained = std::log(before.false_alarm_rate / after.false_alarm_rate);
  if (after.score - before.score < std::max(explained, 0.0) + kNotableRise) return;
  source.on_notice(fmt::format(
      "the threshold rises from {:.1f} to {:.1f}, since {} has many flows that are unlike "
      "training, and milder attacks will now pass. If those flows are attacks, label or remove "
      "them; if they are benign, update the detector with train --init",
      before.score, after.score, source.name()));
}

void set_threshold(Detector& detector, const FlowValues& held_out, double false_alarm_rate,
                   const FlowSource& source, ThreadPool& pool) {
  const auto matches = detector.mixture.match_all(held_out, detector.encoder, pool);
  std::vector<float> values(held_out.rows);
  std::ranges::transform(matches, values.begin(), &MixtureCosts::Match::value);
  detector.surprise = SurpriseScale::fit(values);

  // Host counts raise alerts in bursts, and other days have larger ones than those of training. So
  // such a flow counts as several, which keeps a part of the budget in hand.
  constexpr std::size_t kWeightOfBurst = 4;
  values.clear();
  std::vector<float> calm;
  FlowScorer(detector).score(held_out, [&](std::size_t /*flow*/, const Verdict& verdict) {
    const bool is_burst = verdict.count_evidence > kEvidenceOfBurst;
    values.insert(values.end(), is_burst ? kWeightOfBurst : 1, verdict.score);
    if (!is_burst) calm.push_back(verdict.score);
  });
  detector.threshold = Threshold::for_budget(std::move(values), false_alarm_rate);
  detector.threshold.flows = held_out.rows;
  if (!detector.knows_attacks()) limit_lift_by_bursts(detector.threshold, std::move(calm), source);
}

void refuse_column_options(const DetectOptions& options) {
  if (options.no_host_counts || options.time || options.source || options.destination ||
      options.port || options.ignore || options.numeric || options.categorical) {
    throw UsageError("--init keeps the model's columns, so options that choose them do not apply");
  }
}

}  // namespace

Detector train_detector(const FlowSource& source, const DetectOptions& options,
                        const Detector* earlier, ThreadPool& pool) {
  if (earlier != nullptr) refuse_column_options(options);
  FlowSample sample = FlowSample::read(source, options, earlier, pool);
  if (earlier == nullptr) drop_restated_labels(sample, options);
  const std::size_t benign_count = sample.kinds[0].sample.rows;
  if (benign_count < kLeastBenign) {
    throw Error("{} has {} benign flows, and a detector needs at least {}", source.name(),
                benign_count, kLeastBenign);
  }
  const std::size_t fitted = benign_count - benign_count / kHeldOutOneIn;

  Detector detector = {sample.schema, {.vocabularies = choose_vocabularies(sample, fitted)}};
  for (std::size_t i = 0; i < sample.kinds.size(); ++i) {
    detector.kinds.push_back({sample.kinds[i].name, sample.kinds[i].seen,
                              sample.slice(i, 0, i == 0 ? kKeptBenign : kKeptOfAttack)});
  }
  const FlowValues benign = sample.slice(0, 0, fitted);
  detector.encoder.learn_scaling(benign, detector.schema.number_count());
  std::vector<const FlowValues*> classes = {&benign};
  for (const Kind& kind : std::span(sample.kinds).subspan(1)) classes.push_back(&kind.sample);

  const Fitting fitting = {options.seed, pool, source.should_stop};
  if (detector.knows_attacks())
    detector.classifier = Classifier::fit(classes, detector.encoder, fitting);
  // The clusters are of what flows are like, however busy their hosts were.
  detector.mixture =
      Mixture::fit(benign, detector.encoder, fitting, detector.schema.host_count_fields(),
                   detector.knows_attacks() ? kIsolationWithLabels : kIsolation);
  set_reaches(detector, std::span(classes).subspan(1), pool);
  detector.levels = CountLevels::fit(benign, sample.kinds[0].seen, detector.schema);
  set_threshold(detector, sample.slice(0, fitted, benign_count),
                options.false_alarm_rate.value_or(earlier ? earlier->threshold.false_alarm_rate
                                                          : kUsualFalseAlarmRate),
                source, pool);

  if (const auto caveat = detector.threshold.caveat()) source.on_notice(*caveat);
  if (earlier != nullptr && earlier->threshold.is_calibrated) {
    source.on_notice("the update has changed the scores, so calibrate it again");
  }
  return detector;
}

void calibrate(Detector& detector, const FlowSource& source, std::optional<double> false_alarm_rate,
               ThreadPool& pool) {
  KindNumbers labels(detector.schema, source.options, {});
  std::vector<float> scores;
  std::vector<float> calm;
  BurstMinutes bursts;
  const auto take = [&](const FlowBlock& block, std::span<const Verdict> verdicts) {
    for (std::size_t row = 0; row < verdicts.size(); ++row) {
      const std::optional<std::uint32_t> kind = labels.kind_of(block, row);
      if (kind.value_or(0) != 0) continue;
      const bool is_burst = !kind && verdicts[row].count_evidence > kEvidenceOfBurst;
      scores.push_back(verdicts[row].score);
      if (!is_burst) calm.push_back(verdicts[row].score);
      if (!block.keys.empty()) bursts.add(block.keys[row].time, is_burst);
    }
  };
  const std::uint64_t flows = judge_flows(detector, source, pool, take).flows;
  if (scores.empty()) throw labels.no_benign_flows(source);
  if (flows > scores.size()) {
    source.on_notice(fmt::format("{}: left out {} flows that are labelled as attacks",
                                 source.name(), with_commas(flows - scores.size())));
  }
  const Threshold before = detector.threshold;
  detector.threshold =
      Threshold::for_budget(std::move(scores), false_alarm_rate.value_or(before.false_alarm_rate));
  if (!bursts.are_usual()) limit_lift_by_bursts(detector.threshold, std::move(calm), source);
  report_rise(before, detector.threshold, source);
  detector.threshold.is_calibrated = true;
  if (const auto caveat = detector.threshold.caveat()) source.on_notice(*caveat);
}

}  // namespace schuss::detect

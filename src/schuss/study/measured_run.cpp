#include "schuss/study/measured_run.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

#include "schuss/base/fingerprint.h"
#include "schuss/base/limits.h"
#include "schuss/metrics/choice.h"
#include "schuss/metrics/guessing.h"
#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/tagging.h"
#include "schuss/preprocess/table/number_sample.h"
#include "schuss/study/fine_scores.h"
#include "schuss/study/noise.h"
#include "schuss/study/snapshots.h"

namespace schuss::study {
namespace {

constexpr double kCurveShare = 0.2;  // Of the training time.
constexpr std::size_t kWantedCurvePoints = 12;
constexpr std::size_t kMostCurvePoints = 40;
constexpr std::size_t kLeastCurveRows = 1000;
constexpr std::size_t kPredictedRows = 4096;
constexpr std::size_t kTaggedSentences = 256;
constexpr std::size_t kSketchSize = 4096;
constexpr std::size_t kTargetChecks = 8;
constexpr std::size_t kNoisePoints = 10;

// A number for each class that follows from its name, as runs on other rows may know other classes.
std::vector<float> class_codes(const Preprocessor& preprocessor) {
  std::vector<float> codes;
  for (const std::string& name : preprocessor.classes()) {
    Fingerprint sum;
    sum.add(name);
    codes.push_back(static_cast<float>(std::stoull(sum.hex(), nullptr, 16) % (1 << 24)));
  }
  return codes;
}

// The rows that a run is judged on.
struct JudgedRows {
  std::string set;
  const Examples& examples;
  std::span<const RowIndex> rows;  // Those of folds are known only once they have been run.
};

JudgedRows judged_rows_of(const PreparedData& data, bool by_folds) {
  if (by_folds) return {"cross_validation", data.examples, {}};
  if (data.test_examples) return {"test", *data.test_examples, data.test_rows};
  if (data.held_examples) return {"validation", *data.held_examples, data.held_rows};
  return {"train", data.examples, data.rows};
}

class Measurement {
 public:
  Measurement(const Bench& bench, const TrainOptions& options, const JudgedRows& judged,
              bool is_trial)
      : bench_(bench),
        options_(options),
        data_(bench.data),
        examples_(judged.examples),
        rows_(judged.rows),
        only_for_curve_(!bench.design.has_target() && !bench.design.noise_scale),
        snapshots_(only_for_curve_),
        result_(train(data_, options, bench.pool, settings(is_trial))) {
    const TrainerSummary& summary = result_.summary;
    if (summary.stop_reason == StopReason::kInterrupted) throw Interruption();
    run_ = {.seed = options.trainer.seed,
            .settings = values_of(result_.options),
            .stop_reason = summary.stop_reason,
            .rows = data_.rows.size(),
            .parameters = result_.trained.model->layout().parameters(),
            .samples_seen = summary.progress.samples_seen,
            .updates = summary.progress.updates,
            .train_seconds = result_.train_seconds,
            .history = summary.history,
            .judged_on = judged.set,
            .judged_rows = rows_.size(),
            .metric = options.metric};
    for (HistoryPoint& point : run_.history) point.seconds += setup_seconds();
    if (!run_.diverged()) snapshots_.end_with(summary.progress, result_.trained.weights);
  }

  Run trial() && {
    if (run_.diverged()) return std::move(run_);
    end_curve(evaluate(result_.trained, result_.trained.weights, examples_, rows_, bench_.pool));
    find_target();
    return std::move(run_);
  }

  Run whole() && {
    if (options_.folds && !run_.diverged()) run_folds();
    const Stopwatch clock;
    if (!run_.diverged()) {
      for (const auto& [set, metrics] : named_metrics(result_)) {
        run_.figures[set] = figures_of(*metrics);
        if (set != run_.judged_on) continue;
        if (options_.metric) require_metric(*options_.metric, *metrics, "the rows to judge on");
        if (!options_.folds) trace_curve();
        end_curve(*metrics);
        run_.figures["guessing"] = guessing_figures(*metrics);
      }
      find_target();
      data_.preprocessor.task() == Task::kTagging ? tag_sample() : judge_scores();
      const std::vector<float> codes = class_codes(data_.preprocessor);
      for (float& predicted : codes.empty() ? std::span<float>() : run_.predictions) {
        predicted = codes[static_cast<std::size_t>(predicted)];
      }
      // A seed that picks the rows also decides the encoding, and so what each weight means.
      const TrainOptions& options = result_.options;
      const bool same_rows =
          options.validation.value_or(0) == 0 && options.train_rows.value_or(kAllRows) == kAllRows;
      if (bench_.design.seeds > 1 && same_rows && result_.trained.model->is_convex()) {
        run_.sketch = sketch_of(result_.trained.weights, kSketchSize);
      }
    }
    if (bench_.design.noise_scale) measure_noise();
    run_.eval_seconds = result_.eval_seconds += clock.seconds();
    Json details = to_json(result_);
    details.erase("history");  // The run keeps its own, with times.
    run_.details = to_text(details);
    return std::move(run_);
  }

 private:
  RunSettings settings(bool is_trial) {
    RunSettings settings = {.skip_evaluation = is_trial, .on_progress = bench_.on_progress};
    if (!is_trial || bench_.design.has_target()) settings.watcher = &snapshots_;
    settings.on_start = [this](const TrainedModel& trained, const TrainOptions& /*options*/) {
      snapshots_.start_from(trained.weights);
    };
    return settings;
  }

  void run_folds() try {
    const std::vector<Fold> folds = plan_folds(bench_.source, data_, options_, bench_.pool);
    result_.cross_validation =
        cross_validate(bench_.source, data_, folds, options_, result_.trained, bench_.pool,
                       {.on_progress = bench_.on_progress});
    if (!result_.cross_validation) throw Interruption();
    if (options_.decision.needs_rows()) tune_threshold(folds);
    rows_ = result_.cross_validation->scores->rows();
    run_.judged_rows = rows_.size();
  } catch (const DivergedFold&) {
    run_.stop_reason = result_.summary.stop_reason = StopReason::kDiverged;
    result_.train = result_.validation = result_.test = std::nullopt;
  }

  void tune_threshold(std::span<const Fold> folds) {
    CrossValidation& folded = result_.cross_validation.value();
    choose_threshold(result_.trained, options_.decision.threshold.value(), folded.metrics,
                     "the cross-validated rows");
    measure_folds(folded, data_, folds, result_.trained, bench_.pool);
    for (std::optional<Metrics>* set : {&result_.train, &result_.validation, &result_.test}) {
      if (*set) *set = at_new_threshold(std::move(**set), result_.trained);
    }
  }

  void judge_scores() {
    const TrainedModel& trained = result_.trained;
    std::shared_ptr<Scorer> scorer;
    if (result_.cross_validation) scorer = result_.cross_validation->scores;
    if (!scorer) scorer = trained.model->scorer(trained.weights);
    run_.fine_scores = fine_scores_of(trained, *scorer, run_.rows, examples_, rows_, bench_.pool);
    // These are means of the errors that the run keeps.
    const Figure score = run_.score();
    const bool is_plain = score.key == "accuracy" || score.key == "inertia" ||
                          (score.key == "rmse" && trained.model->outputs() == 1);
    if (!is_plain && !run_.fine_scores.contains(score.key))
      run_.fine_scores[score.key] =
          jackknife_score(score, trained, *scorer, examples_, rows_, bench_.pool);
    predict_sample(*scorer);
  }

  // The trainer's clock leaves out choosing and initialising the model.
  double setup_seconds() const { return result_.train_seconds - result_.summary.progress.seconds; }
  std::size_t last() const { return snapshots_.all().size() - 1; }
  const Progress& moment(std::size_t index) const { return snapshots_.all()[index].progress; }

  CurvePoint point_of(const Progress& at, const Metrics& metrics) const {
    // A sample of the rows may lack a class, and with it the metric.
    const std::optional<Figure> score = figure_for(options_.metric, figures_of(metrics));
    return {at.samples_seen, at.updates, at.seconds + setup_seconds(), metrics.loss,
            score ? score->value : NAN};
  }

  CurvePoint point_at(const Snapshot& snapshot, std::span<const RowIndex> rows) const {
    return point_of(snapshot.progress,
                    evaluate(result_.trained, snapshot.weights, examples_, rows, bench_.pool));
  }

  void end_curve(const Metrics& metrics) {
    run_.curve.push_back(point_of(moment(last()), metrics));
    if (metrics.classes.empty()) return;
    run_.unknown_class_count = static_cast<double>(std::max(metrics.tokens, metrics.rows));
    for (const ClassMetrics& one : metrics.classes) {
      run_.unknown_class_count -= run_.class_counts.emplace_back(one.rows);
    }
  }

  // Up to `count` snapshots between the first and `end`, in an order of which any start covers the
  // run: each halves the widest gap. Gaps go by the root of the examples seen, as early ones
  // matter.
  std::vector<std::size_t> spread_before(std::size_t end, std::size_t count) const {
    const auto place = [&](std::size_t i) { return std::sqrt(moment(i).samples_seen); };
    std::vector<std::size_t> chosen;
    std::vector<double> room(end);  // From each snapshot to the nearest that is taken.
    for (std::size_t i = 0; i < end; ++i) room[i] = std::min(place(i), place(end) - place(i));
    while (chosen.size() < count && chosen.size() + 1 < end) {
      const std::size_t next = std::max_element(room.begin(), room.end()) - room.begin();
      chosen.push_back(next);
      for (std::size_t i = 0; i < end; ++i) {
        room[i] = std::min(room[i], std::abs(place(i) - place(next)));
      }
    }
    return chosen;
  }

  // All but the last point. If few would fit into the time allowed, they use a sample of the rows.
  void trace_curve() {
    const Stopwatch clock;
    const double copying = only_for_curve_ ? snapshots_.seconds() : 0;
    const double allowed = kCurveShare * run_.train_seconds - copying;
    const double row_seconds = (result_.eval_seconds - result_.summary.observer_seconds) /
                               static_cast<double>(data_.rows.size() + data_.test_rows.size());
    const std::vector<RowIndex> rows = spread_sample(
        rows_, static_cast<std::size_t>(std::clamp<double>(
                   allowed / kWantedCurvePoints / row_seconds, kLeastCurveRows, limits::kRows)));
    double cost = row_seconds * static_cast<double>(rows.size());
    for (const std::size_t index : spread_before(last(), kMostCurvePoints)) {
      const double before = clock.seconds();
      if (before + cost > allowed) break;
      run_.curve.push_back(point_at(snapshots_.all()[index], rows));
      cost = clock.seconds() - before;
    }
    std::sort(run_.curve.begin(), run_.curve.end(),
              [](const CurvePoint& a, const CurvePoint& b) { return a.updates < b.updates; });
    run_.curve_seconds = clock.seconds() + copying;
  }

  bool meets_target(const CurvePoint& point) const {
    const Design& design = bench_.design;
    return design.target_loss ? point.loss <= *design.target_loss
                              : point.score >= *design.target_accuracy;
  }

  // Notes the point as the one at the target, if it meets it.
  bool try_point(const CurvePoint& point) {
    if (meets_target(point)) run_.at_target = point;
    return meets_target(point);
  }

  // By bisection, among snapshots that lie between a miss and a hit. Returns how many come before
  // the crossing.
  std::size_t find_crossing(std::span<const Snapshot> between) {
    std::size_t first = 0;
    for (std::size_t end = between.size(); first < end;) {
      const std::size_t middle = (first + end) / 2;
      if (try_point(point_at(between[middle], rows_))) {
        end = middle;
      } else {
        first = middle + 1;
      }
    }
    return first;
  }

  // Finds the first of a few checks that meets the target, and then a crossing before it.
  void find_target() {
    if (!bench_.design.has_target()) return;
    const std::span<const Snapshot> all = snapshots_.all();
    std::vector<std::size_t> checks = spread_before(last(), kTargetChecks - 1);
    checks.push_back(last());
    std::sort(checks.begin(), checks.end());
    const auto met = std::find_if(checks.begin(), checks.end(), [&](std::size_t index) {
      return try_point(index == last() ? run_.curve.back() : point_at(all[index], rows_));
    });
    if (met == checks.end()) return;
    const std::size_t first = std::min(met == checks.begin() ? 1 : met[-1] + 1, *met);
    target_index_ = first + find_crossing(all.subspan(first, *met - first));
    if (snapshots_.were_thinned() && *target_index_ > 0) {
      narrow_crossing(moment(*target_index_ - 1).samples_seen);
    }
  }

  // A large model leaves room for few snapshots. A run repeats exactly, so this makes it again with
  // all of them between the last miss and the hit, until they are as close as a small model's.
  void narrow_crossing(std::uint64_t missed_at) {
    while (true) {
      const CurvePoint hit = *run_.at_target;
      SnapshotsBetween closer(missed_at, hit.samples_seen, result_.trained.weights.size());
      bool interrupted = false;
      const auto on_progress = [&](const Progress& progress) {
        interrupted = bench_.on_progress && !bench_.on_progress(progress);
        // A run that backed off passes the hit more than once, and the last time counts.
        return !interrupted &&
               (progress.samples_seen < hit.samples_seen || result_.summary.back_offs > 0);
      };
      train(data_, options_, bench_.pool,
            {.skip_evaluation = true, .watcher = &closer, .on_progress = on_progress});
      if (interrupted) throw Interruption();
      const std::size_t misses = find_crossing(closer.all());
      run_.at_target->seconds = std::min(run_.at_target->seconds, hit.seconds);
      if (closer.all().empty() || !closer.were_thinned()) return;
      if (misses > 0) missed_at = closer.all()[misses - 1].progress.samples_seen;
    }
  }

  void tag_sample() {
    const auto& sequences = std::get<Sequences>(examples_.features);
    for (const RowIndex row : spread_sample(rows_, kTaggedSentences)) {
      const Tagging tagging =
          tag_sentences(result_.trained, sequences, {&row, 1}, false, bench_.pool);
      run_.predictions.insert(run_.predictions.end(), tagging.tags.begin(), tagging.tags.end());
    }
  }

  void predict_sample(Scorer& scorer) {
    const Model& model = *result_.trained.model;
    const Task task = data_.preprocessor.task();
    const Decider decider(result_.trained);
    const auto add = [&](std::span<const float> scores, RowIndex row) {
      const bool numeric = task == Task::kRegression;
      const float predicted = numeric ? scores[0] : static_cast<float>(decider.choose(scores));
      run_.predictions.push_back(predicted);
      run_.errors.push_back(static_cast<float>(
          numeric                     ? std::pow(predicted - examples_.targets[row], 2)
          : task == Task::kClustering ? 2 * model.loss(scores, examples_, row)
                                      : predicted != static_cast<float>(examples_.classes[row])));
    };
    for_each_scored_block(scorer, model.outputs(), examples_, spread_sample(rows_, kPredictedRows),
                          bench_.pool,
                          [&](std::span<const RowIndex> block, std::span<float> scores) {
                            for (std::size_t i = 0; i < block.size(); ++i) {
                              add(scores.subspan(i * model.outputs(), model.outputs()), block[i]);
                            }
                          });
  }

  // Up to the target, if the run reached one.
  void measure_noise() {
    const TrainOptions& options = result_.options;
    const Examples examples = spoil(data_.examples, data_.rows, data_.preprocessor.classes().size(),
                                    options.spoil, run_.seed, data_.preprocessor.fields());
    const auto objective = result_.trained.model->objective(examples, bench_.pool);
    run_.batch_variance = batch_variance(*objective, snapshots_.all().front().weights, data_.rows,
                                         options.trainer.batch_size.value_or(1), run_.seed);
    if (run_.diverged()) return;
    const std::size_t end = target_index_.value_or(last());
    std::vector<std::size_t> chosen = spread_before(end, kNoisePoints - 2);
    chosen.insert(chosen.end(), {0, end});
    std::sort(chosen.begin(), chosen.end());
    for (const std::size_t index : chosen) {
      run_.noise.push_back({moment(index).samples_seen, moment(index).updates,
                            noise_scale(*objective, snapshots_.all()[index].weights, data_.rows,
                                        options.trainer.penalty(), run_.seed + index)});
    }
  }

  const Bench& bench_;
  const TrainOptions& options_;  // As asked for.
  const PreparedData& data_;
  const Examples& examples_;  // Those to judge by.
  std::span<const RowIndex> rows_;
  bool only_for_curve_;  // Else the snapshots decide results, which the clock must not.
  Snapshots snapshots_;
  TrainResult result_;
  Run run_;
  std::optional<std::size_t> target_index_;
};

}  // namespace

Run measured_run(const Bench& bench, const TrainOptions& options) {
  return Measurement(bench, options, judged_rows_of(bench.data, options.folds.has_value()), false)
      .whole();
}

Run trial_run(const Bench& bench, const TrainOptions& options) {
  return Measurement(bench, options, judged_rows_of(bench.data, false), true).trial();
}

}  // namespace schuss::study

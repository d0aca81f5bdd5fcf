#include "schuss/study/study.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <set>

#include "schuss/base/fingerprint.h"
#include "schuss/base/stopwatch.h"
#include "schuss/study/baseline.h"
#include "schuss/study/preparations.h"
#include "schuss/study/tuning.h"

namespace schuss::study {
namespace {

class Conductor {
 public:
  Conductor(const TrainingData& data, const Design& design, const Hooks& hooks, ThreadPool& pool)
      : source_(data),
        design_(design),
        hooks_(hooks),
        threads_each_(pool.threads() / static_cast<int>(design.jobs)),
        study_{design, data.train.source},
        preparations_(data, design, pool) {
    if (threads_each_ == 0) {
      throw UsageError(
          "--jobs {} needs as many threads, or the runs' times would be wrong; there "
          "are {}",
          design.jobs, pool.threads());
    }
    for (Choices& choices : choices_of(design))
      study_.configurations.push_back({std::move(choices)});
    tunings_ = std::vector<Tuning>(study_.configurations.size());
  }

  Study conduct(ThreadPool& pool) && {
    for (const Configuration& configuration : study_.configurations) check(configuration, pool);
    if (hooks_.on_checked) hooks_.on_checked();
    if (design_.jobs == 1) {
      work(pool);
    } else {
      ThreadPool(static_cast<int>(design_.jobs)).run(design_.jobs, [&](std::size_t, int) {
        ThreadPool own(threads_each_);
        work(own);
      });
    }
    if (!stopped_ && (!hooks_.takes || hooks_.takes({}))) add_baseline(pool);
    study_.prepare_seconds = preparations_.seconds();
    study_.interrupted = stopped_;
    return std::move(study_);
  }

 private:
  struct Tuning {
    std::mutex mutex;
    std::optional<OptionValues> values;
  };

  void check(const Configuration& configuration, ThreadPool& pool) {
    const TrainOptions options = options_of(design_, configuration.choices);
    const auto prepared = preparations_.get(options, pool);
    check_fit(prepared->data, options, pool);
    if (options.folds) plan_folds(source_, prepared->data, options, pool);
    if (design_.target_accuracy && prepared->data.preprocessor.classes().empty()) {
      throw UsageError("--target-accuracy needs classes; use --target-loss");
    }
    for (const std::string& notice : prepared->data.notices) tell_once(notice);
  }

  void tell_once(const std::string& notice) {
    if (notices_.insert(notice).second && hooks_.on_notice) hooks_.on_notice(notice);
  }

  // A short study can spare a few seconds more, and a long one as many as it took.
  double seconds_for_baseline() const {
    constexpr double kLeastSeconds = 5;
    if (design_.baseline == "always") return HUGE_VAL;
    double seconds = 0;
    for (const Configuration& configuration : study_.configurations) {
      for (const Run& run : configuration.runs) seconds += run.train_seconds + run.tuning_seconds;
    }
    return std::max(seconds, kLeastSeconds);
  }

  void add_baseline(ThreadPool& pool) {
    const std::optional<TrainOptions> options = baseline_options(design_);
    const auto tell = [&](const std::string& notice) {
      if (hooks_.on_notice) hooks_.on_notice(notice);
    };
    if (!options && design_.baseline == "always")
      tell(
          "there is no baseline: the defaults are among the runs, or cannot be compared with them");
    if (!options) return;
    const Job job = {.number = study_.configurations.size() * design_.seeds};
    const auto on_progress = [&](const Progress& progress) {
      return !hooks_.on_progress || hooks_.on_progress(job, progress);
    };
    try {
      const auto prepared = preparations_.get(*options, pool);
      const Bench bench = {design_, source_, prepared->data, pool, on_progress};
      if (std::optional<Run> run = baseline_run(bench, *options, seconds_for_baseline())) {
        study_.baseline = {{}, {std::move(*run)}};
      } else {
        tell("the defaults would take longer than the study; --baseline always compares with them");
      }
    } catch (const Interruption&) {
      stopped_ = true;
    } catch (const Error& error) {  // It must not cost the study its results.
      tell(fmt::format("there is no comparison with the defaults: {}", error.what()));
    }
  }

  void work(ThreadPool& pool) try {
    const std::size_t configurations = study_.configurations.size();
    for (std::size_t number = 0;
         !stopped_ && (number = next_++) < configurations * design_.seeds;) {
      perform({number, number % configurations, number / configurations}, pool);
    }
  } catch (const Interruption&) {
    stopped_ = true;
  } catch (...) {
    stopped_ = true;
    throw;
  }

  void perform(const Job& job, ThreadPool& pool) {
    std::unique_lock lock(mutex_);
    if (hooks_.takes && !hooks_.takes(job)) return;
    const Choices& choices = study_.configurations[job.configuration].choices;
    const TrainOptions options = options_of(design_, choices, job.seed_index);
    const auto prepared = preparations_.get(options, pool);
    std::optional<Run> run = recall(options, *prepared);
    const bool is_new = !run;
    if (is_new && hooks_.on_start) {
      hooks_.on_start(
          job, fmt::format("{}, seed {}", configuration_name(choices), options.trainer.seed));
    }
    lock.unlock();

    if (is_new) {
      run = make_run(job, options, prepared->data, pool);
      run->key = key_of(SCHUSS_VERSION, options, *prepared);
    } else {
      const std::lock_guard tuning(tunings_[job.configuration].mutex);
      tunings_[job.configuration].values = run->tuned;
    }
    run->configuration = job.configuration;
    run->seed_index = job.seed_index;

    lock.lock();
    if (is_new && hooks_.on_finish) hooks_.on_finish(*run);
    study_.add(std::move(*run));
  }

  Run make_run(const Job& job, TrainOptions options, const PreparedData& data, ThreadPool& pool) {
    const auto on_progress = [&](const Progress& progress) {
      const std::lock_guard lock(mutex_);
      return !stopped_ && (!hooks_.on_progress || hooks_.on_progress(job, progress));
    };
    Tuning& tuning = tunings_[job.configuration];
    std::unique_lock tuning_lock(tuning.mutex);
    double tuning_seconds = 0;
    if (!tuning.values) {  // With the first seed, whichever run comes to it.
      const TrainOptions first =
          options_of(design_, study_.configurations[job.configuration].choices);
      const auto prepared = job.seed_index > 0 ? preparation_for(first, pool) : nullptr;
      const Stopwatch clock;
      tuning.values =
          tune({design_, source_, prepared ? prepared->data : data, pool, on_progress}, first);
      if (!tuning.values->empty()) tuning_seconds = clock.seconds();
    }
    const OptionValues tuned = *tuning.values;
    tuning_lock.unlock();

    set_options(options, tuned);
    Run run = measured_run({design_, source_, data, pool, on_progress}, options);
    run.tuned = tuned;
    run.tuning_seconds = tuning_seconds;
    return run;
  }

  std::shared_ptr<const Preparation> preparation_for(const TrainOptions& options,
                                                     ThreadPool& pool) {
    const std::lock_guard lock(mutex_);
    return preparations_.get(options, pool);
  }

  std::optional<Run> recall(const TrainOptions& options, const Preparation& prepared) {
    if (!hooks_.recall) return std::nullopt;
    for (const std::string_view release : {SCHUSS_VERSION, "0.1.0"}) {
      std::optional<Run> run = hooks_.recall(key_of(release, options, prepared));
      if (!run) continue;
      if (release != SCHUSS_VERSION) {
        tell_once(fmt::format(
            "some runs are from release {}, whose defaults and speed differ; for a fair "
            "comparison, start again in a new folder",
            release));
      }
      return run;
    }
    return std::nullopt;
  }

  // Times are part of a run, so the release and the threads are part of its key.
  std::string key_of(std::string_view release, const TrainOptions& options,
                     const Preparation& prepared) const {
    Fingerprint sum;
    sum.add(fmt::format("{} {} {} {} {} {} {} {}", release, prepared.fingerprint, threads_each_,
                        design_.seeds > 1, design_.fair, design_.noise_scale,
                        design_.target_loss.value_or(-1), design_.target_accuracy.value_or(-1)));
    for (const auto& [name, value] : values_of(options)) sum.add(fmt::format("{}={}", name, value));
    return sum.hex();
  }

  const TrainingData& source_;
  const Design& design_;
  const Hooks& hooks_;
  int threads_each_;
  std::vector<Tuning> tunings_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> stopped_ = false;

  std::mutex mutex_;  // For the hooks and all below. A Tuning's is never taken while it is held.
  Study study_;
  Preparations preparations_;
  std::set<std::string> notices_;
};

}  // namespace

void Study::add(Run run) {
  std::vector<Run>& runs = configurations.at(run.configuration).runs;
  const auto later = std::find_if(runs.begin(), runs.end(), [&](const Run& other) {
    return other.seed_index > run.seed_index;
  });
  runs.insert(later, std::move(run));
}

std::size_t Study::finished_runs() const {
  std::size_t count = 0;
  for (const Configuration& configuration : configurations) count += configuration.runs.size();
  return count;
}

Study run_study(const TrainingData& data, const Design& design, ThreadPool& pool,
                const Hooks& hooks) {
  return Conductor(data, design, hooks, pool).conduct(pool);
}

}  // namespace schuss::study

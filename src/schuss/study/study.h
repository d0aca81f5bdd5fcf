// Makes the runs of a design. summary.h and files.h turn the result into tables and a report.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schuss/io/sources.h"
#include "schuss/study/design.h"
#include "schuss/study/run.h"
#include "schuss/train/trainer.h"

namespace schuss::study {

struct Configuration {
  Choices choices;
  std::vector<Run> runs;  ///< In the order of their seeds. An unfinished study may have none.
};

struct Study {
  Design design;
  std::string source;  ///< The name of the training data.
  std::vector<Configuration> configurations;
  double prepare_seconds = 0;  ///< Preprocessing, which the runs share.
  bool interrupted = false;
  /// One run of the defaults, with no choices: see baseline.h.
  std::optional<Configuration> baseline;

  /// Puts a run in its place, such as one that another process made.
  void add(Run run);
  std::size_t finished_runs() const;
};

/// Which run is meant. They are numbered from 0 seed by seed, so the first few cover every
/// configuration. The baseline has the number after the last.
struct Job {
  std::size_t number;
  std::size_t configuration;
  std::uint64_t seed_index;
};

/// How the caller takes part. Anything may be left empty. Calls never overlap, but with several
/// jobs at once they come from several threads.
struct Hooks {
  /// Whether this process is to make the run. Each process tunes the configurations that it has a
  /// run of, so it is best to share out whole configurations if the study is fair or has a budget
  /// of time.
  std::function<bool(const Job&)> takes;
  /// A finished run with this key, to use instead of making it again.
  std::function<std::optional<Run>(const std::string& key)> recall;

  std::function<void(const std::string&)> on_notice;
  /// Once every configuration is known to fit the data, before any run.
  std::function<void()> on_checked;
  /// Before a run, with a description such as "batch-size=64, seed 1".
  std::function<void(const Job&, const std::string&)> on_start;
  /// During runs and trials. Returning false interrupts the study.
  std::function<bool(const Job&, const Progress&)> on_progress;
  std::function<void(const Run&)> on_finish;
};

/// Runs go one at a time on all of the pool's threads, or `design.jobs` at a time on equal shares
/// of them, so their times compare. Throws before the first if a configuration does not fit the
/// data. A configuration that diverges is a result.
Study run_study(const TrainingData& data, const Design& design, ThreadPool& pool,
                const Hooks& hooks = {});

}  // namespace schuss::study

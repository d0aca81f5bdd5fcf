// Keeps a study's finished runs on disk until the study is complete, so that it can carry on.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "schuss/study/study.h"

namespace schuss::study {

/// A file for each rank, with a line for each run. A rank writes only its own file but recalls from
/// all, so a study can carry on with another number of ranks.
///
/// Runs are found by their key, so those of other data or options are never used, and never lost
/// either. A line that a crash cut short is ignored, and its run is repeated.
class Journal {
 public:
  explicit Journal(std::filesystem::path folder, std::size_t rank = 0);

  /// Of the runs that were there when it was opened.
  std::optional<Run> recall(const std::string& key) const;
  void keep(const Run& run) const;
  /// Removes the study's runs, and each file that has no others. For one rank to call, when all
  /// have finished.
  void forget(const Study& study) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path own_file_;
  std::map<std::string, Run> earlier_;
};

}  // namespace schuss::study

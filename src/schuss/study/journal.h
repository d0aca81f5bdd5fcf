// Keeps a study's finished runs on disk until the study is complete, so that it can carry on.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "schuss/study/run.h"

namespace schuss::study {

/// A line for each run. Runs are found by their key, so those of other data or options are never
/// used, and never lost either. A line that a crash cut short is ignored, and its run is repeated.
class Journal {
 public:
  explicit Journal(std::filesystem::path path);

  std::optional<Run> recall(const std::string& key);
  void keep(const Run& run);

  /// Forgets the runs that were recalled or kept. The file goes if it holds no others.
  void close();

 private:
  std::filesystem::path path_;
  std::map<std::string, Run> earlier_;
  std::set<std::string> recalled_;
};

}  // namespace schuss::study

// A study whose runs are spread over ranks. Each run is made by one rank alone.
#pragma once

#include <filesystem>
#include <vector>

#include "schuss/base/communicator.h"
#include "schuss/study/journal.h"
#include "schuss/study/study.h"

namespace schuss::study {

/// For Hooks::takes.
bool falls_to(const Job& job, const Design& design, const Communicator& ranks);

/// Gives the first rank's study the runs of all the others.
void gather_runs(Study& study, Communicator& ranks);

/// A journal for each rank, in one folder. A rank writes only its own but recalls from all, so a
/// study can carry on with another number of ranks.
class Journals {
 public:
  Journals(std::filesystem::path folder, std::size_t rank);

  std::optional<Run> recall(const std::string& key);
  void keep(const Run& run) { journals_.front().keep(run); }
  /// Forgets the study's runs in all journals. For one rank to call, when all have finished.
  void close(const Study& study) const;

 private:
  std::vector<Journal> open_all() const;

  std::filesystem::path folder_;
  std::vector<Journal> journals_;  // This rank's comes first.
};

}  // namespace schuss::study

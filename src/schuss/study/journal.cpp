#include "schuss/study/journal.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"

namespace schuss::study {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> journal_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    std::string name = file.path().filename();
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    if (name == "finished-runs.txt" || name == "finished-runs-.txt") files.push_back(file);
  }
  return files;
}

std::map<std::string, Run> runs_in(const fs::path& path) {
  std::map<std::string, Run> runs;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    try {
      const Run run = decode_run(trim(line));
      runs[run.key] = run;
    } catch (const Error&) {
      continue;
    }
  }
  return runs;
}

}  // namespace

Journal::Journal(fs::path folder, std::size_t rank)
    : folder_(std::move(folder)),
      own_file_(folder_ /
                (rank > 0 ? fmt::format("finished-runs-{}.txt", rank) : "finished-runs.txt")) {
  for (const fs::path& file : journal_files(folder_)) earlier_.merge(runs_in(file));
}

std::optional<Run> Journal::recall(const std::string& key) const {
  return earlier_.contains(key) ? std::optional(earlier_.at(key)) : std::nullopt;
}

void Journal::keep(const Run& run) const {
  // The break comes first, to end any line that was cut short.
  if (!(std::ofstream(own_file_, std::ios::app) << '\n' << encode_run(run) << std::flush)) {
    throw Error("cannot write {}: {}", printable(own_file_.string()), std::strerror(errno));
  }
}

void Journal::forget(const Study& study) const {
  for (const fs::path& file : journal_files(folder_)) {
    std::map<std::string, Run> others = runs_in(file);
    for (const Configuration& configuration : study.configurations) {
      for (const Run& run : configuration.runs) others.erase(run.key);
    }
    std::string lines;
    for (const auto& [key, run] : others) lines += "\n" + encode_run(run);
    if (lines.empty()) {
      fs::remove(file);
    } else {
      write_file(file, lines);
    }
  }
}

}  // namespace schuss::study

#include "schuss/study/journal.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "schuss/base/text.h"
#include "schuss/io/atomic_file.h"

namespace schuss::study {

Journal::Journal(std::filesystem::path path) : path_(std::move(path)) {
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) {
    try {
      const Run run = decode_run(trim(line));
      earlier_[run.key] = run;
    } catch (const Error&) {
      continue;
    }
  }
}

std::optional<Run> Journal::recall(const std::string& key) {
  if (!earlier_.contains(key)) return std::nullopt;
  recalled_.insert(key);
  return earlier_.at(key);
}

void Journal::keep(const Run& run) {
  // The break comes first, to end any line that was cut short.
  if (!(std::ofstream(path_, std::ios::app) << '\n' << encode_run(run) << std::flush)) {
    throw Error("cannot write {}: {}", printable(path_.string()), std::strerror(errno));
  }
}

void Journal::close() {
  std::string others;
  for (const auto& [key, run] : earlier_) {
    if (!recalled_.contains(key)) others += "\n" + encode_run(run);
  }
  if (others.empty()) {
    std::filesystem::remove(path_);
  } else {
    write_file(path_, others);
  }
}

}  // namespace schuss::study

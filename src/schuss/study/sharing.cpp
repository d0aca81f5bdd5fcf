#include "schuss/study/sharing.h"

#include "schuss/base/text.h"

namespace schuss::study {
namespace {

constexpr std::string_view kJournalStem = "finished-runs";

}  // namespace

// An arm that is tuned stays on one rank, so that all its seeds get the same tuning.
bool falls_to(const Job& job, const Design& design, const Communicator& ranks) {
  const bool tuned = design.fair || design.base.trainer.time_limit;
  return (tuned ? job.arm : job.number) % ranks.size() == ranks.rank();
}

void gather_runs(Study& study, Communicator& ranks) {
  if (ranks.size() == 1) return;
  study.interrupted = ranks.any(study.interrupted);
  std::string lines;
  for (const Arm& arm : study.arms) {
    for (const Run& run : arm.runs) lines += encode_run(run) + '\n';
  }
  std::vector<Communicator::Bytes> outgoing(ranks.size());
  if (!ranks.is_first()) outgoing.front() = std::as_bytes(std::span(lines));
  for (const Array<std::byte>& bytes : ranks.exchange(outgoing)) {
    for (const std::string& line :
         split({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, '\n')) {
      if (!line.empty()) study.add(decode_run(line));
    }
  }
}

Journals::Journals(std::filesystem::path folder, std::size_t rank)
    : folder_(std::move(folder)), journals_(open_all()) {
  const std::string number = rank > 0 ? fmt::format("-{}", rank) : "";
  journals_.emplace(journals_.begin(), folder_ / fmt::format("{}{}.txt", kJournalStem, number));
}

std::optional<Run> Journals::recall(const std::string& key) {
  for (Journal& journal : journals_) {
    if (std::optional<Run> run = journal.recall(key)) return run;
  }
  return std::nullopt;
}

void Journals::close(const Study& study) const {
  for (Journal& journal : open_all()) {
    for (const Arm& arm : study.arms) {
      for (const Run& run : arm.runs) journal.recall(run.key);
    }
    journal.close();
  }
}

std::vector<Journal> Journals::open_all() const {
  std::vector<Journal> journals;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    std::string name = entry.path().filename();
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    if (name == fmt::format("{}.txt", kJournalStem) ||
        name == fmt::format("{}-.txt", kJournalStem)) {
      journals.emplace_back(entry.path());
    }
  }
  return journals;
}

}  // namespace schuss::study

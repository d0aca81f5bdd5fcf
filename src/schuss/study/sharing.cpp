#include "schuss/study/sharing.h"

#include <algorithm>

#include "schuss/base/text.h"

namespace schuss::study {

// A configuration that is tuned stays on one rank, so that all its seeds get the same tuning.
bool falls_to(const Job& job, const Design& design, const Communicator& ranks) {
  const bool tuned = design.fair || design.base.trainer.time_limit ||
                     std::ranges::count(design.variations, "time-limit", &Variation::option) > 0;
  return (tuned ? job.configuration : job.number) % ranks.size() == ranks.rank();
}

void gather_runs(Study& study, Communicator& ranks) {
  if (ranks.size() == 1) return;
  study.interrupted = ranks.any(study.interrupted);
  std::string lines;
  for (const Configuration& configuration : study.configurations) {
    for (const Run& run : configuration.runs) lines += encode_run(run) + '\n';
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

}  // namespace schuss::study

#include "command.h"

#include <algorithm>
#include <map>
#include <thread>

#include "ranks.h"
#include "schuss/base/limits.h"
#include "schuss/base/memory.h"
#include "schuss/base/resources.h"
#include "schuss/base/text.h"
#include "schuss/base/thread_pool.h"
#include "schuss/kernels/instruction_set.h"

namespace schuss::cli {

Commands all_commands() {
  Commands commands;
  for (const auto make : {
           make_train_command,
           make_eval_command,
           make_predict_command,
           make_explain_command,
           make_study_command,
           make_audit_command,
           make_info_command,
           make_export_command,
           make_data_command,
           make_kinetics_simulate_command,
           make_kinetics_fit_command,
           make_detect_train_command,
           make_detect_calibrate_command,
           make_detect_eval_command,
           make_detect_score_command,
           make_detect_incidents_command,
           make_completion_command,
           make_reference_command,
       }) {
    commands.push_back(make());
  }
  return commands;
}

std::string topic_of(const std::string& group) {
  const std::map<std::string, std::string> topics = {
      {"data", "Public data sets"},
      {"detect", "Intrusion detection in network flows"},
      {"kinetics", "Stochastic reaction networks"}};
  return topics.at(group);
}

OptionGroup MachineOptions::describe() {
  Syntax<std::string> set = syntax::text("NAME");
  set.rule = join(kernels::instruction_sets(), ", ");
  return {"Machine",
          {{"threads", threads, syntax::integer(1, limits::kThreads),
            "Threads to use; all cores by default. The result does not depend on it"},
           {"instruction-set", instruction_set, set,
            "avx512, avx2, sse4, neon or portable; by default $SCHUSS_INSTRUCTION_SET, or else the "
            "best that the machine has"}}};
}

int MachineOptions::apply() const {
  if (instruction_set) kernels::use_instruction_set(lower_case(*instruction_set));
  if (threads || ranks().neighbours() == 1) return static_cast<int>(threads.value_or(0));
  const auto share = static_cast<int>(std::thread::hardware_concurrency() / ranks().neighbours());
  return std::clamp(share, 1, available_cores());
}

Option memory_option(std::optional<std::uint64_t>& field) {
  return {"memory", field, memory_size_syntax(),
          "A ceiling for each process, such as 256M; larger data streams from disk. By default, "
          "what is free"};
}

MemoryPlan plan_memory(std::optional<std::uint64_t> ceiling) {
  const std::size_t own = ceiling ? *ceiling : available_memory() / ranks().neighbours();
  // Ranks must cut their rows alike, so the least counts for all.
  std::vector<double> all(ranks().size());
  all[ranks().rank()] = static_cast<double>(std::max<std::size_t>(own, 1 << 20));
  ranks().sum(all);
  return MemoryPlan(static_cast<std::size_t>(std::ranges::min(all)));
}

Option json_option(bool& field) {
  return {"json", field, syntax::flag(), "Print one JSON object in place of the table"};
}

}  // namespace schuss::cli

// A command says what it takes, and runs. Only main.cpp knows the library that parses arguments.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/stream/memory_plan.h"

namespace schuss::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kInterrupted = 130;

/// A required positional argument or, if its name starts with dashes, an option that may be
/// repeated.
struct Argument {
  std::string name;
  std::string help;
  std::variant<std::string*, std::vector<std::string>*> value;
  std::string placeholder = {};
  std::vector<std::string> suggestions = {};  ///< Values for a shell to complete.
};

struct Description {
  std::string name;  ///< One word, or two for a command within a group, such as "data get".
  std::string summary;
  std::vector<Argument> arguments;
  std::vector<OptionGroup> groups;
  std::vector<std::string> examples;
  /// The options that most people need, with which the help opens.
  std::vector<std::string> most_used = {};
};

class Command {
 public:
  virtual ~Command() = default;
  /// The description is bound to the command's own fields.
  virtual Description describe() = 0;
  /// Returns the exit status.
  virtual int run() = 0;

  /// The options on the command line, without their dashes. They are set before it runs.
  std::vector<std::string> named_options;
};

using Commands = std::vector<std::unique_ptr<Command>>;
Commands all_commands();
/// What a group of commands, such as "detect", is for.
std::string topic_of(const std::string& group);

std::unique_ptr<Command> make_train_command();
std::unique_ptr<Command> make_eval_command();
std::unique_ptr<Command> make_predict_command();
std::unique_ptr<Command> make_explain_command();
std::unique_ptr<Command> make_study_command();
std::unique_ptr<Command> make_audit_command();
std::unique_ptr<Command> make_info_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_data_command();
std::unique_ptr<Command> make_kinetics_simulate_command();
std::unique_ptr<Command> make_kinetics_fit_command();
std::unique_ptr<Command> make_detect_train_command();
std::unique_ptr<Command> make_detect_calibrate_command();
std::unique_ptr<Command> make_detect_eval_command();
std::unique_ptr<Command> make_detect_score_command();
std::unique_ptr<Command> make_detect_incidents_command();
std::unique_ptr<Command> make_completion_command();
std::unique_ptr<Command> make_reference_command();

/// The options of every command that computes.
struct MachineOptions {
  std::optional<std::uint64_t> threads;
  std::optional<std::string> instruction_set;

  OptionGroup describe();
  /// Switches to the instruction set, and returns the number of threads for a ThreadPool.
  int apply() const;
};

Option json_option(bool& field);
Option memory_option(std::optional<std::uint64_t>& field);
MemoryPlan plan_memory(std::optional<std::uint64_t> ceiling);

}  // namespace schuss::cli

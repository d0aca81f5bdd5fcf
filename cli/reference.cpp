#include <map>

#include "command.h"
#include "console.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

std::string markdown_row(const std::string& term, const std::string& meaning) {
  const auto cell = [](const std::string& text) { return join(split(text, '|'), "\\|"); };
  return fmt::format("| `{}` | {} |\n", cell(std::string(trim(term))),
                     cell(join(split(meaning, '*'), "\\*")));
}

std::string option_rows(const OptionGroup& group) {
  std::string rows;
  for (const Option& option : group.options) {
    const std::optional<std::string> fallback = option.is_flag() ? std::nullopt : option.get();
    rows +=
        markdown_row(fmt::format("{}--{} {}", option.name() == "output" ? "-o, " : "",
                                 option.name(), option.placeholder()),
                     option.help() + (fallback ? fmt::format(" (default: {})", *fallback) : ""));
  }
  return rows;
}

class ReferenceCommand final : public Command {
 public:
  Description describe() override {
    return {.name = "reference",
            .summary = "Print every command and option, as Markdown",
            .examples = {"schuss reference > docs/reference.md"}};
  }

  int run() override {
    print(
        "# Commands and options\n\n`schuss reference` writes this page. Where an option shows no "
        "default, schuss chooses one to suit the model and the data.\n");
    for (const auto& command : all_commands()) print(section(command->describe()));
    return kDone;
  }

 private:
  std::string section(const Description& command) {
    constexpr const char* kHeader = "| | |\n| --- | --- |\n";
    std::string text = fmt::format("\n## schuss {}\n\n{}.\n\n```\n{}\n```\n", command.name,
                                   command.summary, join(command.examples, "\n"));
    if (!command.most_used.empty())
      text += fmt::format("\nThe most used options are `{}`.\n", join(command.most_used, "`, `"));
    if (!command.arguments.empty()) text += std::string("\n") + kHeader;
    for (const Argument& argument : command.arguments)
      text += markdown_row(argument.name + " " + argument.placeholder, argument.help);
    std::vector<std::string> shared;
    for (const OptionGroup& group : command.groups) {
      const std::string rows = option_rows(group);
      const auto [first, is_new] = first_command_with_.try_emplace(rows, command.name);
      if (is_new || group.options.size() == 1) {
        text += fmt::format("\n### {}\n\n{}{}", group.title, kHeader, rows);
      } else {
        shared.push_back(fmt::format("{} (see `{}`)", group.title, first->second));
      }
    }
    return shared.empty()
               ? text
               : fmt::format("{}\nIt also takes the options under {}.\n", text, join(shared, ", "));
  }

  std::map<std::string, std::string> first_command_with_;
};

}  // namespace

std::unique_ptr<Command> make_reference_command() { return std::make_unique<ReferenceCommand>(); }

}  // namespace schuss::cli

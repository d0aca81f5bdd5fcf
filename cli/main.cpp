#include <CLI/CLI.hpp>

#include "command.h"
#include "console.h"
#include "ranks.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* added =
      std::visit([&](auto* value) { return app.add_option(argument.name, *value, argument.help); },
                 argument.value);
  if (argument.name.starts_with("--")) {
    added->allow_extra_args(false)->option_text(argument.placeholder);
  } else {
    added->required()->option_text(" ");
  }
}

void add_option(CLI::App& app, const Option& option, const std::string& group) {
  const std::string names = (option.name() == "output" ? "-o,--" : "--") + option.name();
  if (option.is_flag()) {
    app.add_flag_callback(
           names, [option] { option.set("true"); }, option.help())
        ->group(group);
    return;
  }
  const std::optional<std::string> fallback = option.get();
  app.add_option_function<std::string>(
         names, [option](const std::string& text) { option.set(text); },
         option.help() + (fallback ? fmt::format(" (default: {})", *fallback) : ""))
      ->option_text(option.placeholder())
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->group(group);
}

CLI::App* add_command(CLI::App& root, const Description& description) {
  CLI::App* app = &root;
  for (const std::string& word : split(description.name, ' ')) {
    const auto known =
        app->get_subcommands([&](const CLI::App* other) { return other->get_name() == word; });
    app->require_subcommand(1);
    app = known.empty() ? app->add_subcommand(word, description.summary) : known.front();
  }
  app->require_subcommand(0);
  for (const Argument& argument : description.arguments) add_argument(*app, argument);
  for (const OptionGroup& group : description.groups) {
    for (const Option& option : group.options) add_option(*app, option, group.title);
  }
  app->footer("Examples:\n  " + join(description.examples, "\n  "));
  return app;
}

int run(int count, char** arguments) {
  CLI::App root("schuss trains models by stochastic gradient descent, fast, on ordinary CPUs.",
                "schuss");
  root.set_version_flag("--version", "schuss " SCHUSS_VERSION);
  root.get_formatter()->column_width(28);
  const Commands commands = all_commands();
  std::vector<CLI::App*> apps;
  for (const auto& command : commands) apps.push_back(add_command(root, command->describe()));
  root.footer(
      "Examples:\n"
      "  schuss train fashion-mnist -o model.safetensors\n"
      "  schuss study fashion-mnist --model cnn --vary batch-size=1,64,full\n"
      "  schuss train --help");

  try {
    root.parse(count, arguments);
  } catch (const CLI::Success& request) {
    return root.exit(request);
  } catch (const CLI::ParseError& error) {
    std::string command = "schuss";
    for (const CLI::App* app = &root; !app->get_subcommands().empty();) {
      app = app->get_subcommands().front();
      command += " " + app->get_name();
    }
    const std::vector<std::string> unknown = root.remaining(true);
    throw UsageError("{}; see {} --help",
                     unknown.empty() ? printable(error.what())
                                     : quote(unknown.front()) + " is not expected here",
                     command);
  }
  const auto chosen =
      std::find_if(apps.begin(), apps.end(), [](CLI::App* app) { return app->parsed(); });
  return commands[chosen - apps.begin()]->run();
}

}  // namespace
}  // namespace schuss::cli

int main(int count, char** arguments) {
  using namespace schuss::cli;
  handle_signals();
  const auto fail = [](const char* reason, int status) { return leave_ranks(status, reason); };
  try {
    // Before the arguments are parsed, so that a mistake in them is told once.
    const std::string_view command = count > 1 ? arguments[1] : "";
    if (command == "train" || command == "study") join_ranks();
    return leave_ranks(run(count, arguments));
  } catch (const schuss::UsageError& error) {
    return fail(error.what(), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; use less data or a smaller model", kFailed);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailed);
  }
}

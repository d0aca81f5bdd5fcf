#include <CLI/CLI.hpp>

#include <algorithm>

#include "command.h"
#include "console.h"
#include "ranks.h"
#include "schuss/base/spelling.h"
#include "schuss/base/text.h"
#include "schuss/report/table.h"

namespace schuss::cli {
namespace {

constexpr std::size_t kNameWidth = 28;
constexpr const char* kListType = "LIST";
constexpr const char* kMostUsed = "Most used";

// So that the help fits in 100 columns.
std::string wrapped(const std::string& help) { return report::wrapped(help, 100 - kNameWidth); }

CLI::Option* add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* added = std::visit(
      [&](auto* value) { return app.add_option(argument.name, *value, wrapped(argument.help)); },
      argument.value);
  if (argument.name.starts_with("--")) {
    added->allow_extra_args(false)->option_text(argument.placeholder);
  } else {
    added->required()->option_text(" ");
  }
  return added;
}

void add_option(CLI::App& app, const Option& option, const std::string& group) {
  const std::string names = (option.name() == "output" ? "-o,--" : "--") + option.name();
  if (option.is_flag()) {
    app.add_flag_callback(
           names, [option] { option.set("true"); }, wrapped(option.help()))
        ->group(group);
    return;
  }
  const std::optional<std::string> fallback = option.get();
  app.add_option_function<std::string>(
         names, [option](const std::string& text) { option.set(text); },
         wrapped(option.help() + (fallback ? fmt::format(" (default: {})", *fallback) : "")))
      ->option_text(option.placeholder())
      ->type_name(option.rule() == syntax::list("").rule ? kListType : "TEXT")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)  // For refuse_repetition to explain.
      ->group(group);
}

// The help lists options in the order in which they are added.
void add_options(CLI::App& app, const Description& description) {
  const auto add_those = [&](const auto& is_wanted, const std::optional<std::string>& title) {
    for (const Argument& argument : description.arguments) {
      if (is_wanted(argument.name)) add_argument(app, argument)->group(title.value_or("Options"));
    }
    for (const OptionGroup& group : description.groups) {
      for (const Option& option : group.options) {
        if (is_wanted("--" + option.name())) add_option(app, option, title.value_or(group.title));
      }
    }
  };
  const std::vector<std::string>& most_used = description.most_used;
  for (const std::string& first : most_used)
    add_those([&](const std::string& name) { return name == first; }, kMostUsed);
  app.set_help_flag("-h,--help", "Print this help message and exit")->group("Options");
  add_those([&](const std::string& name) { return std::ranges::count(most_used, name) == 0; },
            std::nullopt);
  app.footer("Examples:\n  " + join(description.examples, "\n  "));
}

CLI::App* add_command(CLI::App& root, Description description) {
  CLI::App* app = &root;
  for (const std::string& word : split(description.name, ' ')) {
    const auto known =
        app->get_subcommands([&](const CLI::App* other) { return other->get_name() == word; });
    app->require_subcommand(1);
    app = known.empty() ? app->add_subcommand(word, description.summary) : known.front();
  }
  app->require_subcommand(0);
  if (CLI::App* group = app->get_parent(); group != &root) {
    std::vector<std::string> members;
    for (const CLI::App* member : group->get_subcommands({})) members.push_back(member->get_name());
    group->description(fmt::format("{}: {}", topic_of(group->get_name()), join(members, ", ")));
  }
  // Adding the options of every command would take longer than the rest of the program's start.
  app->preparse_callback(
      [app, own = std::move(description)](std::size_t) { add_options(*app, own); });
  return app;
}

// Its commands, and its options without their dashes.
std::vector<std::string> words_of(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::App* command : app.get_subcommands({})) words.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) {
    words.insert(words.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  return words;
}

bool is_option_of_train(const std::string& word) {
  const std::unique_ptr<Command> command = make_train_command();
  CLI::App train;
  add_options(train, command->describe());
  return std::ranges::count(words_of(train), word) > 0;
}

std::string explain_unknown(const std::string& argument, const CLI::App& app) {
  std::string text = quote(argument) + " is not expected here";
  const bool is_option = argument.starts_with('-');
  std::string word = argument.substr(0, argument.find('='));
  word.erase(0, word.find_first_not_of('-'));
  const std::vector<std::string> words = words_of(app);
  if (is_option && (word == "o" || word == "output")) {
    return text + (app.get_option_no_throw("OUT") != nullptr
                       ? ": name the file to write last, without it"
                       : ": this command prints its result, so save that with > FILE");
  }
  if (is_option && std::ranges::count(words, word) == 0 && is_option_of_train(word)) {
    return text + ": it is an option of schuss train";
  }
  std::optional<std::string> meant = meant_by(word, words);
  for (const CLI::App* group : app.get_subcommands({})) {
    if (!meant && std::ranges::count(words_of(*group), argument) > 0)
      meant = group->get_name() + " " + argument;
  }
  if (!meant) return text;
  return fmt::format("{} (did you mean {}{}?)", text, app.get_subcommands({}).empty() ? "--" : "",
                     *meant);
}

void refuse_repetition(const CLI::Option& option) {
  const bool is_repeatable = option.get_expected_max() > 1;
  if (is_repeatable || option.count() <= 1) return;
  const std::string& name = option.get_single_name();
  if (option.get_expected_max() == 0) throw UsageError("--{} is given twice", name);
  throw UsageError("--{} is given twice, as {} and {}; give it once{}", name,
                   quote(option.results()[0]), quote(option.results()[1]),
                   option.get_type_name() == kListType ? ", with commas between the names" : "");
}

int run(int count, char** arguments) {
  CLI::App root("schuss trains models by stochastic gradient descent, fast, on ordinary CPUs.",
                "schuss");
  root.set_version_flag("--version", "schuss " SCHUSS_VERSION);
  root.get_formatter()->column_width(kNameWidth);
  const Commands commands = all_commands();
  std::vector<CLI::App*> apps;
  for (const auto& command : commands) apps.push_back(add_command(root, command->describe()));
  root.footer(
      "Examples:\n"
      "  schuss train fashion-mnist -o model.safetensors\n"
      "  schuss study fashion-mnist --model cnn --vary batch-size=1,64,full\n"
      "  schuss train --help");

  std::vector<std::string> words(arguments + 1, arguments + count);
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    root.parse(words);
  } catch (const CLI::Success& request) {
    return root.exit(request);
  } catch (const CLI::ParseError& error) {
    std::string command = "schuss";
    const CLI::App* app = &root;
    while (!app->get_subcommands().empty()) {
      app = app->get_subcommands().front();
      command += " " + app->get_name();
    }
    const std::vector<std::string> unknown = root.remaining(true);
    if (unknown.empty() && !app->get_subcommands({}).empty()) {
      notify(root.help());
      return kWrongUsage;
    }
    throw UsageError(
        "{}; see {} --help",
        unknown.empty() ? printable(error.what()) : explain_unknown(unknown.front(), *app),
        command);
  }
  const auto chosen =
      std::find_if(apps.begin(), apps.end(), [](CLI::App* app) { return app->parsed(); });
  Command& command = *commands[chosen - apps.begin()];
  for (const CLI::Option* option : (*chosen)->parse_order()) {
    refuse_repetition(*option);
    command.named_options.push_back(option->get_single_name());
  }
  const int status = command.run();
  return stop_is_asked() ? kInterrupted : status;
}

}  // namespace
}  // namespace schuss::cli

int main(int count, char** arguments) {
  using namespace schuss::cli;
  reserve_standard_streams();
  handle_signals();
  const auto fail = [](const char* reason, int status) { return leave_ranks(status, reason); };
  try {
    // Before the arguments are parsed, so that a mistake in them is told once.
    const std::string_view command = count > 1 ? arguments[1] : "";
    if (command == "train" || command == "study") {
      join_ranks();
    } else if (!command.starts_with('-')) {
      refuse_ranks();
    }
    return leave_ranks(run(count, arguments));
  } catch (const ClosedOutput&) {
    leave_ranks(kDone);
    end_by_closed_pipe();
  } catch (const schuss::UsageError& error) {
    return fail(error.what(), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; use less data or a smaller model", kFailed);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailed);
  }
}

// A shell's script passes on the words of the command line, and shows the answer. So what is
// suggested follows from the commands' descriptions, for every shell.
#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <span>
#include <utility>

#include "command.h"
#include "completion_scripts.h"
#include "console.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

using Words = std::vector<std::string>;

struct Candidates {
  std::string paths = "none";                     // Or "files" or "folders", which the shell lists.
  std::map<std::string, std::string> words = {};  // Each with its meaning.
};

// An option or an argument.
struct Parameter {
  std::string name;
  std::string placeholder;
  std::string help;
  Words suggestions;
  bool repeats = false;

  bool is_positional() const { return !name.starts_with('-'); }
};

// The items of a rule's list that are one word, as in "one of a, b" and "a number, or full".
Words words_in_rule(const Option& option) {
  const Words items = split(option.rule(), ',');
  Words words;
  for (const std::string& item : items) {
    std::string_view word = trim(item);
    for (const std::string_view lead : {"one of ", "or "}) {
      if (word.starts_with(lead)) word.remove_prefix(lead.size());
    }
    const bool is_name = !word.empty() && word.front() >= 'a' && word.front() <= 'z';
    if (items.size() > 1 && is_name && word.find_first_of(" =") == std::string_view::npos)
      words.emplace_back(word);
  }
  return words;
}

std::vector<Parameter> parameters_of(const Description& command) {
  std::vector<Parameter> parameters = {{"--help", "", "Print the options, with examples"}};
  for (const Argument& argument : command.arguments) {
    parameters.push_back(
        {argument.name, argument.placeholder.empty() ? argument.name : argument.placeholder,
         argument.help, argument.suggestions, std::holds_alternative<Words*>(argument.value)});
  }
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      parameters.push_back(
          {"--" + option.name(), option.placeholder(), option.help(), words_in_rule(option)});
    }
  }
  return parameters;
}

Candidates values_for(const Parameter& parameter) {
  constexpr std::array kFiles = {"DATA", "FILE", "MODEL", "NETWORK", "OUT"};
  Candidates candidates;
  for (const std::string& form : split(parameter.placeholder, '|')) {
    if (std::ranges::count(kFiles, form) > 0) candidates.paths = "files";
    if (form == "FOLDER") candidates.paths = "folders";
  }
  for (const std::string& word : parameter.suggestions) candidates.words[word] = "";
  return candidates;
}

// For --vary, whose value is an option of training, "=", and values with commas between them.
Candidates variations_for(const std::string& value) {
  TrainOptions options;
  Candidates candidates;
  const bool has_name = value.find('=') != std::string::npos;
  for (const OptionGroup& group : describe(options)) {
    for (const Option& option : group.options) {
      const std::string start = option.name() + "=";
      if (!has_name) candidates.words[start] = option.help();
      if (value.starts_with(start)) return values_for({.suggestions = words_in_rule(option)});
    }
  }
  return candidates;
}

// `typed` are the words between the command's name and `current`.
Candidates complete_parameter(const Description& command, std::span<const std::string> typed,
                              const std::string& current) {
  std::vector<Parameter> unused = parameters_of(command);
  std::optional<Parameter> awaiting_value;
  const auto take = [&](const std::string& word) -> std::optional<Parameter> {
    const bool is_option = word.starts_with('-') && word != "-";
    const std::string name = word == "-o" ? "--output" : word.substr(0, word.find('='));
    const auto found = is_option ? std::ranges::find(unused, name, &Parameter::name)
                                 : std::ranges::find_if(unused, &Parameter::is_positional);
    if (found == unused.end()) return std::nullopt;
    Parameter parameter = *found;
    if (!parameter.repeats) unused.erase(found);
    return parameter;
  };
  for (const std::string& word : typed) {
    if (std::exchange(awaiting_value, std::nullopt)) continue;
    const std::optional<Parameter> parameter = take(word);
    if (parameter && !parameter->is_positional() && !parameter->placeholder.empty() &&
        word.find('=') == std::string::npos) {
      awaiting_value = parameter;
    }
  }

  std::string value = current;
  if (!awaiting_value && !current.starts_with('-')) {
    awaiting_value = take(current);
  } else if (const std::size_t equals = current.find('=');
             !awaiting_value && equals != std::string::npos) {
    awaiting_value = take(current);
    if (!awaiting_value) return {};
    value.erase(0, equals + 1);
  }
  if (awaiting_value)
    return awaiting_value->name == "--vary" ? variations_for(value) : values_for(*awaiting_value);

  Candidates options;
  for (const Parameter& parameter : unused) {
    if (!parameter.is_positional()) options.words[parameter.name] = parameter.help;
  }
  return options;
}

// `typed` are the words between the program's name and `current`.
Candidates complete(std::span<const std::string> typed, const std::string& current) {
  if (!typed.empty() && typed.front() == "help") typed = typed.subspan(1);
  Candidates names;
  for (const auto& command : all_commands()) {
    const Description description = command->describe();
    const Words name = split(description.name, ' ');
    const auto [in_name, in_typed] = std::ranges::mismatch(name, typed);
    if (in_name == name.end())
      return complete_parameter(description, {in_typed, typed.end()}, current);
    if (in_typed == typed.end())
      names.words[*in_name] = in_name + 1 == name.end() ? description.summary : topic_of(*in_name);
  }
  if (!current.starts_with('-')) return names;
  names.words = {{"--help", "List the commands"}};
  if (typed.empty()) names.words["--version"] = "Print the version";
  return names;
}

class CompletionCommand final : public Command {
 public:
  Description describe() override {
    return {
        .name = "completion",
        .summary = "Print the script that lets a shell complete commands and options",
        .arguments = {{.name = "SHELL",
                       .help = "bash or zsh",
                       .value = &shell_,
                       .suggestions = {"bash", "zsh"}}},
        .examples = {"eval \"$(schuss completion bash)\"", "eval \"$(schuss completion zsh)\""}};
  }

  int run() override {
    if (shell_ == "bash") {
      print(kBashCompletion);
    } else if (shell_ == "zsh") {
      print(kZshCompletion);
    } else if (shell_ == "candidates") {
      answer_script();
    } else {
      throw UsageError("SHELL must be bash or zsh, not {}", quote(shell_));
    }
    return kDone;
  }

 private:
  // The words come on standard input, one on each line, where nothing takes them for options or
  // files. The answer is the kind of paths, and then a line for each word and its meaning.
  static void answer_script() {
    Words words;
    for (std::string word; std::getline(std::cin, word);) words.push_back(word);
    if (words.empty()) words.emplace_back();
    const Candidates candidates = complete({words.begin(), words.end() - 1}, words.back());
    std::string lines = candidates.paths + "\n";
    for (const auto& [word, meaning] : candidates.words)
      lines += fmt::format("{}\t{}\n", word, meaning);
    print(lines);
  }

  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> make_completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace schuss::cli

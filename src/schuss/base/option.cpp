#include "schuss/base/option.h"

#include <algorithm>

#include "schuss/base/text.h"

namespace schuss {
namespace syntax {
namespace {

Syntax<double> number_where(std::string placeholder, std::string rule, bool (*allowed)(double)) {
  return {std::move(placeholder), std::move(rule),
          [allowed](std::string_view written) {
            const std::optional<double> value = to_number(written);
            return value && allowed(*value) ? value : std::nullopt;
          },
          [](double value) { return fmt::format("{}", value); }};
}

}  // namespace

Syntax<bool> flag() {
  return {"", "true or false",
          [](std::string_view written) -> std::optional<bool> {
            if (written != "true" && written != "false") return std::nullopt;
            return written == "true";
          },
          [](bool value) { return value ? "true" : "false"; }};
}

Syntax<double> positive() {
  return number_where("X", "a number above 0", [](double x) { return x > 0; });
}

Syntax<double> non_negative() {
  return number_where("X", "a number, 0 or more", [](double x) { return x >= 0; });
}

Syntax<double> fraction() {
  return number_where("P", "at least 0 and below 1", [](double x) { return x >= 0 && x < 1; });
}

Syntax<std::uint64_t> integer(std::uint64_t least, std::uint64_t most) {
  const bool bounded = most < std::numeric_limits<std::uint64_t>::max();
  return {"N",
          bounded ? fmt::format("a whole number from {} to {}", least, with_commas(most))
                  : fmt::format("a whole number, {} or more", least),
          [=](std::string_view written) {
            const std::optional<std::uint64_t> value = to_unsigned(written);
            return value && *value >= least && *value <= most ? value : std::nullopt;
          },
          [](std::uint64_t value) { return std::to_string(value); }};
}

Syntax<std::uint64_t> count_or(const std::string& word) {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::uint64_t>::max();
  const Syntax<std::uint64_t> number = integer(1);
  return {"N|" + word, number.rule + ", or " + word,
          [=](std::string_view written) {
            return lower_case(written) == word ? kLargest : number.parse(written);
          },
          [=](std::uint64_t count) { return count == kLargest ? word : number.print(count); }};
}

Syntax<std::string> text(std::string placeholder) {
  return {std::move(placeholder), "text",
          [](std::string_view written) { return std::optional<std::string>(written); },
          [](const std::string& value) { return value; }};
}

Syntax<std::string> choice(std::vector<std::string> names) {
  constexpr std::size_t kLongestPlaceholder = 28;
  const std::string all = join(names, "|");
  Syntax<std::string> syntax = text(all.size() <= kLongestPlaceholder ? all : "NAME");
  syntax.rule = "one of " + join(names, ", ");
  syntax.parse = [names = std::move(names)](std::string_view written) {
    const auto found = std::find(names.begin(), names.end(), lower_case(written));
    return found != names.end() ? std::optional(*found) : std::nullopt;
  };
  return syntax;
}

Syntax<std::vector<std::string>> list(std::string placeholder) {
  return {std::move(placeholder), "names with commas between them",
          [](std::string_view written) {
            std::vector<std::string> names;
            for (const std::string& name : split(written, ',')) {
              if (!trim(name).empty()) names.emplace_back(trim(name));
            }
            return std::optional(names);
          },
          [](const std::vector<std::string>& names) { return join(names, ","); }};
}

}  // namespace syntax

void Option::set(std::string_view text) const {
  if (!set_(text)) throw UsageError("--{} must be {}, not {}", name_, rule_, quote(text));
}

}  // namespace schuss

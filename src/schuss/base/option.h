// One description of an option, from which the command line, studies, checkpoints and the
// reference page all derive.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "schuss/base/error.h"

namespace schuss {

/// How values of type T are written, and which are allowed.
template <class T>
struct Syntax {
  std::string placeholder;  ///< Such as "N". Empty for a flag.
  std::string rule;         ///< Completes "must be ...".
  std::function<std::optional<T>(std::string_view)> parse;
  std::function<std::string(const T&)> print;
};

namespace syntax {
Syntax<bool> flag();
Syntax<double> positive();
Syntax<double> non_negative();
/// From 0 up to, but not including, 1.
Syntax<double> fraction();
Syntax<std::uint64_t> integer(std::uint64_t least,
                              std::uint64_t most = std::numeric_limits<std::uint64_t>::max());
/// A number from 1, or a word that stands for the largest.
Syntax<std::uint64_t> count_or(const std::string& word);
Syntax<std::string> text(std::string placeholder);
Syntax<std::string> choice(std::vector<std::string> names);
/// Names with commas between them.
Syntax<std::vector<std::string>> list(std::string placeholder);
}  // namespace syntax

/// An option bound to the field that holds it. A field that is a std::optional has no fixed
/// default: the library chooses when it is unset.
class Option {
 public:
  template <class Field, class T>
  Option(std::string name, Field& field, const Syntax<T>& syntax, std::string help)
      : name_(std::move(name)),
        placeholder_(syntax.placeholder),
        rule_(syntax.rule),
        help_(std::move(help)),
        set_([&field, parse = syntax.parse](std::string_view text) {
          const std::optional<T> value = parse(text);
          if (value) field = *value;
          return value.has_value();
        }),
        get_([&field, print = syntax.print]() -> std::optional<std::string> {
          if constexpr (std::is_same_v<Field, std::optional<T>>) {
            if (!field) return std::nullopt;
            return print(*field);
          } else {
            return print(field);
          }
        }) {}

  const std::string& name() const { return name_; }  ///< Without dashes in front.
  const std::string& placeholder() const { return placeholder_; }
  const std::string& rule() const { return rule_; }
  const std::string& help() const { return help_; }
  bool is_flag() const { return placeholder_.empty(); }

  /// Throws UsageError, naming the option, the value and the rule.
  void set(std::string_view text) const;
  std::optional<std::string> get() const { return get_(); }

 private:
  std::string name_;
  std::string placeholder_;
  std::string rule_;
  std::string help_;
  std::function<bool(std::string_view)> set_;
  std::function<std::optional<std::string>()> get_;
};

/// Options that belong together. Each struct of options has a `describe` function that gives one.
struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

}  // namespace schuss

// The library never prints and never exits: it throws one of these.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace schuss {

/// Bad input or a failed run. The message names the file, line and value, and what to do next.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

/// An option, or a combination of options, that is wrong whatever the data.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace schuss

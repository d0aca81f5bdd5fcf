// A library that serves one feature is loaded at first use, so that other commands start sooner.
#pragma once

#include <dlfcn.h>

#include "schuss/base/error.h"

namespace schuss {

class SharedLibrary {
 public:
  /// Throws Error if it is not installed, naming what needs it and the Debian package that has it.
  SharedLibrary(const char* file, const char* purpose, const char* package)
      : file_(file), handle_(dlopen(file, RTLD_NOW)) {
    if (handle_ == nullptr)
      throw Error("{} needs {}; install it (Debian: {})", purpose, file, package);
  }

  template <class Function>
  Function* function(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw Error("{} is too old: it lacks {}", file_, name);
    return reinterpret_cast<Function*>(address);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace schuss

/// Declares a member that points to the library's function of the same name.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SCHUSS_FUNCTION_OF(library, name) \
  decltype(&::name) name = (library).function<decltype(::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)

#pragma once

#include "bindings.h"
#include "schuss/pipeline/train.h"

namespace schuss::python {

/// A run's notices become warnings, and Ctrl-C ends it.
inline RunSettings python_settings() {
  return {.on_notice =
              [](const std::string& notice) {
                warn({&notice, 1});
              },
          .on_progress = kUntilInterrupted};
}

}  // namespace schuss::python

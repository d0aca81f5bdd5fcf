// What Ctrl-C and SIGTERM do.
#pragma once

namespace schuss::cli {

/// From now on either ends the program with status 130, unless a GentleStop is alive.
void handle_signals();

/// While one lives, the first signal only asks the work to stop. A second ends the program.
class GentleStop {
 public:
  GentleStop();
  ~GentleStop();
  GentleStop(const GentleStop&) = delete;
  GentleStop& operator=(const GentleStop&) = delete;
};

bool stop_is_asked();

}  // namespace schuss::cli

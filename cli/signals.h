// How the program answers Ctrl-C, SIGTERM, a hang-up and a closed pipe.
#pragma once

namespace schuss::cli {

/// From now on SIGINT, SIGTERM and SIGHUP end the program with status 130, unless a GentleStop is
/// alive. A write to a closed pipe, or past a file's size limit, fails like any other.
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

/// Ends the program by SIGPIPE, which is what a shell expects of `schuss predict ... | head`.
[[noreturn]] void end_by_closed_pipe();

}  // namespace schuss::cli

#include "signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "command.h"

namespace schuss::cli {
namespace {

std::atomic<int> gentle_stops = 0;
std::atomic<bool> stop_was_asked = false;

void on_stop_signal(int /*signal*/) {
  if (gentle_stops == 0 || stop_was_asked.exchange(true)) _exit(kInterrupted);
}

}  // namespace

void handle_signals() {
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  std::signal(SIGXFSZ, SIG_IGN);  // A file past its size limit is then an error like any other.
}

GentleStop::GentleStop() { ++gentle_stops; }
GentleStop::~GentleStop() { --gentle_stops; }

bool stop_is_asked() { return stop_was_asked; }

}  // namespace schuss::cli

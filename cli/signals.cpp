#include "signals.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "command.h"

namespace schuss::cli {
namespace {

using SignalClock = std::chrono::steady_clock;

// One request often arrives twice: `timeout` signals the process and then its group, and both the
// shell and the kernel tell of a hang-up.
constexpr std::chrono::milliseconds kSameRequest(200);

std::atomic<int> gentle_stops = 0;
std::atomic<SignalClock::time_point> stop_asked_at;  // The clock's epoch, until it is asked.

void on_stop_signal(int /*signal*/) {
  const SignalClock::time_point now = SignalClock::now();
  SignalClock::time_point first;
  const bool is_first = stop_asked_at.compare_exchange_strong(first, now);
  if (is_first ? gentle_stops == 0 : now - first > kSameRequest) _exit(kInterrupted);
}

}  // namespace

void handle_signals() {
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    std::signal(SIGHUP, on_stop_signal);  // As nohup asks.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

GentleStop::GentleStop() { ++gentle_stops; }
GentleStop::~GentleStop() { --gentle_stops; }

bool stop_is_asked() { return stop_asked_at.load() != SignalClock::time_point(); }

void end_by_closed_pipe() {
  std::signal(SIGPIPE, SIG_DFL);
  std::raise(SIGPIPE);
  _exit(kFailed);  // The parent had blocked the signal.
}

}  // namespace schuss::cli

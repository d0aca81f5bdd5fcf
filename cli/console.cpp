#include "console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "ranks.h"
#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/base/time_units.h"

namespace schuss::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / kSecondsInHour);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double share_done(const Progress& progress) {
  if (progress.planned_samples == 0) return 0;
  return static_cast<double>(progress.samples_seen) / static_cast<double>(progress.planned_samples);
}

}  // namespace

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // In the wrong direction, so that using it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void print(std::string_view text) {
  if (!ranks().is_first()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0) {
    if (errno == EPIPE) throw ClosedOutput();
    throw Error("cannot write to standard output: {}", std::strerror(errno));
  }
}

void print_json(const Json& json) { print(to_text(json) + "\n"); }

void notify(const std::string& line) {
  if (!ranks().is_first()) return;
  std::fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) != 0 ? kClearLine : "", line.c_str());
}

void notify_all(const std::vector<std::string>& lines) {
  std::for_each(lines.begin(), lines.end(), notify);
}

void report_reading(ReadOptions& options) {
  options.on_notice = notify;
  options.on_extracted = [since_line = Stopwatch()](std::size_t done, std::size_t total) mutable {
    const std::string line =
        fmt::format("features: {} of {} images", with_commas(done), with_commas(total));
    if (ranks().is_first() && isatty(STDERR_FILENO) != 0) {
      std::fprintf(stderr, "%s%s", kClearLine, done < total ? line.c_str() : "");
    } else if (since_line.seconds() >= 10) {
      notify(line);
      since_line = {};
    }
  };
}

ProgressDisplay::ProgressDisplay(std::string label, bool epoch_lines)
    : label_(std::move(label)),
      epoch_lines_(epoch_lines),
      on_terminal_(ranks().is_first() && isatty(STDERR_FILENO) != 0) {}

ProgressDisplay::~ProgressDisplay() {
  if (on_terminal_) std::fputs(kClearLine, stderr);
}

void ProgressDisplay::attach(RunSettings& settings) {
  settings.on_progress = [this](const Progress& progress) {
    if (progress.samples_seen == 0) return !stop_is_asked();
    if (on_terminal_) draw_bar(progress);
    if (!on_terminal_ && since_line_.seconds() >= (progress.planned_samples > 0 ? 10 : 1))
      write_line(progress, progress.epochs_done + 1);
    return !stop_is_asked();
  };
  settings.on_epoch = [this](const Progress& progress) {
    const bool due = progress.planned_epochs <= 20 ||
                     progress.epochs_done == progress.planned_epochs || since_line_.seconds() >= 1;
    if (!on_terminal_ && epoch_lines_ && due) write_line(progress, progress.epochs_done);
  };
}

std::string ProgressDisplay::status(const Progress& progress, std::uint64_t epoch) const {
  const double speed = static_cast<double>(progress.samples_seen) / progress.seconds;
  if (progress.planned_samples == 0) {
    return fmt::format("{} rows  loss before learning {}  {}/s", with_commas(progress.samples_seen),
                       rounded(progress.loss, 4), with_commas(std::llround(speed)));
  }
  std::string text = fmt::format("epoch {}/{}  loss {}  {}/s", epoch, progress.planned_epochs,
                                 rounded(progress.loss, 4), with_commas(std::llround(speed)));
  const double left = progress.seconds * (1 / share_done(progress) - 1);
  return left > 0 ? fmt::format("{}  {} left", text, duration_text(left)) : text;
}

void ProgressDisplay::draw_bar(const Progress& progress) {
  constexpr std::size_t kStatusRoom = 56;
  const std::size_t width = terminal_width() - 1;
  const std::size_t length =
      std::clamp<std::size_t>(width - std::min(width, label_.size() + kStatusRoom), 8, 30);
  const auto done = static_cast<std::size_t>(share_done(progress) * static_cast<double>(length));
  std::string line =
      fmt::format("{}[{}{}] {}", label_, std::string(done, '#'), std::string(length - done, '.'),
                  status(progress, progress.epochs_done + 1));
  line.resize(std::min(line.size(), width));
  std::fprintf(stderr, "\r%s\x1b[K", line.c_str());
}

void ProgressDisplay::write_line(const Progress& progress, std::uint64_t epoch) {
  notify(label_ + status(progress, epoch));
  since_line_ = {};
}

}  // namespace schuss::cli

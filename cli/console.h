// Results go to standard output; progress and notices go to standard error. Of several ranks,
// only the first prints.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/base/stopwatch.h"
#include "schuss/pipeline/train.h"
#include "signals.h"

namespace schuss::cli {

/// The reader of standard output has gone, as `head` does. It ends the program without a message.
struct ClosedOutput : std::exception {};

/// Opens something harmless in place of a standard stream that is closed. Otherwise the next file
/// to be opened would get its number, and the notices with it.
void reserve_standard_streams();

/// Throws ClosedOutput, or Error if standard output cannot take it, as on a full disk.
void print(std::string_view text);
void print_json(const Json& json);

void notify(const std::string& line);
void notify_all(const std::vector<std::string>& lines);

/// Makes reading tell of a download, and count the images that a pretrained network has taken.
void report_reading(ReadOptions& options);

/// Shows a run as it goes: a bar on a terminal, and plain lines in a pipe. While it lives, Ctrl-C
/// interrupts the run.
class ProgressDisplay {
 public:
  /// With `epoch_lines` false, a pipe gets only a line every few seconds.
  explicit ProgressDisplay(std::string label, bool epoch_lines = true);
  ~ProgressDisplay();

  /// Makes the run report here.
  void attach(RunSettings& settings);

 private:
  std::string status(const Progress& progress, std::uint64_t epoch) const;
  void draw_bar(const Progress& progress);
  void write_line(const Progress& progress, std::uint64_t epoch);

  GentleStop gentle_stop_;
  std::string label_;
  bool epoch_lines_;
  bool on_terminal_;
  Stopwatch since_line_;
};

}  // namespace schuss::cli

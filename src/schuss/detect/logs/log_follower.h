// Reads a log as it grows, and through its rotations, so that each byte is read once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace schuss::detect {

/// Takes the bytes of one file as they come.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  /// Where the next bytes are to go.
  virtual std::span<char> room() = 0;
  virtual void take(std::size_t count) = 0;
  /// As `take`, for bytes that an earlier run has dealt with.
  virtual void replay(std::size_t count) = 0;
  /// What has come is whole, though its last line may have no end.
  virtual void finish() = 0;
  /// The next bytes are the first of the file again.
  virtual void restart() = 0;
};

struct FollowedLog {
  std::string path;
  /// Keeps the place that the sinks have reached: each second, and at the end.
  std::optional<std::string> bookmark;
  std::function<std::unique_ptr<ByteSink>()> make_sink;
  std::function<void(const std::string&)> on_notice;
  std::function<bool()> should_stop;
};

/// Returns when `should_stop` says so, which is asked many times a second.
///
/// A file that was renamed is read on beside its successor, since its writer may not know yet. Of
/// a file that was copied and then emptied, the last lines are taken from the copy, if that lies in
/// the same folder under a name that starts alike.
void follow_log(const FollowedLog& log);

}  // namespace schuss::detect

// Where cores are far apart or busy, a short step is quicker on one thread than on several. No
// result depends on the threads, so the choice can follow the clock.
#pragma once

#include <cstddef>
#include <utility>

namespace schuss {

/// While one lives that is on, every pool runs this thread's jobs on this thread.
class Solo {
 public:
  explicit Solo(bool on) : before_(std::exchange(on_, on)) {}
  ~Solo() { on_ = before_; }
  Solo(const Solo&) = delete;

  static bool is_on() { return on_; }

 private:
  static inline thread_local bool on_ = false;
  bool before_;
};

/// Tries the other way now and then, and keeps to the faster. Trials cost about 1% of the time.
class SoloChoice {
 public:
  bool solo() const { return solo_ != trying_; }

  /// Says how long some steps took, which were made as `solo` said.
  void record(std::size_t steps, double seconds);

 private:
  bool solo_ = false;
  bool trying_ = false;
  double steps_ = 0;  ///< In the present spell.
  double seconds_ = 0;
  double step_seconds_ = 0;  ///< Lately, outside trials.
  double until_trial_ = 0.01;
};

}  // namespace schuss

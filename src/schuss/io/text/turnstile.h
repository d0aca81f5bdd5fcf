#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "schuss/base/stopwatch.h"

namespace schuss {

/// Lets numbered blocks through one at a time, in order.
class Turnstile {
 public:
  void enter(std::uint32_t ticket) {
    if (now_.load() == ticket) return;
    // Most waits are shorter than a sleep and a wake-up.
    constexpr double kPatience = 500e-6;
    const Stopwatch waited;
    for (std::uint32_t now = now_.load(); now != ticket; now = now_.load()) {
      if (waited.seconds() < kPatience) {
        std::this_thread::yield();
      } else {
        now_.wait(now);
      }
    }
  }

  void leave() {
    ++now_;
    now_.notify_all();
  }

 private:
  std::atomic<std::uint32_t> now_ = 0;
};

}  // namespace schuss

#include "schuss/detect/relay.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

namespace schuss::detect {
namespace {

class alignas(kAlignment) Turn {
 public:
  // A turn mostly comes sooner than a sleeper could wake, but a full pipe can hold it up for long.
  void wait_for(std::size_t piece) const {
    constexpr int kTriesBeforeSleep = 1000;
    for (int tries = 0;; ++tries) {
      const std::uint32_t now = piece_;
      if (now == piece) return;
      tries < kTriesBeforeSleep ? std::this_thread::yield() : piece_.wait(now);
    }
  }

  void pass() {
    ++piece_;
    piece_.notify_all();
  }

 private:
  std::atomic<std::uint32_t> piece_ = 0;
};

}  // namespace

void run_relay(std::size_t pieces, std::span<const RelayStep> steps, ThreadPool& pool) {
  std::vector<Turn> turns(steps.size());
  std::atomic<std::size_t> next = 0;
  std::exception_ptr first_failure;  // Only the last step's turn gives access to it.

  // A piece that has failed still takes its turns, or those behind it would wait for ever.
  const auto carry = [&](std::size_t piece, std::size_t slot) {
    std::exception_ptr failure;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const bool is_last = i + 1 == steps.size();
      if (steps[i].is_in_order) turns[i].wait_for(piece);
      if (is_last && first_failure) failure = first_failure;
      try {
        if (!failure) steps[i].run(piece, slot);
      } catch (...) {
        failure = std::current_exception();
      }
      if (is_last) first_failure = failure;
      if (steps[i].is_in_order) turns[i].pass();
    }
  };
  pool.run(std::min<std::size_t>(pieces, pool.threads()), [&](std::size_t slot, int /*thread*/) {
    for (std::size_t piece = next++; piece < pieces; piece = next++) carry(piece, slot);
  });
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace schuss::detect

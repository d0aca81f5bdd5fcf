// A schedule is a pure function from the number of updates made to the next one's learning rate.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace schuss {

struct Schedule {
  enum class Kind {
    kConstant,
    kInverse,    ///< rate / (1 + decay * t)^power (Bottou 2010).
    kStep,       ///< A tenth of the rate from half way, and a hundredth from three quarters.
    kLinear,     ///< Falls to 0 in a straight line.
    kQuadratic,  ///< Falls to 0 as the square of the share of the run that is left.
    kCosine,     ///< Falls to 0 along half a cosine (Loshchilov and Hutter 2017).
    kOneCycle,   ///< Straight up from rate / 25 for 30% of the run, then down to nearly 0 (Smith).
    kRestarts,   ///< Falls to 0 quadratically in each of several cycles, which end at `cycle_ends`.
    kCooldown,   ///< Constant, and then falls to 0 in a straight line over `cooldown` updates.
  };

  Kind kind = Kind::kConstant;
  double rate = 0;
  std::uint64_t updates = 1;  ///< In the whole run.
  /// Updates in which the rate climbs to its peak in a straight line. The schedule starts after
  /// them.
  std::uint64_t warmup = 0;
  double decay = 0;
  double power = 1;
  std::vector<std::uint64_t> cycle_ends;  ///< Rising, and the last is `updates`.
  double cooldown = 1;
  std::function<double(std::uint64_t)> factor;  ///< The caller's own, if any.

  double rate_at(std::uint64_t update) const {
    return factor ? factor(update) * named_rate(update) : named_rate(update);
  }
  /// Without the factor.
  double named_rate(std::uint64_t update) const;

  /// Whether rates would change if the run were longer.
  bool depends_on_length() const {
    return warmup > 0 || (kind != Kind::kConstant && kind != Kind::kInverse);
  }
};

std::vector<std::string> schedule_names();
/// A schedule with only its kind and power set.
Schedule named_schedule(std::string_view name);

}  // namespace schuss

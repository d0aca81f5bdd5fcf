#include "schuss/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

struct NamedSchedule {
  std::string_view name;
  Schedule::Kind kind;
  double power = 1;
};

constexpr NamedSchedule kSchedules[] = {
    {"constant", Schedule::Kind::kConstant},     {"1/t", Schedule::Kind::kInverse},
    {"t^-0.75", Schedule::Kind::kInverse, 0.75}, {"step", Schedule::Kind::kStep},
    {"linear", Schedule::Kind::kLinear},         {"quadratic", Schedule::Kind::kQuadratic},
    {"cosine", Schedule::Kind::kCosine},         {"one-cycle", Schedule::Kind::kOneCycle},
    {"restarts", Schedule::Kind::kRestarts},     {"cooldown", Schedule::Kind::kCooldown}};

// A general power would cost a quarter of a sparse step.
double raised(double x, double power) {
  if (power == 1) return x;
  return power == 0.75 ? std::sqrt(x * std::sqrt(x)) : std::pow(x, power);
}

// The corners are those of PyTorch's OneCycleLR with linear annealing.
double one_cycle(double t, double length) {
  constexpr double kStart = 1.0 / 25;
  constexpr double kEnd = kStart / 1e4;
  const double peak = 0.3 * length - 1;
  if (peak <= 0) return 1 - t / length;  // Too few updates to rise in.
  if (t <= peak) return std::lerp(kStart, 1.0, t / peak);
  return std::lerp(1.0, kEnd, (t - peak) / (length - 1 - peak));
}

double share_of_cycle_left(const std::vector<std::uint64_t>& ends, std::uint64_t update) {
  std::uint64_t start = 0;
  for (const std::uint64_t end : ends) {
    if (update < end) return static_cast<double>(end - update) / static_cast<double>(end - start);
    start = end;
  }
  return 0;
}

}  // namespace

double Schedule::named_rate(std::uint64_t update) const {
  if (update < warmup) return rate * static_cast<double>(update + 1) / static_cast<double>(warmup);
  const auto t = static_cast<double>(update - warmup);
  const auto length = static_cast<double>(updates - warmup);
  switch (kind) {
    case Kind::kConstant:
      break;
    case Kind::kInverse:
      return rate / raised(1 + decay * t, power);
    case Kind::kStep:
      return rate * (t < 0.5 * length ? 1 : t < 0.75 * length ? 0.1 : 0.01);
    case Kind::kLinear:
      return rate * (1 - t / length);
    case Kind::kQuadratic:
      return rate * (1 - t / length) * (1 - t / length);
    case Kind::kCosine:
      return rate * (1 + std::cos(std::numbers::pi * t / length)) / 2;
    case Kind::kOneCycle:
      return rate * one_cycle(t, length);
    case Kind::kRestarts: {
      const double left = share_of_cycle_left(cycle_ends, update);
      return rate * left * left;
    }
    case Kind::kCooldown:
      return rate * std::min((length - t) / cooldown, 1.0);
  }
  return rate;
}

std::vector<std::string> schedule_names() {
  std::vector<std::string> names;
  for (const NamedSchedule& schedule : kSchedules) names.emplace_back(schedule.name);
  return names;
}

Schedule named_schedule(std::string_view name) {
  for (const NamedSchedule& schedule : kSchedules) {
    if (schedule.name == name) return {.kind = schedule.kind, .power = schedule.power};
  }
  throw UsageError("there is no schedule named {}", quote(name));
}

}  // namespace schuss

#include "schuss/kernels/instruction_set.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/kernels/precision.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/instruction_set.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

size_t lanes() { return kLanes; }

double saturate_arithmetic(size_t rounds) {
  constexpr size_t kChains = kRegisters * 3 / 4;
  const Vec factor = splat(0.5F);
  const Vec term = splat(static_cast<float>(rounds));
  Vec chains[kChains];
  SCHUSS_UNROLL for (size_t i = 0; i < kChains; ++i) chains[i] = splat(static_cast<float>(i));
  for (size_t round = 0; round < rounds; ++round) {
    SCHUSS_UNROLL for (Vec& chain : chains) chain = hn::MulAdd(chain, factor, term);
  }
  Vec total = zero();
  SCHUSS_UNROLL for (const Vec& chain : chains) total = hn::Add(total, chain);
  [[maybe_unused]] const volatile float keep = sum_lanes(total);
  return 2.0 * static_cast<double>(rounds * kChains * kLanes);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {
namespace {

std::string name_of(Target target) {
  constexpr std::array kNames = {"avx512", "avx2", "sse4", "neon", "portable"};
  return kNames[static_cast<std::size_t>(target)];
}

std::vector<Target> machine_targets() {
  std::vector<Target> targets;
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (avx512 && HWY_TARGETS & HWY_AVX3) targets.push_back(Target::kAvx512);
  if (avx2 && HWY_TARGETS & HWY_AVX2) targets.push_back(Target::kAvx2);
  if (sse4 && HWY_TARGETS & HWY_SSE4) targets.push_back(Target::kSse4);
#elif HWY_TARGETS & HWY_NEON
  targets.push_back(Target::kNeon);
#endif
  targets.push_back(Target::kPortable);
  return targets;
}

Target target_named(std::string_view name, std::string_view source = "") {
  const std::vector<Target> targets = machine_targets();
  const auto named = std::ranges::find(targets, name, name_of);
  if (named == targets.end()) {
    throw UsageError("{}this machine has no instruction set {}; it has {}", source, quote(name),
                     join(instruction_sets(), ", "));
  }
  return *named;
}

}  // namespace

Target default_target() {
  const char* name = std::getenv("SCHUSS_INSTRUCTION_SET");
  return name != nullptr && *name != 0 ? target_named(lower_case(name), "SCHUSS_INSTRUCTION_SET: ")
                                       : machine_targets().front();
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Target target : machine_targets()) names.push_back(name_of(target));
  return names;
}

std::string instruction_set() { return name_of(target_in_use()); }

bool has_bfloat16() {
#if defined(__x86_64__)
  return target_in_use() == Target::kAvx512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

void use_instruction_set(std::string_view name) { target_in_use() = target_named(name); }

SCHUSS_DISPATCH(std::size_t, lanes, (), ())
SCHUSS_DISPATCH(double, saturate_arithmetic, (std::size_t rounds), (rounds))

}  // namespace schuss::kernels
#endif

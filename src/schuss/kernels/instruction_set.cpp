#include "schuss/kernels/instruction_set.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/instruction_set.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

std::int64_t target() { return HWY_TARGET; }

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

HWY_EXPORT(target);

std::string name_of(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_EMU128 || target == HWY_SCALAR) return "portable";
  return lower_case(hwy::TargetName(target));
}

const std::vector<std::int64_t>& machine_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : machine_targets()) names.push_back(name_of(target));
  return names;
}

std::string instruction_set() { return name_of(HWY_DYNAMIC_DISPATCH(target)()); }

void use_instruction_set(std::string_view name) {
  for (const std::int64_t target : machine_targets()) {
    if (name_of(target) == name) return hwy::SetSupportedTargetsForTest(target);
  }
  throw UsageError("this machine has no instruction set {}; it has {}", quote(name),
                   join(instruction_sets(), ", "));
}

SCHUSS_DISPATCH(std::size_t, lanes, (), ())
SCHUSS_DISPATCH(double, saturate_arithmetic, (std::size_t rounds), (rounds))

}  // namespace schuss::kernels
#endif

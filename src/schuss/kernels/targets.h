// Chooses the instruction sets that kernels are compiled for, and calls the version for the one in
// use. Comes before any Highway header.
//
// Register tiles are arrays of vectors, which SVE and RISC-V V do not allow, and the variants of
// AVX-512 and NEON add nothing for float arithmetic. What is left is AVX-512, AVX2, SSE4 and NEON,
// and Highway's portable fallback.
//
// Only Highway's headers are used. Its own dispatch and assertions need its shared library, which
// in version 1.0 calibrates a timer for 3 ms as it loads.
#pragma once

#include <cstddef>

#if defined(__aarch64__)
#define HWY_DISABLED_TARGETS (~(HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#endif
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_IS_DEBUG_BUILD 0

namespace schuss::kernels {

/// The best first.
enum class Target { kAvx512, kAvx2, kSse4, kNeon, kPortable };

Target default_target();

inline Target& target_in_use() {
  static Target target = default_target();
  return target;
}

/// There is one version for each Target, which is null if it was not compiled.
template <class Function, Function*... kVersions>
Function* version_in_use() {
  static constexpr Function* kTable[] = {kVersions...};
  return kTable[static_cast<std::size_t>(target_in_use())];
}

}  // namespace schuss::kernels

// NOLINTBEGIN(bugprone-macro-parentheses)

/// The version of the kernel `name` for the instruction set in use.
#define SCHUSS_KERNEL(name)                                                           \
  version_in_use<decltype(HWY_STATIC_DISPATCH(name)), HWY_CHOOSE_AVX3(name),          \
                 HWY_CHOOSE_AVX2(name), HWY_CHOOSE_SSE4(name), HWY_CHOOSE_NEON(name), \
                 HWY_CHOOSE_FALLBACK(name)>()

/// Defines the public function `name`, which calls that version.
#define SCHUSS_DISPATCH(Result, name, parameters, arguments) \
  Result name parameters { return SCHUSS_KERNEL(name) arguments; }

// NOLINTEND(bugprone-macro-parentheses)

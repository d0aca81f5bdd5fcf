// Chooses the instruction sets that kernels are compiled for. Comes before any Highway header.
//
// Register tiles are arrays of vectors, which SVE and RISC-V V do not allow, and the variants of
// AVX-512 and NEON add nothing for float arithmetic. What is left is AVX-512, AVX2, SSE4 and NEON,
// and Highway's portable fallback.
#pragma once

#if defined(__aarch64__)
#define HWY_DISABLED_TARGETS (~(HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#endif
#define HWY_COMPILE_ALL_ATTAINABLE

/// Defines the public function `name`, which calls the version for the instruction set in use.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SCHUSS_DISPATCH(Result, name, parameters, arguments) \
  HWY_EXPORT(name);                                          \
  Result name parameters { return HWY_DYNAMIC_DISPATCH(name) arguments; }
// NOLINTEND(bugprone-macro-parentheses)

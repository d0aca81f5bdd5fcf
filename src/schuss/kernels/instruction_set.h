// The vector instructions that kernels use, chosen at run time.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::kernels {

/// Those that this machine can run, best first: avx512, avx2, sse4, neon, portable.
std::vector<std::string> instruction_sets();

/// The one in use. It is the best, unless use_instruction_set or the environment variable
/// SCHUSS_INSTRUCTION_SET chose another.
std::string instruction_set();

/// Switches the whole process, so nothing else may be running. Throws UsageError if the machine
/// lacks it.
void use_instruction_set(std::string_view name);

/// Floats in one vector of the instruction set in use.
std::size_t lanes();

/// Runs `rounds` rounds of independent multiply-adds on registers alone, and returns the number of
/// floating-point operations. Timing it gives one core's arithmetic peak.
double saturate_arithmetic(std::size_t rounds);

}  // namespace schuss::kernels

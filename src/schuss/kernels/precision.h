#pragma once

namespace schuss::kernels {

/// That of a product's factors. Sums are always float32. A bfloat16 is a float32 rounded to eight
/// significant bits, and kernels keep two in each float's place: neighbours in the sum.
enum class Precision { kFloat32, kBfloat16 };

/// Whether the instruction set in use has bfloat16 dot products. Kernels may be asked for kBfloat16
/// only then.
bool has_bfloat16();

}  // namespace schuss::kernels

#pragma once

namespace schuss::kernels {

/// Every formula is written with these. A comparison gives 1 or 0, and all but 0 is true.
enum class Op {
  kNumber,
  kSymbol,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPower,
  kMin,
  kExp,
  kLog,
  kSin,
  kFloor,
  kLess,
  kEqual,
  kIf,  ///< Of a condition, the value if it holds, and the value if not.
};

}  // namespace schuss::kernels

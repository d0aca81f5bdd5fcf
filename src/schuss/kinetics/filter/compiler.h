// Turns formulas into instructions for a block of particles.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "schuss/kernels/particles.h"
#include "schuss/kinetics/network/expression.h"

namespace schuss::kinetics {

using Code = std::vector<kernels::Instruction>;

/// A slot's row has the slot's number. Each subformula gets a row of its own, and is worked out
/// once.
class Compiler {
 public:
  Compiler(std::size_t species, std::size_t slots);

  /// Returns the row of the result. Steps that need no count go to `setup`, and the rest to `code`.
  std::uint32_t compile(const Expression& formula, Code& setup, Code& code);
  /// What is compiled from now on takes nothing from earlier code.
  void forget() { known_.clear(); }

  std::uint32_t add_row(bool has_counts = true);
  std::size_t rows() const { return has_counts_.size(); }
  /// From a number's bits to the row that must hold it.
  const std::map<std::uint64_t, std::uint32_t>& constants() const { return constants_; }

 private:
  std::vector<bool> has_counts_;
  std::map<std::uint64_t, std::uint32_t> constants_;
  std::map<std::pair<Op, std::array<std::uint32_t, 3>>, std::uint32_t> known_;
};

}  // namespace schuss::kinetics

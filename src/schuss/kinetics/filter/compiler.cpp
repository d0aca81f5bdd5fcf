#include "schuss/kinetics/filter/compiler.h"

#include <algorithm>
#include <bit>

namespace schuss::kinetics {

Compiler::Compiler(std::size_t species, std::size_t slots) : has_counts_(slots) {
  std::fill_n(has_counts_.begin(), species, true);
}

std::uint32_t Compiler::add_row(bool has_counts) {
  has_counts_.push_back(has_counts);
  return static_cast<std::uint32_t>(rows() - 1);
}

std::uint32_t Compiler::compile(const Expression& formula, Code& setup, Code& code) {
  const Op op = formula.op();
  const std::span<const Expression> x = formula.arguments();
  if (op == Op::kSymbol) return static_cast<std::uint32_t>(formula.slot());
  if (op == Op::kNumber) {
    const auto [place, is_new] =
        constants_.try_emplace(std::bit_cast<std::uint64_t>(formula.number()));
    return is_new ? place->second = add_row(false) : place->second;
  }
  std::array<std::uint32_t, 3> in = {};
  bool has_counts = false;
  for (std::size_t i = 0; i < x.size(); ++i) {
    in[i] = compile(x[i], setup, code);
    has_counts |= has_counts_[in[i]];
  }
  const auto [place, is_new] = known_.try_emplace({op, in});
  if (!is_new) return place->second;
  const std::uint32_t out = place->second = add_row(has_counts);
  Code& steps = has_counts ? code : setup;
  if (op == Op::kPower && (x[1].is(2) || x[1].is(3) || x[1].is(4))) {
    steps.push_back({Op::kMultiply, out, {in[0], in[0]}});
    if (!x[1].is(2)) steps.push_back({Op::kMultiply, out, {out, x[1].is(3) ? in[0] : out}});
  } else {
    steps.push_back({op, out, {in[0], in[1], in[2]}});
  }
  return out;
}

}  // namespace schuss::kinetics

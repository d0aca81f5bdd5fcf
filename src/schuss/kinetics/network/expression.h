// Formulas over numbered symbols, with their derivatives.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "schuss/kernels/formula_op.h"

namespace schuss::kinetics {

using kernels::Op;

/// An immutable tree, cheap to copy. Constants fold as it is built.
class Expression {
 public:
  Expression(double number = 0);  // Implicit, so that formulas read as formulas.
  /// Throws Error if the tree is too large or too deep.
  Expression(Op op, std::vector<Expression> arguments);
  static Expression symbol(std::size_t slot);

  Op op() const;
  double number() const;
  std::size_t slot() const;
  std::span<const Expression> arguments() const;
  bool is(double constant) const { return op() == Op::kNumber && number() == constant; }

  /// `values` has one for each slot.
  double operator()(const double* values) const;

  /// The slots that appear, in rising order.
  std::vector<std::size_t> slots() const;
  bool uses(std::size_t slot) const;
  bool has(Op operation) const;
  /// Steps, such as a comparison's, count as flat.
  Expression derivative(std::size_t slot) const;
  /// That of the logarithm, where the formula is positive. Other factors of a product drop out.
  Expression log_derivative(std::size_t slot) const;
  /// Whether the slot is in a comparison or is rounded, so that the derivative misses its effect.
  bool steps_with(std::size_t slot) const;
  Expression substitute(const std::function<Expression(std::size_t slot)>& replacement) const;

 private:
  struct Node;
  explicit Expression(Node&& node);
  std::shared_ptr<const Node> node_;
};

Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);

/// A function under its MathML name, such as "plus", "ln", "geq" or "piecewise". Throws Error if
/// there is none of that name and number of arguments.
Expression call(std::string_view name, const std::vector<Expression>& arguments);

[[noreturn]] void refuse_large_formula();

}  // namespace schuss::kinetics

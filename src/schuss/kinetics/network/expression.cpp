#include "schuss/kinetics/network/expression.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {

struct Expression::Node {
  Op op;
  double number = 0;
  std::size_t slot = 0;
  std::vector<Expression> arguments;
  std::size_t size = 1;  // Counting a shared branch each time, as evaluation does.
  std::size_t depth = 1;
};

namespace {

// What is left of an operation when an argument is 0 or 1. This keeps derivatives small.
std::optional<Expression> shortened(Op op, std::span<const Expression> x) {
  if (op == Op::kAdd && x[0].is(0)) return x[1];
  if ((op == Op::kAdd || op == Op::kSubtract) && x[1].is(0)) return x[0];
  if (op == Op::kMultiply && (x[0].is(0) || x[1].is(0))) return 0.0;
  if (op == Op::kMultiply && x[0].is(1)) return x[1];
  if ((op == Op::kMultiply || op == Op::kDivide || op == Op::kPower) && x[1].is(1)) return x[0];
  if (op == Op::kDivide && x[0].is(0) && x[1].op() != Op::kNumber) return 0.0;
  if (op == Op::kIf && x[0].op() == Op::kNumber) return x[0].is(0) ? x[2] : x[1];
  if (op == Op::kIf && x[1].is(0) && x[2].is(0)) return 0.0;
  return std::nullopt;
}

void gather_slots(const Expression& expression, std::vector<std::size_t>& slots) {
  if (expression.op() == Op::kSymbol) slots.push_back(expression.slot());
  for (const Expression& argument : expression.arguments()) gather_slots(argument, slots);
}

Expression cosine(const Expression& x) { return {Op::kSin, {x + std::numbers::pi / 2}}; }
Expression negation(const Expression& x) { return {Op::kEqual, {x, 0}}; }
Expression truth(const Expression& x) { return negation(negation(x)); }

std::optional<Expression> call_unary(std::string_view name, const Expression& x) {
  if (name == "minus") return 0 - x;
  if (name == "not") return negation(x);
  if (name == "exp") return Expression(Op::kExp, {x});
  if (name == "ln") return Expression(Op::kLog, {x});
  if (name == "log10") return call("log", {10, x});
  if (name == "sqrt") return Expression(Op::kPower, {x, 0.5});
  if (name == "abs") return call("max", {x, 0 - x});
  if (name == "floor") return Expression(Op::kFloor, {x});
  if (name == "ceiling" || name == "ceil") return 0 - Expression(Op::kFloor, {0 - x});
  if (name == "sin") return Expression(Op::kSin, {x});
  if (name == "cos") return cosine(x);
  if (name == "tan") return Expression(Op::kSin, {x}) / cosine(x);
  if (name == "tanh") return 1 - 2 / (Expression(Op::kExp, {2 * x}) + 1);
  return std::nullopt;
}

std::optional<Expression> call_binary(std::string_view name, const Expression& a,
                                      const Expression& b) {
  if (name == "plus") return a + b;
  if (name == "minus") return a - b;
  if (name == "times") return a * b;
  if (name == "divide") return a / b;
  if (name == "power" || name == "pow") return Expression(Op::kPower, {a, b});
  if (name == "root") return Expression(Op::kPower, {b, 1 / a});
  if (name == "log") return Expression(Op::kLog, {b}) / Expression(Op::kLog, {a});
  if (name == "min") return Expression(Op::kMin, {a, b});
  if (name == "max") return 0 - Expression(Op::kMin, {0 - a, 0 - b});
  if (name == "lt") return Expression(Op::kLess, {a, b});
  if (name == "gt") return Expression(Op::kLess, {b, a});
  if (name == "leq") return negation({Op::kLess, {b, a}});
  if (name == "geq") return negation({Op::kLess, {a, b}});
  if (name == "eq") return Expression(Op::kEqual, {a, b});
  if (name == "neq") return negation({Op::kEqual, {a, b}});
  if (name == "and") return Expression(Op::kIf, {a, truth(b), 0});
  if (name == "or") return Expression(Op::kIf, {a, 1, truth(b)});
  if (name == "xor") return negation({Op::kEqual, {negation(a), negation(b)}});
  return std::nullopt;
}

// Pairs of a value and its condition, then perhaps the value otherwise.
Expression piecewise(std::span<const Expression> x) {
  Expression result = x.size() % 2 == 1 ? x.back() : std::numeric_limits<double>::quiet_NaN();
  for (std::size_t pair = x.size() / 2; pair-- > 0;) {
    result = {Op::kIf, {x[2 * pair + 1], x[2 * pair], result}};
  }
  return result;
}

}  // namespace

Expression::Expression(Node&& node) : node_(std::make_shared<const Node>(std::move(node))) {}
Expression::Expression(double number) : Expression(Node{Op::kNumber, number}) {}
Expression Expression::symbol(std::size_t slot) { return Expression(Node{Op::kSymbol, 0, slot}); }

Expression::Expression(Op op, std::vector<Expression> arguments) {
  if (const std::optional<Expression> shorter = shortened(op, arguments)) {
    *this = *shorter;
    return;
  }
  Node node = {.op = op, .arguments = std::move(arguments)};
  bool constant = true;
  for (const Expression& argument : node.arguments) {
    node.size += argument.node_->size;
    node.depth = std::max(node.depth, argument.node_->depth + 1);
    constant &= argument.op() == Op::kNumber;
  }
  if (node.size > limits::kFormulaNodes || node.depth > limits::kFormulaDepth)
    refuse_large_formula();
  *this = Expression(std::move(node));
  if (const double unused = 0; constant) *this = (*this)(&unused);
}

Op Expression::op() const { return node_->op; }
double Expression::number() const { return node_->number; }
std::size_t Expression::slot() const { return node_->slot; }
std::span<const Expression> Expression::arguments() const { return node_->arguments; }

double Expression::operator()(const double* values) const {
  const auto x = [&](std::size_t i) {
    const Node& leaf = *node_->arguments[i].node_;  // Leaves are half of a tree: they get no call.
    if (leaf.op == Op::kSymbol) return values[leaf.slot];
    return leaf.op == Op::kNumber ? leaf.number : node_->arguments[i](values);
  };
  // clang-format off
  switch (node_->op) {
    case Op::kNumber:   break;
    case Op::kSymbol:   return values[node_->slot];
    case Op::kAdd:      return x(0) + x(1);
    case Op::kSubtract: return x(0) - x(1);
    case Op::kMultiply: return x(0) * x(1);
    case Op::kDivide:   return x(0) / x(1);
    case Op::kPower:    return std::pow(x(0), x(1));
    case Op::kMin:      return std::min(x(0), x(1));
    case Op::kExp:      return std::exp(x(0));
    case Op::kLog:      return std::log(x(0));
    case Op::kSin:      return std::sin(x(0));
    case Op::kFloor:    return std::floor(x(0));
    case Op::kLess:     return x(0) < x(1) ? 1 : 0;
    case Op::kEqual:    return x(0) == x(1) ? 1 : 0;
    case Op::kIf:       return x(0) != 0 ? x(1) : x(2);
  }
  // clang-format on
  return node_->number;
}

std::vector<std::size_t> Expression::slots() const {
  std::vector<std::size_t> found;
  gather_slots(*this, found);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

bool Expression::uses(std::size_t slot) const {
  if (op() == Op::kSymbol) return node_->slot == slot;
  return std::ranges::any_of(arguments(), [&](const Expression& x) { return x.uses(slot); });
}

bool Expression::has(Op operation) const {
  return op() == operation ||
         std::ranges::any_of(arguments(), [&](const Expression& x) { return x.has(operation); });
}

Expression Expression::derivative(std::size_t slot) const {
  const std::span<const Expression> x = arguments();
  const auto d = [&](std::size_t i) { return x[i].derivative(slot); };
  // clang-format off
  switch (op()) {
    case Op::kSymbol:   return node_->slot == slot ? 1.0 : 0.0;
    case Op::kAdd:      return d(0) + d(1);
    case Op::kSubtract: return d(0) - d(1);
    case Op::kMultiply: return d(0) * x[1] + x[0] * d(1);
    case Op::kDivide:   return (d(0) - *this * d(1)) / x[1];
    case Op::kMin:      return {Op::kIf, {{Op::kLess, {x[1], x[0]}}, d(1), d(0)}};
    case Op::kExp:      return *this * d(0);
    case Op::kLog:      return d(0) / x[0];
    case Op::kSin:      return cosine(x[0]) * d(0);
    case Op::kIf:       return {Op::kIf, {x[0], d(1), d(2)}};
    case Op::kPower:    // A base of 0, as a Hill law has without its species, is flat.
      return {Op::kIf,
              {x[0], *this * (d(1) * Expression(Op::kLog, {x[0]}) + x[1] * d(0) / x[0]), 0}};
    default:            return 0.0;
  }
  // clang-format on
}

Expression Expression::log_derivative(std::size_t slot) const {
  if (!uses(slot)) return 0.0;
  const std::span<const Expression> x = arguments();
  const auto d = [&](std::size_t i) { return x[i].log_derivative(slot); };
  if (op() == Op::kMultiply) return d(0) + d(1);
  if (op() == Op::kDivide) return d(0) - d(1);
  if (op() == Op::kExp) return x[0].derivative(slot);
  if (op() == Op::kIf) return {Op::kIf, {x[0], d(1), d(2)}};
  return derivative(slot) / *this;
}

bool Expression::steps_with(std::size_t slot) const {
  if (op() == Op::kLess || op() == Op::kEqual || op() == Op::kFloor) return uses(slot);
  return std::ranges::any_of(arguments(), [&](const Expression& x) { return x.steps_with(slot); });
}

Expression Expression::substitute(const std::function<Expression(std::size_t)>& replacement) const {
  if (op() == Op::kNumber) return *this;
  if (op() == Op::kSymbol) return replacement(slot());
  std::vector<Expression> replaced;
  for (const Expression& argument : arguments()) {
    replaced.push_back(argument.substitute(replacement));
  }
  return {op(), std::move(replaced)};
}

Expression operator+(const Expression& a, const Expression& b) { return {Op::kAdd, {a, b}}; }
Expression operator-(const Expression& a, const Expression& b) { return {Op::kSubtract, {a, b}}; }
Expression operator*(const Expression& a, const Expression& b) { return {Op::kMultiply, {a, b}}; }
Expression operator/(const Expression& a, const Expression& b) { return {Op::kDivide, {a, b}}; }

void refuse_large_formula() {
  throw Error("a formula is past the limit of {} terms or {} levels",
              with_commas(limits::kFormulaNodes), limits::kFormulaDepth);
}

Expression call(std::string_view name, const std::vector<Expression>& arguments) {
  constexpr std::string_view kFolds[] = {"plus", "times", "min", "max", "and", "or", "xor"};
  constexpr std::string_view kComparisons[] = {"lt", "gt", "leq", "geq", "eq"};
  std::optional<Expression> result;
  if (name == "piecewise") return piecewise(arguments);
  if (arguments.empty() && (name == "times" || name == "and")) return 1.0;
  if (arguments.empty() && (name == "plus" || name == "or" || name == "xor")) return 0.0;
  if (arguments.size() > 2 && std::ranges::count(kComparisons, name) > 0) {
    std::vector<Expression> links;
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      links.push_back(call(name, {arguments[i - 1], arguments[i]}));
    }
    return call("and", links);
  }
  if (!arguments.empty() && std::ranges::count(kFolds, name) > 0) {
    for (const Expression& x : arguments) result = result ? call_binary(name, *result, x) : x;
  } else if (arguments.size() == 1) {
    if (name == "log") throw Error("log(x) could be to either base; write ln(x) or log10(x)");
    result = call_unary(name, arguments[0]);
  } else if (arguments.size() == 2) {
    result = call_binary(name, arguments[0], arguments[1]);
  }
  if (result) return *result;
  throw Error("the function {} of {} argument{} is not supported", quote(name), arguments.size(),
              arguments.size() == 1 ? "" : "s");
}

}  // namespace schuss::kinetics

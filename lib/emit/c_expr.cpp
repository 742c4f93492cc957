#include "emit/c_expr.h"

#include <fmt/format.h>

#include <algorithm>

namespace mpirepro {
namespace {

using Kind = Expr::Kind;
using plan::Plan;

constexpr int c_comparison = 6;
constexpr int c_additive = 7;

bool fits_int(const Plan& plan, const Expr& expr) {
  const auto range = plan.range_of(expr);
  return range && Interval(-INT32_MAX, INT32_MAX).holds(*range);
}

/// Whether C already computes the expression in more than an int.
bool is_wide(const Plan& plan, const Expr& expr) {
  if (expr.kind == Kind::variable) {
    const plan::Variable& variable = plan.at(expr.value);
    return variable.role != plan::Variable::Role::number || !fits_int(plan, expr);
  }
  if (expr.kind == Kind::load) return plan.at(expr.value).element.bytes > 4;
  if (is_arithmetic(expr.kind) && (is_wide(plan, expr.args[0]) || is_wide(plan, expr.args[1]))) {
    return true;
  }
  // `c_binary` widens a sum or a product that needs it.
  return expr.kind != Kind::choose && expr.kind != Kind::divide && expr.kind != Kind::remainder &&
         !fits_int(plan, expr);
}

std::string c_number(std::int64_t value) {
  if (value == INT64_MIN) return "INT64_MIN";
  if (value == INT64_MAX) return "INT64_MAX";
  return std::to_string(value) + (Interval(-INT32_MAX, INT32_MAX).holds(value) ? "" : "LL");
}

std::string c_table(const Plan& plan, const Expr& expr) {
  const auto& table = expr.args[0].args;
  const auto positions = plan.range_of(expr.args[1]);
  const Expr position = positions && positions->high < std::ssize(table)
                            ? expr.args[1]
                            : expr.args[1] % std::ssize(table);
  if (table.size() == 2) return c_expr(plan, choose(position, table[1], table[0]), c_unary);
  std::string entries;
  for (const Expr& entry : table) entries += (entries.empty() ? "" : ", ") + c_expr(plan, entry);
  const bool small =
      std::all_of(table.begin(), table.end(), [&](const Expr& e) { return fits_int(plan, e); });
  return fmt::format("({}[]){{{}}}[{}]", small ? "int" : "long long", entries,
                     c_expr(plan, position));
}

std::string c_binary(const Plan& plan, const Expr& expr, const BinaryOperator& op) {
  // Compilers ask for parentheses inside bit operators, comparisons and ||, and so do readers.
  int left = op.precedence;
  if (op.kind == Kind::bit_and || op.kind == Kind::bit_xor) left = c_unary;
  if (is_comparison(op.kind)) left = c_additive;
  if (op.kind == Kind::logical_or || op.kind == Kind::logical_and) left = c_comparison - 1;
  const Expr& a = expr.args[0];
  const Expr& b = expr.args[1];
  std::string first =
      c_expr(plan, a, a.kind == Kind::logical_not && left == c_additive ? c_unary + 1 : left);
  const bool may_overflow =
      op.kind == Kind::add || op.kind == Kind::subtract || op.kind == Kind::multiply;
  if (may_overflow && !fits_int(plan, expr) && !is_wide(plan, a) && !is_wide(plan, b)) {
    first = a.is_number() ? first + "LL" : "(long long)" + c_expr(plan, a, c_unary);
  }
  // Sums regroup freely while they fit an int.
  const bool regroups = op.kind == Kind::add && b.kind == Kind::add && fits_int(plan, expr);
  return fmt::format("{} {} {}", first, op.text,
                     c_expr(plan, b, regroups ? op.precedence : std::max(left, op.precedence + 1)));
}

}  // namespace

bool is_c_struct(const Element& element) {
  if (element.bytes == 0) return false;  // one of mpi.h's
  return element.members.size() > 1 || element.group == type_group::record;
}

std::string_view c_integer_for(const Plan& plan, const Expr& expr) {
  const bool fits = Interval(INT32_MIN, INT32_MAX).holds(plan.range_of(expr).value_or(0));
  return fits ? "int" : "long long";
}

std::string c_type(const Element& element) {
  if (element.bytes == 0) return element.name;  // a handle
  return is_c_struct(element) ? "struct " + element.name : std::string(element.scalar().c_type);
}

std::string c_expr(const Plan& plan, const Expr& expr, int context) {
  const auto name = [&] { return plan.at(expr.value).name; };
  std::string text;
  int precedence = c_unary;
  switch (expr.kind) {
    case Kind::number: return c_number(expr.value);
    case Kind::variable:
      if (plan.at(expr.value).role == plan::Variable::Role::text) return '"' + name() + '"';
      return plan.at(expr.value).role == plan::Variable::Role::size_of
                 ? fmt::format("sizeof({})", c_type(plan.at(expr.value).element))
                 : name();
    case Kind::address: return "&" + name();
    case Kind::load: return fmt::format("{}[{}]", name(), c_expr(plan, expr.args[0]));
    case Kind::index: return c_table(plan, expr);
    case Kind::offset:
      precedence = c_additive;
      text = fmt::format(
          "{} + {}", name(),
          c_expr(plan, expr.args[0], expr.args[0].kind == Kind::add ? c_additive : c_additive + 1));
      break;
    case Kind::negate:
      text = "-" +
             c_expr(plan, expr.args[0], expr.args[0].kind == Kind::negate ? c_unary + 1 : c_unary);
      break;
    case Kind::logical_not: text = "!" + c_expr(plan, expr.args[0], c_unary); break;
    case Kind::choose:
      precedence = 0;
      text = fmt::format("{} ? {} : {}", c_expr(plan, expr.args[0], c_comparison - 1),
                         c_expr(plan, expr.args[1], 1), c_expr(plan, expr.args[2]));
      break;
    default: {
      const BinaryOperator* op = binary_operator(expr.kind);
      if (op == nullptr) throw std::logic_error("a case's symbol is left in a plan");
      precedence = op->precedence;
      text = c_binary(plan, expr, *op);
    }
  }
  return precedence < context ? "(" + text + ")" : text;
}

}  // namespace mpirepro

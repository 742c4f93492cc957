// Prints a plan's expressions and types as C. Internal to this room.
#pragma once

#include <string>

#include "model/plan.h"

namespace mpirepro {

std::string c_type(const Element& element);

/// As an operand of an operator of this precedence; 0 for a whole expression.
std::string c_expr(const plan::Plan& plan, const Expr& expr, int context = 0);

/// The precedence of unary operators and casts.
inline constexpr int c_unary = 9;

}  // namespace mpirepro

// The text format of a case (.mpir). Printing and then parsing gives the same case.
#pragma once

#include <string>
#include <string_view>

#include "case/case.h"

namespace mpirepro {

inline constexpr int case_format = 1;

/// Checks the form only; `validate` checks the meaning. Throws CaseError.
Case parse_case(std::string_view bytes, const std::string& source = "case");

std::string print_case(const Case& c);
/// One line, without a block's body.
std::string print_step(const Step& step);
std::string print_expr(const Expr& expr);

}  // namespace mpirepro

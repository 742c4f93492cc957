// Prints a case in its one usual form, so that equal cases have equal text.
#include <fmt/format.h>

#include <algorithm>

#include "case/text.h"

namespace mpirepro {
namespace {

constexpr int unary_precedence = 9;

std::string print_within(const Expr& expr, int context) {
  using enum Expr::Kind;
  std::string text;
  int precedence = unary_precedence;
  switch (expr.kind) {
    case number: return std::to_string(expr.value);
    case symbol: return std::string(symbol_names.at(static_cast<std::size_t>(expr.value)));
    case list:
      for (const Expr& entry : expr.args) text += (text.empty() ? "" : ",") + print_expr(entry);
      return "[" + text + "]";
    case index: return fmt::format("{}[{}]", print_expr(expr.args[0]), print_expr(expr.args[1]));
    case negate:
      // "-5" would read back as a number.
      return expr.args[0].is_number() ? fmt::format("-({})", expr.args[0].value)
                                      : "-" + print_within(expr.args[0], unary_precedence);
    case logical_not: return "!" + print_within(expr.args[0], unary_precedence);
    case choose:
      precedence = 0;
      text = fmt::format("{}?{}:{}", print_within(expr.args[0], 1), print_expr(expr.args[1]),
                         print_expr(expr.args[2]));
      break;
    default: {
      const BinaryOperator* op = binary_operator(expr.kind);
      if (op == nullptr) throw std::logic_error("a plan's expression has no place in a case");
      precedence = op->precedence;
      text = fmt::format("{}{}{}", print_within(expr.args[0], precedence), op->text,
                         print_within(expr.args[1], precedence + 1));
    }
  }
  return precedence < context ? "(" + text + ")" : text;
}

std::string print_setting(const std::string& value) {
  const auto plain = [](unsigned char c) {
    return c > ' ' && c < 127 && c != '"' && c != '#' && c != '\'';
  };
  if (!value.empty() && std::all_of(value.begin(), value.end(), plain)) return value;
  std::string text = "\"";
  for (const char c : value) {
    const auto code = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      text += {'\\', c};
    } else if (code < ' ' || code >= 127) {
      text += fmt::format("\\x{:02x}", code);
    } else {
      text += c;
    }
  }
  return text + '"';
}

void print_steps(const std::vector<Step>& steps, std::size_t indent, std::string& out) {
  for (const Step& step : steps) {
    out.append(indent, ' ').append(print_step(step));
    if (step.op->family == Operation::Family::block) {
      out += " {\n";
      print_steps(step.body, indent + 2, out);
      out.append(indent, ' ') += '}';
    }
    out += '\n';
  }
}

}  // namespace

std::string print_expr(const Expr& expr) { return print_within(expr, 0); }

std::string print_step(const Step& step) {
  const Operation& op = *step.op;
  std::string text;
  if (!step.name.empty()) {
    text = fmt::format(
        "{} {} = ", keyword(op.declares != Space::none ? op.declares : Space::request), step.name);
  }
  text += op.name;
  if (op.subject != Space::none) text += " " + step.subject;
  for (const Parameter& parameter : op.parameters) {
    const bool keyless = op.has_keyless_parameter() && &parameter == op.parameters.data();
    if (!keyless && !parameter.shown && !step.args.contains(parameter.key)) continue;
    text += ' ';
    if (!keyless) text += parameter.key;
    if (parameter.form == Parameter::Form::flag) continue;
    if (!keyless) text += '=';
    const Value& value = step.value(parameter.key);
    const auto* word = std::get_if<std::string>(&value);
    text += word != nullptr ? *word : print_expr(std::get<Expr>(value));
  }
  return text;
}

std::string print_case(const Case& c) {
  std::string out = fmt::format("mpir {}\nranks {}\n", case_format, c.ranks);
  if (c.ranks_per_node > 0) out += fmt::format("ranks_per_node {}\n", c.ranks_per_node);
  for (const auto& [name, value] : c.env) {
    out += fmt::format("env {}={}\n", name, print_setting(value));
  }
  if (c.instruments != Instruments{.under = c.instruments.under}) {
    out += "instruments";
    for (const auto& [name, member] : instrument_names) {
      if (c.instruments.*member) out.append(" ").append(name);
    }
    out += '\n';
  }
  if (c.instruments.under != Under::nothing) {
    out += fmt::format("under {}\n", under_names.at(static_cast<std::size_t>(c.instruments.under)));
  }
  print_steps(c.steps, 0, out);
  return out;
}

}  // namespace mpirepro

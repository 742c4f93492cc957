#include "case/order.h"

#include <algorithm>

#include "case/text.h"
#include "case/types.h"

namespace mpirepro {
namespace {

struct Weight {
  std::int64_t intricacy = 0;
  long double magnitude = 0;
};

void weigh_expr(const Expr& expr, Weight& weight) {
  weight.intricacy += expr.is_number() ? 1 : 2;
  // A negative number is a little less simple than its opposite.
  const auto value = static_cast<long double>(expr.value);
  if (expr.is_number()) weight.magnitude += value < 0 ? 0.5L - value : value;
  for (const Expr& arg : expr.args) weigh_expr(arg, weight);
}

/// An optional type weighs more than C's, since its program must first ask whether the MPI has it.
void weigh_type_name(std::string_view name, Weight& weight) {
  const Element* type = find_predefined_type(name);
  if (type != nullptr && type->is_optional) weight.magnitude += 1;
}

void weigh_value(const Parameter& parameter, const Value& value, Weight& weight) {
  // In C, `auto` data is a formula about as long as an expression of this weight.
  constexpr int automatic_data = 12;
  if (const auto* expr = std::get_if<Expr>(&value)) {
    if (!parameter.shown && value == parameter.fallback) return;
    weigh_expr(*expr, weight);
    // Where the default is an expression, as key=rank is, no other value may count as simpler.
    const auto* usual = std::get_if<Expr>(&parameter.fallback);
    if (usual != nullptr && !usual->is_number() && *expr != *usual) {
      weight.intricacy += 2;
    }
    return;
  }
  const auto& word = std::get<std::string>(value);
  if (parameter.form == Parameter::Form::data) {
    weight.intricacy += automatic_data;
  } else if (value == parameter.fallback) {
    return;
  } else if (parameter.form == Parameter::Form::choice) {
    weight.intricacy += 1;
    weight.magnitude += static_cast<long double>(
        std::find(parameter.choices.begin(), parameter.choices.end(), word) -
        parameter.choices.begin());
  } else {
    const bool declared =
        parameter.form == Parameter::Form::type && find_predefined_type(word) == nullptr;
    weight.intricacy += (declared ? 2 : 1) + std::count(word.begin(), word.end(), ',');
    if (parameter.form == Parameter::Form::type) weigh_type_name(word, weight);
  }
}

auto measure(const Case& c) {
  Weight weight;
  int misuse = 0;
  for (const Step* step : all_steps(c)) {
    misuse += step->flag("unsafe") ? 1 : 0;
    // The table lists a family's plainer operations first.
    weight.magnitude += static_cast<long double>(step->op - operations().data());
    weight.intricacy += step->is_request() ? 2 : 0;
    weight.intricacy +=
        step->subject == "world" || find_predefined_type(step->subject) != nullptr ? 0 : 1;
    weigh_type_name(step->subject, weight);
    for (const Parameter& parameter : step->op->parameters) {
      weigh_value(parameter, step->value(parameter.key), weight);
    }
  }
  const int nodes = c.ranks_per_node == 0 ? 0 : (c.ranks - 1) / c.ranks_per_node + 1;
  return std::tuple(c.ranks, nodes, step_count(c), misuse, unportably_locked_windows(c).size(),
                    c.env.size(), weight.intricacy, weight.magnitude);
}

}  // namespace

bool simpler(const Case& a, const Case& b) {
  const auto first = measure(a);
  const auto second = measure(b);
  return first != second ? first < second : print_case(a) < print_case(b);
}

int step_count(const Case& c) { return static_cast<int>(all_steps(c).size()); }

}  // namespace mpirepro

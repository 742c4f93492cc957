#include "case/rules.h"

#include "case/text.h"

namespace mpirepro {

std::int64_t Check::evaluate(std::string_view key, const Expr& expr, Interval allowed, int rank,
                             int size, int peer) const {
  const auto value = value_at(expr, rank, size, peer);
  if (!value) {
    fail({key},
         "{}={} is undefined on rank {} of {}: it divides by zero, passes 64 bits or "
         "indexes a table below 0",
         key, print_expr(expr), rank, size);
  }
  if (!allowed.holds(*value)) {
    fail({key}, "{}={} is {} on rank {} of {}; it must be from {} to {}", key, print_expr(expr),
         *value, rank, size, allowed.low, allowed.high);
  }
  return *value;
}

void refuse(const Analysis& analysis, const Facts& facts, std::vector<std::string_view> suspects,
            const std::string& cause) {
  throw CaseError(analysis.input->source, facts.step->line, cause, facts.number,
                  std::move(suspects));
}

Expr with_world_rank(Expr expr, int world) {
  if (expr == Symbol::world) return world;
  for (Expr& arg : expr.args) arg = with_world_rank(std::move(arg), world);
  return expr;
}

}  // namespace mpirepro

#include "case/operations.h"

#include "case/parameters.h"

namespace mpirepro {
namespace {

std::vector<Operation> make_operations() {
  using namespace table;
  using enum Symbol;
  std::vector<Operation> all = {
      {"repeat",
       Family::block,
       Space::none,
       Space::none,
       "",
       0,
       {number("times", 1, 1, limits::executions)}},
      {"on",
       Family::block,
       Space::none,
       Space::none,
       "",
       0,
       {expression("where", 1, {rank, size})}},
      {"free", Family::lifetime, Space::none, Space::any, "", 0, {}},
      {"touch", Family::lifetime, Space::none, Space::win, "", 0, {flag("unsafe")}},
      {"release", Family::lifetime, Space::none, Space::win, "", 0, {flag("unsafe")}},
  };
  // Within a family the plainer operations come first, which the shrinker relies on.
  for (const auto part : {communicators, datatypes, windows, collectives, one_sided, messages}) {
    for (Operation& op : part()) all.push_back(std::move(op));
  }
  for (Operation& op : all) {
    if (op.family != Family::block && op.family != Family::lifetime)
      op.parameters.push_back(expression("on", 1, {rank, size}));
    if (op.family == Family::declaration) op.parameters.push_back(flag("keep"));
    op.parameters.push_back(flag("diagnostic"));
  }
  return all;
}

}  // namespace

std::string_view keyword(Space space) {
  constexpr std::array<std::string_view, 7> keywords = {"", "comm",    "win",   "type",
                                                        "", "request", "memory"};
  return keywords.at(static_cast<std::size_t>(space));
}

const Parameter* Operation::find(std::string_view key) const {
  for (const Parameter& parameter : parameters) {
    if (parameter.key == key) return &parameter;
  }
  return nullptr;
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all = make_operations();
  return all;
}

const Operation* find_operation(std::string_view name) {
  for (const Operation& op : operations()) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

}  // namespace mpirepro

// The operations that make communicators.
#include "case/parameters.h"

namespace mpirepro::table {

std::vector<Operation> communicators() {
  using enum Symbol;
  const Parameter by = shown(expression("by", 0, {rank, size, world}));
  const Parameter key = expression("key", rank, {rank, size, world});
  const std::vector<Symbol> edge_symbols = {rank, size, self, next, prev};
  return {
      declaration(
          Space::comm, "dup", "Comm_dup",
          {choice("mode", {"blocking", "nonblocking"}),
           set_of("info", {"no_any_tag", "no_any_source", "exact_length", "allow_overtaking"})}),
      declaration(Space::comm, "split", "Comm_split", {by, key}),
      declaration(Space::comm, "cart", "Cart_create",
                  {shown(list("dims", size, {size})), list("periodic", 0), flag("reorder")}),
      declaration(Space::comm, "graph", "Dist_graph_create_adjacent",
                  {shown(list("offsets", 1)), flag("open")}),
      declaration(Space::comm, "split_type", "Comm_split_type", {by, key}),
      declaration(Space::comm, "from_group", "Comm_create",
                  {by, key, choice("how", {"all", "members"})}),
      declaration(Space::comm, "sub", "Cart_sub", {list("remain", 1)}),
      declaration(Space::comm, "edges", "Dist_graph_create_adjacent",
                  {shown(list("to", next, edge_symbols)), list("from", -1, edge_symbols),
                   flag("weighted"), flag("reorder")}),
      declaration(
          Space::comm, "bridge", "Intercomm_create",
          {name_of("via", Space::comm, "world"), expression("pair", 0, {size, world}),
           expression("leader", 0, {size, world}), number("tag", 0, 0, limits::highest_tag)}),
      declaration(Space::comm, "merge", "Intercomm_merge",
                  {{"high", Form::list, Expr(Expr::Kind::list, {0, 1})}}),
  };
}

}  // namespace mpirepro::table

#include "case/operations.h"

#include "case/limits.h"
#include "case/types.h"

namespace mpirepro {
namespace {

using Form = Parameter::Form;
using Family = Operation::Family;
using Parameters = std::vector<Parameter>;

Parameter flag(std::string_view key) { return {key, Form::flag, std::string()}; }

Parameter choice(std::string_view key, std::vector<std::string_view> choices) {
  std::string first(choices[0]);
  return {key, Form::choice, std::move(first), std::move(choices)};
}

Parameter datatype(std::string_view key, const char* fallback = "") {
  return {key, Form::type, std::string(fallback)};
}

Parameter number(std::string_view key, std::int64_t fallback, std::int64_t low = 0,
                 std::int64_t high = limits::buffer_bytes) {
  return {key, Form::number, Expr(fallback), {}, {}, {low, high}};
}

Parameter expression(std::string_view key, Expr fallback, std::vector<Symbol> symbols) {
  return {key, Form::expression, std::move(fallback), {}, std::move(symbols)};
}

Parameter list(std::string_view key, Expr only, std::vector<Symbol> symbols = {}) {
  return {key, Form::list, Expr(Expr::Kind::list, {std::move(only)}), {}, std::move(symbols)};
}

Parameter data(std::string_view key, bool per_peer = false) {
  using enum Symbol;
  std::vector<Symbol> symbols = {rank, size, world, i, iter, lowest, highest, topbit};
  if (per_peer) symbols.push_back(peer);
  return {key, Form::data, std::string("auto"), {}, std::move(symbols)};
}

Parameter shown(Parameter parameter) {
  parameter.shown = true;
  return parameter;
}

Parameter scaling(Parameter parameter) {
  parameter.scales = true;
  return parameter;
}

Parameter reduction(bool rma, bool fetches) {
  std::vector<std::string_view> names;
  for (const Reduction& r : reductions()) {
    const bool allowed = rma ? !r.is_user() && r.groups != type_group::pair &&
                                   (fetches || r.kind != Reduction::Kind::no_op)
                             : !r.is_rma_only();
    if (allowed) names.push_back(r.name);
  }
  return shown(choice("op", std::move(names)));
}

Parameter memory() { return choice("memory", {"malloc", "alloc_mem"}); }
Parameter mode() { return choice("mode", {"blocking", "nonblocking", "persistent"}); }

Operation collective(std::string_view name, std::string_view function, unsigned traits) {
  Operation op{name, Family::collective, Space::none, Space::comm, function, traits, {}};
  Parameters& p = op.parameters;
  const bool reduces = op.has(trait::reduces);
  std::vector<Symbol> count_symbols = {Symbol::size};
  if (op.has(trait::varying)) count_symbols.push_back(Symbol::rank);
  if (op.has(trait::varying | trait::sends_each | trait::receives_each)) {
    count_symbols.push_back(Symbol::peer);
  }
  if (reduces) p.push_back(reduction(false, false));
  p.push_back(shown(datatype("type", "int")));
  p.push_back(scaling(shown(expression("count", 1, count_symbols))));
  if (!reduces) p.push_back(datatype("recvtype"));
  if (op.has(trait::rooted)) p.push_back(shown(expression("root", 0, {Symbol::size})));
  p.push_back(data("data", op.has(trait::sends_each) && !reduces));
  if (op.has(trait::varying) && !reduces) {
    p.insert(p.end(), {number("gap", 0), flag("reversed")});
  }
  if (op.has(trait::typed_each)) p.push_back(flag("block_types"));
  if (!op.has(trait::neighbors) && name != "bcast") p.push_back(flag("inplace"));
  if (reduces) p.push_back(flag("overflow"));
  p.insert(p.end(), {mode(), flag("overlap"), memory(), flag("unsafe")});
  return op;
}

Operation rma(std::string_view name, std::string_view function, unsigned traits, bool single) {
  using enum Symbol;
  Operation op{name, Family::rma, Space::none, Space::win, function, traits, {}};
  Parameters& p = op.parameters;
  const bool reduces = op.has(trait::reduces);
  p.push_back(shown(expression("target", self, {rank, size, self, next, prev})));
  if (reduces) p.push_back(reduction(true, op.has(trait::fetches)));
  p.push_back(scaling(number("at", 0)));
  if (!single) {
    p.insert(p.end(),
             {scaling(shown(number("count", 1))), datatype("type"), datatype("targettype")});
  }
  p.push_back(data("data"));
  if (reduces) p.insert(p.end(), {data("initial"), flag("overflow")});
  if (single && !reduces) p.insert(p.end(), {data("initial"), data("compare")});
  p.push_back(choice("sync", {"fence", "lock", "shared", "lock_all", "flush", "pscw"}));
  if (!single && !reduces) p.push_back(choice("lock", {"none", "exclusive", "shared"}));
  p.insert(p.end(), {flag("overlap"), memory(), flag("unsafe")});
  return op;
}

Operation window(std::string_view name, std::string_view function, bool own_memory) {
  Parameters p = {shown(datatype("type", "int")),
                  scaling(shown(expression("count", 1, {Symbol::rank, Symbol::size})))};
  if (name != "dynamic") p.push_back(flag("bytewise"));
  if (own_memory) p.push_back(memory());
  return {name, Family::declaration, Space::win, Space::comm, function, 0, std::move(p)};
}

Operation declaration(Space space, std::string_view name, std::string_view function, Parameters p) {
  return {name, Family::declaration, space, space, function, 0, std::move(p)};
}

std::vector<Operation> make_operations() {
  using namespace trait;
  using enum Symbol;
  constexpr std::int64_t far = limits::buffer_bytes;
  constexpr unsigned exchange = sends_each | receives_each;
  std::vector<Operation> table = {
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

      declaration(Space::comm, "dup", "Comm_dup", {}),
      declaration(
          Space::comm, "split", "Comm_split",
          {shown(expression("by", 0, {rank, size})), expression("key", rank, {rank, size})}),
      declaration(Space::comm, "cart", "Cart_create",
                  {shown(list("dims", size, {size})), list("periodic", 0)}),
      declaration(Space::comm, "graph", "Dist_graph_create_adjacent",
                  {shown(list("offsets", 1)), flag("open")}),

      declaration(Space::type, "contiguous", "Type_contiguous", {shown(number("count", 1))}),
      declaration(Space::type, "vector", "Type_vector",
                  {shown(number("count", 1)), shown(number("length", 1)),
                   shown(number("stride", 1, -far))}),
      declaration(Space::type, "indexed", "Type_indexed",
                  {shown(list("lengths", 1)), shown(list("displs", 0))}),
      declaration(Space::type, "resized", "Type_create_resized",
                  {shown(number("lb", 0, -far)), shown(number("extent", 1, 1))}),
      {"struct",
       Family::declaration,
       Space::type,
       Space::none,
       "Type_create_struct",
       0,
       {shown({"members", Form::members, std::string("int")})}},

      window("allocate", "Win_allocate", false),
      window("create", "Win_create", true),
      window("shared", "Win_allocate_shared", false),
      window("dynamic", "Win_create_dynamic", true),

      {"barrier",
       Family::collective,
       Space::none,
       Space::comm,
       "Barrier",
       0,
       {mode(), flag("overlap"), flag("unsafe")}},
      collective("bcast", "Bcast", rooted),
      collective("gather", "Gather", rooted | receives_each),
      collective("gatherv", "Gatherv", rooted | receives_each | varying),
      collective("scatter", "Scatter", rooted | sends_each),
      collective("scatterv", "Scatterv", rooted | sends_each | varying),
      collective("allgather", "Allgather", receives_each),
      collective("allgatherv", "Allgatherv", receives_each | varying),
      collective("alltoall", "Alltoall", exchange),
      collective("alltoallv", "Alltoallv", exchange | varying),
      collective("alltoallw", "Alltoallw", exchange | varying | typed_each),
      collective("reduce", "Reduce", reduces | rooted),
      collective("allreduce", "Allreduce", reduces),
      collective("reduce_scatter_block", "Reduce_scatter_block", reduces | sends_each),
      collective("reduce_scatter", "Reduce_scatter", reduces | sends_each | varying),
      collective("scan", "Scan", reduces),
      collective("exscan", "Exscan", reduces),
      collective("neighbor_allgather", "Neighbor_allgather", neighbors | receives_each),
      collective("neighbor_allgatherv", "Neighbor_allgatherv", neighbors | receives_each | varying),
      collective("neighbor_alltoall", "Neighbor_alltoall", neighbors | exchange),
      collective("neighbor_alltoallv", "Neighbor_alltoallv", neighbors | exchange | varying),
      collective("neighbor_alltoallw", "Neighbor_alltoallw",
                 neighbors | exchange | varying | typed_each),
      {"doubling_allgather",
       Family::collective,
       Space::none,
       Space::comm,
       "Sendrecv",
       receives_each,
       {shown(datatype("type", "int")), scaling(shown(expression("count", 1, {size}))),
        data("data"), memory()}},

      rma("put", "Put", stores, false),
      rma("get", "Get", fetches, false),
      rma("accumulate", "Accumulate", stores | reduces, false),
      rma("get_accumulate", "Get_accumulate", stores | fetches | reduces, false),
      rma("fetch_and_op", "Fetch_and_op", stores | fetches | reduces, true),
      rma("compare_and_swap", "Compare_and_swap", stores | fetches, true),
  };
  for (Operation& op : table) op.parameters.push_back(flag("diagnostic"));
  return table;
}

}  // namespace

std::string_view keyword(Space space) {
  constexpr std::array<std::string_view, 5> keywords = {"", "comm", "win", "type", ""};
  return keywords.at(static_cast<std::size_t>(space));
}

const Parameter* Operation::find(std::string_view key) const {
  for (const Parameter& parameter : parameters) {
    if (parameter.key == key) return &parameter;
  }
  return nullptr;
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> table = make_operations();
  return table;
}

const Operation* find_operation(std::string_view name) {
  for (const Operation& op : operations()) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

}  // namespace mpirepro

// The operations that make windows, access them and synchronise them.
#include "case/parameters.h"

namespace mpirepro::table {
namespace {

Parameter target() {
  using enum Symbol;
  return shown(expression("target", self, {rank, size, world, self, next, prev}));
}

Parameter cell_count() {
  return scaling(shown(expression("count", 1, {Symbol::rank, Symbol::size})));
}

/// `single` is for the calls that move exactly one element, and so take no count.
Operation rma(std::string_view name, std::string_view function, unsigned traits, bool single) {
  Operation op{name, Family::rma, Space::none, Space::win, function, traits, {}};
  Parameters& p = op.parameters;
  const bool reduces = op.has(trait::reduces);
  p.push_back(target());
  if (reduces) p.push_back(reduction(true, op.has(trait::fetches)));
  p.push_back(scaling(number("at", 0)));
  if (!single) {
    p.insert(p.end(),
             {scaling(shown(number("count", 1))), datatype("type"), datatype("targettype")});
  }
  p.push_back(data("data"));
  if (reduces) p.insert(p.end(), {data("initial"), flag("overflow")});
  if (single && !reduces) p.insert(p.end(), {data("initial"), data("compare")});
  p.push_back(choice("sync", {"fence", "lock", "shared", "lock_all", "flush", "pscw", "open"}));
  if (!single && !reduces) p.push_back(choice("lock", {"none", "exclusive", "shared"}));
  p.insert(p.end(), {flag("overlap"), memory(), flag("unsafe")});
  p.insert(p.end(), {number("stride", 0), flag("null")});
  if (!single) p.insert(p.end(), {choice("mode", {"blocking", "nonblocking"}), flag("wide")});
  return op;
}

Operation window(std::string_view name, std::string_view function, bool own_memory) {
  Parameters p = {shown(datatype("type", "int")), cell_count()};
  if (name != "dynamic") p.push_back(flag("bytewise"));
  if (own_memory) p.push_back(memory());
  if (name == "dynamic") p.push_back(flag("bare"));
  p.push_back(set_of(
      "info", {"no_locks", "same_size", "same_disp_unit", "unordered", "same_op", "noncontig"}));
  return {name, Family::declaration, Space::win, Space::comm, function, 0, std::move(p)};
}

Operation epoch(std::string_view name, std::string_view function, Parameters p = {}) {
  return {name, Family::epoch, Space::none, Space::win, function, 0, std::move(p)};
}

}  // namespace

std::vector<Operation> windows() {
  return {
      window("allocate", "Win_allocate", false),
      window("create", "Win_create", true),
      window("shared", "Win_allocate_shared", false),
      window("dynamic", "Win_create_dynamic", true),
      {"attach",
       Family::declaration,
       Space::memory,
       Space::win,
       "Win_attach",
       0,
       {cell_count(), memory()}},
  };
}

std::vector<Operation> one_sided() {
  using namespace trait;
  const Parameter assertions =
      set_of("assert", {"nocheck", "nostore", "noput", "noprecede", "nosucceed"});
  const auto group = [](std::string_view key) {
    return shown(expression(key, 1, {Symbol::rank, Symbol::peer, Symbol::size}));
  };
  return {
      rma("put", "Put", stores, false),
      rma("get", "Get", fetches, false),
      rma("accumulate", "Accumulate", stores | reduces, false),
      rma("get_accumulate", "Get_accumulate", stores | fetches | reduces, false),
      rma("fetch_and_op", "Fetch_and_op", stores | fetches | reduces, true),
      rma("compare_and_swap", "Compare_and_swap", stores | fetches, true),
      epoch("win_fence", "Win_fence", {assertions}),
      epoch("win_lock", "Win_lock",
            {target(), shown(choice("kind", {"shared", "exclusive"})), assertions}),
      epoch("win_unlock", "Win_unlock", {target()}),
      epoch("win_lock_all", "Win_lock_all", {assertions}),
      epoch("win_unlock_all", "Win_unlock_all"),
      epoch("win_flush", "Win_flush", {target(), flag("local")}),
      epoch("win_flush_all", "Win_flush_all", {flag("local")}),
      epoch("win_sync", "Win_sync"),
      epoch("win_post", "Win_post", {group("from"), assertions}),
      epoch("win_start", "Win_start", {group("to"), assertions}),
      epoch("win_complete", "Win_complete"),
      epoch("win_wait", "Win_wait", {flag("test")}),
      epoch("shared_query", "Win_shared_query", {target()}),
  };
}

}  // namespace mpirepro::table

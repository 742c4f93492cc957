// The operations of point-to-point messages, and of requests.
#include "case/parameters.h"

namespace mpirepro::table {
namespace {

/// `own` are the parameters that this operation has beyond those of every message.
Operation message(std::string_view name, std::string_view function, const Parameters& own) {
  using enum Symbol;
  Parameters p = {shown(expression("to", next, {rank, size, world, self, next, prev})),
                  shown(datatype("type", "int")),
                  scaling(shown(expression("count", 1, {rank, size, world}))),
                  expression("tag", 0, {rank, size, world}), data("data")};
  p.insert(p.end(), own.begin(), own.end());
  p.push_back(memory());
  return {name, Family::message, Space::none, Space::comm, function, 0, std::move(p)};
}

Operation completion(std::string_view name, std::string_view function, const Parameters& own) {
  Parameters p = {names_of("requests", Space::request)};
  p.insert(p.end(), own.begin(), own.end());
  return {name, Family::completion, Space::none, Space::none, function, 0, std::move(p)};
}

}  // namespace

std::vector<Operation> messages() {
  using enum Symbol;
  constexpr std::int64_t most_partitions = 1 << 20;
  const Parameter recvcount = expression("recvcount", -1, {rank, size, world});
  return {
      message(
          "send", "Send",
          {datatype("recvtype"), recvcount,
           choice("kind", {"standard", "sync", "buffered", "ready"}), mode(),
           choice("recv", {"nonblocking", "blocking", "persistent"}),
           choice("probe", {"none", "probe", "iprobe", "mprobe", "improbe"}), flag("any_source"),
           flag("any_tag"), flag("status"), choice("null", {"none", "send", "recv", "both"}),
           choice("later", {"none", "send", "recv", "both"}), flag("wide"), flag("unsafe")}),
      message("sendrecv", "Sendrecv",
              {datatype("recvtype"), recvcount, flag("replace"),
               choice("mode", {"blocking", "nonblocking"}), flag("any_source"), flag("any_tag"),
               flag("status"), flag("wide"), flag("unsafe")}),
      message("partitioned", "Psend",
              {shown(number("partitions", 1, 1, most_partitions)),
               number("recvpartitions", 0, 0, most_partitions),
               choice("ready", {"each", "range", "list"})}),
      completion("start", "Start", {choice("how", {"each", "all"})}),
      completion("wait", "Wait",
                 {choice("how", {"each", "all", "any", "some", "test", "test_all", "test_any",
                                 "test_some", "get_status"}),
                  number("nulls", 0, 0, limits::list_entries)}),
  };
}

}  // namespace mpirepro::table

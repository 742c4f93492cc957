#include "fuzz/selection.h"

#include <fmt/format.h>

#include "fuzz/grammar.h"
#include "support/text.h"
#include "workloads/workloads.h"

namespace mpirepro::fuzz {
namespace {

/// Our own recursive doubling would test no collective of the library's.
bool is_library_transfer(const Operation& op) {
  return is_transfer(op) && op.name != "doubling_allgather";
}

bool in_workload(const Operation& op, std::string_view name) {
  const Case c = make_case(std::string(name), 4, {});
  const auto steps = all_steps(c);
  return std::any_of(steps.begin(), steps.end(), [&](const Step* s) { return s->op == &op; });
}

bool goes_by(const Operation& op, const std::string& name) {
  if (name == "collective") return op.family == Operation::Family::collective;
  if (name == "window" || name == "rma") return op.family == Operation::Family::rma;
  if (name == "message") return op.family == Operation::Family::message;
  if (name == "reduction") return op.has(trait::reduces);
  if (name == "neighbor" || name == "neighbour") return op.has(trait::neighbors);
  if (find_operation(name) != nullptr) return op.name == name;
  return std::any_of(workloads().begin(), workloads().end(), [&](const Workload& workload) {
    return (name == "workload" || name == replace_all(std::string(workload.name), "-", "_")) &&
           in_workload(op, workload.name);
  });
}

}  // namespace

std::vector<const Operation*> transfers_named(const std::vector<std::string>& names) {
  std::set<const Operation*> chosen;
  const auto choose = [&](const std::string& name) {
    bool any = false;
    for (const Operation& op : operations()) {
      if (!is_library_transfer(op) || !goes_by(op, name)) continue;
      chosen.insert(&op);
      any = true;
    }
    return any;
  };
  for (const std::string& given :
       names.empty() ? Arguments{"collective", "rma", "message"} : names) {
    std::string name = replace_all(lower_case(trim(given)), "-", "_");
    if (name.starts_with("mpi_")) name.erase(0, 4);
    if (choose(name) || (name.ends_with('s') && choose(name.substr(0, name.size() - 1)))) continue;
    throw std::invalid_argument(
        fmt::format("--only {}: not an operation (allreduce, put), a workload (hub-spoke), or one "
                    "of collectives, reductions, neighbors, windows, messages and workloads",
                    given));
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace mpirepro::fuzz

#include "fuzz/grammar.h"

#include <fmt/core.h>

#include <set>

#include "support/text.h"
#include "workloads/workloads.h"

namespace mpirepro::fuzz {
namespace {

using Family = Operation::Family;

/// Our own recursive doubling would test no collective of the library's.
bool is_library_transfer(const Operation& op) {
  return (op.family == Family::collective || op.family == Family::rma) && op.function != "Sendrecv";
}

bool in_workload(const Operation& op, std::string_view name) {
  const Case c = make_case(std::string(name), 4, {});
  const auto steps = all_steps(c);
  return std::any_of(steps.begin(), steps.end(), [&](const Step* s) { return s->op == &op; });
}

bool goes_by(const Operation& op, const std::string& name) {
  if (name == "collective") return op.family == Family::collective;
  if (name == "window" || name == "rma") return op.family == Family::rma;
  if (name == "reduction") return op.has(trait::reduces);
  if (name == "neighbor" || name == "neighbour") return op.has(trait::neighbors);
  if (find_operation(name) != nullptr) return op.name == name;
  return std::any_of(workloads().begin(), workloads().end(), [&](const Workload& workload) {
    return (name == "workload" || name == replace_all(std::string(workload.name), "-", "_")) &&
           in_workload(op, workload.name);
  });
}

}  // namespace

const Algorithm* Grammar::forced_in(const Case& c) const {
  if (c.env.empty()) return nullptr;
  for (const Algorithm& algorithm : algorithms) {
    for (const auto& [name, value] : algorithm.env) {
      const auto given = c.env.find(name);
      if (given != c.env.end() && given->second == value && forces_algorithm(name))
        return &algorithm;
    }
  }
  return nullptr;
}

Grammar plain_part_of(const Grammar& grammar) {
  Grammar part{.plain = true};
  // Allreduce counts twice, as it has all the reductions to go through.
  for (const char* name : {"allreduce", "allreduce", "allgather", "barrier", "bcast", "reduce",
                           "alltoall", "put", "get"}) {
    const Operation* op = find_operation(name);
    if (std::count(grammar.transfers.begin(), grammar.transfers.end(), op) > 0)
      part.transfers.push_back(op);
  }
  if (part.transfers.empty()) part.transfers = grammar.transfers;
  return part;
}

bool is_transfer(const Step& step) {
  return step.op->family == Family::collective || step.op->family == Family::rma;
}

std::ptrdiff_t transfer_count(const Case& c) {
  const auto steps = all_steps(c);
  return std::count_if(steps.begin(), steps.end(),
                       [](const Step* step) { return is_transfer(*step); });
}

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
  for (const std::string& given : names.empty() ? Arguments{"collective", "rma"} : names) {
    std::string name = replace_all(lower_case(trim(given)), "-", "_");
    if (name.starts_with("mpi_")) name.erase(0, 4);
    if (choose(name) || (name.ends_with('s') && choose(name.substr(0, name.size() - 1)))) continue;
    throw std::invalid_argument(
        fmt::format("--only {}: not an operation (allreduce, put), a workload (hub-spoke), or one "
                    "of collectives, reductions, neighbors, windows and workloads",
                    given));
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace mpirepro::fuzz

#include "fuzz/grammar.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/lower.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

/// The number of the step whose assumption the detail of a verdict quotes, or -1.
int step_that_assumed(const Case& c, const std::string& detail) {
  int current = -1;
  std::optional<int> found;
  plan::walk(lower(c, {}).body, [&](const plan::Statement& statement) {
    if (const auto* mark = std::get_if<plan::Mark>(&statement)) current = mark->step;
    const auto* assumption = std::get_if<plan::Require>(&statement);
    if (!found && assumption != nullptr && includes(detail, assumption->need)) found = current;
  });
  return found.value_or(-1);
}

}  // namespace

const Operation& Grammar::pick_transfer(Dice& dice) const {
  // Each operation counts once, but `send` stands for dozens of calls.
  constexpr int weight_of_send = 4;
  const Operation* const send = find_operation("send");
  const std::ptrdiff_t extra = std::ranges::count(transfers, send) * (weight_of_send - 1);
  return dice.below(std::ssize(transfers) + extra) < extra ? *send : *dice.pick(transfers);
}

Grammar grammar_of(const Traits& traits, std::vector<const Operation*> transfers) {
  if (!traits.names.contains("MPI_Psend_init"))
    std::erase(transfers, find_operation("partitioned"));
  if (transfers.empty())
    throw std::invalid_argument(fmt::format(
        "--only partitioned: {} has no partitioned messages; they need MPI 4", traits.version));
  Grammar grammar{.transfers = std::move(transfers),
                  .persistent = traits.has_persistent,
                  .thresholds = traits.thresholds,
                  .has_large_counts = traits.names.contains("MPI_Bcast_c"),
                  .has_isendrecv = traits.names.contains("MPI_Isendrecv"),
                  .has_idup_with_info = traits.names.contains("MPI_Comm_idup_with_info")};
  for (const Element& type : predefined_types()) {
    if (type.is_optional && traits.names.contains(type.mpi_name))
      grammar.optional_types.insert(type.name);
  }
  return grammar;
}

Grammar grammar_of(const Traits& traits, std::vector<const Operation*> transfers,
                   const Variables& settings) {
  Grammar grammar = grammar_of(traits, std::move(transfers));
  const auto overrides = [&](const auto& setting) {
    return settings.contains(setting.first) &&
           (settings.at(setting.first) != setting.second || is_algorithm_variable(setting.first));
  };
  for (const Algorithm& algorithm : traits.algorithms) {
    if (std::ranges::none_of(algorithm.env, overrides)) grammar.algorithms.push_back(algorithm);
  }
  if (traits.can_simulate_nodes(settings)) grammar.placements = traits.simulated_placements;
  return grammar;
}

std::optional<std::string> give_up_assumption(Grammar& grammar, const Case& c,
                                              const std::string& detail) {
  for (const Element& type : predefined_types()) {
    const auto needs_it = [&](const std::string& name) {
      return find_predefined_type(name)->is_made_of(type);
    };
    if (includes(detail, fmt::format(" {} ", type.mpi_name)) &&
        std::erase_if(grammar.optional_types, needs_it) > 0)
      return fmt::format("{} is missing here, or has an unusual size; going on without it",
                         type.mpi_name);
  }
  const int number = step_that_assumed(c, detail);
  if (number < 0) return std::nullopt;
  const Step& step = *all_steps(c).at(static_cast<std::size_t>(number));
  if ((step.is("shared") || step.is("split_type")) &&
      std::exchange(grammar.has_shared_windows, false))
    return "the ranks are on several nodes; going on without shared windows";
  if ((step.flag("reorder") || step.is("merge")) && std::exchange(grammar.keeps_order, false))
    return "the library orders ranks in its own way; going on without reorder, or merges of equal "
           "sides";
  if (step.op->declares == Space::type && grammar.optional_types.erase("integer") > 0)
    return "Fortran's kinds have unusual sizes here; going on without them";
  return std::nullopt;
}

const Algorithm* Grammar::forced_in(const Case& c) const {
  Environment forcing = c.env;
  std::erase_if(forcing, [](const auto& setting) { return !is_algorithm_variable(setting.first); });
  if (forcing.empty()) return nullptr;
  for (const Algorithm& algorithm : algorithms) {
    for (const auto& [name, value] : algorithm.env) {
      const auto given = forcing.find(name);
      if (given != forcing.end() && given->second == value) return &algorithm;
    }
  }
  return nullptr;
}

bool Grammar::simulates_nodes_in(const Case& c) const {
  return std::ranges::any_of(placements, [&](const Variables& placement) {
    return std::ranges::includes(c.env, placement);
  });
}

Grammar plain_part_of(const Grammar& grammar) {
  Grammar part{.plain = true,
               .has_shared_windows = grammar.has_shared_windows,
               .keeps_order = grammar.keeps_order};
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

bool is_transfer(const Operation& op) {
  using enum Operation::Family;
  return op.family == collective || op.family == rma || op.family == message;
}

std::ptrdiff_t transfer_count(const Case& c) {
  const auto steps = all_steps(c);
  return std::count_if(steps.begin(), steps.end(),
                       [](const Step* step) { return is_transfer(*step); });
}

std::set<const Operation*> transfers_in(const Case& c) {
  std::set<const Operation*> operations;
  for (const Step* step : all_steps(c)) {
    if (is_transfer(*step)) operations.insert(step->op);
  }
  return operations;
}

}  // namespace mpirepro::fuzz

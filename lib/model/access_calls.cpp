// The MPI call of a one-sided access, which is the same in every style of synchronisation.
#include "model/window.h"

namespace mpirepro::plan {
namespace {

/// The arguments that say where in the target's window: rank and displacement.
std::vector<Expr> target_place(Builder& b, const Expr& target) {
  const Object& object = *b.facts->subject;
  const Window& window = *b.windows.at(&object);
  const Expr cell = start_on(b, window.comm.rank);
  const Expr byte = cell * object.layout.element.bytes;
  const Expr is_real = b.facts->step->flag("null") ? has_target(b, target) : 1;
  const Expr rank = choose(is_real, target, b.constant("MPI_PROC_NULL"));
  if (window.addresses >= 0)
    return {rank, choose(is_real, load(window.addresses, target) + byte, 0)};
  return {rank, object.step->flag("bytewise") ? byte : cell};
}

}  // namespace

bool is_whole_epoch(const Step& step) { return !step.runs_free() && !is_open_access(step); }

Parts lower_access(Builder& b) {
  return b.facts->step->runs_free() ? lower_free_running(b) : lower_open_access(b);
}

Expr on_window_rank(const Builder& b, const Expr& expr, const Expr& rank) {
  const Communicator& comm = b.windows.at(b.facts->subject)->comm;
  const Expr world = contains(expr, Symbol::world) ? world_rank_of(comm, rank, b.plan.ranks) : 0;
  return substitute(Builder::on_rank(expr, comm, rank), {{Symbol::world, world}});
}

Expr target_on(const Builder& b, const Expr& rank) {
  return on_window_rank(b, b.facts->step->expr("target"), rank);
}

Expr has_target(const Builder& b, const Expr& target) {
  const bool named = b.facts->step->expr("target").kind == Expr::Kind::symbol;
  return named || b.plan.range_of(target).value_or(-1).low >= 0 ? 1 : at_least(target, 0);
}

Expr start_on(const Builder& b, const Expr& rank) {
  return rank * b.facts->step->number("stride") + b.facts->step->number("at");
}

Id declare_request(Builder& b, Parts& parts) {
  if (b.facts->step->word("mode") != "nonblocking") return -1;
  return b.declare_handle(parts.setup, "request", "MPI_Request");
}

void call_access(Builder& b, Block& to, const std::vector<Expr>& pointers, const Expr& target,
                 Id request) {
  const Facts& facts = *b.facts;
  const Operation& op = *facts.step->op;
  const bool has_counts = op.find("count") != nullptr;
  const Expr count = rma_count(*facts.step);
  std::vector<Expr> args;
  for (const Expr& pointer : pointers) {
    args.push_back(pointer);
    if (has_counts) args.insert(args.end(), {count, b.datatype(facts.type)});
  }
  if (!has_counts) args.push_back(b.datatype(facts.type));
  for (Expr& place : target_place(b, target)) args.push_back(std::move(place));
  if (has_counts) {
    args.insert(args.end(), {facts.far_type->layout.items_for(count, facts.type->layout),
                             b.datatype(facts.far_type)});
  }
  if (op.has(trait::reduces))
    args.push_back(b.constant(find_reduction(facts.step->word("op")).mpi_name));
  args.push_back(b.windows.at(facts.subject)->handle);
  std::string function(op.function);
  if (request >= 0) {
    args.push_back(address(request));
    function = with_prefix('R', function);
  }
  Builder::call(to, b.sized(function), std::move(args), op.function);
}

void wait_for_access(Builder& b, Block& to, Id request) {
  Builder::call(to, "Wait", {address(request), b.constant("MPI_STATUS_IGNORE")},
                b.facts->step->op->function);
}

}  // namespace mpirepro::plan

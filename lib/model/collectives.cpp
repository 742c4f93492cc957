#include "model/collectives.h"

#include <algorithm>

namespace mpirepro::plan {

Formulas sent_data(const Element& element, const Expr& value, const Expr& sender) {
  return [group = element.group, value, sender](std::size_t member) -> Formula {
    if (member == 1 && group == type_group::pair) return {sender};
    if (member == 1 && group == type_group::complex) return {fold(Expr::Kind::negate, {value})};
    return {value};
  };
}

Expr count_for(const Builder& b, const Communicator& group, const Expr& rank, const Expr& peer) {
  Expr count = Builder::on_rank(b.facts->step->expr("count"), group, rank, peer);
  if (!contains(count, Symbol::world)) return count;
  return substitute(count, {{Symbol::world, world_rank_of(group, rank, b.plan.ranks)}});
}

Rooting rooting_of(Builder& b) {
  const Step& step = *b.facts->step;
  if (!step.op->has(trait::rooted)) return {};
  const Communicator& comm = b.communicator(b.facts->subject);
  const Expr own_root = Builder::on_rank(step.expr("root"), comm, 0);
  const Expr has_root_rank = equal(comm.rank, own_root);
  if (!comm.partition->is_inter()) return {has_root_rank, 1, own_root, own_root};
  // The root's group passes MPI_ROOT or MPI_PROC_NULL, and only the other group has leaves.
  const Expr is_leaf = unequal(comm.side, step.number("from"));
  const Expr root = Builder::on_rank(step.expr("root"), peers_of(comm), 0);
  return {both(equal(comm.side, step.number("from")), has_root_rank), is_leaf, root,
          choose(is_leaf, root,
                 choose(has_root_rank, b.constant("MPI_ROOT"), b.constant("MPI_PROC_NULL")))};
}

Expr buffer_argument(Builder& b, const Buffer& buffer, const Expr& is_used) {
  if (!b.facts->step->flag("null_buffers")) return buffer.pointer();
  return choose(is_used, buffer.pointer(), b.constant("NULL"));
}

Id declare_total(Builder& b, Block& to, const std::string& name, std::int64_t most) {
  // Without `wide`, the rules have seen to it that the sum fits an int.
  const bool is_long = b.facts->step->flag("wide") && most > INT32_MAX;
  return b.declare(to, name, 0, {0, is_long ? most : std::min<std::int64_t>(most, INT32_MAX)});
}

void issue_collective(Builder& b, Parts& parts, std::vector<Expr> args) {
  const Step& step = *b.facts->step;
  const std::string name(step.op->function);
  args.push_back(b.communicator(b.facts->subject).handle);
  if (step.word("mode") == "blocking")
    return Builder::call(parts.issue, b.sized(name), std::move(args), name);
  const Id request = b.declare_handle(parts.setup, "request", "MPI_Request");
  parts.request = request;
  if (step.word("mode") == "nonblocking") {
    args.push_back(address(request));
    Builder::call(parts.issue, b.sized(with_prefix('I', name)), std::move(args), name);
  } else {
    args.insert(args.end(), {b.constant("MPI_INFO_NULL"), address(request)});
    Builder::call(parts.setup, b.sized(name + "_init"), std::move(args), name);
    Builder::call(parts.issue, "Start", {address(request)}, name);
    Block release;
    Builder::call(release, "Request_free", {address(request)}, name);
    parts.teardown.insert(parts.teardown.begin(), std::move(release[0]));
  }
  Builder::call(parts.complete, "Wait", {address(request), b.constant("MPI_STATUS_IGNORE")}, name);
}

Parts lower_collective(Builder& b) {
  const Step& step = *b.facts->step;
  if (step.is("bcast")) return lower_bcast(b);
  if (step.op->has(trait::reduces)) return lower_reduction(b);
  if (!step.is("barrier")) return lower_movement(b);
  Parts parts;
  issue_collective(b, parts, {});
  return parts;
}

}  // namespace mpirepro::plan

// Lowers RMA steps with sync=. Each epoch stands alone: the targets set their cells, the ranks
// synchronise and access them, and both sides check. So no step's oracle depends on another step.
#include <algorithm>
#include <utility>

#include "model/builder.h"

namespace mpirepro::plan {
namespace {

/// One RMA call of an epoch, on the origin's side (Parts) and on the target's.
class Access {
 public:
  explicit Access(Builder& b)
      : b_(b),
        facts_(*b.facts),
        step_(*facts_.step),
        op_(*step_.op),
        window_(b.windows.at(facts_.subject)),
        comm_(window_.comm),
        target(target_of(comm_.rank)),
        acts(has_target(b, target)) {}

  void lower(Parts& parts, Block& initialise, Block& check) {
    const Layout& near = facts_.type->layout;
    const Expr count = rma_count(step_);
    const Region cells{window_.memory, facts_.far_type->layout, step_.expr("at"),
                       facts_.far_type->layout.items_for(count, near)};
    const auto buffer = [&](const char* name) {
      return b_.allocate(parts, name, near, count, step_.word("memory") == "alloc_mem");
    };
    const auto expect_canaries = [&](const Buffer& own) {
      if (own.gaps) b_.fill(parts.verify, {own, near, 0, count}, everywhere(own.filler));
      b_.expect_canaries(parts.verify, own);
    };
    const bool described = op_.find("count") != nullptr;
    std::vector<Expr> args;
    const auto pass = [&](const Buffer& own) {
      args.push_back(own.pointer());
      if (described) args.insert(args.end(), {count, b_.datatype(facts_.type)});
    };
    const auto send = [&](const char* name, std::string_view key) {
      const Buffer own = buffer(name);
      const Formulas data = everywhere(b_.data(key, comm_, comm_.rank));
      b_.fill(parts.prepare, {own, near, 0, count}, data);
      pass(own);
      if (b_.checks().untouched)
        b_.expect_untouched(parts.verify, {own, near, 0, count}, data, "write to a send buffer");
      expect_canaries(own);
    };
    if (op_.has(trait::stores)) send("sendbuf", "data");
    if (step_.is("compare_and_swap")) send("compare", "compare");
    if (op_.has(trait::fetches)) {
      const Buffer result = buffer("recvbuf");
      pass(result);
      if (b_.checks().results) b_.fill(parts.prepare, {result, near, 0, count}, everywhere(poison));
      Block fetched;
      if (fetch_is_determined())
        b_.expect_result(fetched, {result, near, 0, count}, everywhere(before(target)));
      when(parts.verify, acts, std::move(fetched));
      expect_canaries(result);
    }
    issue(parts, std::move(args), cells.count);

    const Interval span = rma_cells(facts_);
    const Expr exposed = span.low < 0 ? 0 : at_least(window_.cells, span.high + 1);
    Block set;
    b_.fill(set, cells, everywhere(before(comm_.rank)));
    when(initialise, exposed, std::move(set));
    Block result;
    const bool logical = op_.has(trait::reduces) && find_reduction(step_.word("op")).is_logical();
    if (op_.has(trait::stores))
      b_.expect_result(
          result, cells, [this](std::size_t) { return after(); }, logical);
    if (b_.checks().untouched) b_.fill(result, cells, everywhere(window_.memory.filler));
    when(check, exposed, std::move(result));
  }

 private:
  [[nodiscard]] Expr target_of(const Expr& rank) const {
    return Builder::on_rank(step_.expr("target"), comm_, rank);
  }

  /// What a rank's cells hold as the epoch opens.
  [[nodiscard]] Expr before(const Expr& rank) const {
    if (step_.is("put")) return poison;
    return b_.data(step_.is("get") ? "data" : "initial", comm_, rank);
  }

  /// What this rank's cells hold once it has closed.
  Formula after() {
    const auto kind =
        op_.has(trait::reduces) ? find_reduction(step_.word("op")).kind : Reduction::Kind::replace;
    const Expr old = before(comm_.rank);
    if (kind == Reduction::Kind::no_op) return {old};
    const auto sent = [&](const Expr& rank) { return b_.data("data", comm_, rank); };
    const auto swaps = [&](const Expr& rank) {
      return step_.is("compare_and_swap") ? equal(b_.data("compare", comm_, rank), old) : 1;
    };
    const Expr& shift = step_.expr("target");
    if (kind == Reduction::Kind::replace &&
        (shift == Symbol::self || shift == Symbol::next || shift == Symbol::prev)) {
      const Symbol back = shift == Symbol::self   ? Symbol::self
                          : shift == Symbol::next ? Symbol::prev
                                                  : Symbol::next;
      const Expr origin = Builder::on_rank(back, comm_, comm_.rank);
      return {choose(swaps(origin), sent(origin), old)};
    }
    return b_.reduce(
        kind, facts_.type->layout.element.scalar(), comm_, old, comm_.size, sent,
        [&](const Expr& rank) { return both(equal(target_of(rank), comm_.rank), swaps(rank)); });
  }

  /// When several ranks update one target, what each fetches depends on their order.
  [[nodiscard]] bool fetch_is_determined() const {
    if (!op_.has(trait::stores) || step_.word("op") == "no_op") return true;
    return std::all_of(facts_.sizes.begin(), facts_.sizes.end(), [&](int size) {
      std::set<std::int64_t> targets;
      for (int rank = 0; rank < size; ++rank) {
        const std::int64_t chosen = value_at(step_.expr("target"), rank, size).value_or(-1);
        if (chosen >= 0 && !targets.insert(chosen).second) return false;
      }
      return true;
    });
  }

  void issue(Parts& parts, std::vector<Expr> args, const Expr& far_count) {
    const bool described = op_.find("count") != nullptr;
    if (!described) args.push_back(b_.datatype(facts_.type));
    for (Expr& place : target_place(b_, target)) args.push_back(std::move(place));
    if (described) args.insert(args.end(), {far_count, b_.datatype(facts_.far_type)});
    if (op_.has(trait::reduces))
      args.push_back(b_.constant(find_reduction(step_.word("op")).mpi_name));
    args.push_back(window_.handle);
    Block call;
    Builder::call(call, op_.function, std::move(args));
    if (step_.word("sync") == "flush") Builder::call(call, "Win_flush", {target, window_.handle});
    when(parts.issue, acts, std::move(call));
  }

  Builder& b_;
  const Facts& facts_;
  const Step& step_;
  const Operation& op_;
  const Window& window_;
  const Communicator& comm_;

 public:
  const Expr target;
  const Expr acts;  ///< whether this rank has a target
};

struct Brackets {
  Block open, close;
};

Brackets synchronise(Builder& b, const Expr& target, const Expr& acts) {
  const Object& object = *b.facts->subject;
  const Window& window = b.windows.at(&object);
  const std::string_view sync = b.facts->step->word("sync");
  const Expr win = window.handle;
  Brackets calls;
  if (sync == "fence") {
    const bool only_fences = std::all_of(
        object.accesses.begin(), object.accesses.end(),
        [&](int number) { return b.analysis.at(number).step->word("sync") == "fence"; });
    Builder::call(calls.open, "Win_fence", {0, win});
    Builder::call(calls.close, "Win_fence",
                  {only_fences ? 0 : b.constant("MPI_MODE_NOSUCCEED"), win});
  } else if (sync == "pscw") {
    const Id group = b.declare_handle(calls.open, "group", "MPI_Group");
    Builder::call(calls.open, "Comm_group", {window.comm.handle, address(group)});
    Builder::call(calls.open, "Win_post", {read(group), 0, win});
    Builder::call(calls.open, "Win_start", {read(group), 0, win});
    Builder::call(calls.close, "Win_complete", {win});
    Builder::call(calls.close, "Win_wait", {win});
    Builder::call(calls.close, "Group_free", {address(group)});
  } else if (sync == "lock" || sync == "shared") {
    Brackets lock;
    Builder::call(
        lock.open, "Win_lock",
        {b.constant(sync == "lock" ? "MPI_LOCK_EXCLUSIVE" : "MPI_LOCK_SHARED"), target, 0, win});
    Builder::call(lock.close, "Win_unlock", {target, win});
    when(calls.open, acts, std::move(lock.open));
    when(calls.close, acts, std::move(lock.close));
  } else {
    Builder::call(calls.open, "Win_lock_all", {0, win});
    Builder::call(calls.close, "Win_unlock_all", {win});
  }
  return calls;
}

}  // namespace

Block lower_epoch(Builder& b, const std::vector<const Facts*>& steps, std::vector<Parts>& parts) {
  const Window& window = b.windows.at(steps[0]->subject);
  const std::string_view sync = steps[0]->step->word("sync");
  const bool passive = sync != "fence" && sync != "pscw";
  Block out, initialise, accesses, origin_checks, target_checks;
  Brackets brackets;
  // The canaries can be checked only if every step of the epoch wipes its own cells.
  bool canaries = true;
  for (const Facts* facts : steps) {
    b.facts = facts;
    b.operation = "MPI_" + std::string(facts->step->op->function);
    canaries = canaries && b.checks().untouched;
    const Mark mark{facts->number, b.iteration(facts->block)};
    Access access(b);
    Parts& own = parts.emplace_back();
    Block checks;
    access.lower(own, initialise, checks);
    const auto add = [&](Block& to, Block part) {
      if (!part.empty() && steps.size() > 1) to.emplace_back(mark);
      append(to, std::move(part));
    };
    out.emplace_back(mark);
    append(out, std::move(own.prepare));
    add(accesses, std::move(own.issue));
    add(origin_checks, std::move(own.verify));
    add(target_checks, std::move(checks));
    if (facts == steps.back()) brackets = synchronise(b, access.target, access.acts);
  }
  Block setting;
  if (canaries) {
    Buffer memory = window.memory;
    memory.gaps = true;
    b.fill_canaries(setting, memory, true);
    b.expect_canaries(target_checks, memory);
  }
  append(setting, std::move(initialise));
  const auto locally = [&](Block body) {
    passive ? under_own_lock(b, out, window, std::move(body)) : append(out, std::move(body));
  };
  const auto barrier = [&] {
    if (passive) Builder::call(out, "Barrier", {window.comm.handle});
  };
  locally(std::move(setting));
  barrier();
  append(out, std::move(brackets.open));
  append(out, std::move(accesses));
  if (sync == "flush") append(out, std::exchange(origin_checks, {}));
  append(out, std::move(brackets.close));
  append(out, std::move(origin_checks));
  barrier();
  locally(std::move(target_checks));
  return out;
}

}  // namespace mpirepro::plan

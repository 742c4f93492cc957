// Lowers RMA steps with sync=, other than sync=open. Such a step, or a group of them joined by
// `overlap`, is one whole epoch. Each rank first fills its own part of the window with canaries,
// and the cells to be accessed with known values. The ranks then open the epoch, make their calls
// and close it. Each origin checks what it fetched. Each target checks its cells, wipes them, and
// checks that only canaries are left. A rank can compute every other rank's data from the case, so
// the checks send no messages, and since every epoch sets its own cells, no check depends on an
// earlier step. Locks do not make a target wait for its origins, so those epochs get a barrier on
// each side.
#include <algorithm>
#include <utility>

#include "model/collectives.h"
#include "model/window.h"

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
        window_(*b.windows.at(facts_.subject)),
        comm_(window_.comm),
        target(target_on(b, comm_.rank)),
        acts(has_target(b, target)) {}

  void lower(Parts& parts, Block& initialise, Block& check) {
    const Layout& near = facts_.type->layout;
    const Expr count = rma_count(step_);
    const Region cells{window_.memory, facts_.far_type->layout, step_.expr("at"),
                       facts_.far_type->layout.items_for(count, near)};
    const auto buffer = [&](const char* name) {
      return b_.allocate(parts, name, near, count, step_.word("memory") == "alloc_mem");
    };
    std::vector<Expr> pointers;
    const auto send = [&](const char* name, std::string_view key) {
      const Buffer own = buffer(name);
      const Formulas data = sent(key, comm_.rank);
      b_.fill(parts.prepare, {own, near, 0, count}, data);
      pointers.push_back(own.pointer());
      if (b_.checks().untouched)
        b_.expect_untouched(parts.verify, {own, near, 0, count}, data, "write to a send buffer");
      b_.expect_canaries_round(parts.verify, {own, near, 0, count});
    };
    if (op_.has(trait::stores)) send("sendbuf", "data");
    if (step_.is("compare_and_swap")) send("compare", "compare");
    if (op_.has(trait::fetches)) {
      const Buffer result = buffer("recvbuf");
      pointers.push_back(result.pointer());
      if (b_.checks().results) b_.fill(parts.prepare, {result, near, 0, count}, everywhere(poison));
      Block fetched;
      if (fetch_is_determined())
        b_.expect_result(fetched, {result, near, 0, count}, before(target));
      when(parts.verify, acts, std::move(fetched));
      b_.expect_canaries_round(parts.verify, {result, near, 0, count});
    }
    issue(parts, pointers);

    const Interval span = rma_cells(facts_);
    const Expr exposed = span.low < 0 ? 0 : at_least(window_.cells, span.high + 1);
    Block set;
    b_.fill(set, cells, before(comm_.rank));
    when(initialise, exposed, std::move(set));
    Block result;
    const bool logical = op_.has(trait::reduces) && find_reduction(step_.word("op")).is_logical();
    if (op_.has(trait::stores))
      b_.expect_result(
          result, cells, [this](std::size_t member) { return after(member); }, logical);
    if (b_.checks().untouched) b_.fill(result, cells, everywhere(window_.memory.filler));
    when(check, exposed, std::move(result));
  }

 private:
  [[nodiscard]] const Element& cell() const { return facts_.type->layout.element; }

  [[nodiscard]] Formulas sent(std::string_view key, const Expr& rank) const {
    Formulas data = sent_data(cell(), b_.data(key, comm_, rank), rank);
    if (cell().group != type_group::complex || step_.word("op") != "prod") return data;
    // Only the target's factor has an imaginary part, so the product's is minus its real part.
    return [data](std::size_t member) { return member == 0 ? data(0) : Formula{0}; };
  }

  /// What a rank's cells hold as the epoch opens. A pair's location is then no origin's.
  [[nodiscard]] Formulas before(const Expr& rank) const {
    if (step_.is("put")) return everywhere(poison);
    return step_.is("get") ? sent("data", rank)
                           : sent_data(cell(), b_.data("initial", comm_, rank), comm_.size);
  }

  /// What one member of this rank's cells holds once the epoch has closed.
  Formula after(std::size_t member) {
    using enum Reduction::Kind;
    const auto kind = op_.has(trait::reduces) ? find_reduction(step_.word("op")).kind : replace;
    const Expr old = before(comm_.rank)(member).value;
    if (kind == no_op) return {old};
    const auto term = [&](const Expr& rank) { return sent("data", rank)(member).value; };
    const auto swaps = [&](const Expr& rank) {
      return step_.is("compare_and_swap") ? equal(b_.data("compare", comm_, rank), old) : 1;
    };
    const auto arrives = [&](const Expr& rank) {
      return both(equal(target_on(b_, rank), comm_.rank), swaps(rank));
    };
    if (const auto back = reverse_of(step_.expr("target")); back && kind == replace) {
      const Expr origin = Builder::on_rank(*back, comm_, comm_.rank);
      return {choose(swaps(origin), term(origin), old)};
    }
    const Scalar& scalar = cell().members[member].scalar;
    if (member == 0 || kind == replace)
      return b_.reduce(kind, scalar, comm_, old, comm_.size, term, arrives);
    const Formula value = after(0);
    if (cell().group == type_group::complex)
      return {fold(Expr::Kind::negate, {value.value}), value.folds};
    // Of equal values, MINLOC and MAXLOC keep the lowest location, and the cell's own is the
    // highest.
    const auto wins = [&](const Expr& rank) {
      return both(arrives(rank), equal(sent("data", rank)(0).value, value.value));
    };
    Formula where = b_.reduce(min, scalar, comm_, old, comm_.size, term, wins, "where");
    where.folds.insert(where.folds.begin(), value.folds.begin(), value.folds.end());
    return where;
  }

  /// When several ranks update one target, what each fetches depends on their order.
  [[nodiscard]] bool fetch_is_determined() const {
    if (!changes_cells(step_)) return true;
    return std::ranges::all_of(facts_.subject->partition->groups,
                               [&](const std::vector<int>& group) {
                                 std::set<int> targets;
                                 for (std::size_t rank = 0; rank < group.size(); ++rank) {
                                   const int chosen = target_of(facts_, group, rank);
                                   if (chosen >= 0 && !targets.insert(chosen).second) return false;
                                 }
                                 return true;
                               });
  }

  void issue(Parts& parts, const std::vector<Expr>& pointers) {
    const Id request = declare_request(b_, parts);
    Block call;
    call_access(b_, call, pointers, target, request);
    if (request >= 0) {
      // The wait alone must complete the call at its origin, so the check comes at once.
      wait_for_access(b_, call, request);
      when(parts.issue, acts, std::exchange(call, {}));
      append(parts.issue, std::exchange(parts.verify, {}));
    }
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

/// The calls that open and close an epoch.
struct Brackets {
  Block open, close;
};

Brackets synchronise(Builder& b, const Expr& target, const Expr& acts) {
  const Object& object = *b.facts->subject;
  const Window& window = *b.windows.at(&object);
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
  const Window& window = *b.windows.at(steps[0]->subject);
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

// Lowers the collectives that combine data: reduce, allreduce, reduce-scatter and the scans.
#include "model/collectives.h"

namespace mpirepro::plan {
namespace {

class Reducer {
 public:
  explicit Reducer(Builder& b)
      : b_(b),
        step_(*b.facts->step),
        comm_(b.communicator(b.facts->subject)),
        peers_(peers_of(comm_)),
        rooting_(rooting_of(b)),
        layout_(b.facts->type->layout),
        reduction_(find_reduction(step_.word("op"))) {}

  Parts lower() {
    const bool rooted = step_.op->has(trait::rooted);
    const Expr in_place = !step_.flag("inplace") ? 0 : rooted ? rooting_.is_root : 1;
    const Expr receives = rooted ? rooting_.is_root : 1;
    const bool alloc_mem = step_.word("memory") == "alloc_mem";
    const Expr count_argument = measure();
    std::optional<Buffer> send;
    if (!in_place.is(1)) send = b_.allocate(parts_, "sendbuf", layout_, total_, alloc_mem);
    const Expr held = step_.flag("inplace") ? total_ : own_;
    const Buffer recv = b_.allocate(parts_, "recvbuf", layout_, held, alloc_mem);
    const Region result{recv, layout_, 0, own_};

    Block output;
    if (send) b_.fill(output, {*send, layout_, 0, total_}, contribution());
    when(parts_.prepare, rooting_.is_leaf, std::move(output));
    Block blank;
    if (!in_place.is(1) && b_.checks().results) b_.fill(blank, result, wrong_result());
    when(parts_.prepare, comm_.partition->is_inter() ? receives : 1, std::move(blank));
    Block input;
    b_.fill(input, {recv, layout_, 0, total_}, contribution());
    when(parts_.prepare, in_place, std::move(input));

    std::vector<Expr> args = {
        choose(in_place, b_.constant("MPI_IN_PLACE"),
               send ? buffer_argument(b_, *send, both(rooting_.is_leaf, unequal(total_, 0))) : 0),
        buffer_argument(b_, recv, both(receives, unequal(held, 0))), count_argument,
        b_.datatype(b_.facts->type), operation()};
    if (rooted) args.push_back(rooting_.argument);
    issue_collective(b_, parts_, std::move(args));

    Block check;
    b_.expect_result(
        check, result, [this](std::size_t member) { return expected(member); },
        reduction_.is_logical());
    // Exscan's result on rank 0 is undefined (MPI 4.0, section 6.11.2).
    when(parts_.verify, step_.is("exscan") ? unequal(comm_.rank, 0) : receives, std::move(check));
    b_.expect_canaries_round(parts_.verify, {recv, layout_, 0, held});
    if (send && b_.checks().untouched) {
      Block unchanged;
      b_.expect_untouched(unchanged, {*send, layout_, 0, total_}, contribution(),
                          "write to a send buffer");
      when(parts_.verify, rooting_.is_leaf, std::move(unchanged));
      b_.expect_canaries_round(parts_.verify, {*send, layout_, 0, total_});
    }
    return std::move(parts_);
  }

 private:
  /// Works out the lengths of the input and of this rank's share. Returns the count to pass.
  Expr measure() {
    // The root's side of an intercommunicator passes the count of the side that sends.
    own_ = choose(rooting_.is_leaf, count_for(b_, comm_, comm_.rank), count_for(b_, peers_, 0));
    total_ = own_;
    if (!step_.op->has(trait::sends_each)) return own_;
    if (!step_.op->has(trait::varying)) {
      total_ = comm_.size * own_;
      first_ = comm_.rank * own_;
      return own_;
    }
    const std::int64_t most = b_.facts->most_elements / std::max<std::int64_t>(layout_.elements, 1);
    const Id counts =
        b_.array(parts_.setup, "recvcounts", step_.flag("wide") ? "count" : "int", comm_.size);
    const Id total = declare_total(b_, parts_.setup, "total", most);
    const Id first = declare_total(b_, parts_.setup, "first", most);
    const Id p = b_.counter("p", b_.plan.ranks);
    Block body;
    b_.store(body, counts, read(p), count_for(b_, comm_, read(p)));
    when(body, equal(read(p), comm_.rank), {Assign{first, read(total)}});
    body.emplace_back(Assign{total, read(total) + load(counts, read(p))});
    parts_.setup.emplace_back(Loop{p, comm_.size, std::move(body)});
    total_ = read(total);
    first_ = read(first);
    return read(counts);
  }

  Expr operation() {
    if (!reduction_.is_user()) return b_.constant(reduction_.mpi_name);
    const bool commutes = reduction_.kind == Reduction::Kind::sum;
    const Id i = b_.counter("i", b_.facts->most_elements);
    const auto [known, is_new] = b_.user_functions.try_emplace({b_.facts->type, commutes});
    if (is_new) {
      known->second =
          b_.variable(commutes ? "add" : "add_or_subtract", Variable::Role::function, "");
      b_.plan.variables.back().element = layout_.element;
      b_.plan.user_operations.push_back(
          {known->second, reduction_.kind, layout_.elements, i, layout_.position(read(i))});
    }
    const Id function = known->second;
    const Id op = b_.declare_handle(parts_.setup, "op", "MPI_Op");
    Builder::call(parts_.setup, "Op_create", {read(function), commutes ? 1 : 0, address(op)});
    Builder::call(parts_.teardown, "Op_free", {address(op)});
    return read(op);
  }

  [[nodiscard]] Formulas contribution() const {
    const Expr& rank = comm_.rank;
    Formulas sent = sent_data(layout_.element, b_.data("data", comm_, rank, comm_.side), rank);
    if (layout_.element.group != type_group::complex || reduction_.kind != Reduction::Kind::prod)
      return sent;
    // Only rank 0's factor has an imaginary part, so the product's is minus its real part.
    return [sent, rank](std::size_t member) {
      return member == 0 ? sent(0) : Formula{choose(equal(rank, 0), sent(1).value, 0)};
    };
  }

  Formula expected(std::size_t member) {
    const Expr ranks = step_.is("scan")     ? comm_.rank + 1
                       : step_.is("exscan") ? comm_.rank
                                            : peers_.size;
    const auto term = [&](const Expr& rank) {
      return substitute(b_.data("data", peers_, rank, peers_.side),
                        {{Symbol::i, first_ * layout_.elements + Symbol::i}});
    };
    Formula value =
        b_.reduce(reduction_.kind, layout_.element.scalar(), peers_, std::nullopt, ranks, term);
    if (member == 0) return value;
    if (layout_.element.group == type_group::complex)
      return {fold(Expr::Kind::negate, {value.value}), value.folds};
    // Of equal values, MINLOC and MAXLOC keep the lowest location.
    Formula where = b_.reduce(
        Reduction::Kind::min, layout_.element.members[1].scalar, peers_, peers_.size, ranks,
        std::identity(), [&](const Expr& rank) { return equal(term(rank), value.value); }, "where");
    where.folds.insert(where.folds.begin(), value.folds.begin(), value.folds.end());
    return where;
  }

  /// What the receive buffer holds before the call. A logical result is compared by truth value, so
  /// the usual poison could pass for it, and the opposite of the right result is used.
  Formulas wrong_result() {
    if (!reduction_.is_logical()) return everywhere(poison);
    return [this](std::size_t member) {
      Formula right = expected(member);
      return Formula{fold(Expr::Kind::logical_not, {right.value}), right.folds};
    };
  }

  Builder& b_;
  const Step& step_;
  const Communicator& comm_;
  Communicator peers_;  // whose data is reduced for this rank
  Rooting rooting_;
  const Layout& layout_;
  const Reduction& reduction_;
  Expr own_, total_, first_;  // in items: this rank's share, the whole input, and the share's start
  Parts parts_;
};

}  // namespace

Parts lower_reduction(Builder& b) { return Reducer(b).lower(); }

}  // namespace mpirepro::plan

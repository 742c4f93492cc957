// Lowers the collectives that move data without combining it.
#include "model/collectives.h"
#include "model/side.h"

namespace mpirepro::plan {
namespace {

/// Gather, scatter, allgather and alltoall, with their v, w and neighbourhood forms. Each is a set
/// of messages, named by sender and by peer: the receiver, or in a topology the sender's edge.
class Movement {
 public:
  explicit Movement(Builder& b)
      : b_(b),
        step_(*b.facts->step),
        op_(*step_.op),
        comm_(b.communicator(b.facts->subject)),
        root_(op_.has(trait::rooted) ? Builder::on_rank(step_.expr("root"), comm_, 0) : 0),
        gathers_(op_.has(trait::rooted | trait::receives_each)),
        scatters_(op_.has(trait::rooted | trait::sends_each)),
        in_place_(step_.flag("inplace") || step_.is("doubling_allgather")) {}

  Parts lower() {
    const Expr is_root = equal(comm_.rank, root_);
    // With MPI_IN_PLACE a rooted call lacks a buffer at the root, and any other call everywhere.
    const Expr sends = scatters_    ? is_root
                       : !in_place_ ? 1
                       : gathers_   ? unequal(comm_.rank, root_)
                                    : 0;
    const Expr receives = gathers_                 ? is_root
                          : scatters_ && in_place_ ? unequal(comm_.rank, root_)
                                                   : 1;
    std::optional<Side> send;
    if (!sends.is(0)) send.emplace(make_send_side());
    const Side recv = make_receive_side();

    if (send) {
      Block fill;
      send->each_block(fill, [&](Block& to, const Region& r, const Expr& block) {
        b_.fill(to, r, outgoing(block));
      });
      when(parts_.prepare, sends, std::move(fill));
    }
    prepare_receive(recv, is_root);
    issue(send, recv, is_root);

    Block check;
    recv.each_block(check, [&](Block& to, const Region& r, const Expr& block) {
      b_.expect_result(to, r, incoming(block));
    });
    when(parts_.verify, receives, std::move(check));
    recv.expect_canaries(parts_.verify);
    if (send && b_.checks().untouched) {
      Block unchanged;
      send->each_block(unchanged, [&](Block& to, const Region& r, const Expr& block) {
        b_.expect_untouched(to, r, outgoing(block), "write to a send buffer");
      });
      when(parts_.verify, sends, std::move(unchanged));
    }
    if (send) send->expect_canaries(parts_.verify);
    return std::move(parts_);
  }

 private:
  [[nodiscard]] bool in_topology() const { return op_.has(trait::neighbors); }
  [[nodiscard]] Expr peer_of(const Expr& block) const {
    return in_topology() ? comm_.neighbors.out_edge(block) : block;
  }
  [[nodiscard]] Expr sender_of(const Expr& block) const {
    return in_topology() ? comm_.neighbors.source(block) : scatters_ ? root_ : block;
  }
  [[nodiscard]] Expr own_peer(const Expr& block) const {
    return in_topology() ? comm_.neighbors.in_edge(block) : comm_.rank;
  }

  [[nodiscard]] Expr count(const Expr& sender, const Expr& peer) const {
    return Builder::on_rank(step_.expr("count"), comm_, scatters_ ? peer : sender, peer);
  }
  [[nodiscard]] Formulas message(const Expr& sender, const Expr& peer) const {
    return sent_data(b_.facts->type->layout.element, b_.data("data", comm_, sender, peer), sender);
  }
  [[nodiscard]] Formulas outgoing(const Expr& block) const {
    return message(comm_.rank, peer_of(block));
  }
  [[nodiscard]] Expr unless_absent(const Expr& block, const Expr& value,
                                   const Expr& otherwise) const {
    const Step* topology = b_.facts->subject->topology;
    return in_topology() && topology->is("cart")
               ? choose(less(sender_of(block), 0), otherwise, value)
               : value;
  }
  [[nodiscard]] Formulas incoming(const Expr& block) const {
    return [this, block, sent = message(sender_of(block), own_peer(block))](std::size_t member) {
      return Formula{unless_absent(block, sent(member).value, poison)};
    };
  }

  Side make_send_side() {
    std::optional<Expr> blocks;
    if (op_.has(trait::sends_each))
      blocks = in_topology() ? comm_.neighbors.out_degree : comm_.size;
    return {b_,     parts_,
            "send", b_.facts->type,
            blocks, [this](const Expr& block) { return count(comm_.rank, peer_of(block)); }};
  }

  Side make_receive_side() {
    std::optional<Expr> blocks;
    if (op_.has(trait::receives_each))
      blocks = in_topology() ? comm_.neighbors.in_degree : comm_.size;
    return {b_, parts_, "recv", b_.facts->far_type, blocks, [this](const Expr& block) {
              const Expr sent = count(sender_of(block), own_peer(block));
              return b_.facts->far_type->layout.items_for(
                  op_.has(trait::varying) ? unless_absent(block, sent, 0) : sent,
                  b_.facts->type->layout);
            }};
  }

  void prepare_receive(const Side& recv, const Expr& is_root) {
    const bool exchanges_in_place = in_place_ && op_.has(trait::sends_each | trait::receives_each);
    recv.each_block(parts_.prepare, [&](Block& to, const Region& r, const Expr& block) {
      if (exchanges_in_place) {
        b_.fill(to, r, outgoing(block));
      } else if (b_.checks().results) {
        b_.fill(to, r, everywhere(poison));
      }
    });
    if (!in_place_ || op_.has(trait::sends_each)) return;
    Block own;
    b_.fill(own, recv.region(comm_.rank), outgoing(0));
    when(parts_.prepare, gathers_ ? is_root : 1, std::move(own));
  }

  void issue(const std::optional<Side>& send, const Side& recv, const Expr& is_root) {
    if (step_.is("doubling_allgather"))
      return issue_doubling(b_, parts_, recv.buffer(), count(0, 0));
    const Expr here = b_.constant("MPI_IN_PLACE");
    std::vector<Expr> args;
    const auto add = [&](const Expr& pointer, const std::vector<Expr>& description) {
      args.push_back(pointer);
      args.insert(args.end(), description.begin(), description.end());
    };
    if (send) {
      add(choose(in_place_ && gathers_ ? is_root : 0, here, send->buffer().pointer()),
          send->description());
    } else if (op_.has(trait::sends_each | trait::varying)) {
      add(here, recv.description());
    } else {
      add(here, {0, b_.constant("MPI_DATATYPE_NULL")});
    }
    add(choose(in_place_ && scatters_ ? is_root : 0, here, recv.buffer().pointer()),
        recv.description());
    if (op_.has(trait::rooted)) args.push_back(root_);
    issue_collective(b_, parts_, std::move(args));
  }

  Builder& b_;
  const Step& step_;
  const Operation& op_;
  const Communicator& comm_;
  Expr root_;
  bool gathers_, scatters_, in_place_;
  Parts parts_;
};

}  // namespace

Parts lower_movement(Builder& b) { return Movement(b).lower(); }

Parts lower_bcast(Builder& b) {
  const Facts& facts = *b.facts;
  const Communicator& comm = b.communicator(facts.subject);
  const Expr root = Builder::on_rank(facts.step->expr("root"), comm, 0);
  const Expr is_root = equal(comm.rank, root);
  Expr count = Builder::on_rank(facts.step->expr("count"), comm, 0);
  const Formulas data = sent_data(facts.type->layout.element, b.data("data", comm, root), root);
  Parts parts;
  const Side recv(b, parts, "recv", facts.far_type, std::nullopt, [&](const Expr&) {
    return facts.far_type->layout.items_for(count, facts.type->layout);
  });
  std::optional<Side> own_layout;
  if (facts.type != facts.far_type)
    own_layout.emplace(b, parts, "send", facts.type, std::nullopt,
                       [&](const Expr&) { return count; });
  const Side& send = own_layout ? *own_layout : recv;

  if (b.checks().results) b.fill(parts.prepare, recv.region(0), everywhere(poison));
  Block fill;
  b.fill(fill, send.region(0), data);
  when(parts.prepare, is_root, std::move(fill));
  issue_collective(b, parts,
                   {choose(is_root, send.buffer().pointer(), recv.buffer().pointer()),
                    choose(is_root, send.description()[0], recv.description()[0]),
                    choose(is_root, send.description()[1], recv.description()[1]), root});
  Block check;
  b.expect_result(check, recv.region(0), data);
  when(parts.verify, own_layout ? unequal(comm.rank, root) : 1, std::move(check));
  recv.expect_canaries(parts.verify);
  if (own_layout && b.checks().untouched) {
    Block unchanged;
    b.expect_untouched(unchanged, send.region(0), data, "write to a send buffer");
    when(parts.verify, is_root, std::move(unchanged));
    send.expect_canaries(parts.verify);
  }
  return parts;
}

}  // namespace mpirepro::plan

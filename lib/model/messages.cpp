// Lowers a message step to its two sides. Who sends what to whom is known from the case, so each
// receiver has its source, tag and expected data as expressions of its own rank.
#include "case/messages.h"

#include <algorithm>
#include <cctype>

#include "model/by_rank.h"
#include "model/collectives.h"
#include "model/requests.h"

namespace mpirepro::plan {
namespace {

/// Whether an expression of a case reads well in C, and so need not be replaced by its values.
bool is_formula(const Expr& expr) {
  return expr.kind != Expr::Kind::choose && expr.kind != Expr::Kind::index &&
         std::ranges::all_of(expr.args, is_formula);
}

class Message {
 public:
  explicit Message(Builder& b)
      : b_(b),
        facts_(*b.facts),
        step_(*facts_.step),
        comm_(b.communicator(facts_.subject)),
        envelopes_(envelopes_of(b.analysis, facts_)),
        near_(facts_.type->layout),
        far_(facts_.far_type->layout),
        partitions_(step_.is("partitioned") ? step_.number("partitions") : 1) {}

  std::vector<RequestSide> lower() {
    if (step_.is("sendrecv")) return {exchange()};
    return {sending_side(), receiving_side()};
  }

 private:
  using Field = std::function<std::optional<std::int64_t>(const Envelope&)>;

  /// What the envelopes say, as an expression on the ranks that have this side.
  [[nodiscard]] Expr on_side(MessageSide side, const Field& field) const {
    std::vector<std::optional<std::int64_t>> values(facts_.runners->size());
    for (const Envelope& message : envelopes_) {
      if (message.rank_of(side) != Envelope::nobody)
        values[static_cast<std::size_t>(message.rank_of(side))] = field(message);
    }
    return by_world_rank(values);
  }

  enum class Peer : std::uint8_t { a_rank, any };  ///< `any` includes MPI_PROC_NULL

  /// The world ranks that have this side, with such a peer at its other end.
  [[nodiscard]] Runners ranks_with(MessageSide side, Peer peer) const {
    Runners ranks(facts_.runners->size());
    for (const Envelope& message : envelopes_) {
      const bool has_both =
          message.sender != Envelope::nobody && message.receiver != Envelope::nobody;
      if (message.rank_of(side) != Envelope::nobody && (has_both || peer == Peer::any))
        ranks[static_cast<std::size_t>(message.rank_of(side))] = true;
    }
    return ranks;
  }
  [[nodiscard]] Expr has_partner(MessageSide side) const {
    return among(ranks_with(side, Peer::a_rank), ranks_with(side, Peer::any));
  }

  /// A parameter of the sender, which `field` gives for each message.
  [[nodiscard]] Expr as_sent(std::string_view key, const Field& field) const {
    if (!is_formula(step_.expr(key))) return on_side(MessageSide::send, field);
    return substitute(Builder::on_rank(step_.expr(key), comm_, comm_.rank),
                      {{Symbol::world, read(world_rank)}});
  }

  [[nodiscard]] Expr target() const {
    const Expr rank = as_sent("to", [](const Envelope& m) {
      return m.target >= 0 ? std::optional(m.target) : std::nullopt;
    });
    return choose(has_partner(MessageSide::send), rank, b_.constant("MPI_PROC_NULL"));
  }

  /// Holds only where the receive has a partner.
  [[nodiscard]] Expr source() const {
    const auto back = reverse_of(step_.expr("to"));
    if (back && !comm_.partition->is_inter()) return Builder::on_rank(*back, comm_, comm_.rank);
    return on_side(MessageSide::recv, [](const Envelope& m) {
      return m.source >= 0 ? std::optional(m.source) : std::nullopt;
    });
  }

  /// The source and the tag that a receive or a probe passes.
  [[nodiscard]] std::vector<Expr> filter() const {
    return {choose(has_partner(MessageSide::recv),
                   step_.flag("any_source") ? b_.constant("MPI_ANY_SOURCE") : source(),
                   b_.constant("MPI_PROC_NULL")),
            step_.flag("any_tag") ? b_.constant("MPI_ANY_TAG")
                                  : on_side(MessageSide::recv, &Envelope::tag)};
  }

  [[nodiscard]] Formulas outgoing() const {
    return sent_data(near_.element, b_.data("data", comm_, comm_.rank), comm_.rank);
  }
  [[nodiscard]] Formulas incoming() const {
    return sent_data(near_.element, b_.data("data", peers_of(comm_), source()), source());
  }

  Buffer allocate(Parts& parts, const char* name, const Layout& layout, const Expr& items) {
    return b_.allocate(parts, name, layout, items, step_.word("memory") == "alloc_mem");
  }

  /// Allocates, fills and checks the send buffer. Returns its address, count and datatype.
  std::vector<Expr> send_buffer(Parts& parts) {
    const Expr count = as_sent("count", &Envelope::count);
    const Buffer buffer = allocate(parts, "sendbuf", near_, count * partitions_);
    const Region region{buffer, near_, 0, count * partitions_};
    b_.fill(parts.prepare, region, outgoing());
    if (step_.flag("replace")) {
      Block arrived;
      b_.expect_result(arrived, region, incoming());
      when(parts.verify, has_partner(MessageSide::recv), std::move(arrived));
    } else if (b_.checks().untouched) {
      b_.expect_untouched(parts.verify, region, outgoing(), "write to a send buffer");
    }
    b_.expect_canaries_round(parts.verify, region);
    return {buffer.pointer(), count, b_.datatype(facts_.type)};
  }

  /// Likewise for the receive buffer. What lies beyond the message must stay as it was.
  std::vector<Expr> receive_buffer(Parts& parts) {
    const Expr room = on_side(MessageSide::recv, &Envelope::recvcount);
    const Buffer buffer = allocate(parts, "recvbuf", far_, room * partitions_);
    const Region whole{buffer, far_, 0, room * partitions_};
    if (b_.checks().results) b_.fill(parts.prepare, whole, everywhere(poison));
    if (b_.checks().results && !step_.flag("unsafe") && far_.elements > 0)
      expect_message(parts.verify, whole);
    b_.expect_canaries_round(parts.verify, whole);
    return {buffer.pointer(), room, b_.datatype(facts_.far_type)};
  }

  void expect_message(Block& to, const Region& whole) {
    const auto elements = [&](const Envelope& m) { return m.count * partitions_ * near_.elements; };
    const auto ends_within_item = [&](const Envelope& m) {
      return m.receiver != Envelope::nobody && elements(m) % far_.elements != 0;
    };
    if (std::ranges::any_of(envelopes_, ends_within_item)) {
      const Expr has_come = less(Symbol::i, on_side(MessageSide::recv, elements));
      return b_.expect_result(to, whole, [&, sent = incoming()](std::size_t member) {
        return Formula{choose(has_come, sent(member).value, poison)};
      });
    }
    const Expr items =
        on_side(MessageSide::recv, [&](const Envelope& m) { return elements(m) / far_.elements; });
    b_.expect_result(to, {whole.buffer, far_, 0, items}, incoming());
    if (b_.checks().untouched)
      b_.expect_untouched(to, {whole.buffer, far_, items * far_.extent, whole.count - items},
                          everywhere(poison), "write past the end of a message");
  }

  /// MPI 4.0, sections 3.2.5 and 3.10. MPI_Get_count needs the receive's datatype, and a derived
  /// one may have been freed by then.
  std::function<void(Block&, Id, std::int64_t)> status_check(Parts& parts) {
    if (!step_.flag("status")) return {};
    const Expr is_real = has_partner(MessageSide::recv);
    const std::array wanted = {
        choose(is_real, source(), b_.constant("MPI_PROC_NULL")),
        choose(is_real, on_side(MessageSide::recv, &Envelope::tag), b_.constant("MPI_ANY_TAG"))};
    const bool counts = facts_.far_type->step == nullptr && b_.checks().results &&
                        !step_.flag("wide") && !step_.flag("unsafe");
    const Id arrived = b_.declare(parts.setup, "arrived", std::nullopt);
    const Expr elements =
        on_side(MessageSide::recv, [&](const Envelope& m) { return m.count * near_.elements; });
    return [&b = b_, wanted, counts, arrived, elements, type = b_.datatype(facts_.far_type)](
               Block& to, Id statuses, std::int64_t entry) {
      const std::size_t first = to.size();
      b.expect_result(to, {{.id = statuses}, {.element = b.plan.at(statuses).element}, entry, 1},
                      [&](std::size_t member) { return Formula{wanted.at(member)}; });
      if (counts) {
        Builder::call(to, "Get_count", {offset(statuses, entry), type, address(arrived)});
        b.expect_number(to, arrived, elements);
      }
      for (std::size_t k = first; k < to.size(); ++k) {
        if (auto* const check = std::get_if<Expect>(&to[k])) check->title = "wrong status";
      }
    };
  }

  /// Makes the call `name` in this mode, and leaves its wait in `complete`. `args` lacks the status
  /// and the request.
  void issue(RequestSide& side, const std::string& name, std::string_view mode,
             std::vector<Expr> args, bool has_status) {
    Parts& parts = side.parts;
    const std::string operation = side.operation.substr(std::string_view("MPI_").size());
    const Id statuses = side.expect_status ? declare_statuses(b_, parts.setup, 1) : -1;
    const Expr status = side.expect_status ? read(statuses) : b_.constant("MPI_STATUS_IGNORE");
    if (mode == "blocking") {
      if (has_status) args.push_back(status);
      Builder::call(parts.issue, b_.sized(name), std::move(args), operation);
      if (side.expect_status) side.expect_status(parts.issue, statuses, 0);
      return;
    }
    parts.request = b_.declare_handle(parts.setup, "request", "MPI_Request");
    const Expr request = address(parts.request);
    args.push_back(request);
    if (mode == "nonblocking") {
      Builder::call(parts.issue, b_.sized(with_prefix('I', name)), std::move(args), operation);
    } else {
      Builder::call(parts.setup, b_.sized(name + "_init"), std::move(args), operation);
      Builder::call(parts.issue, "Start", {request}, operation);
      Block release;
      Builder::call(release, "Request_free", {request}, operation);
      parts.teardown.insert(parts.teardown.begin(), std::move(release[0]));
    }
    Builder::call(parts.complete, "Wait", {request, status}, operation);
    if (side.expect_status) side.expect_status(parts.complete, statuses, 0);
  }

  RequestSide begin_side(const std::string& name, MessageSide side) {
    b_.operation = "MPI_" + name;
    return {{}, b_.operation, among(ranks_with(side, Peer::any), *facts_.runners)};
  }

  RequestSide sending_side() {
    const std::string_view kind = step_.word("kind");
    const std::string name = kind == "sync"       ? "Ssend"
                             : kind == "buffered" ? "Bsend"
                             : kind == "ready"    ? "Rsend"
                                                  : std::string(step_.op->function);
    RequestSide side = begin_side(name, MessageSide::send);
    std::vector<Expr> args = send_buffer(side.parts);
    args.insert(args.end(), {target(), as_sent("tag", &Envelope::tag), comm_.handle});
    if (step_.is("partitioned")) {
      args.insert(args.begin() + 1, partitions_);
      args.push_back(b_.constant("MPI_INFO_NULL"));
    }
    issue(side, name, mode_of(step_, MessageSide::send), std::move(args), false);
    if (step_.is("partitioned")) mark_partitions_ready(side.parts);
    return side;
  }

  void mark_partitions_ready(Parts& parts) {
    const Expr request = read(parts.request);
    const std::string_view how = step_.word("ready");
    if (how == "range")
      return Builder::call(parts.issue, "Pready_range", {0, partitions_ - 1, request}, "Psend");
    const Id p = b_.counter("p", partitions_);
    Block each;
    if (how == "each") {
      Builder::call(each, "Pready", {read(p), request}, "Psend");
      parts.issue.emplace_back(Loop{p, partitions_, std::move(each)});
      return;
    }
    const Id list = b_.array(parts.setup, "partitions", "int", partitions_);
    b_.store(each, list, read(p), read(p));
    parts.setup.emplace_back(Loop{p, partitions_, std::move(each)});
    Builder::call(parts.issue, "Pready_list", {partitions_, read(list), request}, "Psend");
  }

  RequestSide receiving_side() {
    std::string name = step_.is("partitioned") ? "Precv" : "Recv";
    RequestSide side = begin_side(name, MessageSide::recv);
    std::vector<Expr> args = receive_buffer(side.parts);
    side.expect_status = status_check(side.parts);
    std::vector<Expr> whence = filter();
    whence.push_back(comm_.handle);
    if (const Id message = probe(side, whence); message >= 0) {
      name = "Mrecv";
      whence = {address(message)};
    }
    args.insert(args.end(), whence.begin(), whence.end());
    if (step_.is("partitioned")) {
      const std::int64_t own =
          step_.args.contains("recvpartitions") ? step_.number("recvpartitions") : partitions_;
      args[1] = args[1] * partitions_ / own;
      args.insert(args.begin() + 1, own);
      args.push_back(b_.constant("MPI_INFO_NULL"));
    }
    issue(side, name, mode_of(step_, MessageSide::recv), std::move(args), true);
    return side;
  }

  /// Returns the handle of the message, if the probe is a matching one, and else -1.
  Id probe(RequestSide& side, std::vector<Expr> args) {
    if (!step_.args.contains("probe")) return -1;
    Parts& parts = side.parts;
    std::string name(step_.word("probe"));
    const bool polls = name.starts_with('i');
    const Id found = polls ? b_.declare(parts.setup, "found", std::nullopt) : -1;
    const Id message =
        name.ends_with("mprobe") ? b_.declare_handle(parts.setup, "message", "MPI_Message") : -1;
    const Id statuses = side.expect_status ? declare_statuses(b_, parts.setup, 1) : -1;
    for (const Id result : {found, message}) {
      if (result >= 0) args.push_back(address(result));
    }
    args.push_back(statuses >= 0 ? read(statuses) : b_.constant("MPI_STATUS_IGNORE"));
    name[0] = static_cast<char>(std::toupper(name[0]));
    Block call;
    Builder::call(call, name, std::move(args));
    append(parts.issue, polls ? Block{Until{read(found), std::move(call)}} : std::move(call));
    if (statuses >= 0) side.expect_status(parts.issue, statuses, 0);
    return message;
  }

  RequestSide exchange() {
    const std::string name = step_.flag("replace") ? "Sendrecv_replace" : "Sendrecv";
    RequestSide side = begin_side(name, MessageSide::send);
    std::vector<Expr> args = send_buffer(side.parts);
    args.insert(args.end(), {target(), as_sent("tag", &Envelope::tag)});
    if (!step_.flag("replace"))
      std::ranges::move(receive_buffer(side.parts), std::back_inserter(args));
    std::ranges::move(filter(), std::back_inserter(args));
    args.push_back(comm_.handle);
    side.expect_status = status_check(side.parts);
    issue(side, name, step_.word("mode"), std::move(args), true);
    return side;
  }

  Builder& b_;
  const Facts& facts_;
  const Step& step_;
  const Communicator& comm_;
  const std::vector<Envelope> envelopes_;
  const Layout& near_;  ///< of the sender's datatype
  const Layout& far_;   ///< of the receiver's
  const std::int64_t partitions_;
};

}  // namespace

std::vector<RequestSide> lower_sides(Builder& b) { return Message(b).lower(); }

Block issue_both_sides(Builder& b, const Facts& message, const std::vector<RequestSide>& sides) {
  const Step& step = *message.step;
  const RequestSide& send = sides.at(0);
  const RequestSide& receive = sides.at(1);
  // If both calls block, a rank sends first only if it sends upwards. A chain of ranks that wait
  // for each other then climbs the ranks, and so cannot close.
  Runners sends_first(message.runners->size(), blocks_on_start(step, MessageSide::recv));
  if (blocks_on_start(step, MessageSide::recv) && blocks_on_start(step, MessageSide::send)) {
    const std::vector<Envelope> envelopes = envelopes_of(b.analysis, message);
    for (const Envelope& each : envelopes) {
      if (each.receiver != Envelope::nobody)
        sends_first[static_cast<std::size_t>(each.receiver)] = false;
    }
    for (const Envelope& each : envelopes) {
      if (each.sender != Envelope::nobody && each.receiver > each.sender)
        sends_first[static_cast<std::size_t>(each.sender)] = true;
    }
  }
  Runners sends_last = sends_first;
  sends_last.flip();
  Runners senders(sends_first.size());
  for (const Envelope& each : envelopes_of(b.analysis, message)) {
    if (each.sender != Envelope::nobody) senders[static_cast<std::size_t>(each.sender)] = true;
  }
  Block out;
  when(out, both(send.is_here, among(sends_first, senders)), send.parts.issue);
  when(out, receive.is_here, receive.parts.issue);
  if (step.word("kind") == "ready" && !step.is_request())
    Builder::call(out, "Barrier", {b.communicator(message.subject).handle});
  when(out, both(send.is_here, among(sends_last, senders)), send.parts.issue);
  return out;
}

Parts lower_message(Builder& b) {
  std::vector<RequestSide> sides = lower_sides(b);
  if (sides.size() == 1) return std::move(sides[0].parts);
  Parts parts{.issue = issue_both_sides(b, *b.facts, sides)};
  for (Block Parts::*part :
       {&Parts::setup, &Parts::prepare, &Parts::complete, &Parts::verify, &Parts::teardown}) {
    for (const std::size_t side : {1U, 0U})
      append(parts.*part, b.guarded(sides[side].is_here, std::move(sides[side].parts.*part)));
  }
  return parts;
}

Surroundings lower_send_buffer(Builder& b) {
  const BufferedLoad load = buffered_load(b.analysis);
  Surroundings buffer;
  if (load.messages == 0) return buffer;
  const Expr bytes = load.messages * b.constant("MPI_BSEND_OVERHEAD") + load.bytes;
  const Id memory = b.buffer_variable("attached", *find_predefined_type("char"));
  buffer.before.emplace_back(Allocate{memory, bytes, false});
  Builder::call(buffer.before, "Buffer_attach", {read(memory), bytes});
  const Id detached = b.array(buffer.after, "detached", "aint", 1);
  const Id length = b.declare(buffer.after, "detached_bytes", std::nullopt);
  Builder::call(buffer.after, "Buffer_detach", {read(detached), address(length)});
  buffer.after.emplace_back(Release{memory});
  return buffer;
}

}  // namespace mpirepro::plan

// Describes the sends and receives of a point-to-point call, and follows matched probes.
#include "watch/families.h"
#include "watch/payload.h"

namespace mpirepro::watch {
namespace {

using api::Message;

/// The event of one end of a message. Empty for MPI_PROC_NULL, and for a peer that does not exist.
std::optional<Event> envelope_of(Call& call, const Object& comm, bool is_send) {
  const Arg peer_role = is_send ? Arg::destination : Arg::source;
  const Arg tag_role = is_send ? Arg::send_tag : Arg::receive_tag;
  Event event = call.event_on(comm);
  event.flags |= is_send ? Event::sends : Event::receives;
  if (call.integer(peer_role) == library.no_process) return std::nullopt;
  event.peer = event.tag = trace::any;
  if (is_send || call.integer(peer_role) != library.any_source) {
    const std::optional<int> peer = call.rank(peer_role, comm.peers());
    if (!peer) return std::nullopt;
    event.peer = comm.world_rank(comm.first_peer() + *peer);
  }
  if (is_send || call.integer(tag_role) != library.any_tag) {
    const int highest = watcher->world.highest_tag;
    event.tag = call.integer(tag_role);
    if ((event.tag < 0 || event.tag > highest) &&
        !call.rank(tag_role, std::min(highest, INT32_MAX - 1) + 1))
      return std::nullopt;
  }
  return event;
}

/// Partitioned calls pair up once, in the order in which they are made, and never with others. So
/// each pair gets a tag of its own, from among the negative ones.
int tag_of_partitioned(const Event& event) {
  const std::uint64_t channel = trace::mix(event.object, static_cast<std::uint64_t>(event.tag));
  const std::uint64_t number =
      ++watcher
            ->counts[trace::mix(channel, trace::edge(event.peer, event.has(Event::sends) ? 1 : 0))];
  return -2 - static_cast<int>(trace::mix(channel, number) >> 34U);
}

void describe_buffer(Call& call, Operation& operation) {
  const bool is_send = operation.event.has(Event::sends);
  const Arg type_role = call.either(is_send ? Arg::send_type : Arg::receive_type, Arg::type);
  const std::int64_t count =
      call.count(call.either(is_send ? Arg::send_count : Arg::receive_count, Arg::count)) *
      call.count(Arg::partitions);
  const auto type = count > 0 ? call.datatype(type_role, call.handle(type_role)) : nullptr;
  if (call.add_block(is_send ? operation.input : operation.output,
                     call.either(is_send ? Arg::send_buffer : Arg::receive_buffer, Arg::buffer), 0,
                     count, type) &&
      !call.has_bad_argument())
    measure(operation);
}

void describe_ends(Call& call, Transfer& transfer) {
  const std::shared_ptr<Object> comm = call.comm();
  transfer.is_understood = comm != nullptr;
  transfer.operations.reserve(call.row.is(Message::exchange) ? 2 : 1);
  for (const bool is_send : {true, false}) {
    if (comm == nullptr || !call.has(is_send ? Arg::destination : Arg::source)) continue;
    const std::optional<Event> event = envelope_of(call, *comm, is_send);
    if (!event && call.has_bad_argument()) transfer.is_understood = false;
    if (!event) continue;
    Operation& operation = transfer.operations.emplace_back();
    operation.object = comm;
    operation.event = *event;
    if (call.has(Arg::partitions)) operation.event.tag = tag_of_partitioned(*event);
    // MPI_Sendrecv_replace overwrites what it sends.
    operation.reads_early = is_send && call.has(Arg::buffer);
    if (call.has(Arg::buffer)) operation.event.flags |= Event::in_place;
    // The data waits in a buffer of the program's.
    if (call.row.is(Message::buffered_send)) operation.event.flags |= Event::unguarded;
    describe_buffer(call, operation);
  }
}

void describe_matched(Call& call, Transfer& transfer) {
  const std::uintptr_t message = call.handle_behind(Arg::message);
  const auto* const matched = watcher->matched_messages.find(message);
  transfer.is_understood = matched != nullptr;
  if (matched == nullptr) return;
  transfer.operations = std::move((*matched)->transfer.operations);
  watcher->matched_messages.erase(message);
  for (Operation& operation : transfer.operations) {
    operation.event.call = call.row.id;
    operation.event.site = call.site.number;
    if (call.function.form != api::Form::blocking) operation.event.flags |= Event::nonblocking;
    describe_buffer(call, operation);
  }
}

/// A matching probe takes its message as a receive would, which MPI_Mrecv then completes.
int probe(Call& call, bool matches) {
  const std::shared_ptr<Object> comm = call.comm();
  std::optional<Event> event = comm != nullptr ? envelope_of(call, *comm, false) : std::nullopt;
  if (event && !call.has(Arg::flag)) call.show(*event);
  const Statuses statuses(call, matches ? 1 : 0);
  const int code = call.forward();
  if (!matches || code != 0 || comm == nullptr ||
      (call.has(Arg::flag) && *call.pointer<int>(Arg::flag) == 0))
    return code;
  const auto request = std::make_shared<Request>();
  watcher->matched_messages.insert(call.handle_behind(Arg::message), request);
  WatchStatus status = {};
  library.read_status(statuses[0], &status);
  if (!event || status.source < 0 || status.source >= comm->peers()) return code;
  event->peer = comm->world_rank(comm->first_peer() + status.source);
  event->tag = status.tag;
  event->stage = Event::started;
  event->sequence = event->request = ++watcher->requests_made;
  event->time = watcher->time();
  watcher->file[Figure::requests].add(1);
  append_event(*event);
  Operation& operation = request->transfer.operations.emplace_back();
  operation.object = comm;
  operation.event = *event;
  operation.is_matched = true;
  return code;
}

}  // namespace

int handle(Call& call, Message meaning) {
  switch (meaning) {
    case Message::probe: return probe(call, false);
    case Message::matching_probe: return probe(call, true);
    case Message::matched_receive: return run_transfer(call, describe_matched);
    case Message::send:
    case Message::buffered_send:
    case Message::receive:
    case Message::exchange:
    case Message::partitioned_send:
    case Message::partitioned_receive: break;
  }
  return run_transfer(call, describe_ends);
}

}  // namespace mpirepro::watch

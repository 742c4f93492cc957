#include "watch/transfer.h"

#include <algorithm>

#include "watch/access.h"
#include "watch/payload.h"
#include "watch/routine.h"

namespace mpirepro::watch {
namespace {

bool is_collective(const Operation& operation) {
  return operation.event.row().as<api::Collective>() != nullptr;
}

/// Works out all that the arguments alone decide.
void prepare(Call& call, Transfer& transfer) {
  static constinit std::uint64_t stamps = 0;
  for (Operation& operation : transfer.operations) {
    Event& event = operation.event;
    auto& described = operation.described;
    operation.stamp = ++stamps;
    if (!event.has(Event::sized)) {
      operation.input = operation.output = {};
      if (!call.has_bad_argument()) call.count_as_unknown();
      continue;
    }
    // In place, one buffer is a part of the other.
    const bool is_in_place = event.has(Event::in_place);
    const bool keeps_input = !is_in_place || call.row.is(api::Collective::scatter);
    if (keeps_input) described.sent = {&operation.input, event.site};
    if (!is_in_place || !keeps_input || !is_collective(operation))
      described.received = {&operation.output, event.site, true, !is_collective(operation)};
    if (watcher->is_exposed(operation.input) || watcher->is_exposed(operation.output))
      event.flags |= Event::unguarded;
    const Overlap::Answer with_itself = operation.output.overlap_with_itself().answer;
    if (with_itself != Overlap::no)
      event.flags |= with_itself == Overlap::yes ? Event::misused : Event::unguarded;
    if (with_itself == Overlap::yes && is_collective(operation))
      call.object({Remark::overlap, Arg::receive_buffer});
  }
  if (transfer.operations.empty()) return;
  Flight& sent = transfer.operations.front().described.sent;
  Flight& received = transfer.operations.back().described.received;
  if (sent.buffer != nullptr && received.buffer != nullptr && collide(sent, received))
    call.object({Remark::overlap});
  for (Operation& operation : transfer.operations) {
    operation.described.flags = operation.event.flags;
    operation.described.peer = operation.event.peer;
    operation.described.tag = operation.event.tag;
    operation.described.room = operation.event.data.received;
  }
}

void begin_operation(Call& call, Operation& operation, std::int64_t time) {
  Event& event = operation.event;
  const auto& described = operation.described;
  operation.reset_to_arguments(event);
  event.time = time;
  if (is_collective(operation)) {
    call.begin_sequenced(*operation.object, event);
  } else if (event.has(Event::receives) && !operation.is_matched) {
    event.sequence = ++watcher->requests_made;
  }
  operation.sent = described.sent;
  operation.received = described.received;
  if (!watcher->in_flight.is_empty()) {
    for (Flight* flight : {&operation.sent, &operation.received}) {
      if (const auto other =
              flight->buffer != nullptr ? watcher->in_flight.find_overlap(*flight) : std::nullopt)
        call.object({.rule = Remark::overlap, .other_site = *other});
    }
  }
  if (operation.reads_early) take_input(operation);
}

/// Fills in who sent the message, and returns its length. Empty if nothing is to be read.
std::optional<std::int64_t> read_envelope(Operation& operation, const void* stored) {
  Event& event = operation.event;
  const Object& comm = *operation.object;
  const std::int64_t room = operation.output.bytes();
  // MPICH before 4.2 leaves the status of MPI_Isendrecv empty. A partitioned message always fills
  // its buffer.
  const api::Call& row = event.row();
  if (row.has(Arg::partitions) ||
      (row.is(api::Message::exchange) && event.has(Event::nonblocking))) {
    event.flags |= row.has(Arg::partitions) ? Event::filled : Event::unmeasured;
    return room;
  }
  WatchStatus status = {};
  library.read_status(stored, &status);
  if (status.is_cancelled != 0) event.flags |= Event::cancelled;
  if (status.is_cancelled != 0 || status.source < 0 || status.source >= comm.peers())
    return std::nullopt;
  // Only a wildcard needs the status to be believed.
  if (event.peer == trace::any) event.peer = comm.world_rank(comm.first_peer() + status.source);
  if (event.tag == trace::any) event.tag = status.tag;
  event.data.received.bytes = static_cast<std::uint64_t>(status.bytes);
  if (!event.has(Event::sized) || status.bytes > room) return std::nullopt;
  if (status.bytes == room) event.flags |= Event::filled;
  event.data.received.signature =
      status.bytes > 0 ? operation.output.blocks()[0].type->signature_of(status.bytes)
                       : trace::untyped;
  return status.bytes;
}

void finish_receive(Operation& operation, const void* status) {
  Event& event = operation.event;
  const auto bytes = status != nullptr ? read_envelope(operation, status) : std::nullopt;
  if (bytes) take_output(operation, *bytes);
  if (!bytes && !event.has(Event::cancelled)) event.flags |= Event::unmeasured;
  if (const Flight& flight = operation.received;
      bytes && flight.shared_from && *flight.shared_from < *bytes && !event.has(Event::unmeasured))
    watcher->remark(
        event,
        {.rule = Remark::overlap,
         .other_site = flight.other_site == event.site && event.row().is(api::Message::exchange)
                           ? std::uint16_t{0}
                           : flight.other_site},
        event.time);
  if ((event.peer == trace::any || event.tag == trace::any) && !event.has(Event::cancelled))
    watcher->set(Figure::is_unordered);
}

void append(Operation& operation, Event::Stage stage) {
  Event& event = operation.event;
  event.stage = stage;
  event.flags |= operation.sent.flags | operation.received.flags;
  if (watcher->other_threads.are_busy() || watcher->is(Figure::has_threads))
    event.flags |= Event::unguarded;
  append_event(event, operation.kept.data());
}

void count_transfers(const Call& call, const Transfer& transfer, bool moves_data) {
  if (!transfer.is_understood) call.count_as_unknown();
  if (moves_data)
    watcher->file[Figure::transfers].add(transfer.is_understood ? std::ssize(transfer.operations)
                                                                : 1);
}

/// After a call that has returned an error, other than for a message that was too long.
void take_back(const Call& call, Transfer& transfer, bool moves_data) {
  if (moves_data) watcher->file[Figure::transfers].add(-std::ssize(transfer.operations));
  for (Operation& operation : transfer.operations) {
    operation.event.flags |= Event::failed;
    // MPI checks its arguments before it does anything. After any other error, nothing is known.
    if (is_collective(operation) && call.objection()) --operation.object->calls;
    if (is_collective(operation) && !call.objection()) append(operation, Event::returned);
    if (!call.objection()) watcher->set(Figure::has_blind_spot);
  }
}

bool is_truncation(int code) {
  const Asking asking;
  return library.is_truncation(code) != 0;
}

int run_blocking(Call& call, Transfer& transfer) {
  const bool moves_data = !call.row.is(api::Collective::barrier);
  count_transfers(call, transfer, moves_data);
  const std::int64_t time = watcher->time();
  for (Operation& operation : transfer.operations) {
    begin_operation(call, operation, time);
    if (!operation.is_matched) call.show(operation.event, operation.stamp);
  }
  const Statuses statuses(call, call.has(Arg::statuses) ? 1 : 0);
  transfer.is_in_use = true;
  const int code = call.forward();
  const bool has_happened = code == 0 || is_truncation(code);
  transfer.is_in_use = false;
  if (!has_happened) take_back(call, transfer, moves_data);
  if (code == 0 && !transfer.is_understood && call.has_bad_argument())
    watcher->set(Figure::has_blind_spot);
  for (Operation& operation : transfer.operations) {
    if (!has_happened) break;
    Event& event = operation.event;
    if (code != 0) event.flags |= Event::failed;
    if (call.ran_callback()) event.flags |= Event::unguarded;
    if (call.was_made_before() && operation.reads_early) event.flags |= Event::misused;
    // A send is read only now, while its message is on the way, where that delays nobody.
    if (!operation.reads_early && event.has(Event::sends)) take_input(operation);
    if (is_collective(operation)) {
      if (code == 0) take_output(operation, operation.output.bytes());
    } else if (event.has(Event::receives)) {
      finish_receive(operation, code == 0 ? statuses[0] : nullptr);
    }
    if (operation.is_matched) watcher->file[Figure::requests].add(-1);
    append(operation, operation.is_matched ? Event::completed : Event::returned);
  }
  if (code == 0 && watcher->in_flight.is_empty() && !call.ran_callback() && !call.objection())
    learn_routine(call.site, transfer, statuses[0]);
  return code;
}

int run_cached(Call& call, Describe describe) {
  std::shared_ptr<Transfer>& transfer_cache = call.site.transfer_cache;
  if (transfer_cache == nullptr) transfer_cache = std::make_shared<Transfer>();
  if (call.site.routine != nullptr) call.site.routine->operation = nullptr;
  if (!transfer_cache->is_in_use && transfer_cache->generation == watcher->generation &&
      std::equal(call.args, call.args + call.function.args.count, transfer_cache->args.begin()))
    return run_blocking(call, *transfer_cache);
  const std::shared_ptr<Transfer> transfer =
      transfer_cache->is_in_use ? std::make_shared<Transfer>() : transfer_cache;
  const std::uint64_t generation = watcher->generation;
  transfer->operations.clear();
  transfer->is_understood = transfer->is_in_use = true;
  std::copy_n(call.args, call.function.args.count, transfer->args.begin());
  describe(call, *transfer);
  prepare(call, *transfer);
  // What an array or a message handle holds can change behind the same pointer.
  const bool may_change = call.row.varies() || call.has(Arg::message) || call.objection();
  const bool is_sized = std::ranges::all_of(
      transfer->operations, [](const Operation& o) { return o.event.has(Event::sized); });
  transfer->generation = may_change || !is_sized ? std::nullopt : std::optional(generation);
  return run_blocking(call, *transfer);
}

/// A persistent collective's executions need not be in order with the communicator's other calls,
/// so it becomes an object of its own.
int init_collective(Call& call, Operation& operation) {
  const std::shared_ptr<Object> comm = operation.object;
  Event event = operation.event;
  call.begin_sequenced(*comm, event);
  operation.object =
      std::make_shared<Object>(Object{trace::mix(~comm->id, event.sequence), 0, comm->members,
                                      comm->member, comm->size, comm->first_group});
  operation.object->is_persistent = true;
  operation.event.object = operation.object->id;
  event.flags |= Event::makes | Event::persistent;
  event.made = {operation.object->id, comm->members, comm->member, comm->size, 0, 0, -1};
  return call.forward_as(event);
}

}  // namespace

void Operation::reset_to_arguments(Event& target) const {
  target.flags = described.flags;
  target.kept_in = target.kept_out = 0;
  if (is_collective(*this) || !target.has(Event::receives)) return;
  target.peer = described.peer;
  target.tag = described.tag;
  target.data.received = described.room;
}

Statuses::Statuses(const Call& call, std::size_t count) {
  if (count == 0) return;
  long& given = call.word(Arg::statuses);
  if (const auto value = static_cast<std::uintptr_t>(given);
      value == library.ignored_status || value == library.ignored_statuses) {
    if (count * library.status_bytes > sizeof one_)
      many_.resize(count * library.status_bytes / 8 + 1);
    if (many_.empty()) one_ = {};
    given = reinterpret_cast<long>(many_.empty() ? one_.data() : many_.data());
  }
  start_ = reinterpret_cast<const char*>(given);
}

void begin(Call& call, Request& request) {
  Transfer& transfer = request.transfer;
  const bool moves_data =
      transfer.operations.empty() || transfer.operations[0].event.row().moves_data();
  count_transfers(call, transfer, moves_data);
  const std::int64_t time = watcher->time();
  for (Operation& operation : transfer.operations) {
    begin_operation(call, operation, time);
    if (!operation.is_matched) operation.event.request = ++watcher->requests_made;
    // A send or a collective is shown now, since a peer may see it before `announce` appends it.
    // Only one fits, so MPI_Startall shows its first.
    if ((is_collective(operation) || operation.event.has(Event::sends)) && !call.shows_event())
      call.show(operation.event);
  }
}

void announce(Request& request) {
  request.is_active = true;
  request.is_cancelled = false;
  watcher->count_alive(request.site, 1);
  if (!watcher->in_flight.has_guards()) watcher->frees_seen = frees;
  for (Operation& operation : request.transfer.operations) {
    Event& event = operation.event;
    operation.frees_at_start = frees;
    // The program fills a partitioned buffer as it goes, and may use the parts that have arrived.
    const bool is_partitioned = event.row().has(Arg::partitions);
    if (is_partitioned || (!is_collective(operation) && event.has(Event::sends)))
      event.flags |= Event::unguarded;
    if (!is_partitioned) {
      if (!operation.reads_early && event.has(Event::sends)) take_input(operation);
      if (operation.sent.buffer != nullptr && event.has(Event::has_input))
        operation.input_digest = is_collective(operation) && event.row().is_reduction()
                                     ? operation.input.digest()
                                     : event.data.sent.digest;
      watcher->in_flight.launch(operation.sent, false);
      watcher->in_flight.launch(operation.received,
                                watcher->reads_data && !watcher->is(Figure::has_threads));
    }
    if (operation.is_matched) continue;
    watcher->file[Figure::requests].add(1);
    append(operation, Event::started);
  }
}

void finish(Request& request, const void* status, Event::Stage stage, bool has_failed) {
  if (!std::exchange(request.is_active, false)) return;
  watcher->count_alive(request.site, -1);
  const bool is_sound = stage == Event::completed && !has_failed;
  if (request.access != nullptr) return finish_locally(*request.access, is_sound);
  for (Operation& operation : request.transfer.operations) {
    Event& event = operation.event;
    const Buffer& input = operation.input;
    const bool was_in_flight = operation.sent.is_in_flight;
    watcher->in_flight.land(operation.sent);
    watcher->in_flight.land(operation.received);
    if (has_failed) event.flags |= Event::failed;
    // Where buffers overlap, that is the mistake, and it is the library that has changed this one.
    if (is_sound && was_in_flight && event.has(Event::has_input) && operation.sent.flags == 0 &&
        is_safe_to_read(input, input.bytes(), operation.frees_at_start) &&
        operation.input_digest !=
            (is_collective(operation) ? input.digest() : input.blocks()[0].digest(input.bytes()))) {
      event.flags |= Event::misused;
      watcher->remark(event,
                      {.rule = Remark::changed_input, .value = watcher->is_exposed(input) ? 1 : 0},
                      event.time);
    }
    if (is_collective(operation)) {
      is_sound ? take_output(operation, operation.output.bytes())
               : watcher->set(Figure::has_blind_spot);
    } else if (request.is_cancelled && (stage == Event::abandoned || status == nullptr)) {
      event.flags |= Event::cancelled;
      watcher->set(Figure::is_unordered);  // the cancellation may have come too late
    } else if (event.has(Event::receives)) {
      finish_receive(operation, is_sound ? status : nullptr);
    } else if (WatchStatus sent = {}; request.is_cancelled) {
      library.read_status(status, &sent);
      if (sent.is_cancelled != 0) event.flags |= Event::cancelled;
    } else if (is_sound && event.row().has(Arg::partitions)) {
      take_input(operation);
    }
    if (event.has(Event::cancelled)) watcher->file[Figure::transfers].add(-1);
    watcher->file[Figure::requests].add(-1);
    append(operation, stage);
  }
}

void keep_request(const Call& call, std::shared_ptr<Request> request) {
  const std::uintptr_t handle = call.handle_behind(Arg::new_request);
  // Libraries give one handle to all calls that were complete at once, and a receive is never among
  // those. Or another thread's wait has just freed the handle, and will come with the status.
  if (const auto* const known = watcher->requests.find(handle)) {
    Request& twin = **known;
    const auto& operations = twin.transfer.operations;
    const bool needs_status =
        twin.is_cancelled || (!operations.empty() && !is_collective(operations.back()) &&
                              operations.back().event.has(Event::receives));
    if (twin.calls_in_progress == 0 || !needs_status) finish(twin, nullptr, Event::completed);
  }
  watcher->requests.insert(handle, std::move(request));
}

int run_transfer(Call& call, Describe describe) {
  if (call.function.form == api::Form::blocking) return run_cached(call, describe);
  const auto request = std::make_shared<Request>();
  Transfer& transfer = request->transfer;
  request->site = call.site.number;
  request->is_persistent = call.function.form == api::Form::persistent;
  describe(call, transfer);
  prepare(call, transfer);
  int code = 0;
  if (request->is_persistent) {
    const bool has_object = !transfer.operations.empty() && is_collective(transfer.operations[0]);
    code = has_object ? init_collective(call, transfer.operations[0]) : call.forward();
    for (Operation& operation : transfer.operations) operation.described.flags |= Event::persistent;
  } else {
    begin(call, *request);
    code = call.forward();
    code == 0 ? announce(*request) : take_back(call, transfer, call.row.moves_data());
  }
  if (code == 0 && !transfer.is_understood && call.has_bad_argument())
    watcher->set(Figure::has_blind_spot);
  if (code == 0) keep_request(call, request);
  return code;
}

}  // namespace mpirepro::watch

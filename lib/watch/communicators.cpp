// The calls that make and free communicators.
//
// Ranks never exchange an identity. A communicator's is a digest of its members and of how it came
// about: its parent and the number of the call there, or, where not all of one parent make the
// call, how many the same members have made in the same way before. So all its ranks arrive at the
// same.
#include <algorithm>

#include "watch/families.h"

namespace mpirepro::watch {
namespace {

/// Empty if a member is of another job.
std::optional<Object> members_of(std::uintptr_t comm) {
  WatchComm found = {};
  std::vector<int> ranks;
  {
    const Asking asking;
    library.describe_comm(comm, &found);
    ranks.resize(static_cast<std::size_t>(found.local_size) +
                 static_cast<std::size_t>(found.remote_size));
    library.world_ranks(comm, ranks.data());
  }
  if (ranks.empty() || *std::ranges::min_element(ranks) < 0) return std::nullopt;
  Object object{.member = found.rank, .size = static_cast<int>(ranks.size())};
  if (const auto remote = ranks.begin() + found.local_size; remote != ranks.end()) {
    const bool is_second = *remote < ranks[0];
    if (is_second) std::rotate(ranks.begin(), remote, ranks.end());
    object.first_group = is_second ? found.remote_size : found.local_size;
    object.member += is_second ? found.remote_size : 0;
  }
  object.members = static_cast<std::uint64_t>(object.first_group);
  for (const int rank : ranks)
    object.members = trace::mix(object.members + 1, static_cast<std::uint64_t>(rank));
  object.world_ranks = std::make_shared<const std::vector<int>>(std::move(ranks));
  return object;
}

/// For a communicator that is not made by all ranks of one parent.
std::uint64_t counted_id(const Call& call, const Object* parent, std::uint64_t members) {
  std::uint64_t kind = trace::mix(members, call.row.id);
  if (parent != nullptr && call.row.is(api::Comm::from_group)) kind = trace::mix(kind, parent->id);
  // Threads tell their calls apart by the tag.
  if (call.has(Arg::key))
    kind = trace::mix(kind, static_cast<std::uint64_t>(call.integer(Arg::key)));
  if (call.has(Arg::label)) {
    const std::string_view label = call.pointer(Arg::label);
    kind = trace::mix(kind, digest_of(label.data(), label.size()));
  }
  return trace::mix(kind, ++watcher->counts[kind]);
}

void add_communicator(Call& call, const Object* parent, Event& event) {
  const std::uintptr_t handle = call.handle_behind(Arg::new_comm);
  watcher->comms.erase(handle);
  ++watcher->generation;
  const bool is_counted = call.row.is(api::Comm::join, api::Comm::from_group);
  if (handle == library.null_comm || (parent == nullptr && !is_counted)) return;
  // The result of MPI_Comm_idup may not be asked anything yet.
  const bool is_copy = call.row.is(api::Comm::duplicate);
  std::optional<Object> made = is_copy ? Object{0,
                                                0,
                                                parent->members,
                                                parent->member,
                                                parent->size,
                                                parent->first_group,
                                                parent->world_ranks}
                                       : members_of(handle);
  if (!made) return;
  made->id = is_counted ? counted_id(call, parent, made->members)
                        : trace::mix(trace::mix(parent->id, made->members), event.sequence);
  made->site = call.site.number;
  event.made = {made->id,
                made->members,
                made->member,
                made->size,
                event.made.colour,
                event.made.key,
                is_copy ? -1 : first_repeat(*made->world_ranks)};
  watcher->count_alive(made->site, 1);
  watcher->comms.insert(handle, std::make_shared<Object>(std::move(*made)));
}

int make_communicator(Call& call) {
  call.check_plain_arguments();
  const std::shared_ptr<Object> parent = call.has(Arg::comm) ? call.comm() : nullptr;
  if (parent == nullptr && call.has(Arg::comm)) call.count_as_unknown();
  // A communicator that comes from a group alone counts as a child of the world.
  Event event = call.event_on(parent != nullptr ? *parent : **watcher->comms.find(library.world));
  event.flags |= Event::makes;
  event.made = {.key = call.has(Arg::key) ? call.integer(Arg::key) : 0, .repeated = -1};
  if (call.has(Arg::colour)) {
    const int colour = call.integer(Arg::colour);
    event.made.colour = colour == library.undefined
                            ? -1
                            : static_cast<int>(call.checked_count(Arg::colour, colour));
  }
  if (parent != nullptr && call.has(Arg::root))
    event.peer = call.rank(Arg::root, parent->size).value_or(0);
  if (parent != nullptr && call.row.is_sequenced()) call.begin_sequenced(*parent, event);
  const bool has_event = parent != nullptr || !call.row.is_sequenced();
  event.time = watcher->time();
  if (has_event) call.show(event);
  const int code = call.forward();
  if (code == 0) add_communicator(call, parent.get(), event);
  if (code != 0) event.flags |= Event::failed;
  if (has_event) append_event(event);
  return code;
}

int free_communicator(Call& call) {
  const std::shared_ptr<Object> comm = call.comm(Arg::comm_slot);
  if (comm == nullptr || comm->site == 0) return call.forward();
  const std::uintptr_t handle = call.handle_behind(Arg::comm_slot);
  // Before the call, after which another thread may be given the handle. An attribute's callback
  // may still use it meanwhile, and such calls then go unseen.
  watcher->comms.erase(handle);
  ++watcher->generation;
  Event event = call.event_on(*comm);
  call.begin_sequenced(*comm, event);
  const int code = call.forward_as(event);
  if (code != 0) watcher->comms.insert(handle, comm);
  if (code == 0) watcher->count_alive(comm->site, -1);
  return code;
}

}  // namespace

int first_repeat(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  const auto twice = std::ranges::adjacent_find(ranks);
  return twice != ranks.end() ? *twice : -1;
}

int handle(Call& call, api::Comm meaning) {
  switch (meaning) {
    case api::Comm::duplicate:
    case api::Comm::split:
    case api::Comm::derive:
    case api::Comm::join:
    case api::Comm::from_group: return make_communicator(call);
    case api::Comm::free: break;
  }
  return free_communicator(call);
}

}  // namespace mpirepro::watch

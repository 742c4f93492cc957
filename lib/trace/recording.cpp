#include "trace/recording.h"

#include <fmt/core.h>

#include <unordered_map>

#include "support/process.h"

namespace mpirepro::trace {
namespace {

constexpr std::size_t most_entries = 4'000'000;
constexpr std::size_t most_kept_bytes = 256;
constexpr std::size_t most_distinct_data = 200'000;

using Lineage = std::map<std::tuple<int, std::uint64_t, unsigned>, int>;

class RankLoader {
 public:
  RankLoader(Recording& recording, Lineage& lineage, RankTrace& trace)
      : recording_(recording),
        lineage_(lineage),
        trace_(trace),
        entries_(recording.ranks.emplace_back()) {
    objects_[world_id] = {Family::world};
    objects_[self_id(trace.header().rank)] = {Family::self};
  }

  void load(std::size_t most) {
    std::size_t taken = 0;
    for (Part part; trace_.next(part) && taken < most && trace_.gaps() == 0; ++taken) add(part);
    recording_.is_cut = recording_.is_cut || taken < trace_.header().events;
    // A crash may have come before the fence.
    for (auto& [id, object] : objects_) end_epoch(object, false);
  }

 private:
  struct Object {
    int family = 0;
    std::uint64_t children = 0;
    std::optional<Gesture::Lock> lock = Gesture::fenced;  ///< empty in an epoch of MPI_Win_start
    std::vector<Entry> epoch = {};
  };

  void leave_out(const Part& part, std::string_view why) {
    auto [name, is_new] = functions_.try_emplace(part.event.site);
    if (is_new) name->second = trace_.site(part.event.site).function;
    ++recording_.left_out[fmt::format("{} {}", name->second, why)];
  }

  void push(const Gesture& gesture, Entry entry = {}) {
    entry.gesture = recording_.gestures.number_of(gesture);
    entries_.push_back(entry);
  }

  void add(const Part& part) {
    const unsigned call = part.event.call;
    const auto known = objects_.find(part.event.object);
    if (known == objects_.end()) return leave_out(part, "on an unknown object");
    Object& object = known->second;
    if (is_collective(call)) return add_collective(part, object.family);
    if (makes_communicator(call) || makes_window(call)) return add_made(part, object);
    if (is_access(call)) return add_access(part, object);
    if (call == call_win_lock) object.lock = Gesture::shared;
    if (call == call_win_lock_exclusive) object.lock = Gesture::exclusive;
    if (call == call_win_start) object.lock.reset();
    if (call == call_win_fence) end_epoch(object, true);
    if (call == call_memory_freed || call == call_comm_free || call == call_win_free)
      push({call, object.family});
    if (call == call_comm_free || call == call_win_free) objects_.erase(known);
  }

  void add_made(const Part& part, Object& parent) {
    const unsigned call = part.event.call;
    const auto made = part.last<Made>();
    const auto key = call == call_comm_create_group
                         ? std::tuple(-1, made.object, call)
                         : std::tuple(parent.family, parent.children++, call);
    const auto [entry, is_new] =
        lineage_.try_emplace(key, static_cast<int>(recording_.families.size()));
    if (is_new) recording_.families.push_back({call, parent.family});
    recording_.families[static_cast<std::size_t>(entry->second)].made[part.rank] = made;
    push({call, entry->second});
    if (made.object != 0) objects_[made.object] = {entry->second};
  }

  int keep(std::string_view bytes) {
    return recording_.data.size() < most_distinct_data
               ? recording_.data.number_of(std::string(bytes))
               : -1;
  }

  void add_collective(const Part& part, int family) {
    const Event& e = part.event;
    const unsigned call = e.call;
    if (!e.has(Event::sized) ||
        (is_reduction(call) && (e.op == op_user || e.has(Event::derived_type))))
      return leave_out(part, is_reduction(call) ? "with a user operation or datatype"
                                                : "with datatypes that were not followed");
    const bool by_receiver = call == call_bcast || call == call_scatter || call == call_scatterv ||
                             call == call_reduce_scatter || call == call_reduce_scatter_block;
    const bool varies = call == call_gatherv || call == call_allgatherv || call == call_scatterv ||
                        call == call_reduce_scatter;
    const std::uint64_t bytes = by_receiver ? e.received : e.sent;
    Entry entry{.argument = varies ? static_cast<std::int64_t>(bytes) : 0,
                .is_in_place = e.has(Event::in_place)};
    if (call == call_alltoallv) {
      entry.argument = e.kept_in > 0 ? keep(part.input()) : -1;
    } else if (const auto blocks = static_cast<std::uint64_t>(
                   call == call_scatter || call == call_alltoall ? e.size : 1);
               e.kept_in > 0 && e.kept_in == e.sent * blocks && e.kept_in <= most_kept_bytes) {
      entry.data = keep(part.input());
    }
    push({call, family, e.op, by_receiver ? e.received_element : e.sent_element,
          varies || call == call_alltoallv ? 0 : bytes, e.root, e.has(Event::nonblocking)},
         entry);
  }

  void add_access(const Part& part, Object& window) {
    const Event& e = part.event;
    Family& family = recording_.families[static_cast<std::size_t>(window.family)];
    if (e.root < 0) return;
    if (!e.has(Event::sized) || family.call == call_win_dynamic)
      return leave_out(part, "on a dynamic window, or with datatypes that were not followed");
    if (!window.lock) return leave_out(part, "after MPI_Win_start");
    if (window.lock != Gesture::fenced && e.call != call_put && e.call != call_get)
      return leave_out(part, "under a lock");
    if (family.cell == nullptr) {
      // Under a lock, a case's cells must be wide enough to carry a version.
      const Element* own = element_of(e.sent_element);
      const bool suits = own != nullptr && (own->group & type_group::scalar) != 0 &&
                         (window.lock == Gesture::fenced || own->bytes >= 4);
      family.cell = suits ? own : find_predefined_type("int");
    }
    const auto access = part.last<Access>();
    const Gesture gesture{.call = e.call,
                          .family = window.family,
                          .op = e.op,
                          .bytes = e.sent,
                          .lock = *window.lock,
                          .displacement = access.displacement,
                          .low = access.low};
    if (window.lock != Gesture::fenced) return push(gesture, {.argument = e.root});
    window.epoch.push_back({recording_.gestures.number_of(gesture), -1, e.root});
  }

  void end_epoch(Object& window, bool is_fence) {
    if (!is_fence && window.epoch.empty()) return;
    window.lock = Gesture::fenced;
    push({call_win_fence, window.family},
         {.data = window.epoch.empty() ? -1 : static_cast<int>(recording_.epochs.size())});
    if (!window.epoch.empty()) recording_.epochs.push_back(std::exchange(window.epoch, {}));
  }

  Recording& recording_;
  Lineage& lineage_;
  RankTrace& trace_;
  std::vector<Entry>& entries_;
  std::map<std::uint64_t, Object> objects_;
  std::unordered_map<unsigned, std::string> functions_;
};

}  // namespace

Recording load_recording(Run& run) {
  Recording recording;
  recording.families.resize(2);
  for (int rank = 0; rank < run.world; ++rank) {
    recording.families[Family::world].made[rank] = {
        .object = world_id, .member = rank, .size = run.world};
    recording.families[Family::self].made[rank] = {.object = self_id(rank), .size = 1};
  }
  Lineage lineage;
  for (RankTrace& trace : run.ranks) {
    throw_if_interrupted();
    RankLoader(recording, lineage, trace).load(most_entries / run.ranks.size());
    for (const auto& [function, count] : trace.unknown_calls())
      recording.left_out[function] += static_cast<std::int64_t>(count);
  }
  return recording;
}

}  // namespace mpirepro::trace

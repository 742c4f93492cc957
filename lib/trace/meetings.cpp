#include "trace/meetings.h"

#include <algorithm>
#include <set>

namespace mpirepro::trace {
namespace {

std::size_t weight_of(const Part& part) { return 2 * sizeof part + part.kept.size(); }

/// Libraries free communicators without waiting, and programs rely on that.
bool may_block(const Meeting& meeting) {
  return std::none_of(meeting.parts.begin(), meeting.parts.end(), [](const Part& part) {
    return part.event.has(Event::nonblocking) || part.event.call == call_comm_free;
  });
}

}  // namespace

void Meetings::enrol(std::uint64_t object, int size, int member, const Roster::Member& state) {
  auto& members = rosters_[object].members;
  if (members.empty()) members.resize(static_cast<std::size_t>(size));
  if (member < std::ssize(members)) members[static_cast<std::size_t>(member)] = state;
}

void Meetings::release(Meeting& meeting) {
  for (const std::size_t reader : meeting.waiting) {
    waits_at_[reader] = nullptr;
    ready_.push_back(reader);
  }
  meeting.waiting.clear();
}

Meetings::Open::iterator Meetings::close(Open::iterator entry) {
  Meeting& meeting = entry->second;
  release(meeting);
  auto& parts = meeting.parts;
  const auto by_member = [](const Part& a, const Part& b) {
    return a.event.member < b.event.member;
  };
  if (!std::is_sorted(parts.begin(), parts.end(), by_member))
    std::sort(parts.begin(), parts.end(), by_member);
  bool all_free = meeting.is_whole();
  bool is_sound = true;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Event& event = parts[k].event;
    open_bytes_ -= weight_of(parts[k]);
    all_free = all_free && (event.call == call_comm_free || event.call == call_win_free);
    is_sound = is_sound && event.size == meeting.event().size &&
               (k == 0 || parts[k - 1].event.member != event.member);
  }
  if (is_sound) on_meeting(meeting);
  if (all_free) rosters_.erase(entry->first.first);
  return open_.erase(entry);
}

void Meetings::advance(std::size_t reader) {
  RankTrace& trace = run_.ranks[reader];
  for (Part part; trace.next(part);) {
    const Event event = part.event;
    on_part(part);
    if (makes_communicator(event.call) || makes_window(event.call)) {
      const auto made = part.last<Made>();
      if (made.object != 0 && made.member >= 0 && made.member < made.size &&
          made.size <= 4 * run_.world)
        enrol(made.object, made.size, made.member, {part.rank, 0, 0, trace.gaps()});
    }
    if (event.sequence == 0) continue;
    if (event.call != call_comm_free)
      enrol(event.object, event.size, event.member,
            {part.rank, event.sequence, event.site, trace.gaps()});
    const auto entry = open_.try_emplace({event.object, event.sequence}).first;
    Meeting& meeting = entry->second;
    open_bytes_ += weight_of(part);
    meeting.parts.push_back(std::exchange(part, {}));
    if (!meeting.is_whole()) {
      meeting.waiting.push_back(reader);
      waits_at_[reader] = &meeting;
      return;
    }
    // All have got past the earlier calls on this object, so those will get no more parts.
    for (auto earlier = open_.lower_bound({event.object, 0}); earlier != entry;)
      earlier = close(earlier);
    close(entry);
  }
}

std::vector<const Meeting*> Meetings::awaited_by(const Meeting& meeting) const {
  std::vector<const Meeting*> awaited;
  const auto roster = rosters_.find(meeting.event().object);
  if (roster == rosters_.end()) return awaited;
  for (const Roster::Member& member : roster->second.members) {
    const RankTrace* trace =
        member.calls < meeting.event().sequence ? run_.find(member.rank) : nullptr;
    if (trace == nullptr || trace->gaps() != member.gaps || trace->header().has_threads != 0)
      continue;
    const Meeting* other = waits_at_[static_cast<std::size_t>(trace - run_.ranks.data())];
    if (other != nullptr && other != &meeting) awaited.push_back(other);
  }
  return awaited;
}

void Meetings::look_for_cycle() {
  struct Visit {
    const Meeting* meeting;
    std::vector<const Meeting*> awaited;
  };
  std::set<const Meeting*> seen;
  for (const Meeting* start : waits_at_) {
    if (start == nullptr || !seen.insert(start).second) continue;
    for (std::vector<Visit> path = {{start, awaited_by(*start)}}; !path.empty();) {
      if (path.back().awaited.empty()) {
        path.pop_back();
        continue;
      }
      const Meeting* next = path.back().awaited.back();
      path.back().awaited.pop_back();
      if (seen.insert(next).second) {
        path.push_back({next, awaited_by(*next)});
        continue;
      }
      std::vector<const Part*> cycle;
      for (const Visit& visit : path) {
        if (visit.meeting == next || !cycle.empty()) cycle.push_back(&visit.meeting->parts.back());
      }
      has_cycle_ = !cycle.empty();
      if (has_cycle_) return on_cycle(cycle);
    }
  }
}

bool Meetings::break_stall() {
  constexpr std::size_t most_open_bytes = 12 << 20;
  if (open_bytes_ > most_open_bytes) {
    for (auto entry = open_.begin(); entry != open_.end();)
      entry = entry->second.waiting.empty() ? close(entry) : std::next(entry);
  }
  // Best a call that never made its ranks wait, and else the earliest.
  Meeting* chosen = nullptr;
  std::pair<bool, std::int64_t> best;
  for (std::size_t reader = 0; reader < waits_at_.size(); ++reader) {
    Meeting* meeting = waits_at_[reader];
    if (meeting == nullptr || meeting->waiting[0] != reader) continue;
    const std::pair order(may_block(*meeting), meeting->event().time);
    if (chosen == nullptr || order < best) std::tie(chosen, best) = std::pair(meeting, order);
  }
  if (chosen == nullptr) return false;
  if (best.first && !has_cycle_) look_for_cycle();
  release(*chosen);
  return true;
}

void Meetings::read_all() {
  for (std::size_t reader = run_.ranks.size(); reader-- > 0;) {
    const int rank = run_.ranks[reader].header().rank;
    enrol(world_id, run_.world, rank, {rank});
    ready_.push_back(reader);
  }
  while (!ready_.empty() || break_stall()) {
    const std::size_t reader = ready_.back();
    ready_.pop_back();
    advance(reader);
  }
  for (auto entry = open_.begin(); entry != open_.end();) entry = close(entry);
}

}  // namespace mpirepro::trace

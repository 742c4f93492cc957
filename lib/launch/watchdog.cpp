#include "launch/watchdog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "support/text.h"
#include "verdict/output.h"

namespace mpirepro {
namespace {

bool is_alive(const RankRecord& record) {
  return record.termination == RankRecord::Termination::none;
}

/// glibc aborts with the heap locked, and Open MPI's handler of that signal then waits for the lock
/// for ever. So a rank has failed once its output has both glibc's words and the handler's.
bool has_failed(const RankEvidence& rank) {
  if (rank.record.ended_badly()) return true;
  const auto is_glibcs = [](const Failure& printed) { return printed.is<symptom::HeapDamage>(); };
  return includes(rank.output, "Aborted") && find_failure(rank.output, is_glibcs);
}

/// Whether something outside the rank keeps it from running.
bool is_held(RankActivity activity) {
  return activity == RankActivity::stopped || activity == RankActivity::traced ||
         activity == RankActivity::suspended || activity == RankActivity::in_disk_wait;
}

std::string_view words_for(RankActivity activity) {
  switch (activity) {
    case RankActivity::waiting: return "waiting";
    case RankActivity::stopped: return "stopped by a signal";
    case RankActivity::traced: return "held by a debugger";
    case RankActivity::suspended: return "suspended";
    case RankActivity::in_disk_wait: return "waiting for a disk";
    case RankActivity::moving_data: return "moving data";
    case RankActivity::computing: return "computing";
    case RankActivity::in_callback:
      return "in a reduction operation or other callback of the program";
    case RankActivity::sleeping: return "asleep for a set time, in a thread or a child process";
    case RankActivity::awaiting_input: return "waiting for input";
  }
  return "at work";  // a wild store of the program can reach its record
}

int ranks_on_a_node(const Job& job) {
  return job.ranks_per_node > 0 ? std::min(job.ranks, job.ranks_per_node) : job.ranks;
}

bool all_are_inside_mpi(const std::vector<RankEvidence>& ranks) {
  return std::all_of(ranks.begin(), ranks.end(), [](const RankEvidence& rank) {
    const RankRecord& record = rank.record;
    return !is_alive(record) ||
           (record.in_call != 0 && record.phase != RankRecord::Phase::starting);
  });
}

}  // namespace

double look_seconds(const Job& job) {
  // Long-lived ranks get their patience case by case, and it can be a fifth of a second.
  if (job.stays_here) return 0.025;
  constexpr double looks_in_a_hang = 8;
  // A look takes about a millisecond, so a node's observers together use a tenth of a core at most.
  constexpr double least_for_each_rank = 0.01;
  const double shortest_hang = std::min(job.stall_seconds, job.timeout.value_or(HUGE_VAL) / 2);
  return std::max(std::min(shortest_hang / looks_in_a_hang, 1.0),
                  least_for_each_rank * ranks_on_a_node(job));
}

void Watchdog::take_in(const Job& job, const std::vector<RankEvidence>& ranks, double now) {
  std::int64_t progress = std::ssize(ranks);
  bool has_started = std::ssize(ranks) >= job.ranks;
  bool has_moved = false;
  for (const RankEvidence& rank : ranks) {
    const RankRecord& record = rank.record;
    progress += record.progress + (is_alive(record) ? 0 : 1);
    if (job.kind == JobKind::worker && record.phase == RankRecord::Phase::starting)
      has_started = false;
    if (failed_at_ < 0 && has_failed(rank)) failed_at_ = now;
    if (is_alive(record) && rank.is_unattended && killed_at_ < 0) killed_at_ = now;
  }
  // Ranks whose launcher does not number them share the number -1, so a rank goes by its position.
  histories_.resize(ranks.size());
  for (std::size_t k = 0; k < ranks.size(); ++k) {
    const RankRecord& record = ranks[k].record;
    History& history = histories_[k];
    if (record.observed.waited_seconds != history.latest.waited_seconds) history.waited_at = now;
    if (record.observed.active_looks != history.latest.active_looks) {
      history.active_at = now;
      has_moved = true;
      if (is_held(record.observed.activity)) held_at_ = now;
    }
    history.rank = record.rank;
    history.is_alive = is_alive(record);
    history.latest = record.observed;
  }
  if (has_started && started_at_ < 0) started_at_ = now;
  if (std::exchange(progress_, progress) != progress) {
    progressed_at_ = now;
    has_moved = true;
  }
  if (!has_moved) return;
  moved_at_ = now;
  for (History& history : histories_) history.waited_before = history.latest.waited_seconds;
}

std::vector<int> Watchdog::unproven(const Job& job, double seconds, double now) const {
  // A rank that got no CPU time could not have gone on, so waiting counts only in CPU time. Each
  // rank must have waited for its `share` of `seconds`: what it would get if all ranks on its node
  // had half a core between them. Asking for more would hide hangs on a crowded node.
  double share = seconds / (2 * ranks_on_a_node(job));
  // A second of CPU time is enough to get from one MPI call to the next. A reproducer does not
  // report its calls, so it must have had the time for its whole run.
  if (job.kind != JobKind::reproducer) share = std::min(share, 1.0);
  // A rank that waited at first may have been suspended since, together with its observer. So it
  // must also have been seen waiting in the second half of the standstill.
  const double lately = (moved_at_ + now) / 2;
  std::vector<int> ranks;
  for (const History& history : histories_) {
    if (history.is_alive && (history.waited_at < lately ||
                             history.latest.waited_seconds - history.waited_before < share))
      ranks.push_back(history.rank);
  }
  return ranks;
}

bool Watchdog::has_stood_still(const Job& job, double seconds, double now) const {
  return started_at_ >= 0 && now - moved_at_ >= seconds && unproven(job, seconds, now).empty();
}

/// Describes the last `seconds`, in which the job would have had to stand still.
Evidence::Ending Watchdog::give_up(const Job& job, double seconds, double now) {
  std::map<std::string_view, std::vector<int>> doing;
  for (const History& history : histories_) {
    if (history.is_alive && history.active_at > std::max(progressed_at_, now - seconds))
      doing[words_for(history.latest.activity)].push_back(history.rank);
  }
  if (const auto ranks = unproven(job, seconds, now); now - moved_at_ >= seconds && !ranks.empty())
    doing["suspended, or starved of CPU time"] = ranks;
  std::vector<std::string> parts;
  parts.reserve(doing.size());
  for (const auto& [words, ranks] : doing)
    parts.push_back(
        fmt::format("{} {} {}", fold_ranks(ranks), ranks.size() == 1 ? "was" : "were", words));
  activities_ = fmt::format("{}", fmt::join(parts, "; "));
  return Evidence::Ending::timed_out;
}

std::optional<Evidence::Ending> Watchdog::decide(const Job& job,
                                                 const std::vector<RankEvidence>& ranks,
                                                 double now) {
  using Ending = Evidence::Ending;
  take_in(job, ranks, now);
  if (failed_at_ >= 0 || killed_at_ >= 0) {
    // The launcher may have more to say about a rank that it has killed, or that keeps no full
    // record. Open MPI's launcher can hang after saying it, so it gets only a moment.
    constexpr double moment = 2;
    const bool is_recorded = failed_at_ >= 0 && job.kind == JobKind::worker;
    const bool is_over = is_recorded || now - (failed_at_ >= 0 ? failed_at_ : killed_at_) >= moment;
    return is_over ? std::optional(Ending::cut_short) : std::nullopt;
  }
  if (job.timeout && now >= *job.timeout) {
    const double second_half = std::max(0.5, (now - std::max(started_at_, 0.0)) / 2);
    return has_stood_still(job, second_half, now) ? Ending::stalled
                                                  : give_up(job, second_half, now);
  }
  // The time since the last MPI call, leaving out any time in which a rank was kept from running.
  const double unheld_quiet = now - std::max(progressed_at_, held_at_);
  if (started_at_ < 0) {
    // MPI_Init shows no progress while it runs, and many ranks on few cores take long over it.
    const double start_patience = 60 + 6 * job.stall_seconds + 0.5 * job.ranks;
    return unheld_quiet > start_patience && !job.timeout ? std::optional(Ending::timed_out)
                                                         : std::nullopt;
  }
  // How long the job may stand still. A job that was slow to start is on a slow or busy machine,
  // so it gets the time that its start took on top.
  const double allowed = patience.value_or(job.stall_seconds + started_at_);
  switch (job.kind) {
    case JobKind::command:
      if (!all_are_inside_mpi(ranks)) return std::nullopt;
      if (has_stood_still(job, allowed, now)) return Ending::stalled;
      if (std::none_of(histories_.begin(), histories_.end(), [&](const History& history) {
            return history.active_at == now && history.latest.activity == RankActivity::in_callback;
          }))
        return std::nullopt;
      break;
    case JobKind::reproducer:
      if (now >= job.stall_seconds && has_stood_still(job, job.stall_seconds / 2, now))
        return Ending::stalled;
      break;
    case JobKind::worker:
      if (has_stood_still(job, allowed, now)) return Ending::stalled;
      break;
  }
  // A library that loops over its memory, or a reduction operation that never returns, is at work
  // for ever. `allowed` is meant to cover one call, so after many times that we give no verdict.
  const bool is_endless = moved_at_ == now && unheld_quiet > std::max(30.0, 15 * allowed);
  return is_endless && !job.timeout ? std::optional(give_up(job, allowed, now)) : std::nullopt;
}

std::optional<Evidence::Ending> Watchdog::look(const Job& job,
                                               const std::vector<RankEvidence>& ranks, double now) {
  using Ending = Evidence::Ending;
  const double longest_silence = 12 + 0.1 * job.ranks;
  if (!is_remote_) return decide(job, ranks, now);
  // The time that a resource manager takes to start the first rank is not the job's.
  if (ranks.empty()) {
    queued_seconds_ = now;
    return start_patience_ && now > *start_patience_ ? std::optional(Ending::vanished)
                                                     : std::nullopt;
  }
  now -= queued_seconds_;
  // A resource manager starts the other ranks at once, unless a node fails at that moment.
  if (std::ssize(ranks) < job.ranks && now > longest_silence) return Ending::vanished;
  double oldest_beat = now;
  for (const RankEvidence& rank : ranks) {
    auto& [beat, at] = heartbeats_.try_emplace(rank.record.rank, 0, now).first->second;
    if (std::exchange(beat, rank.record.heartbeat) != rank.record.heartbeat) at = now;
    if (is_alive(rank.record)) oldest_beat = std::min(oldest_beat, at);
  }
  if (now - oldest_beat > longest_silence) return Ending::vanished;
  const auto ending = decide(job, ranks, now);
  // The ranks that wait for a dead node look just like a hang.
  const bool is_silent = now - oldest_beat > std::max(0.7, (now - moved_at_) / 2);
  return ending && ending != Ending::cut_short && is_silent ? Ending::vanished : ending;
}

}  // namespace mpirepro

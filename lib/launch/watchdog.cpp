#include "launch/watchdog.h"

namespace mpirepro {

std::optional<Evidence::Ending> Watchdog::decide(const Job& job,
                                                 const std::vector<RankEvidence>& ranks,
                                                 double now) {
  using Ending = Evidence::Ending;
  const bool is_marked = job.subject == Subject::worker;
  // Gives the launcher a moment to print what it knows. Open MPI's can hang after that.
  const double grace = is_marked ? 0 : 2;
  // Starting takes no marked steps, and many ranks on few cores take long over it.
  const double start_patience = 60 + 6 * job.stall_seconds + 0.5 * job.ranks;
  std::int64_t progress = std::ssize(ranks);
  bool started = std::ssize(ranks) >= job.ranks;
  // A user's program may compute for any length of time, so it hangs only if all ranks wait in MPI.
  bool all_wait = job.subject == Subject::command;
  for (const RankEvidence& rank : ranks) {
    const RankRecord& record = rank.record;
    all_wait = all_wait && (record.ending != RankRecord::Ending::none ||
                            (record.in_call != 0 && record.phase != RankRecord::Phase::starting));
    progress += rank.record.progress + (rank.record.ending != RankRecord::Ending::none ? 1 : 0);
    started = started && (!is_marked || rank.record.phase != RankRecord::Phase::starting);
    if (rank.record.ended_badly() && failed_at_ < 0) failed_at_ = now;
  }
  if (progress != progress_) moved_at_ = now;
  progress_ = progress;
  if (started && started_at_ < 0) started_at_ = now;
  if (failed_at_ >= 0)
    return now - failed_at_ >= grace ? std::optional(Ending::cut_short) : std::nullopt;
  const double quiet = now - moved_at_;
  if (job.timeout && now >= *job.timeout) {
    const bool stuck = started_at_ >= 0 && quiet >= std::max(0.5, (now - started_at_) / 2);
    return stuck ? Ending::stalled : Ending::timed_out;
  }
  if (started_at_ < 0)
    return quiet > start_patience && !job.timeout ? std::optional(Ending::timed_out) : std::nullopt;
  return (is_marked || all_wait) && quiet > patience.value_or(job.stall_seconds + started_at_)
             ? std::optional(Ending::stalled)
             : std::nullopt;
}

std::optional<Evidence::Ending> Watchdog::look(const Job& job,
                                               const std::vector<RankEvidence>& ranks, double now) {
  using Ending = Evidence::Ending;
  const double longest_silence = 12 + 0.1 * job.ranks;
  if (!is_remote_) return decide(job, ranks, now);
  // The time that a resource manager takes to start the first rank is not the job's.
  if (ranks.empty()) {
    waited_ = now;
    return start_patience_ && now > *start_patience_ ? std::optional(Ending::vanished)
                                                     : std::nullopt;
  }
  now -= waited_;
  // It starts the rest at once, unless a node fails at that moment.
  if (std::ssize(ranks) < job.ranks && now > longest_silence) return Ending::vanished;
  double oldest_beat = now;
  for (const RankEvidence& rank : ranks) {
    auto& [beat, at] = heartbeats_.try_emplace(rank.record.rank, 0, now).first->second;
    if (std::exchange(beat, rank.record.heartbeat) != rank.record.heartbeat) at = now;
    if (rank.record.ending == RankRecord::Ending::none) oldest_beat = std::min(oldest_beat, at);
  }
  if (now - oldest_beat > longest_silence) return Ending::vanished;
  const auto ending = decide(job, ranks, now);
  // The ranks that wait for a dead node look just like a hang.
  const bool is_silent = now - oldest_beat > std::max(0.7, (now - moved_at_) / 2);
  return ending && ending != Ending::cut_short && is_silent ? Ending::vanished : ending;
}

}  // namespace mpirepro

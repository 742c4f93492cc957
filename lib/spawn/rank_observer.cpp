#include "spawn/rank_observer.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace mpirepro {
namespace {

double seconds_on(clockid_t clock) {
  timespec now = {};
  ::clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

/// Ranks wait for their launcher in MPI_Init and MPI_Finalize. It is our parent, or the parent of
/// the daemon that started us.
bool is_launcher_stopped() {
  const procfs::Thread parent = procfs::read_thread(::getppid(), ::getppid());
  return parent.state == 'T' || procfs::read_thread(parent.parent, parent.parent).state == 'T';
}

}  // namespace

RankObserver::RankObserver(pid_t rank, const JobSettings& settings, RankRecord& record)
    : rank_(rank),
      kind_(settings.kind),
      look_seconds_(settings.look_seconds),
      record_(record),
      next_update_(seconds_on(CLOCK_MONOTONIC)) {}

double RankObserver::update() {
  // No scheduler keeps a process that mostly sleeps waiting for this long.
  constexpr double longest_delay = 1;
  const double now = seconds_on(CLOCK_MONOTONIC);
  const bool was_suspended = now > next_update_ + longest_delay;
  if (was_suspended) note(RankActivity::suspended);
  const bool is_idle = kind_ == JobKind::worker && record_.is_idle != 0;
  if (const std::int64_t progress = record_.progress;
      progress != progress_ || was_suspended || is_idle) {
    progress_ = progress;
    still_since_ = now;
    next_look_ = now + (is_idle ? longest_pause : look_seconds_);
    last_.reset();
    has_cleared_pages_ = false;
  } else if (now >= next_look_) {
    observe(now);
  }
  const double after = seconds_on(CLOCK_MONOTONIC);
  next_update_ = std::clamp(next_look_, after, after + longest_pause);
  return next_update_ - after;
}

void RankObserver::observe(double now) {
  const double cpu_before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  Look look = take_look(now);
  const RankActivity activity = last_ ? activity_in(look) : RankActivity::waiting;
  if (activity != RankActivity::waiting) {
    note(activity);
    has_cleared_pages_ = false;
  } else if (has_cleared_pages_) {
    record_.observed.waited_seconds += seconds_waited(look);
  }
  // A rank that is plainly at work is spared the walk through its page tables.
  if (!has_cleared_pages_ &&
      (activity == RankActivity::waiting || activity == RankActivity::moving_data)) {
    std::for_each(look.processes.begin(), look.processes.end(), procfs::forget_touched_pages);
    has_cleared_pages_ = true;
  }
  last_ = std::move(look);
  // Looks grow rarer as the rank stands still, and take at most a tenth of a core.
  const double cost = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
  next_look_ = now + std::max({look_seconds_, std::min((now - still_since_) / 4, 0.5), 10 * cost});
}

void RankObserver::note(RankActivity activity) {
  record_.observed.activity = activity;
  ++record_.observed.active_looks;
}

RankObserver::Look RankObserver::take_look(double now) const {
  Look look{.time = now, .callbacks = record_.threads.callbacks};
  const std::vector<pid_t> tree = procfs::process_tree(rank_);
  if (std::find(tree.begin(), tree.end(), record_.threads.process) != tree.end()) {
    add_watched_process(look);
    return look;
  }
  // Nothing is known of single threads: the program is one of ours, or the program has not reached
  // MPI_Init, or it runs in a container that numbers its threads otherwise.
  const bool is_own_code = kind_ == JobKind::command && record_.in_call == 0;
  for (const pid_t process : tree)
    add_process(look, process, is_own_code ? Part::program : Part::waiter);
  return look;
}

void RankObserver::add_process(Look& look, pid_t process, Part part) const {
  look.processes.push_back(process);
  for (const procfs::Thread& thread : procfs::threads_of(process))
    look.threads[thread.id] = {thread, part};
}

void RankObserver::add_watched_process(Look& look) const {
  using Role = ThreadTable::Role;
  const ThreadTable table = record_.threads;
  // A stranger is a thread of the program that has never called MPI.
  const bool strangers_matter =
      record_.in_call == 0 || table.has_concurrent_calls != 0 ||
      std::any_of(table.entries.begin(), table.entries.end(),
                  [](const auto& entry) { return entry.id != 0 && entry.role == Role::callback; });
  add_process(look, table.process, strangers_matter ? Part::program : Part::bystander);
  for (const ThreadTable::Entry& entry : table.entries) {
    const auto found = look.threads.find(entry.id);
    if (found == look.threads.end()) continue;
    Sighting& seen = found->second;
    seen.polls = entry.polls;
    switch (entry.role) {
      case Role::outside: seen.part = Part::program; break;
      case Role::in_call: seen.part = Part::waiter; break;
      case Role::in_slow_call:
        seen.part = seen.thread.state == 'R' ? Part::waiter : Part::program;
        break;
      case Role::callback: seen.part = Part::callback; break;
      case Role::library: seen.part = Part::bystander; break;
    }
  }
  // A child process matters only if some thread is free to wait for it.
  if (std::none_of(look.threads.begin(), look.threads.end(), [](const auto& entry) {
        return entry.second.part == Part::program || entry.second.part == Part::callback;
      }))
    return;
  for (const pid_t process : procfs::process_tree(table.process)) {
    if (process != table.process) add_process(look, process, Part::program);
  }
}

RankActivity RankObserver::activity_in(const Look& look) const {
  // A waiting rank polls a few queues, on at most some hundreds of pages.
  constexpr std::int64_t polled_bytes = 4 << 20;
  // Reading pages that were never written marks none of them, but it does fault.
  constexpr std::int64_t stray_faults = 256;
  std::int64_t faults = 0;
  for (const auto& [id, seen] : look.threads) {
    const auto before = last_->threads.find(id);
    const bool is_new = before == last_->threads.end();
    const RankActivity activity = activity_of(seen, is_new ? Sighting{} : before->second);
    if (activity != RankActivity::waiting) return activity;
    if (!is_new && seen.part != Part::bystander)
      faults += seen.thread.page_faults - before->second.thread.page_faults;
  }
  if (look.callbacks != last_->callbacks) return RankActivity::in_callback;
  if (is_launcher_stopped()) return RankActivity::suspended;
  const auto has_moved_data = [&](pid_t process) {
    const auto& known = last_->processes;
    return has_cleared_pages_ && std::find(known.begin(), known.end(), process) != known.end() &&
           procfs::has_touched(process, polled_bytes);
  };
  return faults > stray_faults ||
                 std::any_of(look.processes.begin(), look.processes.end(), has_moved_data)
             ? RankActivity::moving_data
             : RankActivity::waiting;
}

RankActivity RankObserver::activity_of(const Sighting& seen, const Sighting& before) const {
  // An MPI_Test takes microseconds. A thread that spends far more for each does something else too.
  constexpr double longest_poll = 200e-6;
  const procfs::Thread& thread = seen.thread;
  const double cpu = thread.cpu_seconds - before.thread.cpu_seconds;
  const std::int64_t turns = thread.turns - before.thread.turns;
  if (thread.state == 'T') return RankActivity::stopped;
  // strace holds a thread at each system call, but only for a moment.
  if (thread.state == 't' && turns == 0) return RankActivity::traced;
  if (seen.part == Part::bystander) return RankActivity::waiting;
  if (thread.state == 'D') return RankActivity::in_disk_wait;
  if (seen.part == Part::waiter) {
    // Between calls a worker fills and checks buffers. One that has finished its case wakes only
    // for a moment, to push its peers' messages on.
    constexpr double longest_push = 1e-3;
    const bool is_checking = kind_ == JobKind::worker && record_.in_call == 0 &&
                             cpu > longest_push * static_cast<double>(turns + 1);
    return is_checking ? RankActivity::computing : RankActivity::waiting;
  }
  if (cpu < longest_poll * (seen.polls - before.polls)) return RankActivity::waiting;
  const auto own = [&](RankActivity activity) {
    return seen.part == Part::callback ? RankActivity::in_callback : activity;
  };
  if (thread.state != 'S') return own(RankActivity::computing);
  switch (procfs::waker_of(thread)) {
    case procfs::Waker::clock: return own(RankActivity::sleeping);
    case procfs::Waker::outside: return own(RankActivity::awaiting_input);
    case procfs::Waker::program: break;
  }
  return turns > 0 ? own(RankActivity::computing) : RankActivity::waiting;
}

/// A thread that wants a CPU has waited only for as long as it had one. A thread that yields gives
/// its turns away at once, so each turn counts as the time slice that a spinning thread would use.
double RankObserver::seconds_waited(const Look& look) const {
  constexpr double time_slice = 3e-3;
  double seconds = look.time - last_->time;
  for (const auto& [id, seen] : look.threads) {
    const auto before = last_->threads.find(id);
    if (seen.thread.state != 'R' || seen.part == Part::bystander || before == last_->threads.end())
      continue;
    const procfs::Thread& then = before->second.thread;
    seconds = std::min(seconds,
                       std::max(seen.thread.cpu_seconds - then.cpu_seconds,
                                time_slice * static_cast<double>(seen.thread.turns - then.turns)));
  }
  return seconds;
}

}  // namespace mpirepro

#include "verdict/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <tuple>

#include "support/text.h"
#include "verdict/excuses.h"
#include "verdict/output.h"
#include "verdict/rank_failure.h"

namespace mpirepro {
namespace {

using Phase = RankRecord::Phase;

Verdict inconclusive(std::string reason, std::string_view output = {}) {
  return {.detail = std::move(reason), .output = first_lines(output, quoted_lines)};
}

/// A rank that fails makes its peers abort and err, so the most direct evidence goes first, and
/// then the earliest. Whatever follows a kill from outside is no evidence.
std::optional<Verdict> first_failure(const Evidence& evidence) {
  std::optional<Verdict> first;
  std::tuple<bool, bool, std::int64_t, int> first_order;
  std::int64_t first_kill = INT64_MAX;
  for (const RankEvidence& rank : evidence.started) {
    if (was_killed_from_outside(rank.record))
      first_kill = std::min(first_kill, rank.record.ended_at);
  }
  for (const RankEvidence& rank : evidence.started) {
    auto verdict = failure_of(rank, evidence);
    if (!verdict) continue;
    const RankRecord& record = rank.record;
    const Failure& failure = verdict->failure;
    const bool is_direct = is_first_hand(failure) || is_damage(failure) ||
                           failure.is<symptom::Signal>() ||
                           record.note == RankRecord::Note::abort_by_program;
    // Our own programs say why they end. One that exits without a word was told to by a peer.
    const bool is_mute = evidence.kind != JobKind::command && failure.is<symptom::Exit>();
    const std::int64_t time = record.failed_at != 0  ? record.failed_at
                              : record.ended_at != 0 ? record.ended_at
                                                     : INT64_MAX;
    if (time != INT64_MAX && time > first_kill) continue;
    if (const auto order = std::tuple(!is_direct, is_mute, time, record.rank);
        !first || order < first_order) {
      first = std::move(verdict);
      first_order = order;
    }
  }
  return first;
}

/// The worker shares its heap with the library. Once that has run, a stray store of the library's
/// can break the worker's invariants too, and that must not end a search for such a store.
std::optional<Verdict> damaged_worker(const Evidence& evidence) {
  for (const RankEvidence& rank : evidence.started) {
    if (rank.record.note != RankRecord::Note::our_mistake) continue;
    Verdict verdict = inconclusive(fmt::format(
        "the worker's own data on rank {} is damaged ({}); either the library has written over it, "
        "which --under asan may show, or this is an internal error of mpirepro",
        rank.record.rank, rank.record.detail.get()));
    verdict.is_worker_damaged = true;
    return verdict;
  }
  return std::nullopt;
}

std::optional<Verdict> broken_setup(const Evidence& evidence) {
  const std::string wrong_launcher =
      "the launcher does not belong to this MPI; name the right one with --mpiexec";
  for (const RankEvidence& rank : evidence.started) {
    const RankRecord& record = rank.record;
    if (record.world != 0 && record.world != evidence.ranks) {
      return inconclusive(fmt::format("a rank saw a world of {}, not {}: {}", record.world,
                                      evidence.ranks, wrong_launcher));
    }
    if (evidence.kind == JobKind::reproducer && find_wrong_size(rank.output)) {
      return inconclusive("the program saw a world of another size: " + wrong_launcher,
                          rank.output);
    }
    if (record.note == RankRecord::Note::our_mistake && record.phase == Phase::starting)
      throw std::logic_error(fmt::format("in the worker: {}", record.detail.get()));
    const bool is_misplaced = record.note == RankRecord::Note::misplaced;
    if (is_misplaced || record.note == RankRecord::Note::cannot_run)
      return Verdict{.detail = std::string(record.detail.get()), .is_misplaced = is_misplaced};
    // The loader speaks before the program can.
    const std::string said =
        evidence.kind == JobKind::command ? first_lines(rank.output, 1) : rank.output;
    if (const auto missing = find_missing_preload(said)) return inconclusive(*missing);
  }
  return std::nullopt;
}

/// A reproducer has a status of its own for ranks or nodes on which it cannot run.
std::optional<Verdict> declined_by_reproducer(const Evidence& evidence) {
  if (evidence.kind != JobKind::reproducer) return std::nullopt;
  bool has_declined = evidence.launcher_status == evidence.wrong_size_status;
  std::string said;
  for (const RankEvidence& rank : evidence.started) {
    has_declined = has_declined || rank.record.status == evidence.wrong_size_status;
    if (said.empty()) said = first_lines(rank.output, 1);
  }
  if (!has_declined) return std::nullopt;
  return Verdict{.detail = "the program cannot run here: " + said, .is_misplaced = true};
}

std::optional<std::string> excuse_in(const Evidence& evidence) {
  for (const RankEvidence& rank : evidence.started) {
    if (auto excuse = excuse_of(rank, evidence)) return excuse;
  }
  // Ranks have output files of their own, so these words are the launcher's and the library's.
  for (const auto find : {find_loader_error, find_failed_start, find_shortage}) {
    if (auto excuse = find(evidence.launcher_output)) return excuse;
  }
  return std::nullopt;
}

/// What the infrastructure did to a job, which would explain what its ranks then did.
std::optional<std::string> loss_in(const Evidence& evidence,
                                   const std::optional<Verdict>& failure) {
  using Ending = Evidence::Ending;
  if (!evidence.is_remote) return std::nullopt;
  // A launcher also complains of lost nodes when a rank has merely failed. So where the job has
  // another explanation, only words that leave no doubt count as a loss.
  const bool explained = failure || evidence.ending == Ending::stalled ||
                         (!evidence.is_marked() && find_failure(evidence.launcher_output));
  if (auto loss = find_loss(evidence.launcher_output, explained)) return loss;
  if (evidence.ending == Ending::vanished && !failure)
    return evidence.started.empty() ? "the launcher started no rank, so a node may be lost"
                                    : "a rank vanished without a trace, so its node may be lost";
  if (!failure) return std::nullopt;
  const bool has_own_words = evidence.kind == JobKind::command;
  if (misses_a_peer(failure->detail + (has_own_words ? "" : failure->output)))
    return fmt::format("rank {} lost its connection to a peer that recorded no failure",
                       failure->rank);
  return std::nullopt;
}

/// Orders ranks by how far they have got.
std::tuple<bool, bool, std::int64_t, int> advance_of(const RankRecord& record) {
  return {record.phase != Phase::starting, record.phase == Phase::finalizing, record.progress,
          record.rank};
}

Verdict hang(const Evidence& evidence) {
  std::map<std::tuple<bool, std::int64_t, int, std::string>, std::vector<int>> places;
  symptom::Hang waiting;
  const RankRecord* last = nullptr;  // the waiting rank that has got least far
  for (const RankEvidence& rank : evidence.started) {
    const RankRecord& r = rank.record;
    const bool waits = r.in_call != 0;
    const std::string place = !waits ? (r.phase == Phase::finished ? "finished" : "outside MPI")
                              : r.phase == Phase::finalizing ? "in MPI_Finalize"
                              : r.step < 0
                                  ? fmt::format("in {}", r.operation.get())
                                  : fmt::format("in {} (step {}, iteration {})", r.operation.get(),
                                                r.step + 1, r.iteration);
    places[{r.phase != Phase::running, r.phase == Phase::running ? r.iteration : 0,
            r.phase == Phase::running ? r.step : 0, place}]
        .push_back(r.rank);
    if (waits) waiting.calls.emplace(r.operation.get());
    if (waits && (last == nullptr || advance_of(r) < advance_of(*last))) last = &r;
  }
  if (last == nullptr)
    return inconclusive("the job did not end, though no rank was in an MPI call",
                        evidence.launcher_output);
  constexpr std::size_t most_places = 8;
  std::string detail;
  std::size_t listed = 0;
  for (const auto& [key, ranks] : places) {
    if (++listed > most_places) {
      detail += fmt::format("; others in {} more places", places.size() - most_places);
      break;
    }
    detail += fmt::format("{}{} {} {}", detail.empty() ? "" : "; ", fold_ranks(ranks),
                          ranks.size() == 1 ? "is" : "are", std::get<3>(key));
  }
  return failure_at(*last, {waiting, "", "no progress"}, detail, "");
}

/// Some libraries leave a rank's last words to the launcher.
std::optional<Verdict> told_by_launcher(const Evidence& evidence) {
  const auto printed = evidence.is_marked() ? std::nullopt : find_failure(evidence.launcher_output);
  if (!printed) return std::nullopt;
  return Verdict{.outcome = Outcome::fail,
                 .failure = printed->failure,
                 .detail = printed->line,
                 .output = printed->excerpt};
}

template <typename Test>
std::ptrdiff_t count_ranks(const Evidence& evidence, const Test& test) {
  return std::ranges::count_if(evidence.started, test, &RankEvidence::record);
}

/// For a job that stalled or timed out, with all its ranks started and none failed.
Verdict judge_unended(const Evidence& evidence) {
  using Ending = Evidence::Ending;
  const bool is_starting =
      count_ranks(evidence, [&](const RankRecord& r) {
        return r.phase == Phase::starting && (evidence.is_marked() || r.in_call != 0);
      }) > 0;
  const bool is_silent =
      evidence.kind == JobKind::command && evidence.ending == Ending::stalled &&
      count_ranks(evidence, [](const RankRecord& r) { return r.in_call != 0; }) == 0;
  if (!evidence.activities.empty())
    return inconclusive(
        fmt::format("the job had not ended after {:.1f} s, but is not known to hang: {}",
                    evidence.seconds, evidence.activities));
  if ((evidence.kind == JobKind::reproducer && evidence.ending == Ending::stalled) || is_silent)
    return {Outcome::fail,
            {symptom::Hang{}, "", "no progress"},
            fmt::format("still running after {:.0f} s", evidence.seconds)};
  if (is_starting) {
    return inconclusive(
        fmt::format("MPI_Init had not returned on every rank after {:.0f} s", evidence.seconds),
        evidence.launcher_output);
  }
  if (evidence.ending == Ending::stalled) return hang(evidence);
  return inconclusive(fmt::format(
      "the job was still making progress after {:.1f} s; raise --timeout", evidence.seconds));
}

Verdict decide(const Evidence& evidence) {
  using Ending = Evidence::Ending;
  if (auto broken = broken_setup(evidence)) return *broken;
  if (auto declined = declined_by_reproducer(evidence)) return *declined;
  if (evidence.telltale)
    return {Outcome::fail, {symptom::WrongOutput{}, "", "the output matches"}, *evidence.telltale};
  const auto finished = count_ranks(evidence, [&](const RankRecord& r) {
    return r.termination == RankRecord::Termination::exit && r.status == 0 &&
           (!evidence.is_marked() || r.phase == Phase::finished);
  });
  const auto failure = first_failure(evidence);
  if (!failure && finished == evidence.ranks && std::ssize(evidence.started) == evidence.ranks)
    return {Outcome::pass};

  const bool direct = failure && is_first_hand(failure->failure);
  if (const auto damaged = damaged_worker(evidence); damaged && !direct) return *damaged;
  if (const auto loss = loss_in(evidence, failure); loss && !direct)
    return {.detail = *loss, .lost = true};
  if (const auto excuse = excuse_in(evidence); excuse && !direct) return inconclusive(*excuse);
  if (failure) {
    const bool in_init = evidence.is_marked() && failure->failure.call == "MPI_Init";
    const bool before_init = evidence.is_marked() && failure->failure.call.empty();
    if (!in_init && !before_init) return *failure;
    Verdict verdict = inconclusive(fmt::format("rank {} failed {} MPI_Init: {}", failure->rank,
                                               in_init ? "in" : "before", failure->detail),
                                   failure->output + "\n" + evidence.launcher_output);
    // Nodes race as they wire up. Under srun, Open MPI 4.1 now and then gets a message before it
    // has a handler for one, and crashes.
    verdict.lost = evidence.is_remote && in_init && failure->failure.is<symptom::Signal>();
    return verdict;
  }
  if (std::ssize(evidence.started) != evidence.ranks) {
    return inconclusive(fmt::format("the launcher started {} of {}", evidence.started.size(),
                                    counted(evidence.ranks, "rank")),
                        evidence.launcher_output);
  }
  if (evidence.ending == Ending::stalled || evidence.ending == Ending::timed_out)
    return judge_unended(evidence);
  // A launcher may kill the ranks before their own endings are recorded.
  if (auto told = told_by_launcher(evidence)) return *told;
  for (const RankEvidence& rank : evidence.started) {
    if (was_killed_from_outside(rank.record)) {
      return inconclusive(
          fmt::format("rank {} was ended from outside ({}){}", rank.record.rank,
                      ::strsignal(rank.record.status),
                      rank.record.status == SIGKILL ? ", perhaps for want of memory" : ""),
          evidence.launcher_output);
    }
  }
  return inconclusive(fmt::format("the launcher ended with status {} before the ranks had finished",
                                  evidence.launcher_status),
                      evidence.launcher_output);
}

/// Says why a rank exited, where more is known than its status.
void explain_exit(const Evidence& evidence, Verdict& verdict) {
  const auto* exit = verdict.failure.as<symptom::Exit>();
  if (exit == nullptr) return;
  if (auto told = told_by_launcher(evidence)) {
    told->rank = verdict.rank;
    verdict = std::move(*told);
  } else if (evidence.kind == JobKind::reproducer) {
    // The launcher has lost the words. A reproducer never calls exit, so its job was aborted.
    verdict.failure = {symptom::Abort{exit->status}, "", "MPI_Abort"};
  }
}

/// A user's program fails in many ways that are no bug, as when it is given too few ranks. Where it
/// was, and its exception, tell those from the failure that is wanted.
void sharpen_for_command(const Evidence& evidence, Verdict& verdict) {
  Failure& failure = verdict.failure;
  const bool hangs = failure.is<symptom::Hang>();
  // An exception that nothing catches ends in an exit or an abort, or leaves the peers waiting.
  const bool may_be_exception =
      hangs || failure.is<symptom::Exit>() || failure.is<symptom::Abort>();
  for (const RankEvidence& rank : evidence.started) {
    const bool is_culprit = rank.record.rank == verdict.rank;
    // Outside MPI, the record still names the last call.
    const bool is_of_a_call = failure.is<symptom::MpiError>() || failure.is<symptom::Assertion>();
    if (is_culprit && rank.record.in_call + rank.record.open_calls == 0 && !is_of_a_call) {
      failure.call.clear();
      failure.is_outside_mpi = true;
    }
    if (may_be_exception && failure.exception.empty() && (is_culprit || hangs))
      failure.exception = find_exception(rank.output).value_or("");
  }
  if (!failure.exception.empty()) failure.title += " after " + failure.exception;
}

}  // namespace

Verdict judge(const Evidence& evidence) {
  Verdict verdict = decide(evidence);
  if (verdict.failed()) explain_exit(evidence, verdict);
  if (verdict.failed() && evidence.kind == JobKind::command) sharpen_for_command(evidence, verdict);
  verdict.failure.in_legal_program = evidence.is_legal;
  verdict.seconds = evidence.seconds;
  return verdict;
}

}  // namespace mpirepro

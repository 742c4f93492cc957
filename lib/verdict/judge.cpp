#include "verdict/judge.h"

#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <map>
#include <tuple>

#include "support/text.h"
#include "verdict/output.h"

namespace mpirepro {
namespace {

using Phase = RankRecord::Phase;

constexpr std::size_t quoted_lines = 12;

Verdict inconclusive(std::string reason, std::string_view output = {}) {
  return {.detail = std::move(reason), .output = first_lines(output, quoted_lines)};
}

Verdict failure_at(const RankRecord& record, Signature signature, std::string detail,
                   std::string output) {
  if (signature.operation.empty() || record.world > 0) signature.operation = record.operation.get();
  return {Outcome::fail, std::move(signature), std::move(detail), record.rank,
          record.step,   record.iteration,     std::move(output)};
}

/// The signals that a program raises in itself. Any other came from outside.
std::string_view fault_name(int signal) {
  switch (signal) {
    case SIGSEGV: return "SIGSEGV";
    case SIGBUS: return "SIGBUS";
    case SIGABRT: return "SIGABRT";
    case SIGFPE: return "SIGFPE";
    case SIGILL: return "SIGILL";
    case SIGTRAP: return "SIGTRAP";
    default: return "";
  }
}

bool killed_from_outside(const RankRecord& record) {
  return record.ending == RankRecord::Ending::signal && fault_name(record.status).empty();
}

/// A rank's own account of its failure.
std::optional<Verdict> own_failure(const RankEvidence& rank) {
  const RankRecord& record = rank.record;
  const std::string said = first_lines(rank.output, quoted_lines);
  const auto symptom = find_symptom(rank.output);
  if (const auto kind = kind_named(record.kind.get());
      kind && !(symptom && *kind == FailureKind::mpi_error &&
                symptom->signature.kind < FailureKind::mpi_error)) {
    const std::string title(record.title.get());
    return failure_at(record,
                      {*kind, "", *kind == FailureKind::mpi_error ? error_title(title) : title},
                      std::string(record.detail.get()), said);
  }
  // Words alone convict no rank that ended well, unless they are those of a tool told to go on.
  const bool ended_well = record.ending == RankRecord::Ending::exit && record.status == 0;
  const bool by_tool = symptom && (symptom->signature.kind == FailureKind::asan ||
                                   symptom->signature.kind == FailureKind::valgrind);
  if (symptom && (!ended_well || by_tool))
    return failure_at(record, symptom->signature, symptom->line, symptom->excerpt);
  if (!record.ended_badly() || killed_from_outside(record)) return std::nullopt;
  if (record.ending == RankRecord::Ending::signal) {
    return failure_at(record, {FailureKind::crash, "", std::string(fault_name(record.status))},
                      ::strsignal(record.status), said);
  }
  return failure_at(record, {FailureKind::crash, "", "unexpected exit"},
                    fmt::format("exit status {}", record.status), said);
}

/// A rank that fails makes its peers abort and err, so the most direct evidence goes first, and
/// then the earliest.
std::optional<Verdict> first_failure(const Evidence& evidence) {
  std::optional<Verdict> first;
  std::tuple<bool, std::int64_t, int> first_order;
  std::int64_t first_kill = INT64_MAX;
  for (const RankEvidence& rank : evidence.started) {
    if (killed_from_outside(rank.record)) first_kill = std::min(first_kill, rank.record.ended_at);
  }
  for (const RankEvidence& rank : evidence.started) {
    auto verdict = own_failure(rank);
    if (!verdict) continue;
    const RankRecord& record = rank.record;
    const bool indirect = verdict->signature.kind == FailureKind::mpi_error ||
                          verdict->signature.title == "unexpected exit";
    const std::int64_t time = record.failed_at != 0  ? record.failed_at
                              : record.ended_at != 0 ? record.ended_at
                                                     : INT64_MAX;
    if (time != INT64_MAX && time > first_kill) continue;
    if (const auto order = std::tuple(indirect, time, record.rank); !first || order < first_order) {
      first = std::move(verdict);
      first_order = order;
    }
  }
  return first;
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
    if (evidence.subject == Subject::reproducer &&
        (record.status == evidence.wrong_size_status ||
         evidence.launcher_status == evidence.wrong_size_status ||
         includes(rank.output, " ranks, not "))) {
      return inconclusive("the program saw a world of another size: " + wrong_launcher,
                          rank.output);
    }
    if (record.kind.get() == "inconclusive") return inconclusive(std::string(record.detail.get()));
    if (includes(rank.output, "cannot be preloaded"))
      return inconclusive(find_excuse(rank.output).value_or(""));
  }
  return std::nullopt;
}

std::optional<std::string> excuse_in(const Evidence& evidence) {
  for (const RankEvidence& rank : evidence.started) {
    if (auto excuse = find_excuse(rank.output + "\n" + std::string(rank.record.detail.get())))
      return excuse;
  }
  return find_excuse(evidence.launcher_output);
}

/// What the infrastructure did to a job, which would explain what its ranks then did.
std::optional<std::string> loss_in(const Evidence& evidence,
                                   const std::optional<Verdict>& failure) {
  using Ending = Evidence::Ending;
  if (!evidence.is_remote) return std::nullopt;
  const bool explained = failure || evidence.ending == Ending::stalled ||
                         (!evidence.is_marked() && find_symptom(evidence.launcher_output));
  if (auto loss = find_loss(evidence.launcher_output, explained)) return loss;
  if (evidence.ending == Ending::vanished && !failure)
    return evidence.started.empty() ? "the launcher started no rank, so a node may be lost"
                                    : "a rank vanished without a trace, so its node may be lost";
  if (failure && misses_a_peer(failure->detail + failure->output))
    return fmt::format("rank {} lost its connection to a peer that recorded no failure",
                       failure->rank);
  return std::nullopt;
}

Verdict hang(const Evidence& evidence) {
  std::map<std::tuple<bool, std::int64_t, int, std::string>, std::vector<int>> places;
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
    if (waits && (last == nullptr || std::tuple(r.phase, r.progress, r.rank) <
                                         std::tuple(last->phase, last->progress, last->rank)))
      last = &r;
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
  return failure_at(*last, {FailureKind::hang, "", "no progress"}, detail, "");
}

Verdict decide(const Evidence& evidence) {
  using Ending = Evidence::Ending;
  if (auto broken = broken_setup(evidence)) return *broken;
  if (evidence.telltale)
    return {
        Outcome::fail, {FailureKind::wrong_result, "", "the output matches"}, *evidence.telltale};
  const auto count = [&](const auto& test) {
    return std::count_if(evidence.started.begin(), evidence.started.end(),
                         [&](const RankEvidence& r) { return test(r.record); });
  };
  const auto finished = count([&](const RankRecord& r) {
    return r.ending == RankRecord::Ending::exit && r.status == 0 &&
           (!evidence.is_marked() || r.phase == Phase::finished);
  });
  const auto failure = first_failure(evidence);
  if (!failure && finished == evidence.ranks && std::ssize(evidence.started) == evidence.ranks)
    return {Outcome::pass};

  const bool direct = failure && failure->signature.kind <= FailureKind::valgrind;
  if (const auto loss = loss_in(evidence, failure); loss && !direct)
    return {.detail = *loss, .lost = true};
  if (const auto excuse = excuse_in(evidence); excuse && !direct) return inconclusive(*excuse);
  if (failure) {
    const bool in_init = evidence.is_marked() && failure->signature.operation == "MPI_Init";
    const bool before_init = evidence.is_marked() && failure->signature.operation.empty();
    if (!in_init && !before_init) return *failure;
    return inconclusive(fmt::format("rank {} failed {} MPI_Init: {}", failure->rank,
                                    in_init ? "in" : "before", failure->detail),
                        failure->output + "\n" + evidence.launcher_output);
  }
  if (std::ssize(evidence.started) != evidence.ranks) {
    return inconclusive(fmt::format("the launcher started {} of {}", evidence.started.size(),
                                    counted(evidence.ranks, "rank")),
                        evidence.launcher_output);
  }
  if (evidence.ending == Ending::stalled || evidence.ending == Ending::timed_out) {
    const bool is_starting =
        count([&](const RankRecord& r) {
          return r.phase == Phase::starting && (evidence.is_marked() || r.in_call != 0);
        }) > 0;
    const bool is_silent = evidence.subject == Subject::command &&
                           evidence.ending == Ending::stalled &&
                           count([](const RankRecord& r) { return r.in_call != 0; }) == 0;
    if (evidence.subject == Subject::reproducer || is_silent)
      return {Outcome::fail,
              {FailureKind::hang, "", "no progress"},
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
  // Open MPI's ranks leave their last words to the launcher, which may kill them first.
  if (const auto symptom = find_symptom(evidence.launcher_output);
      symptom && !evidence.is_marked()) {
    return {Outcome::fail, symptom->signature, symptom->line, -1, -1, 0, symptom->excerpt};
  }
  for (const RankEvidence& rank : evidence.started) {
    if (killed_from_outside(rank.record)) {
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

/// A user's program fails in many ways that are no bug, as when it is given too few ranks. Its exit
/// status and its exception tell those from the one that is wanted.
void sharpen_for_command(const Evidence& evidence, Verdict& verdict) {
  Signature& signature = verdict.signature;
  std::optional<std::string> exception;
  for (const RankEvidence& rank : evidence.started) {
    const bool is_culprit = rank.record.rank == verdict.rank;
    if (is_culprit && signature.title == "unexpected exit")
      signature.title = fmt::format("exit status {}", rank.record.status);
    if (is_culprit && rank.record.in_call == 0 && signature.kind != FailureKind::mpi_error)
      signature.operation.clear();
    if (!exception && (is_culprit || signature.kind == FailureKind::hang))
      exception = find_exception(rank.output);
  }
  if (exception && signature.kind != FailureKind::wrong_result)
    signature.title += " after " + *exception;
}

}  // namespace

Verdict judge(const Evidence& evidence) {
  Verdict verdict = decide(evidence);
  verdict.seconds = evidence.seconds;
  // Open MPI's ranks exit without a word on a fatal error; its launcher has the words.
  if (verdict.failed() && !evidence.is_marked() && verdict.signature.title == "unexpected exit") {
    if (const auto symptom = find_symptom(evidence.launcher_output)) {
      verdict.signature = symptom->signature;
      verdict.detail = symptom->line;
      verdict.output = symptom->excerpt;
    }
  }
  if (verdict.failed() && evidence.subject == Subject::command)
    sharpen_for_command(evidence, verdict);
  return verdict;
}

}  // namespace mpirepro

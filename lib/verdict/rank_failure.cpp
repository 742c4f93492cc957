#include "verdict/rank_failure.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

#include "support/text.h"
#include "verdict/excuses.h"
#include "verdict/output.h"
#include "verdict/stacks.h"

namespace mpirepro {
namespace {

using namespace symptom;
using Note = RankRecord::Note;

/// The signals that a program raises in itself. Empty for any other.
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

bool has_exited_badly(const RankRecord& record) {
  return record.termination == RankRecord::Termination::exit && record.status != 0;
}

bool has_died_of(const RankRecord& record, int signal) {
  return record.termination == RankRecord::Termination::signal && record.status == signal;
}

/// The rank never came out of MPI_Init under our preload, which may be because it is not watched.
bool is_unseen(const RankRecord& record) { return record.world == 0; }

std::optional<Failure> noted_failure(const RankRecord& record) {
  using enum StrayWrite::Place;
  const std::string title(record.title.get());
  switch (record.note) {
    case Note::wrong_data: return Failure{WrongData{title}, "", title};
    case Note::write_before_buffer: return Failure{StrayWrite{before_buffer}, "", title};
    case Note::write_after_buffer: return Failure{StrayWrite{after_buffer}, "", title};
    case Note::write_inside_buffer: return Failure{StrayWrite{inside_buffer}, "", title};
    case Note::mpi_error: return mpi_error_from(title);
    case Note::abort_by_library: return Failure{Abort{record.abort_code, false}, "", title};
    case Note::abort_by_program: return Failure{Abort{record.abort_code, true}, "", title};
    case Note::none:
    case Note::cannot_run:
    case Note::misplaced:
    case Note::our_mistake: break;
  }
  return std::nullopt;
}

/// Whether a user's program has ended as it would if this message were true.
bool fits_the_ending(const Failure& printed, const RankEvidence& rank, const Evidence& job) {
  const RankRecord& record = rank.record;
  if (printed.is<ToolReport>()) {
    // A program that was built with ASan needs no --under. ASan's last word is then this.
    return job.is_under_tool || (record.ended_badly() && trim(rank.output).ends_with("ABORTING"));
  }
  if (printed.is<HeapDamage>() || printed.is<StackDamage>()) return has_died_of(record, SIGABRT);
  return has_exited_badly(record) && (record.in_call != 0 || is_unseen(record));
}

std::optional<PrintedFailure> printed_failure(const RankEvidence& rank, const Evidence& job) {
  if (job.kind == JobKind::command) {
    return find_failure(
        rank.output, [&](const Failure& printed) { return fits_the_ending(printed, rank, job); });
  }
  auto printed = job.kind == JobKind::reproducer ? find_failure_of_reproducer(rank.output)
                                                 : find_failure(rank.output);
  // Words alone convict no rank that ended well, unless they are those of a tool told to go on.
  const bool ended_well =
      rank.record.termination == RankRecord::Termination::exit && rank.record.status == 0;
  return printed && ended_well && !printed->failure.is<ToolReport>() ? std::nullopt : printed;
}

}  // namespace

bool was_killed_from_outside(const RankRecord& record) {
  return record.termination == RankRecord::Termination::signal && fault_name(record.status).empty();
}

Verdict failure_at(const RankRecord& record, Failure failure, std::string detail,
                   std::string output) {
  if (failure.call.empty() || !is_unseen(record)) failure.call = record.operation.get();
  return {Outcome::fail, std::move(failure), std::move(detail), record.rank,
          record.step,   record.iteration,   std::move(output)};
}

std::optional<Verdict> failure_of(const RankEvidence& rank, const Evidence& job) {
  const RankRecord& record = rank.record;
  const std::string said = first_lines(rank.output, quoted_lines);
  const auto noted = noted_failure(record);
  const auto printed = printed_failure(rank, job);
  // An error or an abort may only be the library's answer to damage that was reported before it.
  if (noted && (is_first_hand(*noted) || !printed || !is_damage(printed->failure)))
    return failure_at(record, *noted, std::string(record.detail.get()), said);
  if (printed) return failure_at(record, printed->failure, printed->line, printed->excerpt);
  // A library's own handler can hang, as when it allocates after a fault inside malloc.
  const bool is_stuck_in_handler =
      record.fault != 0 && record.termination == RankRecord::Termination::none;
  if ((!record.ended_badly() && !is_stuck_in_handler) || was_killed_from_outside(record))
    return std::nullopt;
  if (is_stuck_in_handler || record.termination == RankRecord::Termination::signal) {
    const int signal = is_stuck_in_handler ? record.fault : record.status;
    Failure failure{Signal{signal}, "", std::string(fault_name(signal))};
    locate(failure, record.stack.get());
    return failure_at(record, failure, ::strsignal(signal), said);
  }
  const std::string status = fmt::format("exit status {}", record.status);
  return failure_at(
      record, {Exit{record.status}, "", job.kind == JobKind::command ? status : "unexpected exit"},
      status, said);
}

std::optional<std::string> excuse_of(const RankEvidence& rank, const Evidence& job) {
  constexpr int loader_status = 127;
  const RankRecord& record = rank.record;
  const bool is_ours = job.kind != JobKind::command;
  const bool is_in_init = record.phase == RankRecord::Phase::starting && record.in_call != 0;
  std::optional<std::string> excuse;
  if (is_ours || (has_exited_badly(record) && record.status == loader_status))
    excuse = find_loader_error(rank.output);
  if (!excuse && (is_ours || job.is_under_tool || (is_unseen(record) && has_exited_badly(record))))
    excuse = find_failed_start(rank.output);
  if (!excuse && (is_ours || is_in_init)) excuse = find_shortage(rank.output);
  // The record has the library's own text for an error.
  return excuse ? excuse : find_shortage(record.detail.get());
}

}  // namespace mpirepro

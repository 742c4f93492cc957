// What a report on a watched run has seen, and what it has not.
#include <fmt/format.h>

#include "report/ending.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string most_frequent(const std::map<std::string, std::uint64_t>& counts) {
  constexpr std::size_t most_named = 8;
  std::vector<std::pair<std::string, std::uint64_t>> sorted(counts.begin(), counts.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<std::string> named;
  for (const auto& [function, count] : sorted) {
    if (named.size() <= most_named)
      named.push_back(named.size() < most_named ? fmt::format("{} {}", count, function) : "...");
  }
  return fmt::format("{}", fmt::join(named, ", "));
}

std::string why_none_was_watched(const trace::Run& run, const std::optional<Ending>& ending) {
  if (run.unreadable > 0) return fmt::format("{} cannot be read", counted(run.unreadable, "trace"));
  if (!ending) return "the folder holds no trace";
  if (ending->verdict.passed())
    return "the program never called MPI_Init, is linked statically, or goes round MPI's C "
           "interface as Open MPI's Fortran does";
  return ending->verdict.failed() ? fmt::format("it failed before MPI_Init had returned ({})",
                                                ending->verdict.signature.text())
                                  : ending->verdict.detail;
}

void describe_losses(const trace::Run& run, Diagnosis& result) {
  std::int64_t dropped = 0;
  std::vector<int> full;
  std::map<int, std::vector<int>> errors;
  result.damaged = run.unreadable;
  for (const trace::RankTrace& trace : run.ranks) {
    const trace::Header& header = trace.header();
    result.damaged += trace.damaged();
    const std::uint64_t lost = header.events - std::min(header.events, trace.events_read());
    dropped +=
        static_cast<std::int64_t>(std::min<std::uint64_t>(lost, INT64_MAX / run.ranks.size()));
    if (header.write_error != 0) errors[header.write_error].push_back(header.rank);
    if (header.write_error == 0 && lost > 0 && trace.damaged() == 0) full.push_back(header.rank);
  }
  result.figures["calls_dropped"] = dropped;
  if (dropped > 0) result.scope += fmt::format("; {} more were dropped unseen", dropped);
  if (!full.empty()) {
    result.seen.push_back(fmt::format(
        "Dropped {} from the middle of the run: the traces of {} reached their cap of {} MB. --cap "
        "raises it.",
        counted(dropped, "call"), brief_ranks(full), run.find(full[0])->header().cap_mb));
  }
  for (const auto& [error, ranks] : errors) {
    result.doubt = fmt::format("the traces of {} could not grow ({}), and {} dropped",
                               brief_ranks(ranks), std::strerror(error),
                               dropped == 1 ? "1 call was" : fmt::format("{} calls were", dropped));
    result.seen.push_back("Degraded: " + result.doubt + ".");
  }
  if (result.damaged > 0) {
    result.doubt =
        fmt::format("the traces are cut or garbled in {}", counted(result.damaged, "place"));
    result.seen.push_back("Damaged: " + result.doubt + ".");
  }
}

}  // namespace

void describe_coverage(const trace::Run& run, const std::optional<Ending>& ending,
                       Diagnosis& result) {
  const auto watched = std::ssize(run.ranks);
  const int world = ending ? ending->ranks : run.world;
  result.figures["ranks"] = world;
  result.figures["ranks_watched"] = watched;
  if (watched == 0) {
    result.damaged = run.unreadable;
    result.doubt = "no rank was watched: " + why_none_was_watched(run, ending);
    return;
  }
  for (const trace::RankTrace& trace : run.ranks) {
    for (const auto& [function, count] : trace.unknown_calls())
      result.unknown_calls[function] += count;
  }
  const std::int64_t checked = result.figures["calls_checked"];
  result.scope = fmt::format("{} on {}", counted(checked, "call"), counted(watched, "rank"));
  const std::vector<std::string> first = {
      fmt::format("Watched {} of {}. Checked {} of {}, and the results of {}.", watched,
                  counted(world, "rank"), checked, counted(result.blocks, "recorded call"),
                  result.figures["results_checked"]),
      result.unknown_calls.empty()
          ? "No call was passed over as not understood."
          : fmt::format("Not understood: {}.", most_frequent(result.unknown_calls))};
  result.seen.insert(result.seen.begin(), first.begin(), first.end());
  if (run.strangers > 0)
    result.seen.push_back(fmt::format("Left aside: {} of another world, such as a rank's child.",
                                      counted(run.strangers, "trace")));
  describe_losses(run, result);
  if (watched < world)
    result.doubt = fmt::format("only {} of {} were watched", watched, counted(world, "rank"));
}

}  // namespace mpirepro

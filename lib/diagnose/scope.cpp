#include "diagnose/scope.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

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

std::string why_none_was_watched(const trace::Run& run,
                                 const std::optional<LaunchSummary>& launch) {
  if (run.unreadable > 0) return fmt::format("{} cannot be read", counted(run.unreadable, "trace"));
  if (!launch) return "the folder holds no trace";
  if (launch->verdict.passed()) return "the program never called MPI_Init, or is linked statically";
  return launch->verdict.failed() ? fmt::format("it failed before MPI_Init had returned ({})",
                                                launch->verdict.failure.signature())
                                  : launch->verdict.detail;
}

void describe_losses(const trace::Run& run, std::int64_t dropped, Diagnosis& result) {
  std::vector<int> full;
  std::map<int, std::vector<int>> errors;
  result.damaged = run.unreadable;
  for (const trace::RankTrace& trace : run.ranks) {
    const trace::RankState& state = trace.state();
    result.damaged += trace.is_damaged() ? 1 : 0;
    if (state.write_error != 0) errors[state.write_error].push_back(state.rank);
    if (state.write_error == 0 && state.events > trace.records_read()) full.push_back(state.rank);
  }
  result.figures["calls_dropped"] = dropped;
  if (dropped > 0) result.scope += fmt::format(", and {} more that were dropped", dropped);
  if (!full.empty()) {
    result.seen.push_back(fmt::format(
        "Dropped {} from the middle of the run, {}: the traces of {} reached their cap of {} MB. "
        "--cap raises it.",
        counted(dropped, "call"),
        run.ranks[0].state().transfers ? "and checked them as far as sums of digests allow"
                                       : "unseen",
        brief_ranks(full), run.find(full[0])->state().cap_mb));
  }
  for (const auto& [error, ranks] : errors) {
    result.doubt = fmt::format("the traces of {} could not grow ({}), and {} dropped",
                               brief_ranks(ranks), std::strerror(error),
                               dropped == 1 ? "1 call was" : fmt::format("{} calls were", dropped));
    result.seen.push_back("Degraded: " + result.doubt + ".");
  }
  if (result.damaged > 0) {
    result.doubt = fmt::format(
        "{} cut or garbled",
        result.damaged == 1 ? "1 trace is" : fmt::format("{} traces are", result.damaged));
    result.seen.push_back("Damaged: " + result.doubt + ".");
  }
}

/// Returns the share in words.
std::string measure_share(Examination& exam, std::int64_t dropped) {
  double transfers = 0;
  auto checked = static_cast<double>(exam.transfers_checked);
  for (const trace::RankTrace& trace : exam.run.ranks) {
    transfers += static_cast<double>(trace.state().transfers.value_or(0));
    checked += static_cast<double>(trace.state().accesses_checked);
  }
  if (!exam.run.ranks[0].state().transfers) {
    transfers = static_cast<double>(exam.transfers_seen + dropped);
    for (const auto& [function, count] : exam.result.unknown_calls)
      transfers +=
          api::function_named(function).call->moves_data() ? static_cast<double>(count) : 0;
  }
  exam.result.share_checked = transfers > 0 ? std::clamp(checked / transfers, 0.0, 1.0) : 1;
  if (transfers == 0) return "no call moved data between ranks";
  return fmt::format("{}% of the calls that move data were checked",
                     std::floor(exam.result.share_checked * 1000) / 10);
}

}  // namespace

void describe_scope(Examination& exam, std::int64_t dropped_calls) {
  const trace::Run& run = exam.run;
  Diagnosis& result = exam.result;
  const auto watched = std::ssize(run.ranks);
  const int world = exam.launch ? exam.launch->ranks : run.world;
  result.figures["ranks"] = world;
  result.figures["ranks_watched"] = watched;
  if (watched == 0) {
    result.damaged = run.unreadable;
    result.doubt = "no rank was watched: " + why_none_was_watched(run, exam.launch);
    return;
  }
  const std::int64_t checked = result.figures["calls_checked"];
  const std::string share = measure_share(exam, dropped_calls);
  result.scope = fmt::format("{} on {}", counted(checked, "call"), counted(watched, "rank"));
  const std::vector<std::string> first = {
      fmt::format("Watched {} of {}. Checked {} of {}, and the results of {}; {}.", watched,
                  counted(world, "rank"), checked, counted(result.blocks, "recorded call"),
                  result.figures["results_checked"], share),
      result.unknown_calls.empty()
          ? "No call was passed over as not understood."
          : fmt::format("Not understood: {}.", most_frequent(result.unknown_calls))};
  result.seen.insert(result.seen.begin(), first.begin(), first.end());
  if (run.strangers > 0)
    result.seen.push_back(fmt::format("Left aside: {} of another world, such as a rank's child.",
                                      counted(run.strangers, "trace")));
  describe_losses(run, dropped_calls, result);
  result.scope += "; " + share;
  if (watched < world)
    result.doubt = fmt::format("only {} of {} were watched", watched, counted(world, "rank"));
}

}  // namespace mpirepro

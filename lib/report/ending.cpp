#include "report/ending.h"

#include <fmt/format.h>

#include <set>

#include "document/document.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Header;
using trace::Place;
using trace::RankTrace;

constexpr int ending_format = 1;

bool is_in_call(const Header& header) {
  return std::any_of(header.places.begin(), header.places.end(),
                     [](const Place& p) { return p.site != 0; });
}

/// "rank 0 is in Allreduce, call 812 on MPI_COMM_WORLD; ranks 1-149 are in Finalize".
std::string who_is_where(const trace::Run& run, Naming& naming) {
  constexpr std::size_t most_places = 8;
  std::map<std::string, std::vector<int>> places;
  for (const RankTrace& trace : run.ranks) {
    const Header& header = trace.header();
    std::set<std::string> own;
    for (const Place& at : header.places) {
      if (at.site == 0) continue;
      own.insert(fmt::format("in {}{}{}{}",
                             replace_all(naming.function(header.rank, at.site), "MPI_", ""),
                             at.sequence > 0 ? fmt::format(", call {}", at.sequence) : "",
                             at.object != 0 ? " on " + naming.object(at.object) : "",
                             naming.place(header.rank, at.site)));
    }
    if (own.empty()) own.insert(header.phase == Header::finished ? "past Finalize" : "outside MPI");
    for (const std::string& place : own) places[place].push_back(header.rank);
  }
  std::vector<std::pair<std::vector<int>, std::string>> groups;
  groups.reserve(places.size());
  for (const auto& [place, ranks] : places) groups.emplace_back(ranks, place);
  // The few that are somewhere else are the ones to look at.
  std::sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.size(), a.first[0]) < std::pair(b.first.size(), b.first[0]);
  });
  std::vector<std::string> parts;
  for (const auto& [ranks, place] : groups) {
    if (parts.size() == most_places) {
      parts.push_back(fmt::format("others in {} more places", groups.size() - most_places));
      break;
    }
    parts.push_back(
        fmt::format("{} {} {}", brief_ranks(ranks), ranks.size() == 1 ? "is" : "are", place));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// Whether every member of one communicator is in the same call on it, which must then return.
bool all_wait_in_one_call(const trace::Run& run, Naming& naming) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, int> waiting;
  for (const RankTrace& trace : run.ranks) {
    for (const Place& at : trace.header().places) {
      const bool is_blocking =
          at.site != 0 && at.sequence > 0 &&
          !naming.function(trace.header().rank, at.site).starts_with("MPI_Wait");
      if (is_blocking && ++waiting[{at.object, at.sequence}] == naming.size_of(at.object))
        return true;
    }
  }
  return false;
}

void examine_each_rank(const trace::Run& run, const std::vector<std::int64_t>& last_times,
                       bool has_failed, Naming& naming, Diagnosis& result) {
  using trace::Survivor;
  constexpr std::array kinds = {"", "communicator", "datatype", "window", "request"};
  std::map<std::pair<Topic, std::string>, std::vector<int>> faults;
  for (const RankTrace& trace : run.ranks) {
    const Header& header = trace.header();
    const auto add = [&](Topic topic, const std::string& text) {
      auto& ranks = faults[{topic, text}];
      if (ranks.empty() || ranks.back() != header.rank) ranks.push_back(header.rank);
    };
    const auto call = [&](std::uint16_t site) {
      return naming.function(header.rank, site) + naming.place(header.rank, site);
    };
    if (header.late_site != 0) add(Topic::late_call, call(header.late_site));
    if (header.has_exited != 0 && header.phase == Header::running && !is_in_call(header) &&
        header.has_aborted == 0 && !has_failed)
      add(Topic::no_finalize, "exited with MPI still running");
    // Until MPI_Finalize returns, its callbacks may yet free communicators and datatypes.
    for (const Survivor& survivor : header.survivors) {
      const bool is_grave = survivor.kind >= Survivor::window;
      if (survivor.kind == Survivor::none || survivor.kind >= kinds.size() ||
          (!is_grave && header.phase != Header::finished))
        continue;
      add(is_grave ? Topic::live_handle : Topic::unfreed,
          fmt::format("the {} of {} was never {}", kinds.at(survivor.kind), call(survivor.site),
                      survivor.kind == Survivor::request ? "completed" : "freed"));
    }
  }
  for (const auto& entry : faults) {
    const int rank = entry.second[0];
    result.show(entry.first.first, {rank, last_times[static_cast<std::size_t>(rank)]},
                [&] { return brief_ranks(entry.second) + ": " + entry.first.second; });
  }
}

void show_failure(const trace::Run& run, const Verdict& verdict, Spot spot, Naming& naming,
                  Diagnosis& result) {
  const bool hangs = verdict.signature.kind == FailureKind::hang;
  if (hangs && std::none_of(run.ranks.begin(), run.ranks.end(),
                            [](const RankTrace& trace) { return is_in_call(trace.header()); })) {
    result.doubt = "the time was up, though no rank was in an MPI call; raise --timeout";
    return;
  }
  if (hangs && result.blame() != "program" && all_wait_in_one_call(run, naming))
    result[Topic::hang].blame = "library";
  if (!result.failure) result.failure = verdict.signature;
  result.show(hangs ? Topic::hang : Topic::crash, spot, [&] {
    if (hangs) return who_is_where(run, naming);
    const RankTrace* trace = run.find(verdict.rank);
    const Place at = trace != nullptr ? trace->header().places[0] : Place{};
    return fmt::format("{}{}{}", verdict.rank >= 0 ? fmt::format("rank {}: ", verdict.rank) : "",
                       verdict.signature.text(),
                       at.site != 0 ? "," + naming.place(verdict.rank, at.site) : "");
  });
}

}  // namespace

void write_ending(const fs::path& folder, const Ending& ending) {
  const Verdict& verdict = ending.verdict;
  write_document(folder / ending_file, {{"format", ending_format},
                                        {"ranks", ending.ranks},
                                        {"outcome", name_of(verdict.outcome)},
                                        {"kind", name_of(verdict.signature.kind)},
                                        {"operation", verdict.signature.operation},
                                        {"title", verdict.signature.title},
                                        {"rank", verdict.rank},
                                        {"detail", verdict.detail}});
}

std::optional<Ending> read_ending(const fs::path& folder) {
  if (!fs::exists(folder / ending_file)) return std::nullopt;
  Ending ending;
  read_document(folder / ending_file, ending_format, [&](const Document& saved) {
    ending = {saved.at("ranks"),
              {saved.at("outcome") == "pass"   ? Outcome::pass
               : saved.at("outcome") == "fail" ? Outcome::fail
                                               : Outcome::inconclusive,
               {kind_named(saved.at("kind").get<std::string>()).value_or(FailureKind::crash),
                saved.at("operation"), saved.at("title")},
               saved.at("detail"),
               saved.at("rank")}};
  });
  return ending;
}

void examine_ending(const trace::Run& run, const std::optional<Ending>& ending,
                    const std::vector<std::int64_t>& last_times, Naming& naming,
                    Diagnosis& result) {
  const bool has_failed = ending && ending->verdict.failed();
  const bool has_crashed = has_failed && ending->verdict.signature.kind != FailureKind::hang;
  examine_each_rank(run, last_times, has_crashed, naming, result);
  const auto spot_of = [&](int rank) {
    rank = std::clamp(rank, 0, run.world - 1);
    return Spot{rank, last_times[static_cast<std::size_t>(rank)]};
  };
  if (has_failed)
    return show_failure(run, ending->verdict, spot_of(ending->verdict.rank), naming, result);
  bool has_finished = true;
  for (const RankTrace& trace : run.ranks) {
    const Header& header = trace.header();
    has_finished = has_finished && header.phase == Header::finished;
    if (header.has_aborted == 0) continue;
    result.show(Topic::crash, spot_of(header.rank), [&] {
      return fmt::format("rank {}: MPI_Abort with code {}", header.rank, header.abort_code);
    });
  }
  if (!has_finished) {
    // A kill does not say when it came, so only a fault of the program proves that they were stuck.
    const std::string where = who_is_where(run, naming);
    result.doubt = "the run did not finish: " + where;
    if (result.outcome() == Outcome::fail)
      result.seen.push_back("When the run ended: " + where + ".");
  }
  if (ending && !ending->verdict.passed()) result.doubt = ending->verdict.detail;
}

}  // namespace mpirepro

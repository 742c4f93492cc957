#include "diagnose/tallies.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "diagnose/checks.h"

namespace mpirepro {
namespace {

using trace::Cell;
using trace::Kind;
using trace::RankEvent;

/// Finds the one wrong call, by solving `located = label * data` modulo 2^64. Empty unless the
/// solution is too small to be an accident.
std::optional<std::uint64_t> label_in(const Cell& cell) {
  constexpr int most_bits = 40;
  const int zeros = std::countr_zero(cell.data);
  if (zeros > 64 - most_bits - 12) return std::nullopt;
  const std::uint64_t odd = cell.data >> zeros;
  std::uint64_t inverse = odd;  // Newton's method doubles the right bits of this with each step
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  const std::uint64_t label = (cell.located >> zeros) * inverse << zeros >> zeros;
  return label > 0 && label >> most_bits == 0 && label * cell.data == cell.located
             ? std::optional(label)
             : std::nullopt;
}

/// As `label_in`, for a floating-point sum. Empty unless the quotient is plainly a whole number.
std::optional<std::uint64_t> real_label_in(const Cell& cell) {
  const double label = cell.real_located / cell.real;
  const bool is_sharp = label >= 0.5 && label < 0x1p40 &&
                        cell.slack / std::abs(cell.real) * label < 100 &&
                        std::abs(label - std::round(label)) < 0.01;
  return is_sharp ? std::optional(static_cast<std::uint64_t>(std::llround(label))) : std::nullopt;
}

/// What one end of a message adds to `Cell::data`.
std::uint64_t data_of(const RankEvent& part) {
  static std::array<Cell, trace::cells_per_kind> cells;
  const trace::Event& e = part.event;
  Cell& own = cells[e.has(trace::Event::sends) ? trace::cell_of(part.rank, e.peer)
                                               : trace::cell_of(e.peer, part.rank)];
  own = {};
  if (const trace::Contributor contributor(e, part.rank); contributor.contributes())
    contributor.add_to(cells.data(), trace::Round::of(e), nullptr);
  return own.data;
}

/// Whether the kind is a reduction other than a sum, such as a maximum. Its check needs the ranks'
/// shortfalls.
bool is_selection(Kind kind) {
  return api::call_of(kind.call).is_reduction() && kind.op != api::Op::sum;
}

std::string words_for(Kind kind) {
  const api::Call& row = api::call_of(kind.call);
  return fmt::format("MPI_{}{}", row.name,
                     row.is_reduction() ? fmt::format(" with {} on {}", api::name_of(kind.op),
                                                      api::elements()[kind.element].mpi_name)
                                        : "");
}

/// A kind keeps one site as an example, which need not be that of the wrong call.
Cause cause_among_dropped(Kind kind, int rank, std::uint64_t sequence) {
  const Culprit culprit{.rank = rank, .sequence = sequence};
  if (kind != trace::messages)
    return {culprit, wrong_data_in(fmt::format("MPI_{}", api::call_of(kind.call).name))};
  Failure failure = wrong_data_in("MPI_Recv");
  failure.other_calls.merge(wrong_data_in("MPI_Sendrecv_replace").other_calls);
  failure.other_calls.insert("MPI_Sendrecv");
  return {culprit, failure};
}

}  // namespace

void Tallies::add(const RankEvent& part) {
  const trace::Contributor contributor(part.event, part.rank);
  if (part.event.has(trace::Event::failed)) is_complete_ = false;
  if (!contributor.contributes()) return;
  Totals& totals = totals_[contributor.kind()];
  totals.rank = part.rank;
  totals.site = part.event.site;
  if (!contributor.add_to(totals.cells.data(), trace::Round::of(part.event), part.kept.data()))
    return;
  const trace::Shortfall added = trace::shortfall_of(part.event, part.event.sequence);
  auto& list = unmatched_shortfalls_[part.rank];
  if (list.empty() || list.back().object != added.object ||
      list.back().first_sequence != added.first_sequence)
    list.push_back(added);
  list.back().calls |= added.calls;
}

void Tallies::add_summary(trace::RankTrace& trace) {
  const trace::RankState& state = trace.state();
  const std::optional<trace::Dropped> dropped = trace.dropped();
  const std::uint64_t missing = state.events - std::min(state.events, trace.records_read());
  dropped_calls_ += static_cast<std::int64_t>(std::min<std::uint64_t>(
      dropped ? dropped->counts.calls : missing, INT64_MAX / exam_.run.ranks.size()));
  is_complete_ = is_complete_ && trace.is_whole() &&
                 (dropped ? dropped->counts.events >= missing && dropped->counts.has_lost_terms == 0
                          : missing == 0);
  if (!dropped) return;
  if (dropped->counts.has_lost_remarks != 0)
    exam_.result.doubt =
        "a rank has noticed more among its dropped calls than its trace could keep; raise --cap";
  has_all_shortfalls_ = has_all_shortfalls_ && dropped->counts.has_lost_shortfalls == 0;
  for (const trace::Summary::Tally& tally : dropped->tallies) {
    Totals& totals = totals_[tally.kind];
    for (std::size_t k = 0; k < tally.cells.size(); ++k) totals.cells[k] += tally.cells[k];
    totals.rank = state.rank;
    totals.site = tally.site;
  }
}

/// Narrows `shortfalls_` to the calls of which this rank falls short too. With `begins`, it instead
/// adds an entry for each block on a communicator whose first member this rank is. No other member
/// adds any, which keeps their number small.
void Tallies::intersect(const std::vector<trace::Shortfall>& of_one_rank, bool begins) {
  constexpr std::size_t most_blocks = 300'000;
  std::map<Block, Shared> own;
  for (const trace::Shortfall& shortfall : of_one_rank) {
    if ((shortfall.size < 0) != begins) continue;
    Shared& shared = own[{shortfall.object, shortfall.first_sequence}];
    shared = {shared.calls | shortfall.calls, begins ? -(shortfall.size + 1) : 0};
  }
  has_all_shortfalls_ = has_all_shortfalls_ && shortfalls_.size() < most_blocks;
  if (begins && shortfalls_.size() < most_blocks) shortfalls_.merge(own);
  if (begins) return;
  for (const auto& [block, shared] : own) {
    if (const auto all = shortfalls_.find(block); all != shortfalls_.end())
      all->second = {all->second.calls & shared.calls, all->second.ranks_left - 1};
  }
}

void Tallies::show(Topic topic, const Totals& totals, bool is_unguarded, const std::string& text,
                   const Cause& cause) {
  // The call may be as late as the last that was dropped. A broken rule before that may be its
  // cause.
  const std::int64_t latest = exam_.matcher.end_of_gaps() - exam_.origin;
  const Spot spot{totals.rank, latest > 0 ? latest : exam_.last_time};
  if (!is_complete_) {
    exam_.result.doubt = text + ", unless that is the doing of calls that failed or went unseen";
    return;
  }
  const auto example = [&] {
    return fmt::format("{}; such a call is {}", text, exam_.naming.site(totals.rank, totals.site));
  };
  if (topic != Topic::h3) return exam_.result.show(topic, spot, example);
  exam_.result.show(
      topic, spot,
      is_unguarded ? Attribution::suspecting(Party::library) : Attribution{Party::library},
      example);
  exam_.result.add_cause(topic, spot, cause);
}

void Tallies::show_wrong_message(const Cell& cell, const Totals& totals) {
  // If the two ends are still at hand, they are the ones whose terms make up the difference.
  std::unordered_map<std::uint64_t, const RankEvent*> sends;
  const auto& leftovers = exam_.matcher.messages.leftovers();
  for (const RankEvent& part : leftovers) {
    if (part.event.has(trace::Event::sends)) sends[cell.data - data_of(part)] = &part;
  }
  for (const RankEvent& part : leftovers) {
    const auto send = is_complete_ && part.event.has(trace::Event::receives)
                          ? sends.find(data_of(part))
                          : sends.end();
    if (const auto complaint =
            send != sends.end() ? check_message(*send->second, part).complaint : std::nullopt)
      return exam_.show(
          complaint->topic, part, [&] { return complaint->text; }, complaint->attribution);
  }
  const auto label = label_in(cell);
  show(Topic::h3, totals, (cell.caveats & Cell::unguarded) != 0,
       label ? fmt::format("rank {} received other data than rank {} sent it, in a message that is "
                           "known only by its digest",
                           (*label - 1) & 0xfffffU, (*label - 1) >> 20U)
             : "several messages that are known only by their digests arrived with other data than "
               "was sent",
       cause_among_dropped(trace::messages,
                           label ? static_cast<int>((*label - 1) & 0xfffffU) : totals.rank, 0));
}

void Tallies::judge(Kind kind, const Totals& totals, const Cell& cell) {
  if (cell.parts != 0 || (cell.caveats & Cell::blind) != 0) return;
  if (cell.shape != 0)
    return show(Topic::mismatch, totals, false,
                fmt::format("the ranks disagree on a root or a size in a dropped call of {}",
                            words_for(kind)));
  if (!is_selection(kind) || has_all_shortfalls_)
    exam_.transfers_checked += static_cast<std::int32_t>(cell.transfers);
  const api::Number number = api::elements()[kind.element].first;
  const bool is_sum = kind.op == api::Op::sum && number.bytes > 0;
  const bool is_rounded = is_sum && number.is_floating() && (cell.caveats & Cell::inexact) != 0;
  const bool is_zero = is_rounded ? std::abs(cell.real) <= cell.slack
                       : is_sum && !number.is_floating()
                           ? api::wrapped(static_cast<std::int64_t>(cell.data), number) == 0
                           : cell.data == 0;
  if (is_zero) return;
  if (kind == trace::messages) return show_wrong_message(cell, totals);
  const auto label = is_rounded ? real_label_in(cell) : label_in(cell);
  show((cell.caveats & Cell::may_overflow) != 0 ? Topic::uncertain_result : Topic::h3, totals,
       (cell.caveats & Cell::unguarded) != 0,
       fmt::format("{} gave a wrong result in {} of the calls that were dropped{}", words_for(kind),
                   label ? "one" : "some",
                   label ? fmt::format(", call {} on its communicator", *label) : ""),
       cause_among_dropped(kind, totals.rank, label.value_or(0)));
}

/// Once all ranks have finished, each has made every collective call, whatever datatype it gave.
void Tallies::judge_order() {
  std::map<std::pair<api::CallId, api::Op>, std::pair<std::uint64_t, Kind>> calls;
  for (const auto& [kind, totals] : totals_) {
    auto& [parts, example] = calls[{
        kind.call, api::call_of(kind.call).is(api::Collective::reduce) ? api::Op::user : kind.op}];
    example = kind;
    for (const Cell& cell : totals.cells) parts += cell.parts;
  }
  for (const auto& [call, sum] : calls) {
    if (sum.first != 0 && sum.second != trace::messages)
      show(Topic::order, totals_.at(sum.second), false,
           fmt::format("among the dropped calls, not all ranks make the same calls of {}",
                       words_for(sum.second)));
  }
}

void Tallies::judge_shortfalls() {
  const auto selection =
      std::ranges::find_if(totals_, [](const auto& entry) { return is_selection(entry.first); });
  bool is_unguarded = false;
  for (const auto& [kind, totals] : totals_) {
    for (const Cell& cell : totals.cells)
      is_unguarded = is_unguarded || (is_selection(kind) && (cell.caveats & Cell::unguarded) != 0);
  }
  for (const auto& [block, shared] : shortfalls_) {
    if (shared.calls == 0 || shared.ranks_left != 0 || selection == totals_.end()) continue;
    const std::uint64_t sequence =
        block.second + static_cast<std::uint64_t>(std::countr_zero(shared.calls));
    show(Topic::h3, selection->second, is_unguarded,
         fmt::format(
             "the result of MPI_Allreduce, call {} on {}, which was dropped, is no rank's input",
             sequence, exam_.naming.object(block.first)),
         cause_among_dropped(selection->first, selection->second.rank, sequence));
  }
}

void Tallies::finish() {
  trace::Run& run = exam_.run;
  is_complete_ = is_complete_ && std::ssize(run.ranks) == run.world;
  for (trace::RankTrace& trace : run.ranks) add_summary(trace);
  if (std::ranges::any_of(run.ranks, &trace::RankTrace::is_damaged)) return;
  for (const bool begins : {true, false}) {
    for (trace::RankTrace& trace : run.ranks) {
      if (!begins && shortfalls_.empty()) break;
      std::vector<trace::Shortfall> own = unmatched_shortfalls_[trace.state().rank];
      if (const auto dropped = trace.dropped())
        own.insert(own.end(), dropped->shortfalls.begin(), dropped->shortfalls.end());
      intersect(own, begins);
    }
  }
  for (const auto& [kind, totals] : totals_) {
    for (const Cell& cell : totals.cells) judge(kind, totals, cell);
  }
  judge_shortfalls();
  if (dropped_calls_ > 0 && is_complete_ &&
      std::ranges::all_of(run.ranks, [](const trace::RankTrace& trace) {
        return trace.state().phase == trace::Phase::finished && trace.state().requests == 0;
      }))
    judge_order();
}

bool Tallies::are_only_unreceived(int sender, int receiver,
                                  const std::vector<const trace::Event*>& sends) const {
  const auto totals = totals_.find(trace::messages);
  std::array<Cell, trace::cells_per_kind> cells = {};
  for (const trace::Event* send : sends) {
    if (const trace::Contributor contributor(*send, sender); contributor.contributes())
      contributor.add_to(cells.data(), trace::Round::of(*send), nullptr);
  }
  const std::size_t cell = trace::cell_of(sender, receiver);
  return is_complete_ &&
         cells[cell].parts == (totals != totals_.end() ? totals->second.cells[cell].parts : 0);
}

}  // namespace mpirepro

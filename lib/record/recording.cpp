#include "record/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "case/text.h"
#include "failure/as_replayed.h"
#include "record/assemble.h"
#include "record/culprit.h"
#include "record/schedule.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using record::Tally;

/// Each rung of history is this many times as long as the last. A launch costs far more than a
/// step, so there are few.
constexpr std::int64_t growth_of_rungs = 16;

record::Mistakes mistakes_in(const Diagnosis& diagnosis) {
  const auto shows = [&](std::initializer_list<Topic> topics) {
    return std::ranges::any_of(topics, [&](Topic topic) {
      return diagnosis[topic].count > 0 && !diagnosis[topic].is_consequence;
    });
  };
  return {shows({Topic::mismatch, Topic::order, Topic::deadlock}), shows({Topic::message_mismatch}),
          shows({Topic::outside_window})};
}

/// The calls that no script holds, other than those that only ask or set something on their own
/// rank.
Tally unscripted_calls(const Diagnosis& diagnosis) {
  Tally calls;
  for (const auto& [function, count] : diagnosis.functions) {
    const api::Call& row = *api::function_named(function).call;
    if (row.has(api::trait::uses_files | api::trait::works))
      calls[function] += static_cast<std::int64_t>(count);
  }
  return calls;
}

/// Whether all the scripts that became full did so after the failing call had begun.
bool reach_failure(const std::vector<trace::script::Script>& scripts, const Diagnosis& diagnosis) {
  const std::int64_t time = diagnosis.culprit ? diagnosis.culprit->time : 0;
  return time != 0 && std::ranges::all_of(scripts, [&](const trace::script::Script& script) {
           return script.is_whole || (!script.calls.empty() && script.calls.back().time > time);
         });
}

void add_to(Tally& all, const Tally& more) {
  for (const auto& [what, count] : more) all[what] += count;
}

}  // namespace

struct Recorder::Recording {
  record::Run run;
  std::optional<record::Sequence> sequence;
  int failure_end = 0;  ///< one past the last move that can have led to the failure
  bool is_programs_fault = false;
  Arguments caveats;  ///< that hold for every case

  [[nodiscard]] int moves() const { return static_cast<int>(sequence->moves.size()); }

  /// Empty if it is too long.
  std::optional<RecordedRun> part(int first, int end, std::string extent,
                                  bool keeps_data = true) const;
};

std::optional<RecordedRun> Recorder::Recording::part(int first, int end, std::string extent,
                                                     bool keeps_data) const {
  std::optional<record::Draft> draft =
      assemble(*sequence, slice_of(*sequence, first, end), keeps_data);
  if (!draft) return std::nullopt;
  mend(*draft, run.mistakes);
  add_to(draft->left_out, run.left_out);
  const bool is_whole = first == 0 && end == moves();
  if (is_whole) add_to(draft->changed, run.changed);
  std::int64_t covered = 0, kept = 0;
  for (const record::Origin& origin : draft->origins) covered += origin.transfers;
  for (const Step* step : all_steps(draft->c)) kept += draft->origin_of(*step).transfers;
  if (is_whole) covered = std::max(covered, run.transfers);
  Arguments lines = caveats;
  if (!is_whole) lines.push_back(fmt::format("Left out: all but {}, and what that needs.", extent));
  if (is_programs_fault && !any_step_has(draft->c, "unsafe"))
    draft->left_out["the program's mistake, which a case cannot say"] = 1;
  for (const auto& [what, count] : draft->left_out)
    lines.push_back(fmt::format("Left out: {} of {}.", counted(count, "call"), what));
  if (lines.empty()) lines.emplace_back("No call was left out.");
  for (const auto& [how, count] : draft->changed)
    lines.push_back(fmt::format("Changed in {}: {}.", counted(count, "call"), how));
  if (!is_whole) {
    // These were counted before the run was cut, so they need not be calls of this part.
    for (const auto& [how, count] : run.changed)
      lines.push_back(
          fmt::format("Changed in {} of the whole run: {}.", counted(count, "call"), how));
  }
  bool has_failing_call = false;
  for (Step* step : all_steps(draft->c)) {
    has_failing_call = has_failing_call || draft->origin_of(*step).is_culprit;
    step->line = 0;
  }
  return RecordedRun{std::move(draft->c),
                     std::move(draft->left_out),
                     std::move(lines),
                     covered > 0 ? static_cast<double>(kept) / static_cast<double>(covered) : 1,
                     std::move(extent),
                     has_failing_call};
}

std::string RecordedRun::text() const {
  std::string text = print_case(c);
  for (const std::string& caveat : caveats) text += "# " + caveat + "\n";
  return text;
}

Recorder::Recorder(const fs::path& folder, const Diagnosis& diagnosis)
    : recording_(std::make_unique<Recording>()) {
  record::Run& run = recording_->run;
  const std::int64_t ranks = diagnosis.figures.at("ranks");
  if (diagnosis.figures.at("ranks_watched") == ranks)
    run.scripts = trace::script::read_scripts(folder, static_cast<int>(ranks));
  if (run.scripts.empty()) {
    obstacle_ = "Not every rank was watched.";
    return;
  }
  if (!std::ranges::all_of(run.scripts, &trace::script::Script::is_whole)) {
    const char* const advice = "A higher --cap gives each rank room for more calls.";
    if (diagnosis.failure && !reach_failure(run.scripts, diagnosis)) {
      obstacle_ = fmt::format("The run is too long to be recorded up to its failure. {}", advice);
      return;
    }
    recording_->caveats.push_back(
        fmt::format("Left out: the end of the run, which is too long. {}", advice));
  }
  if (std::ranges::any_of(run.scripts, &trace::script::Script::has_threads))
    recording_->caveats.emplace_back(
        "Left out: threads. The case makes their calls in the order in which they began.");
  run.mistakes = mistakes_in(diagnosis);
  run.left_out = unscripted_calls(diagnosis);
  recording_->is_programs_fault = diagnosis.blame() == Party::program;
  load(run, diagnosis.culprit ? record::find_culprit(run.scripts, *diagnosis.culprit)
                              : record::CallPlace());
  const bool has_gone_on = run.culprit != nullptr && run.culprit->outcome != nullptr;
  pair_messages(run);
  close_ranks(run);
  record::Sequence& sequence = recording_->sequence.emplace(run);
  schedule(sequence);
  recording_->failure_end =
      has_gone_on && sequence.culprit >= 0 ? sequence.culprit + 1 : recording_->moves();
  // A program that ends itself has no failing call, and every case calls MPI_Finalize.
  if (!diagnosis.failure || is_own_verdict(*diagnosis.failure) ||
      diagnosis.failure->call == "MPI_Finalize")
    return;
  if (sequence.culprit >= 0) {
    const auto alone = recording_->part(sequence.culprit, sequence.culprit + 1, "");
    if (!alone || alone->has_failing_call) return;
  }
  const std::string& call = diagnosis.failure->call;
  caveat_ = !call.starts_with("MPI_") ? "The program failed outside any MPI call."
            : api::function_named(call).call->has(api::trait::uses_files)
                ? fmt::format("A case cannot hold {}, as it has no MPI-IO.", call)
                : fmt::format("A case cannot hold the failing call of {}.", call);
}

Recorder::~Recorder() = default;

std::optional<RecordedRun> Recorder::next_rung() {
  if (!obstacle_.empty()) return std::nullopt;
  const int culprit = recording_->sequence->culprit;
  const int end = recording_->failure_end;
  // The program's data may matter, or may be too plain to show that it went astray.
  constexpr std::size_t rungs_alone = 2;
  for (;;) {
    const std::size_t rung = rungs_tried_++;
    std::int64_t length = 1;
    for (std::size_t k = rungs_alone; k <= rung; ++k) length *= growth_of_rungs;
    if (rung > rungs_alone && length / growth_of_rungs >= end) return std::nullopt;
    std::optional<RecordedRun> found;
    if (rung >= rungs_alone) {
      found = length >= end ? whole()
                            : recording_->part(end - static_cast<int>(length), end,
                                               fmt::format("the last {} steps", length));
    } else if (culprit >= 0) {
      found = recording_->part(
          culprit, culprit + 1,
          rung == 0 ? "the failing call alone" : "the failing call alone, with generated data",
          rung == 0);
    }
    if (found && !found->c.steps.empty() && std::exchange(last_rung_, found->c) != found->c)
      return found;
  }
}

RecordedRun Recorder::whole() const {
  std::optional<RecordedRun> found = recording_->part(0, recording_->moves(), "the whole run");
  const int end = recording_->failure_end;
  for (int length = end; !found; length /= 2)
    found = recording_->part(end - length, end, fmt::format("the last {} steps", length));
  return std::move(*found);
}

}  // namespace mpirepro

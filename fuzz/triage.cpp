#include "fuzz/triage.h"

#include <fmt/format.h>

#include <bit>

#include "case/text.h"
#include "fuzz/kinship.h"
#include "fuzz/trigger.h"

namespace mpirepro::fuzz {

Triage::Triage(Testbed& testbed, const Grammar& grammar, const Folders& folders,
               const Effort& effort, const Observer& observer)
    : known_bugs(folders.findings),
      testbed_(testbed),
      grammar_(grammar),
      folders_(folders),
      may_probe_(effort.may_probe),
      observer_(observer),
      attribution_(testbed, grammar, known_bugs),
      publisher_(testbed, folders, known_bugs, attribution_, backlog, effort, observer) {
  known_bugs.refresh();
}

void Triage::resume() {
  for (const fs::path& file : files_in(folders_.pending, ".mpir")) {
    const Case c = case_in(file);
    backlog.push(Urgency::plain, [=, this] { resume_pending(c, file); });
  }
  publisher_.resume();
}

void Triage::note_pass(const std::vector<Profile>& profiles) {
  known_bugs.note_pass(profiles);
  suppressions.note_pass(profiles);
}

bool Triage::steers_from(const std::vector<Profile>& profiles) {
  return known_bugs.steers_from(profiles) || suppressions.steers_from(profiles);
}

void Triage::take(const Failing& suspect, LongLivedExecutor& ranks, bool quick_start) {
  const Stopwatch clock;
  const Verdict& verdict = suspect.verdict;
  bool costs_ranks = !verdict.failure.is<symptom::WrongData>();
  const auto loss = [&] { return verdict.seconds + (costs_ranks ? ranks.seconds_to_start() : 0); };
  std::optional<Sighting> sighting = recognise(suspect);
  // With preloads, the library's own failures wait long, and must not take in one of theirs.
  if (!sighting && !suppressions.absorbs(profiles_of(suspect.c, grammar_), verdict.failure, loss(),
                                         !testbed_.has_preloads())) {
    sighting = examine(suspect, ranks.history(), quick_start);
    costs_ranks = true;
  }
  if (sighting) {
    KnownBug& known = *sighting->bug;
    costs_ranks = costs_ranks || known.may_corrupt_memory || known.needs_several_calls;
    known.avoidance.note_meeting(sighting->profile, loss() + clock.seconds(), costs_ranks);
  }
  if (costs_ranks) ranks.drop_last();
  backlog.charge(verdict.seconds + clock.seconds());
}

/// A known bug, or a forced algorithm's refusal of the call.
std::optional<Triage::Sighting> Triage::recognise(const Failing& suspect) {
  if (auto sighting = attribution_.explain(suspect)) return sighting;
  if (!is_refusal(suspect.verdict.failure)) return std::nullopt;
  for (const Profile& profile : profiles_of(suspect.c, grammar_)) {
    // A request's algorithm may run in a later step.
    if (!profile.particulars.contains("algorithm") ||
        (profile.step != suspect.verdict.step && !profile.tags.contains("nonblocking")))
      continue;
    // If the library's own choice fails too, that is found without forcing anything.
    const Algorithm& forced = *grammar_.forced_in(suspect.c);
    const Tags trigger = {"forced:" + forced.function, "algorithm:" + forced.name};
    ++dismissed;
    return Sighting{&known_bugs.entries.emplace_back(KnownBug{trigger, {suspect.verdict.failure}}),
                    profile};
  }
  return std::nullopt;
}

/// Confirms a new failure and puts it into the backlog, unless a known bug is behind it after all.
std::optional<Triage::Sighting> Triage::examine(const Failing& suspect,
                                                const std::vector<std::string>& history,
                                                bool quick_start) {
  const Failure& failure = suspect.verdict.failure;
  observer_.status("confirming " + failure.signature());
  known_bugs.refresh();
  if (auto sighting = attribution_.explain(suspect)) return sighting;
  if (testbed_.has_preloads() && defers_if_library_bug(suspect.c)) return std::nullopt;
  const auto seen = std::ranges::find_if(elusive_, [&](const auto& entry) {
    return likeness(entry.first, failure) == Likeness::same;
  });
  // What has been elusive before gets the whole effort at its 2nd, 4th, 8th... meeting.
  const bool tries_every_form = seen == elusive_.end() || std::has_single_bit(++seen->second);
  if (const auto confirmed = confirm_alone(testbed_, suspect.c, may_probe_, tries_every_form)) {
    // A fresh launch may show more plainly what the long-lived ranks met.
    auto sighting = recognise(confirmed->failing);
    if (!sighting && !confirmed->is_sure)
      sighting = attribution_.explain_by_race(confirmed->failing);
    if (!sighting) enqueue(*confirmed, passes_without_preloads(*confirmed));
    return sighting;
  }
  if (seen == elusive_.end()) elusive_.emplace_back(failure, 1);
  ++dismissed;
  // A known bug may have harmed these ranks in an earlier case. The replay tests that guess.
  auto sighting = attribution_.left_by_earlier_case(history);
  if (sighting) sighting->bug->avoidance.distrust_passes();
  if (tries_every_form) {
    const bool may_need_preloads = testbed_.has_preloads() && !sighting;
    ++unreplayed;
    backlog.push(may_need_preloads ? Urgency::plain : Urgency::least,
                 [=, this] { replay(history, failure, quick_start); });
  }
  return sighting;
}

/// With preloads, it is their failures that the user is after. The library's own get one launch.
bool Triage::defers_if_library_bug(const Case& c) {
  testbed_.quick_start = true;
  const Verdict verdict = testbed_.fresh.run(c, testbed_.conditions(false));
  if (!verdict.failed()) return false;
  if (!suppressions.absorbs(profiles_of(c, grammar_), verdict.failure, verdict.seconds, true))
    enqueue({{c, verdict}}, false);
  return true;
}

/// Leaves out the earlier cases that set off a known bug, so what still fails is another.
void Triage::replay(const std::vector<std::string>& history, const Failure& failure,
                    bool quick_start) {
  observer_.status("replaying the cases before " + failure.signature());
  std::vector<Case> cases;
  for (const std::string& text : history) {
    Case c = parse_case(text);
    if (&text == &history.back() || !attribution_.harm_in(c)) cases.push_back(std::move(c));
  }
  if (const auto confirmed = confirm_with_history(testbed_, std::move(cases), quick_start)) {
    --dismissed;
    enqueue(*confirmed, passes_without_preloads(*confirmed));
  } else {
    observer_.note(fmt::format("no fresh launch shows {}; dismissed", failure.signature()));
  }
  --unreplayed;
}

/// False if there are no preloads.
bool Triage::passes_without_preloads(const Confirmed& confirmed) {
  return testbed_.has_preloads() &&
         !testbed_.fresh.run(confirmed.failing.c, testbed_.conditions(false)).failed();
}

Urgency Triage::urgency_of(const Confirmed& confirmed, bool needs_preloads) const {
  const auto& [c, verdict] = confirmed.failing;
  if (testbed_.has_preloads()) return needs_preloads ? Urgency::plain : Urgency::least;
  const bool hangs = verdict.failure.is<symptom::Hang>();
  if (grammar_.forced_in(c) != nullptr || grammar_.simulates_nodes_in(c))
    return hangs || !confirmed.is_sure ? Urgency::least : Urgency::forced;
  return hangs ? Urgency::hang : confirmed.is_sure ? Urgency::plain : Urgency::flaky;
}

void Triage::enqueue(const Confirmed& confirmed, bool needs_preloads, const fs::path& file) {
  const Failing& failing = confirmed.failing;
  const fs::path pending = file.empty() ? save_in(folders_.pending, failing.c) : file;
  const auto suppression = suppressions.add(profiles_of(failing.c, grammar_), failing.verdict);
  queue_shrink(
      {confirmed, pending, urgency_of(confirmed, needs_preloads), needs_preloads, suppression});
}

/// A short case is quick to shrink, and its bug often explains the longer ones.
void Triage::queue_shrink(const Waiting& waiting) {
  backlog.push(
      waiting.urgency, [=, this] { shrink_and_classify(waiting); },
      print_case(waiting.confirmed.failing.c).size());
}

void Triage::resume_pending(const Case& c, const fs::path& pending) {
  const Confirmed again = confirm_again(testbed_, c);
  const Verdict& verdict = again.failing.verdict;
  if (verdict.outcome == Outcome::inconclusive) return;
  if (verdict.failed()) return enqueue(again, passes_without_preloads(again), pending);
  observer_.note(fmt::format("a failure did not come back; its case is {}",
                             save_in(folders_.unproven, c).string()));
  fs::remove(pending);
}

void Triage::shrink_and_classify(Waiting waiting) {
  // One failure must not keep the fuzzer from the rest. Few searches need more than 100 launches,
  // and one that needs more than 20 must wait again, as if it were flaky.
  const bool is_hurried =
      (waiting.urgency == Urgency::plain || waiting.urgency == Urgency::forced) &&
      !testbed_.has_preloads();
  const int most_launches = is_hurried ? 20 : 100;
  const Failing& failing = waiting.confirmed.failing;
  testbed_.quick_start = waiting.confirmed.quick_start;
  known_bugs.refresh();
  fs::path minimal;
  const std::optional<Sighting> sighting = attribution_.explain(failing);
  if (!sighting || sighting->bug->needs_preloads != waiting.needs_preloads) {
    observer_.status("shrinking " + failing.verdict.failure.signature());
    const Reduced reduced =
        Minimiser(testbed_, grammar_, known_bugs, may_probe_).of(failing, most_launches);
    if (reduced.shrunk.stopped && is_hurried) {
      waiting.urgency = waiting.urgency == Urgency::plain ? Urgency::flaky : Urgency::least;
      // The best of a flaky search may be a fluke, unless it has failed twice.
      if (!reduced.shrunk.is_flaky() || reduced.shrunk.estimate.failures > 1)
        waiting.confirmed.failing = reduced.shrunk.history.back();
      return queue_shrink(waiting);
    }
    if (KnownBug* known = add_if_new(reduced, waiting.needs_preloads)) {
      minimal = save_in(folders_.pending, reduced.shrunk.history.back().c);
      // The shrink was the dear part, so its proof should not wait for others like it. But a bug
      // that will only move into another's finding can wait.
      const bool can_wait =
          waiting.urgency == Urgency::least || will_join_a_finding(*known, known_bugs);
      backlog.push(can_wait ? Urgency::least : Urgency::plain,
                   [=, this] { publisher_.publish(*known, reduced, minimal); });
    }
  }
  suppressions.lift(waiting.suppression);
  if (waiting.file != minimal) fs::remove(waiting.file);
}

KnownBug* Triage::add_if_new(const Reduced& reduced, bool needs_preloads) {
  const Shrunk& shrunk = reduced.shrunk;
  const Failing& minimal = shrunk.history.back();
  const Failure& failure = minimal.verdict.failure;
  const std::optional<Sighting> sighting = recognise(minimal);
  // A library's bug must not answer for a preload's. A refusal has no minimal case, and is no bug.
  if (sighting && (sighting->bug->needs_preloads == needs_preloads || !sighting->bug->minimal))
    return nullptr;
  const Profile culprit = culprit_of(minimal.c, grammar_);
  // If a flaky failure passes a neighbouring case by luck, its trigger is too narrow, and the bug
  // gets a second finding.
  using namespace sampling;
  const int trials =
      shrunk.is_flaky() ? std::min(trials_to_trust(shrunk.estimate.cautious_rate(), miss_in_search),
                                   trials_in_brief_report)
                        : 1;
  const Tags trigger = trigger_of(minimal.c, grammar_, [&](const Case& c) {
    const bool is_cheap = reduced.holds_on_long_lived_ranks && !shrunk.is_flaky();
    const Verdict verdict =
        measure(is_cheap ? testbed_.long_lived : testbed_.fresh, {c, testbed_.conditions()}, {},
                until_failure(trials).without_retries())
            .last;
    return verdict.failed() && may_share_a_cause(failure, verdict.failure);
  });
  KnownBug found{.trigger = trigger,
                 .failures = {failure},
                 .needs_preloads = needs_preloads,
                 .also = variants_in(minimal.c, culprit, trigger)};
  found.set_minimal(minimal.c, shrunk.is_flaky());
  const Descriptor lock = known_bugs.lock();
  known_bugs.refresh();
  for (KnownBug& known : known_bugs.entries) {
    if (!known.is_same_bug(found)) continue;
    known.trigger = joined(known.trigger, trigger).value_or(known.trigger);
    known.widen_to(found);
    known.transplants[relevant(culprit.particulars, known.trigger)] = true;
    // A finding lists only what fails in its own way.
    if (!known.could_cause(failure)) {
      known.failures.push_back(failure);
    } else if (may_share_a_cause(known.failures.front(), failure)) {
      KnownBugs::add_variants(known, found.also);
    }
    return nullptr;
  }
  return &known_bugs.entries.emplace_back(std::move(found));
}

}  // namespace mpirepro::fuzz

#include "fuzz/publisher.h"

#include <fmt/format.h>

#include <cmath>

#include "fuzz/confirm.h"
#include "fuzz/kinship.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

/// In finding.json, until the survey is done: the `digest_of_finding` when it was written.
constexpr const char* awaits_survey_key = "awaits_survey";
/// Beside that: the shrink stopped short of the minimum, so no survey makes the finding complete.
constexpr const char* stopped_key = "shrink_stopped";

/// Of all that a survey would write over. That tells whether the user has edited any of it.
std::string digest_of_finding(const fs::path& folder) {
  std::string text = read_file(folder / "report.md");
  text.resize(start_of_list(text));
  for (const char* name : {"case.mpir", "repro.c", "run.sh"})
    text += fs::exists(folder / name) ? read_file(folder / name) : "";
  return digest(text);
}

FileWriter writer_into(const fs::path& folder) {
  return [folder](const std::string& name, std::string_view text, bool executable) {
    write_file(folder / name, text, executable);
  };
}

bool awaits_survey(const KnownBug& known) {
  return known.has_own_finding() && fs::exists(known.folder) &&
         read_finding(known.folder).contains(awaits_survey_key);
}

}  // namespace

void Publisher::resume() {
  const Descriptor lock = known_bugs_.lock();
  for (KnownBug& known : known_bugs_.entries) {
    if (awaits_survey(known)) backlog_.push(Urgency::survey, [&] { survey_stored(known); });
  }
}

void Publisher::publish(KnownBug& known, const Reduced& reduced, const fs::path& pending,
                        int attempt) {
  if (!has_finding_by_another_job(known)) {
    const std::string signature = known.failures.front().signature();
    observer_.status("proving " + signature);
    std::optional<Finding> finding;
    try {
      finding = prove_in_time(reduced.shrunk, attempt);
    } catch (const BudgetSpent&) {
      return backlog_.push(Urgency::least,
                           [=, this, &known] { publish(known, reduced, pending, attempt + 1); });
    }
    if (finding) {
      add_finding(known, *finding, reduced);
    } else {
      observer_.note(
          fmt::format("no C program shows {}; the case is {}", signature,
                      save_in(folders_.unproven, reduced.shrunk.history.back().c).string()));
    }
  }
  fs::remove(pending);
}

bool Publisher::has_finding_by_another_job(const KnownBug& known) {
  known_bugs_.refresh();
  return std::ranges::any_of(known_bugs_.entries, [&](const KnownBug& other) {
    return !other.folder.empty() && other.is_same_bug(known);
  });
}

/// Most proofs take a few launches, but one that cannot succeed takes hundreds. So this throws
/// BudgetSpent after a time that grows with each attempt. The first does not turn to valgrind.
std::optional<Finding> Publisher::prove_in_time(const Shrunk& shrunk, int attempt) {
  if (testbed_.has_preloads()) return proven(testbed_.fresh, shrunk, effort_);
  const double seconds = testbed_.seconds_for(shrunk.is_flaky() ? 40 : 15) * std::pow(4, attempt);
  const Stopwatch clock;
  int failures = 0;
  WrappedExecutor timed(testbed_.fresh, [&](const Subject& subject, const Conditions& conditions) {
    const auto* program = std::get_if<Program>(&subject);
    const bool adds_valgrind = program != nullptr && program->setup.valgrind &&
                               program->origin.instruments.under != Under::valgrind;
    // A program that has failed is on its way to a proof, so each failure buys more time.
    if (clock.seconds() > seconds * (1 + failures) || (adds_valgrind && attempt == 0))
      throw BudgetSpent();
    Verdict verdict = testbed_.fresh.run(subject, conditions);
    failures +=
        verdict.failed() && counts_as(shrunk.history.back().verdict.failure, verdict.failure) ? 1
                                                                                              : 0;
    return verdict;
  });
  return proven(timed, shrunk, effort_);
}

void Publisher::add_finding(KnownBug& known, Finding finding, const Reduced& reduced) {
  // Only a survey tells a preload's bug from the library's, so no finding goes out without one.
  const bool is_surveyed_first = testbed_.has_preloads();
  if (is_surveyed_first) add_survey(finding, reduced);
  const Descriptor lock = known_bugs_.lock();
  if (has_finding_by_another_job(known)) return;
  write_new(known, finding, reduced.shrunk, !is_surveyed_first);
  group(known);
  if (!is_surveyed_first)
    backlog_.push(Urgency::survey, [=, this, &known] { survey_later(known, finding, reduced); });
}

void Publisher::write_new(KnownBug& known, const Finding& finding, const Shrunk& shrunk,
                          bool awaits_survey) {
  const Uninterrupted finishing;
  const ScratchFolder scratch(folders_.root);
  const fs::path draft = scratch.path() / "finding";
  make_folder(draft);
  Document found = parse_document(write_finding(writer_into(draft), finding, testbed_.fresh));
  if (awaits_survey) found[awaits_survey_key] = digest_of_finding(draft);
  if (awaits_survey && shrunk.stopped) found[stopped_key] = true;
  write_document(draft / "finding.json", found);
  known_bugs_.admit(draft, known);
  observer_.note(fmt::format("found {}: {}, on {}", known.folder.filename().string(),
                             known.failures.front().signature(),
                             counted(finding.proof.source.c.ranks, "rank")));
}

void Publisher::add_survey(Finding& finding, const Reduced& reduced) {
  const Failure& failure = finding.proof.source.verdict.failure;
  WrappedExecutor screen(testbed_.long_lived, [&](const Subject& subject, const Conditions&) {
    return testbed_.long_lived.run(
        subject, {.patience = Patience::brief, .quick_start = reduced.quick_start});
  });
  // A preload may go by the environment, which long-lived ranks do not change. And a failure that
  // ends its ranks saves no launch there.
  const bool is_cheap_there = failure.is<symptom::WrongData>() || failure.is<symptom::Hang>();
  Effort effort = effort_;
  if (reduced.holds_on_long_lived_ranks && is_cheap_there && !testbed_.has_preloads())
    effort.screen = &screen;
  // The proof made do with two launches, which is few for the rate that the report gives.
  if (Proof& proof = finding.proof; !failure.is<symptom::Hang>() && !proof.program.setup.valgrind) {
    measure(testbed_.fresh, {proof.program}, proof.wanted, exactly(sampling::trials_if_sure),
            proof.estimate);
  }
  survey(testbed_.fresh, finding, effort, {observer_.status, observer_.status});
  testbed_.fresh.expect({});
  finding.complete = !reduced.shrunk.stopped;
}

void Publisher::survey_later(KnownBug& known, Finding finding, const Reduced& reduced) {
  if (const Descriptor lock = known_bugs_.lock(); !awaits_survey(known)) return;
  add_survey(finding, reduced);
  const Descriptor lock = known_bugs_.lock();
  if (!awaits_survey(known)) return;
  rewrite(known.folder, finding);
  group(known);
}

/// The proof was not kept, so it is made again.
void Publisher::survey_stored(KnownBug& known) {
  bool has_stopped = false;
  {
    const Descriptor lock = known_bugs_.lock();
    if (!awaits_survey(known)) return;
    has_stopped = read_finding(known.folder).contains(stopped_key);
  }
  const Case minimal = known.minimal.value_or(Case());
  observer_.status("proving again " + known.failures.front().signature());
  const Estimate estimate =
      measure(testbed_.fresh, {minimal}, {known.failures.front()},
              known.flaky ? exactly(sampling::trials_if_flaky) : until_failure(1));
  const Reduced reduced{{.original = estimate.shown,
                         .history = {{minimal, estimate.shown}},
                         .estimate = estimate,
                         .stopped = has_stopped}};
  const auto finding =
      estimate.failures > 0 ? proven(testbed_.fresh, reduced.shrunk, effort_) : std::nullopt;
  if (finding) return survey_later(known, *finding, reduced);
  observer_.note(fmt::format("{} has not failed this time, so its survey waits for the next run",
                             known.folder.filename().string()));
}

/// Keeps the finding's trigger, its list of variants and all below that. If the user has edited
/// anything else, the new files go into a folder of their own.
void Publisher::rewrite(const fs::path& folder, const Finding& finding) {
  const Uninterrupted finishing;
  Document found = read_finding(folder);
  if (found[awaits_survey_key] == digest_of_finding(folder)) {
    const std::string report = read_file(folder / "report.md");
    const auto write = [&](const std::string& name, std::string_view text, bool executable) {
      const std::string kept = name == "report.md" ? report.substr(start_of_list(report)) : "";
      if (name != "finding.json") write_file(folder / name, std::string(text) + kept, executable);
    };
    found.update(parse_document(write_finding(write, finding, testbed_.fresh)));
  } else {
    const fs::path beside = unused_name(folder, "surveyed");
    make_folder(beside);
    write_finding(writer_into(beside), finding, testbed_.fresh);
    observer_.note(fmt::format("{} has been edited, so its survey is in {}",
                               folder.filename().string(), beside.string()));
  }
  found.erase(awaits_survey_key);
  found.erase(stopped_key);
  write_document(folder / "finding.json", found);
}

void Publisher::group(KnownBug& newcomer) {
  for (KnownBug& other : known_bugs_.entries) {
    if (&other == &newcomer || !other.has_own_finding() || !fs::exists(other.folder) ||
        other.needs_preloads != newcomer.needs_preloads)
      continue;
    if (attribution_.is_special_case(other, newcomer)) {
      merge(other, newcomer);
    } else if (have_one_cause(other, newcomer)) {
      // The finding that needs less is the one to send.
      if (other.trigger.size() <= newcomer.trigger.size()) return merge(newcomer, other);
      merge(other, newcomer);
    }
  }
}

void Publisher::merge(KnownBug& special, KnownBug& general) {
  observer_.note(fmt::format("{} is a special case of {}, and is now inside it",
                             special.folder.filename().string(),
                             general.folder.filename().string()));
  known_bugs_.merge(special, general);
}

}  // namespace mpirepro::fuzz

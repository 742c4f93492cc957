#include "fuzz/triage.h"

#include <fmt/core.h>

#include <bit>

#include "case/analysis.h"
#include "case/text.h"
#include "fuzz/confirm.h"
#include "fuzz/trigger.h"
#include "support/text.h"

namespace mpirepro::fuzz {

Triage::Triage(Runner& runner, Sessions& sessions, const Grammar& grammar, const Folders& folders,
               Effort effort, Observer observer)
    : ledger(folders.findings),
      // With preloads, it is their failures that the user is after.
      backlog(folders.pending, runner.settings().preloads.empty() ? 0.7 : 0.25),
      attribution_(runner, grammar, ledger),
      runner_(runner),
      sessions_(sessions),
      grammar_(grammar),
      folders_(folders),
      effort_(std::move(effort)),
      observer_(std::move(observer)) {
  ledger.refresh();
}

void Triage::take(const Failing& suspect) {
  const Stopwatch clock;
  const bool ranks_died = suspect.verdict.signature.kind != FailureKind::wrong_result;
  const double loss = suspect.verdict.seconds +
                      (ranks_died ? sessions_.seconds_starting() / sessions_.starts() : 0);
  Known* known = attribution_.explain(suspect);
  if (known == nullptr) known = dismiss_refusal(suspect);
  if (known == nullptr && !runner_.starts_quickly()) {
    runner_.start_quickly(true);
    runner_.start_quickly(runner_.run(suspect.c, {.hasty = true}).failed());
  }
  if (known == nullptr && postpone(suspect, loss)) return;
  if (known == nullptr) {
    known = examine(suspect);
    sessions_.drop_all();
    if (known != nullptr && known->hits == 0) return ledger.charge(*known, loss);
  } else if (!ranks_died && (known->damages || known->poisons)) {
    sessions_.drop_all();
  }
  if (known != nullptr) ledger.charge(*known, loss + clock.seconds());
}

bool Triage::steers_from(const std::vector<Profile>& profiles) const {
  return ledger.steers_from(profiles) || hunches.steers_from(profiles);
}

/// What is quick to shrink and happens by default goes first. With preloads, all else waits.
bool Triage::postpone(const Failing& suspect, double loss) {
  const Stopwatch clock;
  const std::vector<Profile> profiles = profiles_of(suspect.c, grammar_);
  const auto failing = std::find_if(profiles.begin(), profiles.end(), [&](const Profile& p) {
    return p.step == suspect.verdict.step;
  });
  if (failing == profiles.end()) return false;
  const auto fails = [&](const Case& c) {
    return is_valid(c) && runner_.run(c, {.preloads = false, .hasty = true}).failed();
  };
  const bool hangs = suspect.verdict.signature.kind == FailureKind::hang;
  const Case loop =
      looped(suspect.c, std::max<std::int64_t>(loop_within(suspect.c, flaky_work), 2));
  const bool once = fails(suspect.c);
  const bool is_sure = once && (hangs || fails(suspect.c));
  if (!once && !fails(loop)) return false;
  const int delay = (grammar_.forced_in(suspect.c) != nullptr ? 1 : 0) + (hangs     ? 3
                                                                          : is_sure ? 0
                                                                                    : 2);
  if (delay == 0 && runner_.settings().preloads.empty()) return false;
  const Case& confirmed = is_sure || !is_valid(loop) ? suspect.c : loop;
  if (hunches.note_failure(*failing, loss + clock.seconds())) backlog.push(confirmed, delay);
  return true;
}

void Triage::catch_up() {
  const Stopwatch clock;
  const Backlog::Entry next = backlog.pop();
  ledger.refresh();
  constexpr int most_tries = 4;
  Verdict verdict{Outcome::pass};
  for (int tries = 0; tries < most_tries && verdict.passed(); ++tries) {
    runner_.start_quickly(tries < most_tries / 2);
    verdict = runner_.run(next.c, {.hasty = true});
  }
  if (verdict.passed()) {
    observer_.note(fmt::format("a failure did not come back in {} launches; its case is {}",
                               most_tries, save_in(folders_.unproven, next.c).string()));
  } else if (verdict.failed() && attribution_.explain({next.c, verdict}) == nullptr) {
    if (Known* known = resolve({next.c, verdict})) ledger.charge(*known, verdict.seconds);
    sessions_.drop_all();
  }
  if (verdict.outcome != Outcome::inconclusive) fs::remove(next.file);
  backlog.charge(clock.seconds());
}

Known* Triage::dismiss_refusal(const Failing& suspect) {
  const Algorithm* forced = grammar_.forced_in(suspect.c);
  if (forced == nullptr || !is_refusal(suspect.verdict)) return nullptr;
  // If the library's own choice fails too, that is found without forcing anything.
  const Tags trigger = {"forced:" + forced->function, "algorithm:" + forced->name};
  ++dismissed;
  return &ledger.entries.emplace_back(Known{trigger, {Symptoms::corruption}});
}

Known* Triage::examine(const Failing& suspect) {
  const std::string signature = suspect.verdict.signature.text();
  observer_.status("confirming " + signature);
  ledger.refresh();
  if (Known* known = attribution_.explain(suspect)) return known;
  const std::vector<std::string> texts = sessions_.history();
  sessions_.drop_all();
  std::optional<Failing> confirmed = confirm_alone(runner_, suspect, effort_.may_probe);
  if (!confirmed) {
    std::vector<Case> history;
    history.reserve(texts.size());
    for (const std::string& text : texts) history.push_back(parse_case(text));
    if (Known* known = attribution_.left_by_earlier_case(history)) return known;
    if (std::has_single_bit(++elusive_[signature]))
      confirmed = confirm_with_history(runner_, sessions_, std::move(history));
  }
  if (!confirmed) {
    ++dismissed;
    observer_.note(fmt::format("no fresh launch shows {}; dismissed", signature));
    return nullptr;
  }
  const fs::path pending = save_in(folders_.pending, confirmed->c);
  Known* known = resolve(*confirmed);
  fs::remove(pending);
  return known;
}

Known* Triage::resolve(const Failing& confirmed) {
  observer_.status("shrinking " + confirmed.verdict.signature.text());
  return record(Minimiser(runner_, sessions_, grammar_, ledger, effort_.may_probe).of(confirmed));
}

Known* Triage::record(const Reduced& reduced) {
  const Shrunk& shrunk = reduced.shrunk;
  const bool trusts_sessions = reduced.holds_on_long_lived_ranks;
  const Failing& minimal = shrunk.history.back();
  if (Known* known = dismiss_refusal(minimal)) return known;
  // With preloads, a library's bug must not answer for one of theirs.
  if (Known* known = runner_.settings().preloads.empty() ? attribution_.explain(minimal) : nullptr)
    return known;
  const Symptoms symptoms = symptoms_of(minimal.verdict.signature.kind);
  const Profile culprit = culprit_of(minimal.c, grammar_);
  const Tags trigger = trigger_of(minimal.c, grammar_, [&](const Case& c) {
    // A flaky failure that misses once would get too narrow a trigger, and then a second finding.
    if (is_flaky(shrunk) || shrunk.stopped) return true;
    const Verdict verdict = trusts_sessions ? sessions_.run(c) : runner_.run(c, {.hasty = true});
    return verdict.failed() && symptoms_of(verdict.signature.kind) == symptoms;
  });
  const Descriptor lock = ledger.lock();
  ledger.refresh();
  for (Known& known : ledger.entries) {
    if (!same_trigger(known.trigger, trigger)) continue;
    if (trigger.size() < known.trigger.size()) known.trigger = trigger;
    known.symptoms.insert(symptoms);
    known.transplants[relevant(culprit.particulars, trigger)] = true;
    if (!known.folder.empty()) ledger.add_variant(known, relevant(culprit.particulars, trigger));
    return &known;
  }
  return prove(reduced, trigger, relevant(culprit.particulars, trigger));
}

Known* Triage::prove(const Reduced& reduced, const Tags& trigger, const Particulars& particulars) {
  const Failing& minimal = reduced.shrunk.history.back();
  const Symptoms symptoms = symptoms_of(minimal.verdict.signature.kind);
  const std::string signature = minimal.verdict.signature.text();
  observer_.status("proving " + signature);
  const ScratchFolder scratch(folders_.root);
  const fs::path draft = scratch.path() / "finding";
  fs::create_directory(draft);
  Known* known = nullptr;
  const auto publish = [&] {
    if (!fs::exists(draft / "finding.json")) return;
    known = &ledger.admit(draft, trigger, particulars);
    observer_.note(fmt::format("found {}: {}, on {}", known->folder.filename().string(), signature,
                               counted(minimal.c.ranks, "rank")));
  };
  try {
    Effort effort = effort_;
    // A preload may go by the environment, which long-lived ranks do not change.
    if (reduced.holds_on_long_lived_ranks && symptoms != Symptoms::corruption &&
        runner_.settings().preloads.empty())
      effort.screen = [&](const Case& c) { return sessions_.run(c); };
    conclude(runner_, reduced.shrunk, draft, effort, {observer_.status, observer_.status});
  } catch (const Interrupted&) {
    publish();
    throw;
  }
  publish();
  if (known != nullptr) {
    // With preloads, one finding may be theirs and the other the library's.
    if (!runner_.settings().preloads.empty()) return known;
    for (const std::string& name : attribution_.absorb_special_cases(*known))
      observer_.note(name + " is a special case of that, and is now inside it");
    return known;
  }
  const fs::path file = save_in(folders_.unproven, minimal.c);
  observer_.note(fmt::format("no C program shows {}; the case is {}", signature, file.string()));
  return &ledger.entries.emplace_back(Known{trigger, {symptoms}});
}

}  // namespace mpirepro::fuzz

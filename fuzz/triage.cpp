#include "fuzz/triage.h"

#include <fmt/core.h>

#include <bit>

#include "case/analysis.h"
#include "case/text.h"
#include "fuzz/confirm.h"
#include "fuzz/trigger.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

/// In small collectives: how long a loop round a flaky case may be.
constexpr std::int64_t flaky_work = affordable_work / 4;

bool holds_twice(const std::function<bool()>& test) {
  const bool once = test();
  return once && test();
}

bool is_flaky(const Shrunk& shrunk) { return shrunk.looped || shrunk.failures < shrunk.trials; }

bool has_symptoms(const Known& known, const Verdict& verdict) {
  return verdict.failed() && known.symptoms.contains(symptoms_of(verdict.signature.kind));
}

}  // namespace

Triage::Triage(Runner& runner, Sessions& sessions, const Grammar& grammar, const Folders& folders,
               Effort effort, Observer observer)
    : ledger(folders.findings),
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
  Known* known = explain(suspect);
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

void Triage::resume() {
  for (const fs::path& file : files_in(folders_.pending, ".mpir")) {
    Case c = parse_case(read_file(file), file);
    validate(c);
    backlog_.emplace(0, Waiting{std::move(c), file});
  }
  if (!backlog_.empty()) head_start_ = 0;
}

bool Triage::steers_from(const std::vector<Profile>& profiles) const {
  return ledger.steers_from(profiles) || hunches.steers_from(profiles);
}

fs::path Triage::save_pending(const Case& c) const {
  fs::path file = folders_.pending / (digest(print_case(c)) + ".mpir");
  write_file(file, print_case(c));
  return file;
}

/// What is quick to shrink and happens by default goes first. With preloads, it is their failures
/// that the user is after.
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
  if (hunches.note_failure(*failing, loss + clock.seconds()))
    backlog_.emplace(delay, Waiting{confirmed, save_pending(confirmed)});
  return true;
}

bool Triage::is_behind() const {
  const double share = runner_.settings().preloads.empty() ? 0.7 : 0.25;
  return !backlog_.empty() && seconds_on_backlog_ < share * (clock_.seconds() - head_start_);
}

void Triage::catch_up() {
  const Stopwatch clock;
  const Waiting next = std::move(backlog_.extract(backlog_.begin()).mapped());
  ledger.refresh();
  Verdict verdict{Outcome::pass};
  for (int tries = 0; tries < 4 && verdict.passed(); ++tries) {
    runner_.start_quickly(tries < 2);
    verdict = runner_.run(next.c, {.hasty = true});
  }
  if (verdict.failed() && explain({next.c, verdict}) == nullptr) {
    if (Known* known = resolve({next.c, verdict})) ledger.charge(*known, verdict.seconds);
    sessions_.drop_all();
  }
  if (verdict.outcome != Outcome::inconclusive) fs::remove(next.file);
  seconds_on_backlog_ += clock.seconds();
}

Known* Triage::explain(const Failing& suspect) {
  const Verdict& verdict = suspect.verdict;
  for (const Profile& profile : profiles_of(suspect.c, grammar_)) {
    for (Known& known : ledger.entries) {
      const bool reaches = profile.step == verdict.step || known.flaky || known.poisons ||
                           verdict.signature.kind != FailureKind::wrong_result;
      // Whatever the symptom, a case that sets off a known bug is no evidence of another.
      if (reaches && profile.has(known.trigger) && shows_the_same(known, suspect, profile))
        return &known;
    }
  }
  return nullptr;
}

/// Whether the known bug's own minimal case fails with this call, type, operation and algorithm.
bool Triage::shows_the_same(Known& known, const Failing& seen, const Profile& profile) {
  if (known.folder.empty() || known.flaky) return true;
  const Particulars wanted = relevant(profile.particulars, known.trigger);
  const auto [entry, is_new] = known.transplants.try_emplace(wanted, true);
  const bool listed = std::all_of(wanted.begin(), wanted.end(), [&](const auto& particular) {
    return known.also[particular.first].contains(particular.second);
  });
  if (!is_new || listed) return entry->second;
  const Case transplanted = transplant(known.minimal, wanted, grammar_);
  entry->second = has_symptoms(known, runner_.run(transplanted, {.hasty = true}));
  // A collective's bug can show in a one-sided call too, which takes a case of its own.
  if (entry->second &&
      (relevant(culprit_of(transplanted, grammar_).particulars, known.trigger) == wanted ||
       has_symptoms(known, runner_.run(seen.c, {.hasty = true})))) {
    const Descriptor lock = ledger.lock();
    ledger.add_variant(known, wanted);
  }
  return entry->second;
}

Known* Triage::dismiss_refusal(const Failing& suspect) {
  const Algorithm* forced = grammar_.forced_in(suspect.c);
  if (forced == nullptr || !is_refusal(suspect.verdict)) return nullptr;
  // If the library's own choice fails too, that is found without forcing anything.
  const Tags trigger = {"forced:" + forced->function, "algorithm:" + forced->name};
  ++dismissed;
  return &ledger.entries.emplace_back(Known{trigger, {Symptoms::corruption}});
}

Known* Triage::left_by_earlier_case(const std::vector<Case>& history) {
  for (std::size_t k = history.size(); k-- > 0;) {
    const std::vector<Profile> profiles = profiles_of(history[k], grammar_);
    for (Known& known : ledger.entries) {
      if ((known.damages || known.poisons) && any_has(profiles, known.trigger)) return &known;
    }
  }
  return nullptr;
}

Known* Triage::examine(const Failing& suspect) {
  const std::string signature = suspect.verdict.signature.text();
  observer_.status("confirming " + signature);
  ledger.refresh();
  if (Known* known = explain(suspect)) return known;
  const std::vector<std::string> texts = sessions_.history();
  sessions_.drop_all();
  std::optional<Failing> confirmed = confirm_alone(runner_, suspect, effort_.may_probe);
  if (!confirmed) {
    std::vector<Case> history;
    history.reserve(texts.size());
    for (const std::string& text : texts) history.push_back(parse_case(text));
    if (Known* known = left_by_earlier_case(history)) return known;
    if (std::has_single_bit(++elusive_[signature]))
      confirmed = confirm_with_history(runner_, sessions_, std::move(history));
  }
  if (!confirmed) {
    ++dismissed;
    observer_.note(fmt::format("no fresh launch shows {}; dismissed", signature));
    return nullptr;
  }
  const fs::path pending = save_pending(confirmed->c);
  Known* known = resolve(*confirmed);
  fs::remove(pending);
  return known;
}

Known* Triage::resolve(const Failing& confirmed) {
  observer_.status("shrinking " + confirmed.verdict.signature.text());
  sessions_.drop_all();
  shrinking_ = {};
  // A race strikes at another pass of its loop each time, and mostly on ranks that are new.
  if (const auto& steps = confirmed.c.steps;
      steps.size() == 1 && steps[0].is("repeat") && confirmed.verdict.step > 0) {
    const auto agrees = [&] {
      const Verdict again = runner_.run(confirmed.c, {.hasty = true});
      return again.failed() && again.iteration == confirmed.verdict.iteration;
    };
    if (!holds_twice(agrees)) {
      Failing body{unwrapped(confirmed.c, 0), confirmed.verdict};
      --body.verdict.step;
      return record(minimise(body, Way::afresh_in_a_loop), false);
    }
  }
  // Long-lived ranks must show it again and again, or it depends on how long they have lived.
  const auto repeats = [&] { return sessions_.run(confirmed.c).failed(); };
  if (!holds_twice(repeats)) return record(minimise(confirmed, Way::afresh), false);
  // There a candidate can also fail, or fail otherwise, by what an earlier one left behind.
  const Shrunk shrunk = minimise(confirmed, Way::on_long_lived_ranks);
  const Failing& minimal = shrunk.history.back();
  for (int k = is_flaky(shrunk) ? 4 : 1; k > 0; --k) {
    const Verdict fresh = runner_.run(minimal.c, {.hasty = true});
    if (!fresh.failed() ||
        compare(minimal.verdict.signature, fresh.signature) == Likeness::different)
      continue;
    const bool idle_setting = grammar_.forced_in(minimal.c) != nullptr &&
                              !culprit_of(minimal.c, grammar_).particulars.contains("algorithm");
    if (transfer_count(minimal.c) <= 1 && !idle_setting) return record(shrunk, true);
    return record(minimise({minimal.c, fresh}, Way::afresh), false);
  }
  return record(minimise(confirmed, Way::afresh), false);
}

Shrunk Triage::minimise(const Failing& confirmed, Way way) {
  // A candidate that newly has a known bug's trigger would slip into that bug.
  std::vector<const Known*> others;
  for (const Known& known : ledger.entries) {
    if (!any_has(profiles_of(confirmed.c, grammar_), known.trigger)) others.push_back(&known);
  }
  // Wrong data of another reduction counts as the same here: one bug is to have one minimum.
  const Signature& target = confirmed.verdict.signature;
  std::map<std::string, std::string> true_titles;
  // One failure must not keep the fuzzer from the rest, so a slow search stops short of the
  // minimum.
  const double most_seconds =
      std::max(40.0, 120 * sessions_.seconds_starting() / sessions_.starts());
  const auto trial = [&](Manner manner) -> Trial {
    return [&, manner](const Case& c) -> Verdict {
      if (shrinking_.seconds() > most_seconds) throw StopSearch();
      const std::vector<Profile> profiles = profiles_of(c, grammar_);
      if (std::any_of(others.begin(), others.end(),
                      [&](const Known* k) { return any_has(profiles, k->trigger); }))
        return {Outcome::pass};
      Verdict verdict =
          way != Way::on_long_lived_ranks ? runner_.run(c, manner) : sessions_.run(c, manner);
      Signature& seen = verdict.signature;
      if (verdict.failed() && seen.kind == FailureKind::wrong_result && seen.kind == target.kind)
        true_titles[print_case(c)] = std::exchange(seen.title, target.title);
      return verdict;
    };
  };
  ShrinkInput input{confirmed.c, trial({.hasty = true}),
                    [&](const Case&) { return confirmed.verdict; }};
  if (!runner_.settings().preloads.empty())
    input.run_bare = trial({.preloads = false, .hasty = true});
  input.may_probe = effort_.may_probe;
  input.may_retarget = false;
  input.most_work = flaky_work;
  input.miss_chance = 0.3;
  input.needs_loop = way == Way::afresh_in_a_loop;
  Shrunk shrunk = shrink(input);
  for (Failing& failing : shrunk.history) {
    if (const auto title = true_titles.find(print_case(failing.c)); title != true_titles.end())
      failing.verdict.signature.title = title->second;
  }
  return shrunk;
}

/// Had this bug been found first, these would have counted as sightings of it.
void Triage::absorb_special_cases(Known& general) {
  std::erase_if(ledger.entries, [&](const Known& other) {
    const Profile culprit = other.folder.empty() ? Profile() : culprit_of(other.minimal, grammar_);
    if (&other == &general || general.flaky || other.symptoms != general.symptoms ||
        other.folder.empty() || !Profile{.tags = other.trigger}.has(general.trigger) ||
        !has_symptoms(
            general,
            runner_.run(transplant(general.minimal, relevant(culprit.particulars, general.trigger),
                                   grammar_),
                        {.hasty = true})))
      return false;
    ledger.merge(other, general);
    observer_.note(fmt::format("{} is a special case of that, and is now inside it",
                               other.folder.filename().string()));
    return true;
  });
}

Known* Triage::record(const Shrunk& shrunk, bool trusts_sessions) {
  const Failing& minimal = shrunk.history.back();
  if (Known* known = dismiss_refusal(minimal)) return known;
  // With preloads, a library's bug must not answer for one of theirs.
  if (Known* known = runner_.settings().preloads.empty() ? explain(minimal) : nullptr) return known;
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
  const std::string signature = minimal.verdict.signature.text();
  observer_.status("proving " + signature);
  const ScratchFolder scratch(folders_.root);
  const fs::path draft = scratch.path() / "finding";
  fs::create_directory(draft);
  Known* known = nullptr;
  const auto publish = [&] {
    if (!fs::exists(draft / "finding.json")) return;
    known = &ledger.admit(draft, trigger, relevant(culprit.particulars, trigger));
    observer_.note(fmt::format("found {}: {}, on {}", known->folder.filename().string(), signature,
                               counted(minimal.c.ranks, "rank")));
  };
  try {
    Effort effort = effort_;
    // A preload may go by the environment, which long-lived ranks do not change.
    if (trusts_sessions && symptoms != Symptoms::corruption && runner_.settings().preloads.empty())
      effort.screen = [&](const Case& c) { return sessions_.run(c); };
    conclude(runner_, shrunk, draft, effort, {observer_.status, observer_.status});
  } catch (const Interrupted&) {
    publish();
    throw;
  }
  publish();
  if (known != nullptr) {
    // With preloads, one finding may be theirs and the other the library's.
    if (runner_.settings().preloads.empty()) absorb_special_cases(*known);
    return known;
  }
  const fs::path file = folders_.unproven / (digest(print_case(minimal.c)) + ".mpir");
  write_file(file, print_case(minimal.c));
  observer_.note(fmt::format("no C program shows {}; the case is {}", signature, file.string()));
  return &ledger.entries.emplace_back(Known{trigger, {symptoms}});
}

}  // namespace mpirepro::fuzz

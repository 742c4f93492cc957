#include "fuzz/campaign.h"

#include "case/text.h"
#include "fuzz/admission.h"
#include "fuzz/mutator.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

/// Enough cases that the ranks seldom wait for a batch, and few enough that a new trigger is soon
/// avoided.
constexpr std::size_t batch_size = 128;

}  // namespace

Campaign::Campaign(LongLivedExecutor& ranks, Testbed& testbed, Plan plan, Observer observer)
    : ranks_(ranks),
      plan_(std::move(plan)),
      observer_(std::move(observer)),
      grammar_(grammar_of(ranks.platform().traits, plan_.transfers,
                          as_variables(in_effect(plan_.base.env, ranks.platform().inherited)))),
      triage_(testbed, grammar_, plan_.folders, plan_.effort, observer_),
      sweep_(grammar_, plan_.sizes, {plan_.job, plan_.jobs}),
      rounds_(grammar_, plan_) {
  // Canaries would take the overruns that the library's own ASan can name.
  if (ranks.platform().mpi.has_asan) plan_.base.instruments.under = Under::asan;
  if (plan_.job == 0) triage_.resume();
  sweep_.resume(plan_.folders.sweep, sweep_key());
  statistics_.is_sweeping = true;
}

std::string Campaign::sweep_key() const {
  return digest(ranks_.platform().identity + print_case(plan_.base));
}

void Campaign::save() {
  const Descriptor lock = triage_.known_bugs.lock();
  sweep_.save(plan_.folders.sweep, sweep_key());
  since_save_ = {};
}

Case Campaign::read(std::string_view input, const Grammar& grammar, bool keeps_ranks) const {
  try {
    Case c = parse_case(input);
    const int ranks =
        keeps_ranks && std::ranges::count(plan_.sizes, c.ranks) > 0 ? c.ranks : rounds_.ranks();
    return conform(std::move(c), ranks, grammar);
  } catch (const CaseError&) {
    return {.ranks = rounds_.ranks()};
  }
}

void Campaign::advance(std::string_view input, std::string_view mate, std::uint32_t seed) {
  throw_if_interrupted();
  if (triage_.backlog.is_due(has_spare_time())) {
    run_triage_job();
  } else if (!follow_ups_.empty()) {
    run_all(std::exchange(follow_ups_, {}), !is_sweeps_turn() && rounds_.starts_quickly());
  } else if (!imported_.empty()) {
    run_imported_batch();
  } else if (is_sweeps_turn()) {
    sweep_on();
  } else {
    add_mutants(input, mate, seed);
    if (mutants_ >= batch_size) run_round_batch();
  }
}

std::optional<Novelty> Campaign::take_novelty() {
  if (novelties_.empty()) return std::nullopt;
  Novelty first = std::move(novelties_.front());
  novelties_.pop_front();
  return first;
}

/// The sweep comes before the slower kinds of triage. But towards the end of a run, a failure that
/// is proven is worth more than one more that is pending.
bool Campaign::has_spare_time() const {
  constexpr double last_quarter_begins = 0.75;
  return !statistics_.is_sweeping || clock_.seconds() > last_quarter_begins * plan_.seconds;
}

void Campaign::run_triage_job() {
  triage_.backlog.work(has_spare_time());
  observer_.status("");
}

/// Most of what takes several calls is not in the sweep, and should not have to wait for all of
/// that. So a round of mutations comes in between now and then, for a fifth of the time.
bool Campaign::is_sweeps_turn() const {
  constexpr double sweep_to_rounds = 4;
  const double head_start = 8 + 15 * ranks_.seconds_to_start();
  return statistics_.is_sweeping && !rounds_.is_first() &&
         seconds_swept_ < head_start + sweep_to_rounds * rounds_.seconds_in_finished();
}

void Campaign::sweep_on() {
  constexpr double seconds_between_saves = 10;
  const double searched_before = triage_.backlog.seconds_searched();
  std::vector<Queued> batch;
  while (batch.size() < batch_size) {
    auto item = sweep_.next([&](const auto& profiles) { return triage_.steers_from(profiles); });
    if (!item) break;
    // Each case is run once, so it gets the heap probe, and no quick start.
    add_users_choices(item->input.c, true);
    batch.push_back({std::move(item->input), std::move(item->ticket)});
  }
  const bool is_finished = batch.empty();
  run_all(std::move(batch), false);
  seconds_swept_ += triage_.backlog.seconds_searched() - searched_before;
  statistics_.is_sweeping = !is_finished && seconds_swept_ < plan_.seconds / 2;
  if (!statistics_.is_sweeping || since_save_.seconds() > seconds_between_saves) save();
}

void Campaign::run_imported_batch() {
  for (; mutants_ < batch_size && !imported_.empty(); ++mutants_, imported_.pop_front())
    add_to_round(read(imported_.front(), rounds_.grammar(), true), imported_.front());
  run_round_batch();
}

void Campaign::add_mutants(std::string_view input, std::string_view mate, std::uint32_t seed) {
  // Reading an input takes as long as a mutation, so each input is mutated several times over.
  constexpr int generations = 6;
  // While the sweep sees to the rarer arguments, the rounds keep closer to what most programs do.
  const double plain_share = rounds_.is_first() ? 1 : statistics_.is_sweeping ? 0.6 : 0.1;
  Dice dice(seed);
  const Grammar& grammar = dice.chance(plain_share) ? rounds_.plain_grammar() : rounds_.grammar();
  const Case parent = read(input, grammar);
  Case c = mate.empty() ? parent : cross(parent, read(mate, grammar), grammar, dice);
  for (int k = 0; k < generations; ++k) {
    if (k > 0 || mate.empty()) c = mutate(k == generations / 2 ? parent : c, grammar, dice);
    add_to_round(c);
    ++mutants_;
  }
}

void Campaign::add_to_round(Case c, std::string imported_text) {
  c.env.insert(rounds_.placement().begin(), rounds_.placement().end());
  Profiled input = profiled(std::move(c), grammar_);
  if (input.profiles.empty() || triage_.steers_from(input.profiles)) return;
  add_users_choices(input.c, rounds_.probes());
  round_batch_.push_back({.input = std::move(input), .imported_text = std::move(imported_text)});
}

void Campaign::add_users_choices(Case& c, bool probes) const {
  c.env.insert(plan_.base.env.begin(), plan_.base.env.end());
  c.instruments = plan_.base.instruments;
  if (probes && plan_.effort.may_probe && c.instruments.under == Under::nothing)
    c.instruments.heap_probe = true;
}

void Campaign::run_round_batch() {
  const double searched_before = triage_.backlog.seconds_searched();
  const auto cases = static_cast<std::int64_t>(std::exchange(mutants_, 0));
  run_all(std::exchange(round_batch_, {}), rounds_.starts_quickly());
  rounds_.count(cases, triage_.backlog.seconds_searched() - searched_before);
  if (!rounds_.is_over(ranks_.seconds_to_start())) return;
  if (const Verdict verdict = ranks_.close_last(); verdict.failed())
    take_failure({last_case_, verdict}, rounds_.starts_quickly());
  rounds_.begin_next();
}

void Campaign::run_all(std::vector<Queued> batch, bool quick_start) {
  // Cases that suit the same ranks go together.
  std::ranges::stable_sort(batch, [](const Queued& a, const Queued& b) {
    return std::tie(a.input.c.ranks, a.input.c.env) < std::tie(b.input.c.ranks, b.input.c.env);
  });
  std::vector<Case> cases;
  cases.reserve(batch.size());
  for (Queued& queued : batch) cases.push_back(std::move(queued.input.c));
  for (std::size_t next = 0; next < cases.size();) {
    const Stopwatch clock;
    const std::vector<Ran> results = ranks_.run_batch(
        std::span(cases).subspan(next), {.patience = Patience::brief, .quick_start = quick_start});
    double seconds_starting = clock.seconds();
    for (const Ran& ran : results) {
      const Verdict& verdict = ran.verdict;
      const Queued& queued = batch[next];
      const Case& c = cases[next++];
      seconds_starting -= verdict.seconds;
      if (queued.ticket) sweep_.settle(*queued.ticket, verdict.passed());
      if (verdict.passed()) note_pass(c, queued, ran);
      if (verdict.outcome == Outcome::inconclusive) note_inconclusive(c, verdict);
    }
    if (std::exchange(has_just_failed_, false)) triage_.backlog.charge(seconds_starting);
    last_case_ = cases[next - 1];
    if (!results.back().verdict.failed()) continue;
    ++statistics_.executions;
    take_failure({last_case_, results.back().verdict}, quick_start);
    for (std::size_t k = cases.size(); k-- > next;) {
      if (batch[k].is_follow_up || !triage_.steers_from(batch[k].input.profiles)) continue;
      if (const auto& ticket = batch[k].ticket) sweep_.withdraw(*ticket);
      batch.erase(batch.begin() + static_cast<std::ptrdiff_t>(k));
      cases.erase(cases.begin() + static_cast<std::ptrdiff_t>(k));
    }
  }
}

void Campaign::note_pass(const Case& c, const Queued& queued, const Ran& ran) {
  inconclusive_in_a_row_ = misplaced_in_a_row_ = 0;
  if (statistics_.calls == 0 && plan_.coverage && plan_.job == 0 &&
      ranks_.coverage().unit == Coverage::Unit::none)
    observer_.note("the library's functions cannot be watched here; going on without coverage");
  ++statistics_.executions;
  statistics_.calls += queued.input.calls;
  statistics_.bytes += queued.input.bytes;
  statistics_.ranks = c.ranks;
  triage_.note_pass(queued.input.profiles);
  for (Case& follow_up : with_compared_counts(c, ran, grammar_))
    follow_ups_.push_back(
        {.input = profiled(std::move(follow_up), grammar_), .is_follow_up = true});
  std::vector<std::size_t> counters = feedback_.new_counters(queued.input.profiles, ran);
  if (counters.empty()) return;
  const Algorithm* forced = grammar_.forced_in(c);
  const Case bare{
      .ranks = c.ranks, .env = forced != nullptr ? forced->env : Environment(), .steps = c.steps};
  // An imported case has been fitted to this round. With another text it would get a second file.
  novelties_.push_back({queued.imported_text.empty() ? print_case(bare) : queued.imported_text,
                        std::move(counters)});
}

void Campaign::note_inconclusive(const Case& c, const Verdict& verdict) {
  ++statistics_.inconclusive;
  if (const auto note =
          verdict.is_misplaced ? give_up_assumption(grammar_, c, verdict.detail) : std::nullopt) {
    observer_.note(*note);
    rounds_.choose_again();
    return;
  }
  // A whole batch may have been written before its assumption was given up.
  const int most_in_a_row = verdict.is_misplaced          ? 4 * static_cast<int>(batch_size)
                            : statistics_.executions == 0 ? 3
                                                          : 10;
  int& in_a_row = verdict.is_misplaced ? misplaced_in_a_row_ : inconclusive_in_a_row_;
  if (++in_a_row >= most_in_a_row)
    throw std::runtime_error(trim(verdict.detail + "\n" + verdict.output));
}

void Campaign::take_failure(Failing suspect, bool quick_start) {
  inconclusive_in_a_row_ = 0;
  suspect.c.instruments = plan_.base.instruments;
  triage_.take(suspect, ranks_, quick_start);
  has_just_failed_ = true;
  observer_.status("");
}

Statistics Campaign::statistics() const {
  Statistics now = statistics_;
  now.seconds = clock_.seconds();
  now.seconds_in_triage = triage_.backlog.seconds_spent();
  now.coverage = ranks_.coverage();
  now.features = feedback_.feature_count();
  now.dismissed = triage_.dismissed;
  now.unreplayed = triage_.unreplayed;
  now.stages = sweep_.tallies();
  const auto list = [&](const Tags& trigger, const fs::path& finding, const Avoidance& avoidance) {
    if (avoidance.rejections() > 0)
      now.avoided.push_back({trigger, finding, avoidance.rejections()});
  };
  for (const KnownBug& known : triage_.known_bugs.entries)
    list(known.trigger, known.folder, known.avoidance);
  for (const Suppressions::Entry& entry : triage_.suppressions.entries())
    list(entry.trigger, {}, entry.avoidance);
  return now;
}

}  // namespace mpirepro::fuzz

#include "exec/sessions.h"

namespace mpirepro {
namespace {

constexpr int most_idle_ranks = 32, most_spare_ranks = 12;
/// Bounds the memory of a session's history, and the time to replay it.
constexpr std::size_t longest_history = 20'000;

auto is_of_kind(const Case& shell, const Conditions& conditions) {
  return [&](const Session& s) { return s.shell == shell && s.conditions == conditions; };
}

}  // namespace

Sessions::Sessions(Runner& runner, bool takes_coverage)
    : runner_(runner), coverage_(takes_coverage ? std::make_unique<CoverageMap>() : nullptr) {}

Sessions::~Sessions() {
  // All are asked to end before any is waited for.
  retire(pool_, 0);
  retire(spares_, 0);
}

Verdict Sessions::run(const Subject& subject, const Conditions& conditions) {
  if (!std::holds_alternative<Case>(subject))
    throw std::logic_error("long-lived ranks run only cases");
  return run_batch({&std::get<Case>(subject), 1}, conditions).front().verdict;
}

std::vector<Ran> Sessions::run_batch(std::span<const Case> cases, const Conditions& conditions) {
  Conditions brief = conditions;
  brief.patience = Patience::brief;
  throw_if_interrupted();
  std::size_t added = 0;
  for (const Case& c : cases) {
    Case shell{c.ranks, c.ranks_per_node, c.env, c.instruments};
    const Writes writes = runner_.traits().take_writes(shell.env);
    if (added == 0) {
      if (Verdict started = bring_to_front(shell, brief); !started.passed()) return {{started}};
    }
    if (pool_.front().shell != shell || !pool_.front().add(c, writes)) break;
    ++added;
  }
  if (added == 0) return {{runner_.run(cases.front(), brief)}};  // too long for a mailbox
  Session& session = pool_.front();
  std::vector<Ran> ran = session.run_batch();
  Verdict& last = ran.back().verdict;
  last.failure.in_legal_program = last.failed() && !any_step_has(cases[ran.size() - 1], "unsafe");
  if (!session.is_alive()) start_spare(session.shell, brief);
  return ran;
}

Verdict Sessions::bring_to_front(const Case& shell, const Conditions& conditions) {
  const auto found = std::ranges::find_if(pool_, is_of_kind(shell, conditions));
  if (found != pool_.end() && found->is_alive() && found->history.size() < longest_history) {
    pool_.splice(pool_.begin(), pool_, found);
    return {Outcome::pass};
  }
  if (found != pool_.end()) found->abandon();
  retire(pool_, most_idle_ranks);
  const Stopwatch clock;
  const auto spare = std::ranges::find_if(spares_, is_of_kind(shell, conditions));
  const bool is_cold = spare == spares_.end();
  if (is_cold) {
    pool_.emplace_front(runner_, shell, conditions, coverage_.get());
  } else {
    pool_.splice(pool_.begin(), spares_, spare);
  }
  if (!is_cold) start_spare(shell, conditions);
  Verdict started = pool_.front().await_start();
  if (!started.passed()) pool_.front().abandon();
  ++starts_;
  if (is_cold) {
    ++cold_starts_;
    seconds_in_cold_starts_ += clock.seconds();
  }
  return started;
}

void Sessions::start_spare(const Case& shell, const Conditions& conditions) {
  if (shell.ranks > most_spare_ranks || std::ranges::any_of(spares_, is_of_kind(shell, conditions)))
    return;
  retire(spares_, most_spare_ranks - shell.ranks);
  spares_.emplace_front(runner_, shell, conditions, coverage_.get());
}

void Sessions::retire(std::list<Session>& sessions, int most_ranks) {
  int ranks = 0;
  for (auto session = sessions.begin(); session != sessions.end();) {
    if (session->is_alive() && (ranks += session->shell.ranks) <= most_ranks) {
      ++session;
      continue;
    }
    session->abandon();
    session->history = {};
    ending_.splice(ending_.end(), sessions, session++);
  }
  ending_.remove_if([](Session& session) { return session.is_gone(); });
}

const std::vector<std::string>& Sessions::history() const { return pool_.front().history; }

Verdict Sessions::close_last() {
  if (pool_.empty() || !pool_.front().is_alive()) return {Outcome::pass};
  return pool_.front().close();
}

void Sessions::drop_last() {
  if (!pool_.empty()) pool_.front().abandon();
}

void Sessions::drop_all() { retire(pool_, 0); }

}  // namespace mpirepro

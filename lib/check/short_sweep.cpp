#include "check/short_sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "case/order.h"
#include "check/launches.h"
#include "failure/blame.h"
#include "finding/finding.h"
#include "fuzz/selection.h"
#include "fuzz/sweep.h"
#include "fuzz/trigger.h"
#include "fuzz/variants.h"
#include "support/text.h"

namespace mpirepro::check {
namespace {

using fuzz::Sweep;
using fuzz::Tags;

/// A launch takes as long as a few hundred cases, and a failure wastes the planning of the rest.
constexpr std::size_t cases_in_batch = 200;

/// Each case is in a block of its own, with a duplicate for its world, so that no receive can match
/// another case's message. A barrier follows, so when a rank fails in one case, all ranks have
/// passed those before it.
Case joined_in_one(std::span<const Sweep::Item> items) {
  Step duplicate("dup");
  duplicate.name = "own_world";
  duplicate.subject = "world";
  Case all{.ranks = items.front().input.c.ranks};
  for (const Sweep::Item& item : items) {
    Case c = item.input.c;
    for (Step* step : all_steps(c)) {
      if (step->subject == duplicate.subject) step->subject = duplicate.name;
    }
    c.steps.insert(c.steps.begin(), duplicate);
    all.steps.emplace_back("repeat").body = std::move(c.steps);
    all.steps.emplace_back("barrier").subject = "world";
  }
  return all;
}

/// The position of the item that has this step of their joined case.
std::size_t item_with_step(std::span<const Sweep::Item> items, int step) {
  constexpr int added_steps = 3;  // the block, the duplicate and the barrier
  std::size_t position = 0;
  for (; position + 1 < items.size(); ++position) {
    step -= step_count(items[position].input.c) + added_steps;
    if (step < 0) break;
  }
  return position;
}

std::string_view what_it_does(const Failure& failure) {
  if (failure.is<symptom::WrongData>()) return "gives wrong data";
  if (failure.is<symptom::Hang>()) return "hangs";
  if (failure.is<symptom::Signal>()) return "crashes";
  return is_damage(failure) ? "damages memory" : "fails with an error";
}

SweptFailure described(const Failing& failing, std::int64_t position,
                       const fuzz::Grammar& grammar) {
  const fuzz::Profile culprit = fuzz::culprit_of(failing.c, grammar);
  const std::string call = replace_all(culprit.particulars.at("call"), "_", "-");
  const std::string tags = fmt::format("{}", fmt::join(culprit.tags, ","));
  std::set<std::string> functions = fuzz::variants_in(failing.c, culprit, {})["function"];
  if (functions.empty()) functions = {call};
  return {fmt::format("sweep-{}-{}", call, digest(tags).substr(0, 6)),
          fmt::format("A case with {} {}.", fmt::join(functions, " and "),
                      what_it_does(failing.verdict.failure)),
          failing, position};
}

/// The launch that confirms a suspect, with full patience and no quick start. A hang has been seen
/// in the worker, so as in a proof it must now show in its C program.
Launch second_opinion_on(const Failing& suspect) {
  const Case& c = suspect.c;
  if (!suspect.verdict.failure.is<symptom::Hang>()) return {c};
  return {Program{c, standalone_source(c, false), {}, time_limit(c, {}, true), true}};
}

class ShortSweep {
 public:
  ShortSweep(Executor& executor, const std::vector<Case>& known)
      : executor_(executor),
        site_(executor.platform().site),
        grammar_(fuzz::grammar_of(executor.platform().traits, fuzz::transfers_named({}))),
        sweep_(grammar_, {2, 3}, {.is_short = true}) {
    grammar_.has_shared_windows = site_.spread(2) == 0;
    for (const Case& c : known) avoid(c);
  }

  /// False once nothing is left to run.
  bool run_batch() {
    std::map<int, std::vector<Sweep::Item>> by_ranks;
    for (std::size_t taken = 0; taken < batch_size_; ++taken) {
      auto item = sweep_.next([this](const auto& profiles) { return is_avoided(profiles); });
      if (!item) break;
      by_ranks[item->input.c.ranks].push_back(std::move(*item));
    }
    for (auto& [ranks, items] : by_ranks) {
      while (!items.empty() && result_.trouble.empty()) run_until_failure(items);
    }
    return !by_ranks.empty() && result_.trouble.empty();
  }

  [[nodiscard]] std::int64_t passed() const { return result_.passed; }

  Swept finish() {
    for (const auto& [part, packed] : packed_suspects_) {
      if (!is_avoided(fuzz::profiles_of(packed.failing.c, grammar_))) suspects_.push_back(packed);
    }
    std::vector<Launch> launches;
    launches.reserve(suspects_.size());
    std::ranges::transform(suspects_, std::back_inserter(launches), second_opinion_on,
                           &SweptFailure::failing);
    const std::vector<Verdict> verdicts = run_side_by_side(executor_, launches);
    for (std::size_t k = 0; k < verdicts.size(); ++k) {
      if (verdicts[k].failed() &&
          may_share_a_cause(suspects_[k].failing.verdict.failure, verdicts[k].failure)) {
        result_.failures.push_back(suspects_[k]);
      } else {
        ++result_.dismissed;
      }
    }
    result_.left_out = sweep_.tally().blocked;
    return result_;
  }

 private:
  [[nodiscard]] Case placed(const Case& c) const { return across_nodes(c, site_).value_or(c); }
  Verdict launch(const Case& c, Patience patience) {
    return executor_.run(
        placed(c), {.patience = patience, .quick_start = !site_.is_remote(), .runs_alone = true});
  }

  [[nodiscard]] bool is_avoided(const std::vector<fuzz::Profile>& profiles) const {
    return std::ranges::any_of(profiles, [&](const fuzz::Profile& profile) {
      return std::ranges::any_of(avoided_, [&](const Tags& tags) { return profile.has(tags); });
    });
  }

  /// Each failure costs launches. So what has failed in two calls is left out of all the others.
  void avoid(const Case& failing) {
    constexpr std::size_t most_calls = 2;
    const Tags tags = fuzz::culprit_of(failing, grammar_).tags;
    avoided_.push_back(tags);
    Tags without_call = tags;
    std::erase_if(without_call, [](const std::string& tag) { return tag.starts_with("call:"); });
    std::set<Tags>& calls = failed_calls_[without_call];
    calls.insert(tags);
    if (calls.size() == most_calls && !without_call.empty()) avoided_.push_back(without_call);
  }

  /// Takes out of `items` those that it has settled, or that are no longer wanted.
  void run_until_failure(std::vector<Sweep::Item>& items) {
    const Case all = joined_in_one(items);
    const Verdict verdict = launch(all, Patience::brief);
    if (verdict.outcome == Outcome::inconclusive) {
      if (!verdict.is_misplaced || !fuzz::give_up_assumption(grammar_, all, verdict.detail)) {
        batch_size_ /= 4;  // it may only have been too slow for the timeout
        if (batch_size_ == 0) result_.trouble = first_lines(verdict.summary(), 1);
      }
      for (const Sweep::Item& item : items) sweep_.withdraw(item.ticket);
      return items.clear();
    }
    // A failure outside any step, as in MPI_Finalize, is put down to the last case.
    const std::size_t failing = verdict.passed()   ? items.size()
                                : verdict.step < 0 ? items.size() - 1
                                                   : item_with_step(items, verdict.step);
    for (std::size_t k = 0; k < failing; ++k) sweep_.settle(items[k].ticket, true);
    result_.passed += static_cast<std::int64_t>(failing);
    if (failing < items.size()) examine(items[failing], verdict);
    items.erase(items.begin(),
                items.begin() + static_cast<std::ptrdiff_t>(std::min(failing + 1, items.size())));
    std::erase_if(items, [&](const Sweep::Item& item) {
      const bool is_unwanted = is_avoided(item.input.profiles);
      if (is_unwanted) sweep_.withdraw(item.ticket);
      return is_unwanted;
    });
  }

  /// Empty unless the library is to blame.
  [[nodiscard]] std::optional<SweptFailure> suspect_of(const Case& c,
                                                       const Verdict& verdict) const {
    const Blame found = blame({c, executor_.platform().forces_algorithm_of(c), &verdict.failure});
    if (found.party != Party::library) return std::nullopt;
    return described({placed(c), verdict}, result_.passed, grammar_);
  }

  void examine(const Sweep::Item& item, const Verdict& in_batch) {
    const Case& c = item.input.c;
    // The sweep takes apart a case that has many unusual arguments. If none of its parts fails, the
    // whole is the suspect.
    if (!item.ticket.pick.is_alone) {
      if (const auto suspect = suspect_of(c, in_batch))
        packed_suspects_.try_emplace(item.ticket.part, *suspect);
      return sweep_.settle(item.ticket, false);
    }
    const Verdict verdict = launch(c, Patience::hasty);
    sweep_.settle(item.ticket, verdict.passed());
    if (!verdict.failed()) {
      ++result_.dismissed;
      return;
    }
    avoid(c);
    packed_suspects_.erase(item.ticket.part);
    if (const auto suspect = suspect_of(c, verdict)) suspects_.push_back(*suspect);
  }

  Executor& executor_;
  const Site& site_;
  fuzz::Grammar grammar_;
  Sweep sweep_;
  std::vector<Tags> avoided_;
  std::map<Tags, std::set<Tags>> failed_calls_;  ///< by their tags other than the call
  std::vector<SweptFailure> suspects_;
  std::map<std::size_t, SweptFailure> packed_suspects_;  ///< by the sweep's part
  std::size_t batch_size_ = cases_in_batch;
  Swept result_;
};

}  // namespace

Swept short_sweep(Executor& executor, const std::vector<Case>& known, double seconds,
                  const StatusLine& status) {
  const Stopwatch clock;
  ShortSweep sweep(executor, known);
  bool has_more = true;
  do {
    status(fmt::format("sweeping: {} so far", counted(sweep.passed(), "case")));
    has_more = sweep.run_batch();
  } while (has_more && clock.seconds() < seconds);
  status("confirming what the sweep has met");
  Swept swept = sweep.finish();
  swept.is_out_of_time = has_more;
  return swept;
}

}  // namespace mpirepro::check

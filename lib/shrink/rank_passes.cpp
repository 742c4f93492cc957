// Fewer ranks. Failure is not monotone in ranks, so sizes are tried from below.
//
// A case that is merely given fewer ranks often stops failing for a dull reason: its communicators
// are split too small, its messages no longer add up, or it makes too few calls. So each size gets
// several forms of the case that make up for that, and they run one after another in one launch.
#include <algorithm>
#include <set>
#include <utility>

#include "case/analysis.h"
#include "shrink/numbers.h"
#include "shrink/passes.h"
#include "shrink/rewrites.h"
#include "shrink/simulated_nodes.h"

namespace mpirepro {
namespace {

using Answer = Search::Answer;

int divide_up(int a, int b) { return (a + b - 1) / b; }

/// The size of the largest communicator that runs the failing step.
int failing_size(const Search& search) {
  if (search.verdict().step < 0) return search.best().ranks;
  const Analysis analysis = analyse(search.best());
  const auto& sizes = analysis.at(search.verdict().step).sizes;
  return sizes.empty() ? search.best().ranks : sizes.back();
}

/// The values of `ranks_per_node` that put so many ranks on one node, on two, and on as many as the
/// best case has.
std::vector<int> placements(const Search& search, int ranks) {
  const Case& best = search.best();
  if (best.ranks_per_node == 0 || !search.platform().site.places()) return {0};
  std::vector<int> choices;
  for (const int nodes : {1, 2, divide_up(best.ranks, best.ranks_per_node)}) {
    const int per_node = divide_up(ranks, nodes);
    const int choice = per_node == ranks ? 0 : per_node;
    // A node is known to hold as many as it held at first.
    if (per_node <= std::max(search.input.original.ranks_per_node, every_size_to) &&
        std::find(choices.begin(), choices.end(), choice) == choices.end())
      choices.push_back(choice);
  }
  return choices;
}

Case resized(Case c, int ranks, int ranks_per_node) {
  c.ranks = ranks;
  c.ranks_per_node = ranks_per_node;
  return repair(std::move(c));
}

/// The best case on fewer ranks, and the rewrites that may keep its failure alive there.
std::vector<Case> forms_at(const Search& search, int failing, int ranks, int ranks_per_node) {
  const Case& best = search.best();
  const int step = search.verdict().step;
  const int shortfall = divide_up(best.ranks, ranks);
  const Case whole = regrouped(best, step, 0);
  // A communicator may have to be a true part of the world, or to have a sibling.
  const Case all_but_one = regrouped(best, step, equal(Symbol::rank, 0));
  const Case halves = regrouped(best, step, Expr(Symbol::rank) % 2);
  const auto repeated = [&](const Case& c) {
    const Case head = cut_after(c, step);
    return looped(head, affordable_loop(head, std::min(shortfall, 200)));
  };
  std::vector<Case> forms;
  for (const Case& form :
       {whole, scaled(whole, divide_up(failing, ranks)), scaled(whole, std::min(shortfall, 1000)),
        repeated(whole), all_but_one, best, repeated(best), repeated(halves),
        with_plain_peers(whole, Symbol::next),
        with_plain_peers(whole, choose(equal(Symbol::rank, 0), Expr(Symbol::size) - 1, -1))}) {
    Case valid = resized(form, ranks, ranks_per_node);
    if (!valid.steps.empty() && std::find(forms.begin(), forms.end(), valid) == forms.end())
      forms.push_back(std::move(valid));
  }
  return forms;
}

bool any_form_fails(Search& search, std::vector<Case> forms, int ranks) {
  if (forms.empty()) return false;
  const bool was_lenient = std::exchange(search.lenient, true);  // fewer ranks outweigh the symptom
  const auto any_fails = [&] {
    const Case all = in_sequence(forms);
    const Answer answer =
        is_valid(all) ? search.consider(all, Search::Care::great) : Answer::unclear;
    if (answer != Answer::unclear) return answer == Answer::accepted;
    // Another failure may have ended the run before the form that matters.
    return std::any_of(forms.begin(), forms.end(),
                       [&](const Case& form) { return search.offer(form); });
  };
  bool found = any_fails();
  // A large size is worth a second launch only if the failure is certainly damage.
  if (!found && search.probe_may_help() && (ranks <= every_size_to || is_damage(search.target()))) {
    for (Case& form : forms) form.instruments.heap_probe = true;
    found = any_fails();
  }
  search.lenient = was_lenient;
  return found;
}

/// `failing` is the best case's `failing_size`.
bool fails_at(Search& search, int failing, int ranks) {
  const std::vector<int> choices = placements(search, ranks);
  return std::any_of(choices.begin(), choices.end(), [&](int ranks_per_node) {
    return any_form_fails(search, forms_at(search, failing, ranks, ranks_per_node), ranks);
  });
}

}  // namespace

void climb_ranks(Search& search) {
  const int failing = failing_size(search);
  for (const int ranks : ladder(failing, search.best().ranks)) {
    if (fails_at(search, failing, ranks)) return;
  }
}

void close_rank_gaps(Search& search) {
  const int ranks = search.best().ranks;
  const auto fails = [&](int size) { return fails_at(search, failing_size(search), size); };
  const int exhaustive = ranks <= affordable_ranks ? ranks - 1 : every_size_to;
  for (int size = 1; size < ranks; ++size) {
    if ((size <= exhaustive || (ranks % size == 0 && ranks < search.input.original.ranks)) &&
        fails(size))
      return;
  }
  // Further up, look for where the run of failing sizes that holds the best one begins.
  const std::set<int> rungs = ladder(0, ranks);
  for (const int stride : {1, 2}) {
    int too_few = std::max(exhaustive, rungs.empty() ? 0 : *rungs.rbegin());
    if (search.best().ranks - stride <= exhaustive || !fails(search.best().ranks - stride))
      continue;
    while (search.best().ranks - too_few > stride) {
      const int middle = search.best().ranks -
                         std::max((search.best().ranks - too_few) / (2 * stride), 1) * stride;
      if (!fails(middle)) too_few = middle;
    }
    return;
  }
}

void fewer_nodes(Search& search) {
  for (const int ranks_per_node : placements(search, search.best().ranks)) {
    Case c = search.best();
    c.ranks_per_node = ranks_per_node;
    if (search.offer(c)) return;
  }
}

void force_algorithms(Search& search) {
  constexpr int most_ranks = 4;
  if (!search.input.may_force || search.verdict().step < 0) return;
  const Case whole = regrouped(search.best(), search.verdict().step, 0);
  const Step& step = *all_steps(whole).at(static_cast<std::size_t>(search.verdict().step));
  if (step.op->family != Operation::Family::collective) return;
  for (int ranks = 2; ranks <= most_ranks && ranks < whole.ranks; ++ranks) {
    for (const Algorithm& algorithm : search.platform().traits.algorithms) {
      if (algorithm.function != algorithm_family(step)) continue;
      Case forced = resized(whole, ranks, placements(search, ranks).back());
      for (const auto& [name, value] : algorithm.env) forced.env[name] = value;
      // A forced algorithm can break in ways of its own, so no other symptom may stand in.
      const bool was_lenient = std::exchange(search.lenient, false);
      const Answer answer = search.consider(forced, Search::Care::glance);
      search.lenient = was_lenient;
      if (answer == Answer::accepted) return;
    }
  }
}

void simulate_nodes(Search& search) {
  constexpr int most_ranks = 4;
  const Case best = search.best();
  // On a few ranks of one node there is little left to gain.
  const bool is_on_one_node = search.platform().traits.can_simulate_nodes(best.env);
  if (!search.input.may_force || (is_on_one_node && best.ranks <= most_ranks)) return;
  for (int ranks = 2; ranks <= most_ranks && ranks < best.ranks; ++ranks) {
    for (const Case& c : on_simulated_nodes(resized(best, ranks, 0), search.platform())) {
      if (search.consider(c, Search::Care::glance) == Answer::accepted) return;
    }
  }
}

}  // namespace mpirepro

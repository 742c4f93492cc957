#include "failure/blame.h"

#include <algorithm>
#include <bit>

#include "case/analysis.h"

namespace mpirepro {
namespace {

bool has_odd_size(const Case& c) {
  const Analysis analysis = analyse(c);
  return std::any_of(analysis.steps.begin(), analysis.steps.end(), [](const Facts& facts) {
    return std::any_of(facts.sizes.begin(), facts.sizes.end(),
                       [](int size) { return !std::has_single_bit(static_cast<unsigned>(size)); });
  });
}

bool declares_a_datatype(const Case& c) {
  const auto steps = all_steps(c);
  return std::any_of(steps.begin(), steps.end(),
                     [](const Step* step) { return step->op->declares == Space::type; });
}

bool checks_exchange_status(const Case& c) {
  return std::ranges::any_of(all_steps(c), [](const Step* step) {
    return step->is("sendrecv") && step->word("mode") == "nonblocking" && step->flag("status");
  });
}

/// Whether the case makes handles and never frees them, and fails in the making of one.
bool runs_out_of_handles(const Case& c, const Failure& failure) {
  const bool is_refused = failure.is<symptom::MpiError>() || failure.is<symptom::Abort>() ||
                          failure.is<symptom::Assertion>() || failure.is<symptom::Exit>();
  constexpr std::int64_t fewest_that_pile_up = 16;
  std::int64_t alive = 0;
  for (const Facts& facts : analyse(c).steps) {
    const bool makes_it =
        facts.declared != nullptr &&
        (failure.call.empty() || failure.call == "MPI_" + std::string(facts.step->op->function));
    if (makes_it) alive += facts.step->flag("keep") ? facts.executions : 1;
  }
  return is_refused && alive >= fewest_that_pile_up;
}

/// The excuses that lie in the case and its settings, whatever its failure is.
std::set<Reason> excuses_of(const Charge& charge) {
  std::set<Reason> excuses;
  if (any_step_has(charge.c, "unsafe")) excuses.insert(Reason::misuse);
  if (any_step_has(charge.c, "overflow")) excuses.insert(Reason::overflow);
  if (checks_exchange_status(charge.c)) excuses.insert(Reason::exchange_status);
  if (!unportably_locked_windows(charge.c).empty()) excuses.insert(Reason::unportable_lock);
  if (!charge.forces_algorithm) return excuses;
  if (strains_algorithms(charge.c)) excuses.insert(Reason::forced_on_hard_call);
  if (has_odd_size(charge.c)) excuses.insert(Reason::forced_on_odd_size);
  return excuses;
}

bool is_within(const std::set<Reason>& part, const std::set<Reason>& whole) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

}  // namespace

std::string_view name_of(Party party) {
  return party == Party::library ? "library" : party == Party::program ? "program" : "disputed";
}

std::string_view Blame::explanation() const {
  switch (reason) {
    case Reason::no_excuse: return "The program keeps MPI's rules.";
    case Reason::misuse: return "The program breaks MPI's rules; the library is not at fault.";
    case Reason::overflow:
      return "The reduction overflows, and MPI does not say what it must then give.";
    case Reason::exchange_status:
      return "The program reads the status of MPI_Isendrecv, whose content MPI does not spell out.";
    case Reason::unportable_lock:
      return "The program locks a window whose memory is not from MPI_Alloc_mem. MPI does not "
             "require such a lock to work.";
    case Reason::resource_limit:
      return "The program holds many handles at once, and MPI allows a library to have a limit.";
    case Reason::forced_and_refused:
      return "A setting forces an algorithm, which declines a call that it was not written for.";
    case Reason::forced_on_hard_call:
      return "A forced algorithm need not support uneven counts or an operation that does not "
             "commute.";
    case Reason::forced_on_odd_size:
      return "Some algorithms are written only for a power of two of ranks, and do not check that "
             "when forced.";
    case Reason::program_unknown:
      return "It may be the program's fault or the library's; `mpirepro watch` can often tell.";
  }
  throw std::logic_error("a blame has no reason");
}

Blame blame(const Charge& charge) {
  const std::set<Reason> excuses = excuses_of(charge);
  if (excuses.contains(Reason::misuse)) return {Party::program, Reason::misuse};
  for (const Reason reason : {Reason::overflow, Reason::exchange_status, Reason::unportable_lock}) {
    if (excuses.contains(reason)) return {Party::disputed, reason};
  }
  if (charge.failure != nullptr && runs_out_of_handles(charge.c, *charge.failure))
    return {Party::disputed, Reason::resource_limit};
  if (charge.forces_algorithm && charge.failure != nullptr && is_refusal(*charge.failure))
    return {Party::disputed, Reason::forced_and_refused};
  if (excuses.contains(Reason::forced_on_hard_call))
    return {Party::disputed, Reason::forced_on_hard_call};
  const bool takes_the_size = charge.is_minimal && declares_a_datatype(charge.c);
  if (excuses.contains(Reason::forced_on_odd_size) && !takes_the_size)
    return {Party::disputed, Reason::forced_on_odd_size};
  return {Party::library, Reason::no_excuse};
}

bool gains_an_excuse(const Charge& best, const Charge& candidate) {
  return !is_within(excuses_of(candidate), excuses_of(best));
}

bool keeps_blame(const Charge& best, const Charge& candidate) {
  if (best.failure == nullptr || candidate.failure == nullptr)
    throw std::logic_error("blame is compared between cases that have not failed");
  const std::set<Reason> before = excuses_of(best);
  const std::set<Reason> after = excuses_of(candidate);
  const auto is_declined = [](const Charge& charge) {
    return charge.forces_algorithm && is_refusal(*charge.failure);
  };
  if (!is_within(after, before) || (is_declined(candidate) && !is_declined(best))) return false;
  if (after == before && is_declined(candidate) == is_declined(best)) return true;
  const bool clears_program = before.contains(Reason::misuse) && !after.contains(Reason::misuse);
  return likeness(*best.failure, *candidate.failure) == Likeness::same &&
         (!clears_program || candidate.c.ranks == best.c.ranks);
}

}  // namespace mpirepro

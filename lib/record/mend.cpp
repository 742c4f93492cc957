// A draft says what the program did, which the case's rules may not be able to vouch for: a
// wildcard that only the program's logic keeps from racing, say. `repair` then takes away what they
// object to, and each such change is listed. Every change costs a pass over the case, so one that
// keeps coming back is made to all steps of its kind at once.
#include <fmt/format.h>

#include <algorithm>

#include "case/analysis.h"
#include "case/repair.h"
#include "record/assemble.h"

namespace mpirepro::record {
namespace {

class Mender {
 public:
  Mender(Draft& draft, const Mistakes& mistakes)
      : draft_(draft),
        mistakes_(mistakes),
        patience_(draft.origins.size() < large_case ? large_case : 4) {}

  void cure(Case& c, const CaseError& error) {
    const std::vector<Step*> steps = all_steps(c);
    Step& faulty = *steps.at(static_cast<std::size_t>(error.step));
    if (is_cured_by_flag(c, error, faulty)) return;
    const Operation* const op = faulty.op;
    const std::optional<std::string_view> key = reset_suspect(faulty, error);
    const bool is_common = ++cures_[{op, key.value_or("")}] > (key ? patience_ : 8 * patience_);
    if (!key) {
      erase_steps(c, [&](const Step& step, int number) {
        return number == error.step ||
               (is_common && step.op == op && step.op->family != Operation::Family::block &&
                !draft_.origin_of(step).is_culprit);
      });
      return;
    }
    note_change(faulty, *key);
    const CaseError same(c.source, 0, "", error.step, {*key});
    for (Step* step : steps) {
      if (is_common && step->op == op && reset_suspect(*step, same)) note_change(*step, *key);
    }
  }

 private:
  static constexpr std::size_t large_case = 200;

  /// The program's own mistake stays, as `unsafe`, and so does an overflow in the failing call.
  bool is_cured_by_flag(const Case& c, const CaseError& error, Step& step) const {
    const Operation::Family family = step.op->family;
    const bool is_mistake = (family == Operation::Family::rma && mistakes_.has_access_outside) ||
                            (family == Operation::Family::message && mistakes_.has_truncation);
    const std::string_view flag = is_mistake                          ? "unsafe"
                                  : draft_.origin_of(step).is_culprit ? "overflow"
                                                                      : "";
    if (step.op->find(flag) == nullptr || step.flag(flag)) return false;
    step.set(flag, "yes");
    try {
      validate(c);
    } catch (const CaseError& again) {
      if (again.step == error.step) step.args.erase(flag);
    }
    return step.flag(flag);
  }

  void note_change(const Step& step, std::string_view key) {
    const Origin& origin = draft_.origin_of(step);
    const std::string function = draft_.function_of(step);
    const std::string change = key == "data" ? "reduces generated data"
                               : key == "request"
                                   ? "completes at once, to keep the case legal"
                                   : fmt::format("loses its '{}', to keep the case legal", key);
    draft_.changed[function + " " + change] += std::max<std::int64_t>(origin.calls, 1);
  }

  Draft& draft_;
  const Mistakes& mistakes_;
  /// How often a cure is made to a single step, before it is made to all steps of that operation.
  const std::size_t patience_;
  std::map<std::pair<const Operation*, std::string_view>, std::size_t> cures_;
};

}  // namespace

void mend(Draft& draft, const Mistakes& mistakes) {
  Mender mender(draft, mistakes);
  draft.c =
      repair(std::move(draft.c), [&](Case& c, const CaseError& error) { mender.cure(c, error); });
  std::vector<bool> survives(draft.origins.size());
  for (const Step* step : all_steps(draft.c))
    survives.at(static_cast<std::size_t>(step->line) - 1) = true;
  for (std::size_t k = 0; k < survives.size(); ++k) {
    const Origin& origin = draft.origins[k];
    if (!survives[k] && origin.calls > 0)
      draft.left_out[origin.function + " that a legal case has no place for"] += origin.calls;
  }
  erase_steps(draft.c,
              [](const Step& step, int) { return step.is("repeat") && step.body.empty(); });
}

}  // namespace mpirepro::record

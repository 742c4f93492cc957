#include "fuzz/kinship.h"

#include <algorithm>

#include "finding/finding.h"
#include "fuzz/trigger.h"

namespace mpirepro::fuzz {
namespace {

/// Null unless the finding has been surveyed, and has a workaround.
Document cure_and_needs_of(const KnownBug& known) {
  const Document found = read_finding(known.folder);
  if (found.value("workaround", Document()).is_null()) return {};
  Document both = Document::array({found["workaround"]});
  for (const Document& setting : found.value("settings", Document::array())) {
    if (setting.at("needed") != false) both.push_back(setting);
  }
  return both;
}

/// A call that mixes up its blocks gives wrong data, and is truncated once they differ in length.
bool is_truncated_form_of(const KnownBug& special, const KnownBug& general) {
  const auto* error = special.failures.front().as<symptom::MpiError>();
  return error != nullptr && error->error_class == "MPI_ERR_TRUNCATE" &&
         general.failures.front().is<symptom::WrongData>() &&
         std::ranges::includes(special.trigger, general.trigger);
}

/// A helper of the library may have a line for each type or operation, as its loops for MPI_MAXLOC
/// do. A caller that hands it a bad buffer is then caught at any of those lines. Two frames above
/// the helper must agree, since the first may be a dispatcher that all its callers share.
bool differ_only_in_helper_line(const KnownBug& a, const KnownBug& b) {
  const auto callers = [](const KnownBug& bug) {
    const std::vector<std::string>& stack = bug.failures.front().library_stack;
    return stack.size() > 2 ? stack[1] + "\n" + stack[2] : "";
  };
  const auto differ_in = [&](const std::string& key) {
    return a.also.contains(key) && b.also.contains(key) && a.also.at(key) != b.also.at(key);
  };
  return !callers(a).empty() && callers(a) == callers(b) &&
         (differ_in("type") || differ_in("op")) &&
         (std::ranges::includes(a.trigger, b.trigger) ||
          std::ranges::includes(b.trigger, a.trigger));
}

}  // namespace

bool have_one_cause(const KnownBug& a, const KnownBug& b) {
  constexpr std::size_t particular_enough = 3;
  const Failure& first = a.failures.front();
  const Failure& second = b.failures.front();
  if (are_at_different_lines(first, second)) return differ_only_in_helper_line(a, b);
  if (a.could_cause(second) && are_in_same_code(first, second) == true) return true;
  const Circumstances mine = circumstances_of(a.trigger);
  const Circumstances theirs = circumstances_of(b.trigger);
  if (mine.calls == theirs.calls) {
    // An assertion has a line, and no stack.
    const bool fail_one_assertion = first.is<symptom::Assertion>() && !first.location.empty() &&
                                    first.location == second.location;
    return fail_one_assertion || a.trigger == b.trigger || is_truncated_form_of(a, b) ||
           is_truncated_form_of(b, a) || (mine.others == theirs.others && !mine.others.empty());
  }
  if (mine.others != theirs.others || mine.others.empty() || !a.could_cause(second)) return false;
  const Document cure = cure_and_needs_of(a);
  return mine.others.size() >= particular_enough ||
         (!cure.is_null() && cure == cure_and_needs_of(b));
}

bool will_join_a_finding(const KnownBug& unproven, const KnownBugs& known_bugs) {
  return std::ranges::any_of(known_bugs.entries, [&](const KnownBug& other) {
    return other.has_own_finding() && other.trigger == unproven.trigger &&
           other.needs_preloads == unproven.needs_preloads &&
           !are_at_different_lines(other.failures.front(), unproven.failures.front());
  });
}

}  // namespace mpirepro::fuzz

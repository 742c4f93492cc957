#include "fuzz/trigger.h"

#include <algorithm>

#include "case/analysis.h"
#include "shrink/rewrites.h"

namespace mpirepro::fuzz {
namespace {

bool any_begins(const Tags& tags, const std::string& prefix) {
  const auto next = tags.lower_bound(prefix);
  return next != tags.end() && next->starts_with(prefix);
}

bool describes_a_type(const std::string& tag) {
  return tag.starts_with("type:") || tag.starts_with("made by:") || tag == "derived type" ||
         tag == "scattered type" || tag == "mixed types";
}

Step& step_numbered(Case& c, int number) {
  return *all_steps(c).at(static_cast<std::size_t>(number));
}

/// The window that the step makes or uses, if there is one.
Step* window_of(Case& c, int number) {
  const Analysis analysis = analyse(c);
  const Facts& facts = analysis.at(number);
  if (facts.step->op->declares == Space::win) return &step_numbered(c, number);
  return facts.step->op->subject == Space::win ? &step_numbered(c, facts.subject->declared_at)
                                               : nullptr;
}

/// The operations that would show the step's bug too, unless that is in the step's own code.
std::vector<const char*> relatives_of(const Step& step, const Tags& tags) {
  if (!is_transfer(step)) return {};
  if (step.op->family == Operation::Family::message) return {step.is("send") ? "sendrecv" : "send"};
  if (step.op->family == Operation::Family::collective) {
    // A barrier shares nothing with the others but the code of requests and communicators.
    std::vector<const char*> names = {step.is("barrier") ? "bcast" : "barrier"};
    // A communicator that was made wrongly fails in any call that moves data.
    if (any_begins(tags, "comm:")) names.push_back(step.is("allgather") ? "alltoall" : "allgather");
    if (step.op->has(trait::reduces)) names.push_back(step.is("allreduce") ? "scan" : "allreduce");
    return names;
  }
  if (step.is("put")) return {"get", "accumulate"};
  return {step.is("accumulate")         ? "get_accumulate"
          : step.is("compare_and_swap") ? "fetch_and_op"
                                        : "accumulate",
          "put"};
}

/// Cases that each lack one circumstance of the culprit.
std::vector<Case> neighbours_of(const Case& minimal, const Profile& culprit) {
  std::vector<Case> cases;
  const auto add = [&](const std::function<void(Case&, Step&)>& change) {
    Case c = minimal;
    change(c, step_numbered(c, culprit.step));
    if (is_valid(c)) cases.push_back(with_portable_locks(std::move(c)));
  };
  if (minimal.ranks == 1 || (minimal.ranks == 2 && culprit.tags.contains("one rank")))
    add([](Case& c, Step&) { c.ranks *= 2; });
  if (culprit.tags.contains("zero count"))
    add([](Case&, Step& step) { step.set("count", step.expr("count") + 1); });
  // The shrinker keeps the operation of a wrong reduction, though the bug may lie elsewhere.
  if (any_begins(culprit.tags, "op:")) add([](Case&, Step& step) { step.args.erase("op"); });
  if (culprit.tags.contains("unaligned size") || culprit.tags.contains("empty window")) {
    add([&](Case& c, Step&) {
      Step& window = *window_of(c, culprit.step);
      window.set("count", (window.expr("count") + 1) * 16);
    });
  }
  for (const char* kind : {"create", "dynamic", "allocate"}) {
    if (!culprit.tags.contains("window")) break;
    add([&](Case& c, Step&) {
      Step& window = *window_of(c, culprit.step);
      window = with_operation(window, *find_operation(kind));
    });
  }
  for (const std::string_view how : find_operation("wait")->find("how")->choices) {
    if (!culprit.tags.contains("other wait")) break;
    add([&](Case& c, Step&) {
      for (Step* step : all_steps(c)) {
        if (step->is("wait")) step->set("how", std::string(how));
      }
    });
  }
  for (const char* name :
       relatives_of(*all_steps(minimal).at(static_cast<std::size_t>(culprit.step)), culprit.tags))
    add([&](Case&, Step& step) { step = with_operation(step, *find_operation(name)); });
  return cases;
}

}  // namespace

Profile culprit_of(const Case& minimal, const Grammar& grammar) {
  const std::vector<Profile> profiles = profiles_of(minimal, grammar);
  // A tie goes to the later step, which may use the earlier.
  const auto most =
      std::max_element(profiles.rbegin(), profiles.rend(),
                       [](const auto& a, const auto& b) { return a.tags.size() < b.tags.size(); });
  // A failure can need no step at all, as one in MPI_Finalize does.
  return most != profiles.rend() ? *most : Profile{-1, {}, {{"call", "finalize"}}};
}

Tags trigger_of(const Case& minimal, const Grammar& grammar,
                const std::function<bool(const Case&)>& fails) {
  const Profile culprit = culprit_of(minimal, grammar);
  Tags trigger = culprit.tags;
  if (culprit.step < 0) return trigger;
  for (const Case& neighbour : neighbours_of(minimal, culprit)) {
    for (const Profile& profile : profiles_of(neighbour, grammar)) {
      Tags shared = trigger;
      std::erase_if(shared, [&](const std::string& tag) { return !profile.tags.contains(tag); });
      // A trigger without tags would hold for every case.
      if (profile.step == culprit.step && shared != trigger && !shared.empty() && fails(neighbour))
        trigger = shared;
    }
  }
  // If the trigger has an unusual argument, drop the algorithm's name: a collective's algorithms
  // often share such a bug.
  const bool unusual = std::any_of(trigger.begin(), trigger.end(), [](const std::string& tag) {
    return !tag.starts_with("call:") && !tag.starts_with("forced:") &&
           !tag.starts_with("algorithm:") && tag != "reduction" && tag != "nonblocking" &&
           tag != "several nodes";
  });
  if (unusual)
    std::erase_if(trigger, [](const std::string& tag) { return tag.starts_with("algorithm:"); });
  return trigger;
}

std::optional<Tags> joined(const Tags& a, const Tags& b) {
  Tags common;
  Tags difference;
  std::ranges::set_intersection(a, b, std::inserter(common, common.end()));
  std::ranges::set_symmetric_difference(a, b, std::inserter(difference, difference.end()));
  const bool is_one_general = !common.empty() && (common == a || common == b);
  const bool have_odd_types = common.contains("gaps") || common.contains("derived type");
  const bool can_join = std::ranges::all_of(difference, [&](const std::string& tag) {
    return (is_one_general && (tag.starts_with("call:") || tag.starts_with("win:"))) ||
           (have_odd_types && describes_a_type(tag));
  });
  return can_join ? std::optional(common) : std::nullopt;
}

Circumstances circumstances_of(const Tags& trigger) {
  static const Tags implied = {"nonblocking", "persistent", "window",
                               "one-sided",   "reduction",  "256 bytes"};
  Circumstances parts;
  for (const std::string& tag : trigger) {
    if (tag.starts_with("call:")) {
      parts.calls.insert(tag);
    } else if (tag == "edges") {
      parts.others.insert("graph");  // a library's collectives take both as lists of neighbours
    } else if (!implied.contains(tag) && !(trigger.contains("gaps") && describes_a_type(tag))) {
      parts.others.insert(tag);
    }
  }
  return parts;
}

Particulars relevant(Particulars particulars, const Tags& trigger) {
  if (!any_begins(trigger, "type:")) particulars.erase("type");
  if (!any_begins(trigger, "op:")) particulars.erase("op");
  if (!any_begins(trigger, "forced:")) particulars.erase("algorithm");
  return particulars;
}

Case transplant(const Case& minimal, const Particulars& particulars, const Grammar& grammar) {
  const int culprit = culprit_of(minimal, grammar).step;
  Case result = minimal;
  if (culprit < 0 || !is_transfer(step_numbered(result, culprit))) return result;
  // In the order of the keys: the algorithm and call go before the arguments that they allow.
  for (const auto& [key, value] : particulars) {
    Case c = result;
    Step& step = step_numbered(c, culprit);
    if (key == "algorithm") {
      const Algorithm* forced = grammar.forced_in(minimal);
      if (forced == nullptr) continue;  // the user has edited the case
      const Algorithm& old = *forced;
      for (const auto& setting : old.env) c.env.erase(setting.first);
      for (const Algorithm& algorithm : grammar.algorithms) {
        if (algorithm.function == old.function && algorithm.name == value)
          c.env.insert(algorithm.env.begin(), algorithm.env.end());
      }
    } else if (key == "call") {
      // A later step of the same call may be what shows the failure.
      const Operation* old = step.op;
      for (Step* each : all_steps(c)) {
        if (each->op == old && old->family == find_operation(value)->family)
          *each = with_operation(*each, *find_operation(value));
      }
    } else if (key == "mode") {
      if (step.op->find("mode") != nullptr) step.set("mode", value);
    } else if (key == "op") {
      Step donor("get_accumulate");
      donor.args["op"] = value;
      step.args.erase("op");
      step.args.merge(with_operation(donor, *step.op).args);
    } else {
      const Analysis analysis = analyse(result);
      const Object* type = analysis.at(culprit).type;
      if (type == nullptr) continue;  // the user has edited the case
      while (type->parent != nullptr && type->parent->step != nullptr) type = type->parent;
      Step* window = window_of(c, culprit);
      if (type->parent != nullptr) step_numbered(c, type->declared_at).subject = value;
      if (window != nullptr || type->parent == nullptr)
        (window != nullptr ? *window : step).set("type", value);
    }
    if (is_valid(c)) result = std::move(c);
  }
  return result;
}

}  // namespace mpirepro::fuzz

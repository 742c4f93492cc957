#include "case/case.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace mpirepro {
namespace {

template <typename Steps, typename Pointer>
void collect_steps(Steps& steps, std::vector<Pointer>& into) {
  for (auto& step : steps) {
    into.push_back(&step);
    collect_steps(step.body, into);
  }
}

void erase_from(std::vector<Step>& steps, int& number,
                const std::function<bool(const Step&, int)>& unwanted) {
  std::vector<Step> kept;
  for (Step& step : steps) {
    const bool erase = unwanted(step, number++);
    erase_from(step.body, number, unwanted);
    if (!erase) {
      kept.push_back(std::move(step));
    } else if (!kept.empty() && !step.flag("overlap")) {
      kept.back().args.erase("overlap");  // the step that it overlapped with is gone
    }
  }
  steps = std::move(kept);
}

}  // namespace

Step::Step(std::string_view operation, std::string subject_)
    : op(find_operation(operation)), subject(std::move(subject_)) {
  if (op == nullptr) throw std::logic_error(fmt::format("no operation named {}", operation));
}

const Value& Step::value(std::string_view key) const {
  if (const auto given = args.find(key); given != args.end()) return given->second;
  if (const Parameter* parameter = op->find(key)) return parameter->fallback;
  throw std::logic_error(fmt::format("{} has no parameter {}", op->name, key));
}

std::string_view Step::word(std::string_view key) const {
  if (op->find(key) == nullptr) return {};
  const auto* text = std::get_if<std::string>(&value(key));
  return text != nullptr ? std::string_view(*text) : std::string_view();
}

std::vector<std::string> Step::words(std::string_view key) const {
  std::vector<std::string> found;
  for (std::string_view rest = word(key); !rest.empty();) {
    found.emplace_back(rest.substr(0, rest.find(',')));
    rest.remove_prefix(std::min(found.back().size() + 1, rest.size()));
  }
  return found;
}

bool Step::has_word(std::string_view key, std::string_view wanted) const {
  const std::vector<std::string> given = words(key);
  return std::find(given.begin(), given.end(), wanted) != given.end();
}

void Step::set_words(std::string_view key, const std::vector<std::string>& new_words) {
  set(key, fmt::format("{}", fmt::join(new_words, ",")));
}

void Step::set(std::string_view key, Value new_value) {
  const Parameter* parameter = op->find(key);
  if (parameter == nullptr) {
    throw std::logic_error(fmt::format("{} has no parameter {}", op->name, key));
  }
  if (new_value == parameter->fallback) {
    args.erase(key);
  } else {
    args.insert_or_assign(parameter->key, std::move(new_value));
  }
}

bool Step::operator==(const Step& other) const {
  return op == other.op && name == other.name && subject == other.subject && args == other.args &&
         body == other.body;
}

bool Case::operator==(const Case& other) const {
  return ranks == other.ranks && ranks_per_node == other.ranks_per_node && env == other.env &&
         instruments == other.instruments && steps == other.steps;
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::all_of(name.begin(), name.end(),
                     [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

CaseError::CaseError(const std::string& source, int line, const std::string& cause, int step_,
                     std::vector<std::string_view> suspects_)
    : std::invalid_argument(line > 0 ? fmt::format("{}:{}: {}", source, line, cause)
                                     : fmt::format("{}: {}", source, cause)),
      step(step_),
      suspects(std::move(suspects_)) {}

std::vector<const Step*> all_steps(const Case& c) {
  std::vector<const Step*> steps;
  collect_steps(c.steps, steps);
  return steps;
}

std::vector<Step*> all_steps(Case& c) {
  std::vector<Step*> steps;
  collect_steps(c.steps, steps);
  return steps;
}

void erase_steps(Case& c, const std::function<bool(const Step&, int)>& unwanted) {
  int number = 0;
  erase_from(c.steps, number, unwanted);
}

void each_name_used(Step& step, const std::function<void(std::string&)>& use) {
  if (!step.subject.empty()) use(step.subject);
  for (const Parameter& parameter : step.op->parameters) {
    if (parameter.space == Space::none) continue;
    std::vector<std::string> words = step.words(parameter.key);
    for (std::string& word : words) {
      std::string name = word.substr(0, word.find('.'));  // "r.send" is a side of the request r
      const std::string side = word.substr(name.size());
      use(name);
      word = name + side;
    }
    step.set_words(parameter.key, words);
  }
}

void each_name_or_member(Step& step, const std::function<void(std::string&)>& use) {
  each_name_used(step, use);
  if (!step.is("struct")) return;
  std::vector<std::string> members = step.words("members");
  for (std::string& member : members) use(member);
  step.set_words("members", members);
}

std::string algorithm_family(const Step& step) {
  return (step.args.contains("mode") ? "i" : "") + std::string(step.op->name);
}

bool strains_algorithms(const Case& c) {
  const auto steps = all_steps(c);
  return std::any_of(steps.begin(), steps.end(), [](const Step* step) {
    return step->word("op") == "user_ordered" ||
           (step->is("reduce_scatter") && contains(step->expr("count"), Symbol::rank));
  });
}

std::set<std::size_t> unportably_locked_windows(const Case& c) {
  const auto steps = all_steps(c);
  std::map<std::string_view, std::size_t> declared_at;  // a later block may use a name again
  std::set<std::size_t> found;
  for (std::size_t number = 0; number < steps.size(); ++number) {
    const Step& step = *steps[number];
    if (step.op->declares == Space::win) declared_at[step.name] = number;
    if (!step.is_win_lock()) continue;
    const auto window = declared_at.find(step.subject);
    if (window != declared_at.end() && steps[window->second]->is("create") &&
        steps[window->second]->word("memory") == "malloc")
      found.insert(window->second);
  }
  return found;
}

Case with_portable_locks(Case c) {
  const auto steps = all_steps(c);
  for (const std::size_t number : unportably_locked_windows(c))
    steps[number]->set("memory", "alloc_mem");
  return c;
}

bool any_step_has(const Case& c, std::string_view flag) {
  const auto steps = all_steps(c);
  return std::any_of(steps.begin(), steps.end(), [&](const Step* s) { return s->flag(flag); });
}

Case without_diagnostics(Case c) {
  erase_steps(c, [](const Step& step, int) { return step.flag("diagnostic"); });
  return c;
}

}  // namespace mpirepro

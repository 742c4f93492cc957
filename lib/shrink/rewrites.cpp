#include "shrink/rewrites.h"

#include <algorithm>
#include <set>

#include "case/analysis.h"

namespace mpirepro {
namespace {

/// In small collectives. Making and freeing a named object counts as several.
std::int64_t work_of(const std::vector<Step>& steps) {
  constexpr std::int64_t life_of_an_object = 10;
  std::int64_t work = 0;
  for (const Step& step : steps) {
    if (step.op->family == Operation::Family::block) {
      work += work_of(step.body) * (step.is("repeat") ? step.number("times") : 1);
    } else {
      work += step.name.empty() ? 1 : life_of_an_object;
    }
  }
  return work;
}

int descendants(const Step& step) {
  int count = 0;
  for (const Step& inner : step.body) count += 1 + descendants(inner);
  return count;
}

bool splice_body(std::vector<Step>& steps, const Step* block) {
  for (auto at = steps.begin(); at != steps.end(); ++at) {
    if (&*at == block) {
      std::vector<Step> body = std::move(at->body);
      steps.insert(steps.erase(at), body.begin(), body.end());
      return true;
    }
    if (splice_body(at->body, block)) return true;
  }
  return false;
}

}  // namespace

Case looped(Case c, std::int64_t times) {
  if (times == 1) return c;
  Step loop("repeat");
  loop.set("times", Expr(times));
  loop.body = std::move(c.steps);
  c.steps = {std::move(loop)};
  return c;
}

Case in_sequence(const std::vector<Case>& forms) {
  Case all = forms[0];
  if (forms.size() == 1) return all;
  all.steps.clear();
  for (const Case& form : forms) {
    all.steps.emplace_back("repeat");
    all.steps.back().body = form.steps;
  }
  return all;
}

std::int64_t loop_within(const Case& c, std::int64_t work) {
  return std::max<std::int64_t>(work / std::max<std::int64_t>(work_of(c.steps), 1), 1);
}

Case scaled(Case c, std::int64_t factor) {
  for (Step* step : all_steps(c)) {
    for (const Parameter& parameter : step->op->parameters) {
      if (parameter.scales) step->set(parameter.key, step->expr(parameter.key) * factor);
    }
  }
  return c;
}

Case cut_after(Case c, int step) {
  std::size_t kept = 0;
  for (int number = 0; kept < c.steps.size() && (step < 0 || number <= step); ++kept)
    number += 1 + descendants(c.steps[kept]);
  c.steps.resize(kept);
  return c;
}

Case without_unused(Case c, const std::string& keep) {
  for (std::size_t before = 0; before != all_steps(c).size();) {
    before = all_steps(c).size();
    std::set<std::string, std::less<>> used = {keep};
    for (Step* step : all_steps(c)) {
      // A request is a transfer, and a wait for MPI_Comm_idup is no use of its communicator.
      if (step->op->declares == Space::none) used.insert(step->name);
      if (!step->is("free") && !step->is("wait"))
        each_name_used(*step, [&](std::string& name) { used.insert(name); });
    }
    erase_steps(c, [&](const Step& step, int) {
      if (step.op->family == Operation::Family::block) return step.body.empty();
      if (step.is("wait")) {
        return std::ranges::none_of(step.words("requests"), [&](const std::string& word) {
          return used.contains(word.substr(0, word.find('.')));
        });
      }
      return step.is("free") ? !used.contains(step.subject)
                             : !step.name.empty() && !used.contains(step.name);
    });
  }
  return c;
}

Case replaced_by_parent(Case c, int declaration) {
  const Case before = c;
  const Analysis analysis = analyse(before);
  const Object& object = *analysis.at(declaration).declared;
  const std::string parent = object.parent != nullptr ? object.parent->name : "int";
  const auto steps = all_steps(c);
  for (const Facts& facts : analysis.steps) {
    Step& step = *steps[static_cast<std::size_t>(facts.number)];
    if (facts.subject == &object) step.subject = parent;
    for (const auto& [key, named] : facts.named) {
      std::vector<std::string> words = step.words(key);
      for (std::size_t k = 0; k < named.size(); ++k)
        words[k] = named[k] == &object ? parent : words[k];
      if (step.op->family != Operation::Family::completion) step.set_words(key, words);
    }
    for (const Parameter& parameter : step.op->parameters) {
      if (parameter.form != Parameter::Form::type ||
          (parameter.key == "type" ? facts.type : facts.far_type) != &object)
        continue;
      if (!step.word(parameter.key).empty()) step.set(parameter.key, parent);
      if (parameter.key == "type" && object.parent != nullptr &&
          object.parent->layout.elements > 0 && step.op->find("count") != nullptr) {
        step.set("count",
                 step.expr("count") * (object.layout.elements / object.parent->layout.elements));
      }
    }
  }
  erase_steps(c, [&](const Step& step, int number) {
    return number == declaration || (step.is("free") && analysis.at(number).subject == &object);
  });
  return c;
}

Step with_operation(const Step& step, const Operation& op) {
  Step changed = step;
  changed.op = &op;
  changed.args.clear();
  for (const auto& [key, value] : step.args) {
    const Parameter* parameter = op.find(key);
    if (parameter == nullptr) continue;
    const auto* expr = std::get_if<Expr>(&value);
    const auto& choices = parameter->choices;
    const auto& symbols = parameter->symbols;
    const auto lacks = [&](Symbol symbol) {
      return contains(*expr, symbol) && std::count(symbols.begin(), symbols.end(), symbol) == 0;
    };
    const bool takes_expressions = std::holds_alternative<Expr>(parameter->fallback) ||
                                   parameter->form == Parameter::Form::data;
    const bool fits =
        (expr != nullptr ? takes_expressions : parameter->form == step.op->find(key)->form) &&
        (expr != nullptr
             ? !lacks(Symbol::rank) && !lacks(Symbol::peer) && !lacks(Symbol::size) &&
                   !lacks(Symbol::world) &&
                   (parameter->form == Parameter::Form::list) == (expr->kind == Expr::Kind::list) &&
                   (parameter->form != Parameter::Form::number || expr->is_number())
             : choices.empty() ||
                   std::count(choices.begin(), choices.end(), std::get<std::string>(value)) > 0);
    if (fits) changed.set(key, value);
  }
  return changed;
}

Case completed_at_once(Case c, int request) {
  Step& step = *all_steps(c).at(static_cast<std::size_t>(request));
  step.args.erase("later");
  if (step.op->declares == Space::none) {
    step.name.clear();
  } else {
    step.args.erase("mode");
  }
  return c;
}

Case with_own_epochs(Case c, std::string_view sync) {
  for (Step* step : all_steps(c)) {
    if (step->word("sync") != "open") continue;
    step->set("sync", std::string(sync));
    step->name.clear();
    for (const std::string_view key : {"stride", "null"}) step->args.erase(key);
  }
  erase_steps(c, [](const Step& step, int) { return step.op->family == Operation::Family::epoch; });
  return c;
}

Case with_plain_peers(Case c, const Expr& peer) {
  for (Step* step : all_steps(c)) {
    if (step->op->family == Operation::Family::block) continue;
    step->args.erase("on");
    const std::string_view key = step->op->family == Operation::Family::message ? "to" : "target";
    if (step->op->find(key) != nullptr) step->set(key, peer);
  }
  return c;
}

Case unwrapped(Case c, int block) {
  splice_body(c.steps, all_steps(c).at(static_cast<std::size_t>(block)));
  return c;
}

Case regrouped(Case c, int step, const Expr& colour) {
  int number = 0;
  for (Step* each : all_steps(c)) {
    if (each->is("split")) each->set("by", colour);
    if (each->is("on") && step >= 0)
      each->set("where", Expr(number < step && step <= number + descendants(*each) ? 1 : 0));
    ++number;
  }
  return c;
}

bool needs_one_node(const Case& c) {
  return std::ranges::any_of(
      all_steps(c), [](const Step* step) { return step->is("shared") || step->is("split_type"); });
}

}  // namespace mpirepro

// Plainer parameters: defaults, shorter expressions and smaller numbers.
#include <algorithm>

#include "case/analysis.h"
#include "case/order.h"
#include "shrink/numbers.h"
#include "shrink/passes.h"
#include "shrink/rewrites.h"

namespace mpirepro {
namespace {

using Form = Parameter::Form;

/// One parameter of one step. These passes keep the steps, so it stays valid through them.
struct Slot {
  std::size_t step;
  const Parameter* parameter;

  [[nodiscard]] const Value& in(const Case& c) const {
    return all_steps(c)[step]->value(parameter->key);
  }
  [[nodiscard]] Case with(Case c, Value value) const {
    all_steps(c)[step]->set(parameter->key, std::move(value));
    return c;
  }
};

std::vector<Slot> slots_of(const Case& c) {
  std::vector<Slot> slots;
  const auto steps = all_steps(c);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (const Parameter& parameter : steps[step]->op->parameters) {
      if (parameter.space != Space::request) slots.push_back({step, &parameter});
    }
  }
  return slots;
}

/// The expression with one node replaced by a part of itself, or one table entry or symbol less.
std::vector<Expr> shorter_forms(const Expr& expr) {
  std::vector<Expr> forms;
  if (expr.kind == Expr::Kind::symbol) return {0, 1};
  for (const Expr& part : expr.kind == Expr::Kind::index ? expr.args[0].args : expr.args) {
    if (expr.kind != Expr::Kind::list) forms.push_back(part);
  }
  for (std::size_t k = 0; k < expr.args.size(); ++k) {
    if (expr.kind == Expr::Kind::list && expr.args.size() > 1) {
      forms.push_back(expr);
      forms.back().args.erase(forms.back().args.begin() + static_cast<std::ptrdiff_t>(k));
    }
    for (Expr& inner : shorter_forms(expr.args[k])) {
      std::vector<Expr> args = expr.args;
      args[k] = std::move(inner);
      forms.push_back(fold(expr.kind, std::move(args)));
    }
  }
  return forms;
}

void collect_numbers(Expr& expr, std::vector<std::int64_t*>& numbers) {
  if (expr.is_number()) numbers.push_back(&expr.value);
  for (Expr& arg : expr.args) collect_numbers(arg, numbers);
}

std::int64_t least_of(const Parameter& parameter) {
  return parameter.key == "count" || parameter.key == "times" ? 1 : 0;
}

/// A Put and its Get must often keep the same count and offset.
void lower_equal_numbers(Search& search) {
  const std::vector<Slot> slots = slots_of(search.best());
  std::map<std::pair<std::string_view, std::int64_t>, std::vector<Slot>> groups;
  for (const Slot& slot : slots) {
    const auto* expr = std::get_if<Expr>(&slot.in(search.best()));
    if (slot.parameter->scales && expr->is_number())
      groups[{slot.parameter->key, expr->value}].push_back(slot);
  }
  for (const auto& group : groups) {
    if (group.second.size() < 2) continue;
    minimise(group.first.second, least_of(*group.second[0].parameter), [&](std::int64_t number) {
      Case c = search.best();
      for (const Slot& slot : group.second) c = slot.with(std::move(c), Expr(number));
      return search.offer(c);
    });
  }
}

/// The failing step's iteration says how many passes of a lone loop were needed.
void stop_at_failing_iteration(Search& search) {
  if (search.verdict().step < 0) return;
  Case c = search.best();
  const Analysis analysis = analyse(search.best());
  const Facts& failing = analysis.at(search.verdict().step);
  if (failing.block < 0) return;
  Step& loop = *all_steps(c).at(static_cast<std::size_t>(failing.block));
  if (!loop.is("repeat") || loop.number("times") != failing.executions) return;
  loop.set("times", Expr(search.verdict().iteration + 1));
  search.offer(c);
}

}  // namespace

void restore_defaults(Search& search) {
  // First the optional arguments that seldom matter, all at once.
  Case plain = search.best();
  for (Step* step : all_steps(plain)) {
    for (const std::string_view key :
         {"diagnostic", "memory", "mode", "overlap", "inplace", "bytewise", "status", "null_arrays",
          "null_buffers", "wide", "uncommitted", "assert", "info"})
      step->args.erase(key);
  }
  search.offer(with_portable_locks(repair(plain)));
  for (const Slot& slot : slots_of(search.best())) {
    const Parameter& parameter = *slot.parameter;
    if (parameter.scales || parameter.key == "times") continue;  // lower_numbers begins with those
    search.offer_default(slot.step, parameter);
    if (parameter.form != Form::data) continue;
    for (const Expr& data : {Expr(0), Expr(1), Expr(Symbol::rank)}) {
      if (search.offer(slot.with(search.best(), data))) break;
    }
  }
}

void plainer_choices(Search& search) {
  for (const Slot& slot : slots_of(search.best())) {
    Case c = search.best();
    Step& step = *all_steps(c)[slot.step];
    const std::string_view word = step.word(slot.parameter->key);
    const Element* type = slot.parameter->key == "type" ? find_predefined_type(word) : nullptr;
    if (word == "persistent") {
      step.set(slot.parameter->key, "nonblocking");
    } else if (word == "user_ordered") {
      step.set("op", "user_sum");
    } else if (type != nullptr && type->bytes > int{sizeof(int)} && !step.expr("count").is(1)) {
      step.set("type", "int");
      step.set("count", step.expr("count") * (type->bytes / int{sizeof(int)}));
    }
    search.offer(c);
  }
}

void shorten_sets(Search& search) {
  for (const Slot& slot : slots_of(search.best())) {
    if (slot.parameter->form != Form::set) continue;
    for (const std::string& word :
         all_steps(search.best())[slot.step]->words(slot.parameter->key)) {
      Case c = search.best();
      Step& step = *all_steps(c)[slot.step];
      std::vector<std::string> words = step.words(slot.parameter->key);
      std::erase(words, word);
      step.set_words(slot.parameter->key, words);
      search.offer(c);
    }
  }
}

void plainer_elements(Search& search) {
  const auto offer_replacing = [&](const std::string& from, const std::string& to) {
    Case c = search.best();
    for (Step* step : all_steps(c)) {
      each_name_or_member(*step, [&](std::string& name) {
        if (name == from) name = to;
      });
    }
    if (c != search.best()) search.offer(c);
  };
  for (const Element& element : predefined_types()) {
    offer_replacing(element.name, "int");
    // A fault that needs the size of Fortran's MPI_INTEGER8 may do with C's MPI_INT64_T.
    if (!element.counterpart_in_c.empty()) offer_replacing(element.name, element.counterpart_in_c);
  }
}

void shorten_lists(Search& search) {
  for (std::size_t number = 0; number < all_steps(search.best()).size(); ++number) {
    for (std::ptrdiff_t entry = 0;;) {
      Case c = search.best();
      Step& step = *all_steps(c)[number];
      bool shortened = false;
      for (const Parameter& parameter : step.op->parameters) {
        if (std::vector<std::string> names = step.words(parameter.key);
            parameter.form == Form::names && parameter.space == Space::type && names.size() > 1 &&
            entry < std::ssize(names)) {
          names.erase(names.begin() + entry);
          step.set_words(parameter.key, names);
        }
        if (parameter.form != Form::list) continue;
        Expr list = step.expr(parameter.key);
        if (list.args.size() < 2 || entry >= std::ssize(list.args)) continue;
        list.args.erase(list.args.begin() + entry);
        step.set(parameter.key, list);
        shortened = true;
      }
      if (!shortened) break;
      entry += search.offer(c) ? 0 : 1;
    }
  }
}

void plainer_declarations(Search& search) {
  for (std::size_t number = 0; number < all_steps(search.best()).size(); ++number) {
    Case c = search.best();
    Step& step = *all_steps(c)[number];
    const Step original = step;
    if (step.op->declares == Space::none || step.op->subject == Space::none) continue;
    // The table of operations lists the plainest way to declare each kind of object first. For
    // windows the first two are tried.
    int tries_left = step.op->declares == Space::win ? 2 : 1;
    for (const Operation* op = operations().data(); op < original.op && tries_left > 0; ++op) {
      if (op->declares != original.op->declares) continue;
      step = with_operation(original, *op);
      tries_left = search.offer(c) ? 0 : tries_left - 1;
    }
  }
}

void simplify_expressions(Search& search) {
  constexpr int largest_to_dissect = 200;
  for (const Slot& slot : slots_of(search.best())) {
    for (bool changed = true; changed;) {
      const auto* expr = std::get_if<Expr>(&slot.in(search.best()));
      if (expr == nullptr || node_count(*expr) > largest_to_dissect) break;
      const std::vector<Expr> forms = shorter_forms(*expr);
      changed = std::any_of(forms.begin(), forms.end(), [&](const Expr& form) {
        return search.offer(slot.with(search.best(), form));
      });
    }
  }
}

void lower_numbers(Search& search) {
  constexpr std::size_t most_in_one_value = 16;
  stop_at_failing_iteration(search);
  lower_equal_numbers(search);
  const std::vector<Slot> slots = slots_of(search.best());
  // Last first: a window can shrink only after its accesses.
  std::for_each(slots.rbegin(), slots.rend(), [&](const Slot& slot) {
    for (std::size_t k = 0; k < most_in_one_value; ++k) {
      if (!slot.parameter->shown && slot.in(search.best()) == slot.parameter->fallback) break;
      Value value = slot.in(search.best());
      std::vector<std::int64_t*> numbers;
      if (auto* expr = std::get_if<Expr>(&value)) collect_numbers(*expr, numbers);
      if (k >= numbers.size()) break;
      std::int64_t& number = *numbers[k];
      const std::int64_t sign = number < 0 ? -1 : 1;
      minimise(number == INT64_MIN ? INT64_MAX : sign * number,
               std::get<Expr>(value).is_number() ? least_of(*slot.parameter) : 0,
               [&](std::int64_t smaller) {
                 number = sign * smaller;
                 return search.offer(slot.with(search.best(), value));
               });
    }
  });
}

}  // namespace mpirepro

#include "case/analysis.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "case/limits.h"
#include "case/rules.h"

namespace mpirepro {
namespace {

using Family = Operation::Family;

std::shared_ptr<const Partition> split_partition(const Check& check) {
  auto result = std::make_shared<Partition>();
  for (const auto& group : check.facts.subject->partition->groups) {
    if (!(*check.facts.runners)[static_cast<std::size_t>(group[0])]) continue;
    const auto size = static_cast<int>(group.size());
    std::vector<std::array<std::int64_t, 3>> members;  // colour, key, old rank: MPI's order
    members.reserve(group.size());
    for (int rank = 0; rank < size; ++rank) {
      members.push_back(
          {check.evaluate("by", check.step.expr("by"), {0, INT32_MAX}, rank, size),
           check.evaluate("key", check.step.expr("key"), {INT32_MIN, INT32_MAX}, rank, size),
           rank});
    }
    std::sort(members.begin(), members.end());
    for (std::size_t k = 0; k < members.size(); ++k) {
      if (k == 0 || members[k][0] != members[k - 1][0]) result->groups.emplace_back();
      result->groups.back().push_back(group[static_cast<std::size_t>(members[k][2])]);
    }
  }
  return result;
}

void check_topology(const Check& check) {
  const Step& step = check.step;
  const std::string_view key = step.is("cart") ? "periodic" : "offsets";
  const Interval allowed =
      step.is("cart") ? Interval(0, 1) : Interval(-limits::ranks, limits::ranks);
  for (const Expr& entry : step.expr(key).args) (void)check.evaluate(key, entry, allowed, 0, 1);
  if (!step.is("cart")) return;
  const auto& dims = step.expr("dims").args;
  if (step.args.contains("periodic") && step.expr("periodic").args.size() != dims.size()) {
    check.fail({"periodic"}, "periodic needs an entry for each of the {} dims", dims.size());
  }
  for (const int size : check.facts.sizes) {
    std::int64_t product = 1;
    for (const Expr& dim : dims) {
      product = std::min<std::int64_t>(product * check.evaluate("dims", dim, {1, size}, 0, size),
                                       size + 1);
    }
    if (product != size)
      check.fail({"dims"}, "the product of dims must be the communicator's size, {}", size);
  }
}

class Analyser {
 public:
  explicit Analyser(const Case& c) : ranks_(static_cast<std::size_t>(c.ranks)) {
    result_.input = &c;
    result_.steps.reserve(all_steps(c).size());  // facts refer to each other while they grow
  }

  Analysis run() {
    block(result_.input->steps, -1, 1, std::make_shared<Runners>(ranks_, true));
    return std::move(result_);
  }

 private:
  struct Binding {
    Object* object = nullptr;
    int freed_on_line = -1;
    bool released = false;
  };

  void block(const std::vector<Step>& steps, int number, std::int64_t executions,
             const std::shared_ptr<const Runners>& runners) {
    std::vector<std::string> declared;
    std::vector<const Facts*> in_flight;
    const auto join = [&](const Facts* next) {
      if (in_flight.empty()) return;
      Facts& last = result_.steps[static_cast<std::size_t>(in_flight.back()->number)];
      check_overlap(Check(result_, last), in_flight, next);
    };
    for (const Step& step : steps) {
      Facts& facts = result_.steps.emplace_back();
      facts.step = &step;
      facts.number = static_cast<int>(result_.steps.size()) - 1;
      facts.block = number;
      facts.executions = executions;
      facts.runners = runners;
      examine(Check(result_, facts));
      facts.end = static_cast<int>(result_.steps.size());
      if (facts.declared != nullptr) declared.push_back(step.name);
      join(&facts);
      in_flight.push_back(&facts);
      if (!step.flag("overlap")) in_flight.clear();
      if (std::ssize(in_flight) > limits::list_entries) {
        Check(result_, facts)
            .fail({"overlap"}, "at most {} steps may overlap", limits::list_entries);
      }
    }
    join(nullptr);
    for (const std::string& name : declared) scope_.erase(name);
  }

  void examine(const Check& check) {
    const Step& step = check.step;
    const Operation& op = *step.op;
    check_sizes(check);
    if (op.family == Family::block) return enter(check);
    if (op.subject != Space::none) {
      check.facts.subject = resolve(check, step.subject, op.subject, "").object;
    }
    if (op.family == Family::lifetime) return end_life(check);
    resolve_types(check);
    if (check.facts.subject != nullptr && check.facts.subject->partition) find_sizes(check);
    if (op.family == Family::collective) check_collective(check);
    if (op.family == Family::declaration) declare(check);
    if (op.family == Family::rma) {
      Object& window = *scope_.at(step.subject).object;
      if (!step.runs_free()) (void)resolve(check, window.parent->name, Space::comm, "");
      check_rma(check);
      window.accesses.push_back(check.facts.number);
    }
  }

  void check_sizes(const Check& check) {
    const Step& step = check.step;
    for (const auto& [key, value] : step.args) {
      const Parameter& parameter = *step.op->find(key);
      if (parameter.form == Parameter::Form::list &&
          std::ssize(step.expr(key).args) > limits::list_entries) {
        check.fail({key}, "{} may have at most {} entries", key, limits::list_entries);
      }
      if (parameter.form == Parameter::Form::number && !parameter.range.holds(step.number(key))) {
        check.fail({key}, "{} must be from {} to {}", key, parameter.range.low,
                   parameter.range.high);
      }
    }
    if (step.op->find("op") != nullptr && find_reduction(step.word("op")).is_user() &&
        ++user_operations_ > limits::user_operations) {
      check.fail({"op"}, "at most {} steps may have a user operation", limits::user_operations);
    }
    rank_steps_ += static_cast<std::int64_t>(ranks_);
    if (rank_steps_ > limits::rank_steps) {
      check.fail({}, "steps times ranks may be at most {}; use repeat", limits::rank_steps);
    }
  }

  void enter(const Check& check) {
    const Step& step = check.step;
    std::int64_t executions = check.facts.executions;
    auto runners = check.facts.runners;
    if (step.is("repeat")) {
      executions *= step.number("times");
      if (executions > limits::executions)
        check.fail({"times"}, "a step may run at most {} times", limits::executions);
    } else {
      auto chosen = std::make_shared<Runners>(*runners);
      for (std::size_t rank = 0; rank < ranks_; ++rank) {
        (*chosen)[rank] = (*chosen)[rank] &&
                          check.evaluate("where", step.expr("where"), {INT64_MIN, INT64_MAX},
                                         static_cast<int>(rank), static_cast<int>(ranks_)) != 0;
      }
      runners = chosen;
    }
    block(step.body, check.facts.number, executions, runners);
  }

  Object* predefined(const std::string& name) {
    const Element* element = find_predefined_type(name);
    if (element == nullptr && name != "world" && name != "self") return nullptr;
    Object& object = result_.objects.emplace_back();
    object.name = name;
    object.space = element != nullptr ? Space::type : Space::comm;
    if (element != nullptr) {
      object.layout.element = *element;
      return &object;
    }
    auto partition = std::make_shared<Partition>();
    for (int rank = 0; rank < static_cast<int>(ranks_); ++rank) {
      if (rank == 0 || name == "self") partition->groups.emplace_back();
      partition->groups.back().push_back(rank);
    }
    object.partition = partition;
    return &object;
  }

  Binding& resolve(const Check& check, const std::string& name, Space space, std::string_view key) {
    const std::string_view noun = space == Space::comm   ? "communicator"
                                  : space == Space::win  ? "window"
                                  : space == Space::type ? "datatype"
                                                         : "communicator, window or datatype";
    if (!scope_.contains(name)) {
      Object* object = predefined(name);
      if (object == nullptr) check.fail({key}, "no {} named '{}' is declared here", noun, name);
      scope_[name].object = object;
    }
    Binding& binding = scope_.at(name);
    if (space != Space::any && binding.object->space != space)
      check.fail({key}, "{} is not a {}", name, noun);
    if (binding.freed_on_line >= 0 && !check.step.is("touch")) {
      check.fail({key}, "{} was freed on line {}", name, binding.freed_on_line);
    }
    return binding;
  }

  void resolve_types(const Check& check) {
    const Step& step = check.step;
    const auto named = [&](std::string_view key, const Object* otherwise) -> const Object* {
      const std::string name(step.word(key));
      return name.empty() ? otherwise : resolve(check, name, Space::type, key).object;
    };
    Facts& facts = check.facts;
    if (step.op->family == Family::rma) {
      const Object* cell = result_.at(facts.subject->declared_at).type;
      facts.type = named("type", cell);
      facts.far_type = named("targettype", cell);
    } else {
      facts.type = named("type", nullptr);
      facts.far_type = named("recvtype", facts.type);
    }
  }

  /// Notes the sizes of the communicators that run the step, which all their ranks must.
  static void find_sizes(const Check& check) {
    const Runners& runners = *check.facts.runners;
    const auto runs = [&](int rank) { return runners[static_cast<std::size_t>(rank)]; };
    const bool may_be_partial =
        check.step.runs_free() ||
        (check.step.flag("unsafe") && check.step.op->family == Family::collective);
    std::set<int> sizes;
    for (const auto& group : check.facts.subject->partition->groups) {
      if (std::none_of(group.begin(), group.end(), runs)) continue;
      sizes.insert(static_cast<int>(group.size()));
      const auto absent = std::find_if_not(group.begin(), group.end(), runs);
      if (absent != group.end() && !may_be_partial) {
        check.fail(
            {},
            "{} is collective over {}, but world rank {} skips it; move it out of the 'on' block{}",
            check.step.op->name, check.step.subject, *absent,
            check.step.op->family == Family::collective ? ", or mark it unsafe" : "");
      }
    }
    check.facts.sizes.assign(sizes.begin(), sizes.end());
  }

  void declare(const Check& check) {
    const Step& step = check.step;
    const auto earlier = scope_.find(step.name);
    if (!is_variable_name(step.name))
      check.fail({}, "'{}' is not a name; begin it with a letter", step.name);
    if (earlier != scope_.end() || predefined(step.name) != nullptr) {
      check.fail({}, "the name '{}' is taken; choose another", step.name);
    }
    Object object;
    object.name = step.name;
    object.space = step.op->declares;
    object.declared_at = check.facts.number;
    object.step = &step;
    object.parent = check.facts.subject;
    if (object.space == Space::type) {
      try {
        object.layout =
            derive_layout(step, object.parent != nullptr ? &object.parent->layout : nullptr);
      } catch (const std::invalid_argument& error) {
        check.fail({}, "{}", error.what());
      }
    } else if (object.space == Space::win) {
      check_window(check);
      object.layout = check.facts.type->layout;
      object.partition = object.parent->partition;
    } else {
      object.partition = step.is("split") ? split_partition(check) : object.parent->partition;
      if (step.is("dup")) object.topology = object.parent->topology;
      if (step.is("cart") || step.is("graph")) {
        check_topology(check);
        object.topology = &step;
      }
    }
    Object& stored = result_.objects.emplace_back(std::move(object));
    scope_[step.name].object = &stored;
    check.facts.declared = &stored;
  }

  void end_life(const Check& check) {
    const Step& step = check.step;
    Binding& binding = scope_.at(step.subject);
    const Object& object = *binding.object;
    if (object.step == nullptr)
      check.fail({}, "{} is predefined and cannot be freed", step.subject);
    if (result_.at(object.declared_at).block != check.facts.block) {
      check.fail({}, "{} must stand in the block that declares {}", step.op->name, step.subject);
    }
    if (step.is("free")) {
      binding.freed_on_line = step.line;
      return;
    }
    if (!step.flag("unsafe"))
      check.fail({}, "{} breaks MPI's rules, so it must be marked unsafe", step.op->name);
    if (step.is("touch") && binding.freed_on_line < 0) {
      check.fail({}, "touch writes a window's memory after its free; put 'free {}' first",
                 step.subject);
    }
    if (step.is("release") &&
        (object.step->op->find("memory") == nullptr || std::exchange(binding.released, true))) {
      check.fail({}, "release frees, once, the memory of a window made by create or dynamic");
    }
  }

  Analysis result_;
  std::size_t ranks_;
  std::map<std::string, Binding> scope_;
  int user_operations_ = 0;
  std::int64_t rank_steps_ = 0;
};

}  // namespace

Analysis analyse(const Case& c) { return Analyser(c).run(); }

bool is_valid(const Case& c) {
  try {
    validate(c);
    return true;
  } catch (const CaseError&) {
    return false;
  }
}

Case repair(Case c) {
  // Ends, because each round removes an argument or a step.
  for (;;) {
    try {
      validate(c);
      return c;
    } catch (const CaseError& error) {
      Step& step = *all_steps(c).at(static_cast<std::size_t>(error.step));
      if (std::none_of(error.suspects.begin(), error.suspects.end(),
                       [&](std::string_view key) { return step.args.erase(key) > 0; })) {
        erase_steps(c, [&](const Step&, int number) { return number == error.step; });
      }
    }
  }
}

}  // namespace mpirepro

// Interprets a plan's statements. The plan is first turned into a tree of nodes that hold what can
// be looked up once, such as a call's function, so that a loop of small calls runs almost as fast
// as C.
#include "worker/machine.h"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "case/limits.h"

namespace mpirepro {
namespace {

using Role = plan::Variable::Role;

constexpr std::size_t most_arguments = 13;

Machine* running = nullptr;  // MPI gives a user operation no context

template <std::size_t Which>
void user_function(void* in, void* inout, const int* items, void* /*datatype*/) {
  running->reduce(Which, static_cast<std::byte*>(in), static_cast<std::byte*>(inout), *items);
}

template <std::size_t... Which>
constexpr auto user_functions(std::index_sequence<Which...> /*numbers*/) {
  return std::array{&user_function<Which>...};
}

}  // namespace

Machine::Machine(plan::Plan plan, const Instruments& instruments, Library& library)
    : plan_(std::move(plan)),
      instruments_(instruments),
      library_(library),
      values_(plan_),
      memory_(plan_.variables.size()) {
  plan::Id id = 0;
  for (plan::Variable& variable : plan_.variables) {
    // MPI_Aint and MPI_Count are as wide as a slot, and so is an address.
    const bool is_int = variable.role == Role::number && variable.c_type == "int";
    int width = is_int ? sizeof(int) : sizeof(std::int64_t);
    if (variable.role == Role::handle) width = static_cast<int>(library.constant(variable.c_type));
    if (variable.role == Role::constant) values_[id] = library.constant(variable.name);
    if (variable.role == Role::text) values_[id] = as_argument(variable.name.c_str());
    if (variable.role == Role::size_of) values_[id] = variable.element.bytes;
    if (variable.role == Role::buffer && variable.element.bytes == 0) {
      variable.element.bytes = static_cast<int>(library.constant(variable.element.name));
      for (Member& member : variable.element.members) {
        if (member.name.empty()) member.scalar.bytes = variable.element.bytes;
        if (!member.name.empty()) member.offset = static_cast<int>(library.constant(member.name));
      }
    }
    widths_.push_back(width);
    ++id;
  }
  static constexpr auto functions =
      user_functions(std::make_index_sequence<limits::user_operations>());
  for (std::size_t k = 0; k < plan_.user_operations.size(); ++k) {
    values_[plan_.user_operations[k].function] = as_argument(functions.at(k));
  }
  nodes_ = nodes_of(plan_.body);
}

std::optional<Machine::Operand> Machine::operand_of(const Expr& arg) {
  static constexpr std::int64_t zero = 0;
  if (arg.is_number()) return Operand{&zero, arg.value};
  if (arg.kind == Expr::Kind::variable) return Operand{&values_[arg.value], 0};
  if (arg.kind != Expr::Kind::offset || !arg.args[0].is_number()) return std::nullopt;
  return Operand{&values_[arg.value], arg.args[0].value * plan_.at(arg.value).element.bytes};
}

std::vector<Machine::Node> Machine::nodes_of(const plan::Block& block) {
  std::vector<Node> nodes;
  nodes.reserve(block.size());
  for (const plan::Statement& statement : block) {
    Node& node = nodes.emplace_back(Node{&statement});
    statement.visit([&]<typename Kind>(const Kind&) {
      node.run = [](Machine& machine, Node& own) {
        machine.perform(std::get<Kind>(*own.statement), own);
      };
    });
    if (const auto* loop = std::get_if<plan::Loop>(&statement)) node.body = nodes_of(loop->body);
    if (const auto* branch = std::get_if<plan::If>(&statement)) node.body = nodes_of(branch->body);
    if (const auto* poll = std::get_if<plan::Until>(&statement)) node.body = nodes_of(poll->body);
    if (const auto* check = std::get_if<plan::Expect>(&statement))
      node.is_of_number = plan_.at(check->loop.buffer).role == Role::number;
    if (const auto* call = std::get_if<plan::Call>(&statement)) {
      node.function = library_.function(call->function);
      for (const Expr& arg : call->args) {
        if (const auto operand = operand_of(arg)) node.operands.push_back(*operand);
      }
      if (node.operands.size() != call->args.size()) node.operands.clear();
    }
  }
  return nodes;
}

void Machine::run(int rank, Stage stage) {
  running = this;
  stage_ = stage;
  last_call_ = nullptr;
  for (plan::Id id = 0; id < std::ssize(plan_.variables); ++id) {
    if (plan_.at(id).name == "MPI_COMM_WORLD") values_[id] = stage.world;
  }
  values_[plan::world_rank] = rank;
  values_[plan::world_size] = plan_.ranks;
  execute(nodes_);
  if (instruments_.heap_probe) probe_heap(!stage.long_lived);
}

void Machine::execute(std::vector<Node>& nodes) {
  for (Node& node : nodes) node.run(*this, node);
}

void Machine::reduce(std::size_t which, const std::byte* in, std::byte* inout, int items) {
  const plan::UserOperation& op = plan_.user_operations[which];
  const Scalar& type = plan_.at(op.function).element.scalar();
  for (std::int64_t k = 0; k < items * op.elements_per_item; ++k) {
    values_[op.counter] = k;
    const std::int64_t at = values_.value(op.index) * type.bytes;
    const std::int64_t result =
        combine(op.kind, type, load_integer(in + at, type), load_integer(inout + at, type));
    with_type(type, [&](auto stored) {
      stored = static_cast<decltype(stored)>(result);
      std::memcpy(inout + at, &stored, sizeof stored);
    });
  }
}

void Machine::perform(const plan::Declare& s, Node&) {
  values_[s.variable] = s.value ? values_.value(*s.value) : 0;
}

void Machine::perform(const plan::Assign& s, Node&) {
  values_[s.variable] = values_.value(s.value);
}

void Machine::perform(const plan::Allocate& s, Node&) {
  Memory& memory = memory_[static_cast<std::size_t>(s.buffer)];
  memory =
      Memory(static_cast<std::size_t>(values_.value(s.count) * plan_.at(s.buffer).element.bytes),
             instruments_.guard_pages);
  values_[s.buffer] = as_argument(memory.data());
  static std::vector<Memory> kept;  // the library may hold on to these after the plan has ended
  if (s.kept) kept.push_back(std::exchange(memory, {}));
}

void Machine::perform(const plan::Release& s, Node&) {
  memory_[static_cast<std::size_t>(s.buffer)] = Memory();
}

void Machine::perform(const plan::Call& s, Node& node) {
  if (node.operands.empty()) return call_with_results(s, node);
  std::array<std::int64_t, most_arguments> args;
  std::transform(node.operands.begin(), node.operands.end(), args.begin(),
                 [](Operand o) { return *o.variable + o.number; });
  if (std::exchange(last_call_, &s) != &s) library_.blame(s.operation);
  library_.invoke(node.function, args.data());
}

void Machine::call_with_results(const plan::Call& s, const Node& node) {
  last_call_ = nullptr;
  std::array<std::int64_t, most_arguments> args;
  for (std::size_t k = 0; k < s.args.size(); ++k) {
    const Expr& arg = s.args[k];
    // A variable that MPI writes has the library's width during the call, and ours after it.
    if (arg.kind == Expr::Kind::address &&
        widths_[static_cast<std::size_t>(arg.value)] == sizeof(int)) {
      const auto narrow = static_cast<int>(values_[arg.value]);
      std::memcpy(&values_[arg.value], &narrow, sizeof narrow);
    }
    args.at(k) = values_.value(arg);
  }
  library_.call(node.function, args.data(), s.operation);
  for (const Expr& arg : s.args) {
    if (arg.kind != Expr::Kind::address) continue;
    adopt(arg.value);
    if (plan_.at(arg.value).c_type == "MPI_Win" && s.function != "MPI_Win_free") {
      library_.call("MPI_Win_set_errhandler",
                    {values_[arg.value], library_.constant("MPI_ERRORS_RETURN")});
    }
  }
}

void Machine::adopt(plan::Id variable) {
  std::int64_t& slot = values_[variable];
  slot = load_integer(reinterpret_cast<std::byte*>(&slot),
                      {.bytes = widths_[static_cast<std::size_t>(variable)]});
}

void Machine::perform(const plan::Loop& s, Node& node) {
  const std::int64_t count = values_.value(s.count);
  for (std::int64_t k = 0; k < count; ++k) {
    values_[s.counter] = k;
    execute(node.body);
  }
}

void Machine::perform(const plan::If& s, Node& node) {
  if (values_.value(s.condition) != 0) execute(node.body);
}

void Machine::perform(const plan::Until& s, Node& node) {
  // To the watchdog a loop of polls is one call that waits, so that one without end is a hang.
  const Library::Polling polling(library_);
  for (execute(node.body); values_.value(s.condition) == 0; execute(node.body)) {
    if (stage_.long_lived) ::sched_yield();  // the peer that is awaited may need this core
  }
}

void Machine::perform(const plan::Require& s, Node&) {
  if (values_.value(s.condition) == 0) throw DoesNotApply(s.need + "; " + s.way_out);
}

void Machine::perform(const plan::Mark& s, Node& node) {
  // A probe takes as long as a hundred small calls, so a step that runs often is probed only now
  // and then. Damage lasts, and a later probe finds it.
  constexpr int always_probed = 16, then_one_in = 16;
  // The probe comes first, so that damage is reported against the step that has just ended.
  if (instruments_.heap_probe && !stage_.long_lived &&
      (++node.runs <= always_probed || node.runs % then_one_in == 0))
    probe_heap();
  if (library_.record.failed_at != 0) return;
  library_.record.step = s.step;
  library_.record.iteration = values_.value(s.iteration);
}

}  // namespace mpirepro

#include "fuzz/composer.h"

#include <numeric>
#include <utility>

#include "fuzz/values.h"

namespace mpirepro::fuzz {
namespace {

Expr list_of(std::vector<Expr> entries) { return {Expr::Kind::list, std::move(entries)}; }

bool is_one_sided(const Step& step) { return step.op->family == Operation::Family::rma; }

/// Predefined reductions take no derived type in a collective, though they do in an accumulate.
bool takes_derived_types(const Step& step) {
  return is_one_sided(step) || !step.op->has(trait::reduces) ||
         find_reduction(step.word("op")).is_user();
}

/// How often a new transfer has the parameter at all.
double usual_chance(const Parameter& parameter) {
  static const std::map<std::string_view, double> chances = {
      {"count", 0.85},      {"target", 0.9},   {"root", 0.6},     {"sync", 0.7},
      {"mode", 0.55},       {"data", 0.4},     {"inplace", 0.35}, {"at", 0.4},
      {"block_types", 0.5}, {"recvtype", 0.3}, {"lock", 0.1},     {"memory", 0.08},
      {"overflow", 0.3},    {"type", 0.35},    {"op", 0},         {"overlap", 0},
      {"unsafe", 0},        {"diagnostic", 0}};
  const auto found = chances.find(parameter.key);
  return found != chances.end() ? found->second : 0.25;
}

}  // namespace

std::string Composer::declare(Step step) {
  step.name = "new" + std::to_string(++names_);
  return declarations_.emplace_back(std::move(step)).name;
}

std::string Composer::communicator(bool with_topology) {
  using enum Symbol;
  std::string comm = dice_.chance(0.03) ? "self" : "world";
  for (double chance = 0.22; dice_.chance(chance); chance = 0.15) {
    Step step(dice_.chance(0.25) ? "dup" : "split", comm);
    if (step.is("split")) {
      step.set("by", dice_.one_of<Expr>({0, Expr(rank) % 2, Expr(rank) / 2, equal(rank, 0),
                                         Expr(rank) % 3, Expr(rank) / 3}));
      step.set("key", dice_.one_of<Expr>({rank, rank, 0 - Expr(rank), (Expr(rank) + 1) % size}));
    }
    comm = declare(step);
  }
  if (!with_topology && !dice_.chance(0.02)) return comm;
  Step step(dice_.chance(0.5) ? "cart" : "graph", comm);
  std::vector<Expr> entries;
  if (step.is("cart")) {
    step.set("dims", list_of(pick_dims(dice_)));
    while (entries.size() < step.expr("dims").args.size()) entries.emplace_back(dice_.below(2));
    step.set("periodic", list_of(entries));
  } else {
    for (int k = dice_.below(3); k >= 0; --k) entries.emplace_back(dice_.below(6) - 2);
    step.set("offsets", list_of(entries));
    if (dice_.chance(0.4)) step.set("open", "yes");
  }
  comm = declare(step);
  return dice_.chance(0.1) ? declare(Step("dup", comm)) : comm;
}

std::string Composer::window(const Element& cell) {
  Step step(dice_.one_of({"allocate", "allocate", "create", "create", "shared", "dynamic"}),
            communicator(false));
  step.set("type", cell.name);
  // The mutator makes it large enough for its accesses.
  if (dice_.chance(0.6)) step.set("count", pick_counts(dice_, *step.op->find("count"), cell.bytes));
  if (step.op->find("bytewise") != nullptr && dice_.chance(0.2)) step.set("bytewise", "yes");
  if (step.op->find("memory") != nullptr && dice_.chance(0.3)) step.set("memory", "alloc_mem");
  return declare(step);
}

Step Composer::type_constructor(const Datatype& base) {
  Step step(dice_.one_of({"contiguous", "contiguous", "vector", "indexed", "indexed", "resized"}),
            base.name);
  const auto few = [&] { return dice_.one_of<int>({0, 1, 1, 1, 2, 2, 3, 4}); };
  const auto some = [&] {
    return Expr(dice_.chance(0.6) ? few() : pick_count(dice_, base.layout.element.bytes));
  };
  if (step.is("contiguous")) step.set("count", some());
  if (step.is("vector")) {
    const int length = few();
    // A library may walk every empty block, for longer than a hang takes.
    step.set("count", length == 0 ? Expr(few()) : some());
    step.set("length", Expr(length));
    step.set("stride", Expr(length + few()) * (dice_.chance(0.15) ? -1 : 1));
  }
  if (step.is("indexed")) {
    std::vector<Expr> lengths, displs;
    std::int64_t next = dice_.one_of<int>({0, 0, 1, 2, 3, 8, 64, -1, -4});
    for (int k = dice_.below(3); k >= 0; --k) {
      const int length = few();
      const auto place = dice_.chance(0.7) ? std::ssize(lengths) : 0;
      lengths.insert(lengths.begin() + place, length);
      displs.insert(displs.begin() + place, next);
      next += length + dice_.below(3);
    }
    step.set("lengths", list_of(lengths));
    step.set("displs", list_of(displs));
  }
  if (step.is("resized")) {
    step.set("lb", Expr(dice_.one_of<int>({0, 0, 1, 2, -1, -3})));
    step.set("extent", Expr(base.layout.end - base.layout.first + dice_.below(4)));
  }
  return step;
}

Composer::Datatype Composer::derived_type() {
  Datatype type = base_;
  do {
    const Step step = type_constructor(type);
    try {
      type.layout = derive_layout(step, &type.layout);
    } catch (const std::invalid_argument&) {
      break;  // too large
    }
    type.name = declare(step);
  } while (type.layout.elements > 0 && dice_.chance(0.2));
  return type;
}

void Composer::choose_base(const Step& step) {
  unsigned groups = is_one_sided(step) ? type_group::scalar : ~0U;
  if (step.op->has(trait::reduces)) groups &= find_reduction(step.word("op")).groups;
  if (step.is("compare_and_swap")) groups &= ~(type_group::floating | type_group::text);
  const auto predefined = [&](unsigned allowed) {
    // The type matters most where the library computes with it.
    const Element* element = &predefined_types().front();
    const bool plain = dice_.chance(grammar_.plain                 ? 0.5
                                    : step.op->has(trait::reduces) ? 0.1
                                                                   : 0.3);
    if (plain && (element->group & allowed) != 0) return element;
    do element = &dice_.pick(predefined_types());
    while ((element->group & allowed) == 0);
    return element;
  };
  if ((groups & type_group::record) != 0 && dice_.chance(0.08)) {
    Step record("struct");
    std::string members = predefined(type_group::scalar)->name;
    for (int k = dice_.below(3); k > 0; --k) members += "," + predefined(type_group::scalar)->name;
    record.set("members", members);
    base_ = {declare(record), derive_layout(record, nullptr)};
  } else {
    const Element* element = predefined(groups);
    base_ = {element->name, {.element = *element}};
  }
  near_ = far_ = base_.layout;
}

void Composer::choose_type(Step& step, std::string_view key) {
  const bool is_near = key == "type";
  const bool derived =
      !grammar_.plain && takes_derived_types(step) && dice_.chance(is_near ? 0.9 : 0.6);
  const Datatype type = derived ? derived_type() : base_;
  step.set(key, is_one_sided(step) && !derived ? "" : type.name);
  (is_near ? near_ : far_) = type.layout;
}

void Composer::choose_value(Step& step, const Parameter& parameter) {
  using enum Parameter::Form;
  const std::string_view key = parameter.key;
  if (parameter.form == type) return choose_type(step, key);
  if (parameter.form == data) return step.set(key, pick_data(dice_));
  if (parameter.form == choice) return step.set(key, std::string(dice_.pick(parameter.choices)));
  if (parameter.form == flag) return step.set(key, step.flag(key) ? "" : "yes");
  if (key == "root") return step.set(key, pick_root(dice_));
  if (key == "target") return step.set(key, pick_target(dice_));
  const std::int64_t item_bytes = std::max<std::int64_t>(near_.elements, 1) * near_.element.bytes;
  step.set(key, key == "gap" ? Expr(dice_.below(4)) : pick_counts(dice_, parameter, item_bytes));
}

std::vector<Step> Composer::finish(Step step) {
  if (grammar_.plain) step.args.erase("mode");
  if (step.word("mode") == "persistent" && !grammar_.persistent) step.set("mode", "nonblocking");
  if (step.op->find("overflow") != nullptr && step.word("op") != "sum" && step.word("op") != "prod")
    step.args.erase("overflow");
  // The two sides' signatures must match.
  if (step.op->find("count") != nullptr && (is_one_sided(step) || step.flag("recvtype"))) {
    const Expr& count = step.expr("count");
    const std::int64_t unit =
        near_.elements == 0 ? 1 : far_.elements / std::gcd(near_.elements, far_.elements);
    step.set("count", count.is_number() && unit > 0 ? Expr((count.value + unit - 1) / unit * unit)
                                                    : count * unit);
  }
  declarations_.push_back(std::move(step));
  return std::exchange(declarations_, {});
}

std::vector<Step> Composer::compose(const Operation& op) {
  Step step(op.name);
  if (const Parameter* reduction = op.find("op")) {
    choose_value(step, *reduction);
    // User operations are the only way to reduce a derived type, and sums the commonest reduction.
    if (!grammar_.plain && dice_.chance(0.3))
      step.set("op", is_one_sided(step) || dice_.chance(0.4) ? "sum" : "user_sum");
  }
  if (op.find("data") != nullptr) choose_base(step);
  step.subject =
      is_one_sided(step) ? window(base_.layout.element) : communicator(op.has(trait::neighbors));
  if (!is_one_sided(step) && op.find("type") != nullptr) step.set("type", base_.name);
  for (const Parameter& parameter : op.parameters) {
    const bool user_type = parameter.key == "type" && step.word("op").starts_with("user");
    if (dice_.chance(user_type ? 0.7 : usual_chance(parameter))) choose_value(step, parameter);
  }
  return finish(std::move(step));
}

std::vector<Step> Composer::vary(const Facts& facts) {
  Step step = *facts.step;
  if (facts.type != nullptr) {
    const Object* root = facts.type;
    while (root->parent != nullptr) root = root->parent;
    base_ = {root->name, root->layout};
    near_ = facts.type->layout;
    far_ = facts.far_type->layout;
  }
  const Parameter& parameter = dice_.pick(step.op->parameters);
  // The flags that no fuzzed case has take the place of what is not a parameter.
  if (parameter.key == "unsafe" && facts.type != nullptr) {
    choose_base(step);
    for (const std::string_view key : {"type", "recvtype", "targettype"}) step.args.erase(key);
    if (is_one_sided(step)) {
      step.subject = window(base_.layout.element);
    } else {
      step.set("type", base_.name);
    }
  } else if (parameter.key == "unsafe" || parameter.key == "diagnostic") {
    step.subject = is_one_sided(step) ? window(base_.layout.element)
                                      : communicator(step.op->has(trait::neighbors));
  } else if (step.args.contains(parameter.key) && parameter.key != "type" && dice_.chance(0.3)) {
    step.args.erase(parameter.key);
  } else {
    choose_value(step, parameter);
  }
  return finish(std::move(step));
}

}  // namespace mpirepro::fuzz

#include "model/lower.h"

#include <algorithm>

#include "model/builder.h"

namespace mpirepro {
namespace plan {
namespace {

using Family = Operation::Family;

/// Walks the blocks of a case, and places each step's parts.
class Walker {
 public:
  explicit Walker(Builder& builder) : b_(builder) {}

  Block block(int number) {
    Block out;
    std::vector<const Object*> alive;
    const int end =
        number < 0 ? static_cast<int>(b_.analysis.steps.size()) : b_.analysis.at(number).end;
    for (int next = number + 1; next < end;) {
      std::vector<const Facts*> group;
      do {
        group.push_back(&b_.analysis.at(next));
        next = group.back()->end;
      } while (group.back()->step->flag("overlap"));
      const Facts& first = *group[0];
      if (first.declared != nullptr) alive.push_back(first.declared);
      if (first.step->is("free")) std::erase(alive, first.subject);
      lower_group(out, group);
    }
    std::for_each(alive.rbegin(), alive.rend(), [&](const Object* object) {
      enter(b_.analysis.at(object->declared_at));
      mark(out);
      lower_free(b_, out, *object, end);
    });
    return out;
  }

 private:
  /// What goes before and after a loop.
  struct Hoisted {
    Block before, after;
  };

  void enter(const Facts& facts) {
    b_.facts = &facts;
    b_.operation = "MPI_" + std::string(facts.step->op->function);
  }

  void mark(Block& to) const {
    to.emplace_back(Mark{b_.facts->number, b_.iteration(b_.facts->block)});
  }

  void lower_group(Block& out, const std::vector<const Facts*>& group) {
    const Facts& first = *group[0];
    const Step& step = *first.step;
    const Family family = step.op->family;
    enter(first);
    if (family == Family::block) return lower_block(out, first);
    if (family == Family::collective || family == Family::rma) return lower_transfers(out, group);
    mark(out);
    if (family == Family::declaration) return lower_declaration(b_, out);
    if (step.is("free")) return lower_free(b_, out, *first.subject, first.number);
    lower_window_misuse(b_, out);
  }

  void lower_block(Block& out, const Facts& facts) {
    const Step& step = *facts.step;
    if (step.is("on")) {
      const Expr where = substitute(
          step.expr("where"), {{Symbol::rank, read(world_rank)}, {Symbol::size, read(world_size)}});
      return when(out, where, block(facts.number));
    }
    const std::int64_t times = step.number("times");
    if (times == 1) return append(out, block(facts.number));
    const Id counter = b_.variable("iter", Variable::Role::number, "int");
    b_.plan.variables.back().range = {0, times - 1};
    b_.loop_counters[facts.number] = counter;
    Block body = block(facts.number);
    Hoisted& hoisted = hoisted_[facts.number];
    append(out, std::move(hoisted.before));
    out.emplace_back(Loop{counter, times, std::move(body)});
    append(out, std::move(hoisted.after));
  }

  void lower_transfers(Block& out, const std::vector<const Facts*>& group) {
    std::vector<Parts> parts;
    Block middle;
    if (group[0]->step->op->family == Family::rma && !group[0]->step->runs_free()) {
      middle = lower_epoch(b_, group, parts);
    } else {
      for (const Facts* facts : group) {
        enter(*facts);
        parts.push_back(facts->step->runs_free() ? lower_free_running(b_) : lower_collective(b_));
      }
      const auto add = [&](std::size_t k, Block Parts::*part) {
        enter(*group[k]);
        if (group.size() > 1 || part == &Parts::prepare) mark(middle);
        append(middle, std::move(parts[k].*part));
      };
      for (std::size_t k = 0; k < group.size(); ++k) add(k, &Parts::prepare);
      for (std::size_t k = 0; k < group.size(); ++k) add(k, &Parts::issue);
      // Last first: requests may complete in any order.
      for (std::size_t k = group.size(); k-- > 0;) add(k, &Parts::complete);
      for (std::size_t k = 0; k < group.size(); ++k) add(k, &Parts::verify);
    }
    Block after;
    for (std::size_t k = 0; k < group.size(); ++k) place(*group[k], parts[k], out, after);
    append(out, std::move(middle));
    append(out, std::move(after));
  }

  /// Puts a step's setup and teardown round the outermost loop that declares nothing it uses.
  void place(const Facts& facts, Parts& parts, Block& before, Block& after) {
    int newest = -1;
    for (const Object* used : {facts.subject, facts.type, facts.far_type}) {
      if (used != nullptr) newest = std::max(newest, used->declared_at);
    }
    int loop = -1;
    for (int outer = facts.block; outer > newest && b_.analysis.at(outer).step->is("repeat");
         outer = b_.analysis.at(outer).block) {
      if (b_.loop_counters.contains(outer)) loop = outer;
    }
    const Mark where{facts.number,
                     b_.iteration(loop < 0 ? facts.block : b_.analysis.at(loop).block)};
    const auto add = [&](Block& to, Block part) {
      if (!part.empty()) to.emplace_back(where);
      append(to, std::move(part));
    };
    add(loop < 0 ? before : hoisted_[loop].before, std::move(parts.setup));
    add(loop < 0 ? after : hoisted_[loop].after, std::move(parts.teardown));
  }

  Builder& b_;
  std::map<int, Hoisted> hoisted_;
};

}  // namespace
}  // namespace plan

Checks checks_for(const Instruments& instruments) {
  const bool pads = instruments.canaries && instruments.under == Under::nothing;
  return {instruments.oracle, instruments.canaries, pads, pads && !instruments.guard_pages};
}

plan::Plan lower(const Case& c, const Checks& checks) {
  const Analysis analysis = analyse(c);
  plan::Builder builder(analysis, checks);
  builder.plan.body = plan::Walker(builder).block(-1);
  plan::prune(builder.plan);
  return std::move(builder.plan);
}

}  // namespace mpirepro

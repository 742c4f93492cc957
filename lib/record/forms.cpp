#include "record/forms.h"

#include <fmt/format.h>

#include <algorithm>

#include "case/limits.h"

namespace mpirepro::record {

int type_at(const Run& run, const Actions& parts, const StepTemplate::Source& source) {
  const Action& action = *parts.at(source.part);
  return source.entry < 0
             ? action.types.at(static_cast<std::size_t>(source.slot))
             : run.list(action.list + source.slot).at(static_cast<std::size_t>(source.entry));
}

Sample sample_of(const Group& group, int member, std::int64_t value, std::int64_t peer) {
  return {.rank = member - group.first_beside(member),
          .size = group.size_beside(member),
          .world = std::max(group.rank_of(member), 0),
          .peer = peer,
          .value = value};
}

std::optional<Expr> fit_for(const Step& step, std::string_view key,
                            const std::vector<Sample>& samples) {
  using enum Symbol;
  const std::vector<Symbol>& allowed = step.op->find(key)->symbols;
  const auto allows = [&](Symbol symbol) { return std::ranges::count(allowed, symbol) > 0; };
  constexpr int plain_formula = 7;  // nodes, as in (rank + size - 1) % size
  std::optional<Expr> found;
  // What does not go by the world's ranks holds for a sibling communicator too, and at other sizes.
  for (std::vector<Symbol> symbols :
       {std::vector{rank, peer, i, size}, std::vector{world, rank, peer, i, size}}) {
    std::erase_if(symbols, [&](Symbol symbol) {
      return !allows(symbol) || (symbol == size && samples.size() <= 2 && !allows(next));
    });
    if (found && (node_count(*found) <= plain_formula || !allows(world))) break;
    const std::optional<Expr> other = fit(samples, symbols);
    if (other && (!found || node_count(*other) < node_count(*found))) found = other;
  }
  for (const Symbol neighbour : {self, next, prev}) {
    if (allows(neighbour) && found == substitute(neighbour, {})) return neighbour;
  }
  return found;
}

void fit_into(StepTemplate& form, std::string_view key, const std::vector<Sample>& samples) {
  if (samples.empty()) return;
  const std::optional<Expr> found = fit_for(*form.step, key, samples);
  form.step->set(key, found.value_or(std::ranges::max(samples, {}, &Sample::value).value));
  if (!found)
    form.notes.push_back(fmt::format("has its largest {} everywhere, as no expression fits", key));
}

void set_type(StepTemplate& form, const Run& run, std::string_view key, int type,
              StepTemplate::Source source) {
  if (Datatypes::is_predefined(type))
    return form.step->set(key, run.types.structure_of(type).layout.value().element.name);
  form.sources.push_back(source);
  form.step->set(key, fmt::format("${}", form.sources.size()));
}

void set_call_variant(Step& step, const CallValues& call) {
  const auto set = [&](std::string_view key, const char* value) {
    if (step.op->find(key) != nullptr) step.set(key, value);
  };
  if (call.function.form != api::Form::blocking)
    set("mode", call.function.form == api::Form::persistent ? "persistent" : "nonblocking");
  if (call.function.is_wide) set("wide", "yes");
  for (const Arg buffer : {Arg::buffer, Arg::send_buffer, Arg::receive_buffer, Arg::base}) {
    if (call.one(buffer) == trace::script::is_from_alloc_mem) set("memory", "alloc_mem");
  }
}

void set_hints(StepTemplate& form, std::int64_t bits) {
  const Parameter* const parameter = form.step->op->find("info");
  std::vector<std::string> kept;
  for (std::size_t k = 0; k < trace::script::hints.size() && parameter != nullptr; ++k) {
    const std::string_view name = trace::script::hints.at(k).case_name;
    if ((bits >> k & 1) == 0 || std::ranges::count(parameter->choices, name) == 0) continue;
    kept.emplace_back(name);
    bits ^= std::int64_t{1} << k;
  }
  if (!kept.empty()) form.step->set_words("info", kept);
  if (bits != 0) form.notes.emplace_back("lacks info keys that a case does not have");
}

void set_reduction(Step& step, const Action& action) {
  const std::int64_t op = action.given->one(Arg::op);
  const bool is_predefined = op > 0 && op < api::op_count;
  const auto found =
      std::ranges::find(reductions(), is_predefined ? api::name_of(static_cast<api::Op>(op)) : "?",
                        &Reduction::mpi_name);
  const std::string_view name = found != reductions().end() ? found->name
                                : action.commutes           ? "user_sum"
                                                            : "user_ordered";
  if (std::ranges::count(step.op->find("op")->choices, name) > 0) step.set("op", std::string(name));
}

std::int64_t bounded(std::int64_t count) {
  return std::clamp<std::int64_t>(count, 0, limits::buffer_bytes);
}

}  // namespace mpirepro::record

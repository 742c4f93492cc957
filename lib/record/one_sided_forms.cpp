// The steps for windows, their synchronisation and their accesses. A window of a case is an array
// of cells of one type, so it gets the type that most of its accesses have. The regions of a
// dynamic window that are accessed become one array, in which they follow each other.
#include <algorithm>

#include "record/forms.h"
#include "support/text.h"

namespace mpirepro::record {
namespace {

unsigned cell_of(const Group& window) {
  if (!window.accesses.empty())
    return std::ranges::max_element(window.accesses, {},
                                    [](const auto& entry) { return entry.second; })
        ->first;
  const std::int64_t unit = window.units.empty() ? 1 : window.units[0];
  return unit == 4   ? api::element_for(api::Group::c_integer, 4)
         : unit == 8 ? api::element_for(api::Group::floating, 8)
                     : byte_element();
}

std::int64_t cells_for(std::int64_t bytes, std::int64_t cell_bytes) {
  return (bounded(bytes) + cell_bytes - 1) / cell_bytes;
}

/// The cell at which an access begins. Empty if it begins within one, or in no attached memory.
std::optional<std::int64_t> first_cell(const Run& run, const Action& access) {
  const Group& window = run.group(access.group);
  const std::int64_t target = access.given->one(Arg::destination);
  if (target < 0) return 0;
  const std::int64_t cell_bytes = case_element(cell_of(window))->bytes;
  const std::int64_t displacement = access.given->one(Arg::displacement);
  const auto in_cells = [&](std::int64_t bytes) {
    return bytes % cell_bytes == 0 ? std::optional(bytes / cell_bytes) : std::nullopt;
  };
  if (!window.is_dynamic)
    return in_cells(
        bounded(displacement) *
        std::min<std::int64_t>(window.units.at(static_cast<std::size_t>(target)), INT32_MAX / 4));
  const auto* const found =
      region_at(window.reached.at(static_cast<std::size_t>(target)), displacement);
  if (found == nullptr) return std::nullopt;
  return in_cells(found->second.first_cell * cell_bytes + bounded(displacement - found->first));
}

/// The first cell of rank 0, and the stride. Empty unless the accesses lie in such a row.
std::optional<std::pair<std::int64_t, std::int64_t>> row_of(const Run& run,
                                                            const Actions& accesses) {
  std::vector<std::pair<std::int64_t, std::int64_t>> points;  // the origin and its cell
  for (const Action* access : accesses) {
    if (access->given->one(Arg::destination) >= 0)
      points.emplace_back(access->member, first_cell(run, *access).value_or(-1));
  }
  if (points.empty()) return std::pair(0, 0);
  const auto other = std::ranges::find_if(
      points, [&](const auto& point) { return point.first != points[0].first; });
  const std::int64_t stride =
      other == points.end() ? 0
                            : (other->second - points[0].second) / (other->first - points[0].first);
  const std::int64_t at = points[0].second - stride * points[0].first;
  const bool fits = at >= 0 && stride >= 0 && std::ranges::all_of(points, [&](const auto& point) {
                      return point.second == at + stride * point.first;
                    });
  return fits ? std::optional(std::pair(at, stride)) : std::nullopt;
}

/// Gives every rank of the calls' windows a target, which is -1 for those that make no call.
void set_targets(StepTemplate& form, const Run& run, const Actions& parts) {
  std::map<int, Values> targets;  // by window
  for (const Action* part : parts) {
    Values& own =
        targets.try_emplace(part->group, run.group(part->group).ranks.size(), -1).first->second;
    own.at(static_cast<std::size_t>(part->member)) =
        part->given->one(part->given->either(Arg::destination, Arg::integer));
  }
  std::vector<Sample> samples;
  for (const auto& [window, own] : targets) {
    for (int member = 0; member < std::ssize(own); ++member)
      samples.push_back(
          sample_of(run.group(window), member,
                    std::max<std::int64_t>(own[static_cast<std::size_t>(member)], -1)));
  }
  fit_into(form, "target", samples);
}

void set_assertions(Step& step, std::int64_t bits) {
  std::vector<std::string> words;
  for (std::size_t k = 0; k < trace::script::assertions.size(); ++k) {
    if ((bits >> k & 1) != 0) words.emplace_back(trace::script::assertions.at(k));
  }
  step.set_words("assert", words);
}

/// The groups of a post or a start, as a condition on `peer`.
void set_peers(StepTemplate& form, const Run& run, const Actions& parts, std::string_view key) {
  std::size_t most = 0;
  for (const Action* part : parts) most = std::max(most, part->given->all(Arg::group).size());
  const auto is_everyone = [&](const Action* part) {
    return std::ssize(part->given->all(Arg::group)) == run.group(part->group).size();
  };
  if (std::ranges::all_of(parts, is_everyone)) return;
  std::vector<Expr> terms;
  for (std::size_t k = 0; k < most; ++k) {
    std::vector<Sample> samples;
    for (const Action* part : parts) {
      const Group& window = run.group(part->group);
      const auto ranks = part->given->all(Arg::group);
      samples.push_back(sample_of(
          window, part->member,
          k < ranks.size() ? std::ranges::find(window.ranks, ranks[k]) - window.ranks.begin()
                           : -1));
    }
    terms.push_back(equal(Symbol::peer, fit_for(*form.step, key, samples).value_or(-1)));
  }
  // In pairs, so that a large group does not nest too deep.
  while (terms.size() > 1) {
    std::vector<Expr> joined;
    for (std::size_t k = 0; k < terms.size(); k += 2)
      joined.push_back(k + 1 < terms.size() ? fold(Expr::Kind::logical_or, {terms[k], terms[k + 1]})
                                            : terms[k]);
    terms = std::move(joined);
  }
  form.step->set(key, terms.empty() ? Expr(0) : terms[0]);
}

StepTemplate epoch_form(const Run& run, const Actions& parts) {
  const CallValues& call = *parts[0]->given;
  const api::Call& row = call.row();
  const std::string name = row.is(api::Window::query_shared) ? "shared_query"
                           : row.is(api::Epoch::wait)
                               ? "win_wait"
                               : replace_all(lower_case(std::string(row.name)), "_local", "");
  StepTemplate form{Step(name, "$0")};
  Step& step = *form.step;
  if (step.op->find("target") != nullptr) set_targets(form, run, parts);
  if (row.is(api::Epoch::flush_local)) step.set("local", "yes");
  if (row.is(api::Epoch::wait) && row.has(api::trait::polls)) step.set("test", "yes");
  if (call.one(Arg::lock_kind) != 0) step.set("kind", "exclusive");
  if (call.has(Arg::group)) set_peers(form, run, parts, row.is(api::Epoch::post) ? "from" : "to");
  if (!call.has(Arg::assertion)) return form;
  std::int64_t shared = call.one(Arg::assertion);
  for (const Action* part : parts) shared &= part->given->one(Arg::assertion);
  set_assertions(step, shared);
  if (std::ranges::any_of(
          parts, [&](const Action* part) { return part->given->one(Arg::assertion) != shared; }))
    form.notes.emplace_back("has only the assertions that all ranks make");
  return form;
}

StepTemplate access_form(const Run& run, const Actions& parts) {
  const Action& first = *parts[0];
  const CallValues& call = *first.given;
  const unsigned cell = cell_of(run.group(first.group));
  const auto row = row_of(run, parts);
  if (!row) return {std::nullopt, {}, {" that does not begin at a cell of its window"}};
  StepTemplate form{Step(lower_case(std::string(call.row().name)), "$0")};
  Step& step = *form.step;
  step.set("sync", "open");
  step.set("at", Expr(row->first));
  step.set("stride", Expr(row->second));
  set_call_variant(step, call);
  set_targets(form, run, parts);
  if (std::ranges::any_of(
          parts, [](const Action* part) { return part->given->one(Arg::destination) < 0; }))
    step.set("null", "yes");
  if (call.has(Arg::op)) set_reduction(step, first);
  const Action::Slot origin = step.op->has(trait::fetches) ? Action::received : Action::sent;
  const Structure& at_origin = run.types.structure_of(first.types.at(origin));
  const Structure& at_target = run.types.structure_of(first.types[Action::at_target]);
  const bool is_of_cells = at_origin.layout && at_target.layout &&
                           same_signature(*at_origin.layout, *at_target.layout) &&
                           at_target.layout->element.name == case_element(cell)->name;
  if (step.op->find("count") == nullptr)
    return is_of_cells ? form
                       : StepTemplate{std::nullopt, {}, {" of another type than its window's"}};
  const std::int64_t count =
      bounded(call.one(origin == Action::sent ? Arg::send_count : Arg::receive_count));
  if (is_of_cells) {
    step.set("count", Expr(count));
    if (at_origin.step) set_type(form, run, "type", first.types.at(origin), {0, origin});
    if (at_target.step)
      set_type(form, run, "targettype", first.types[Action::at_target], {0, Action::at_target});
    return form;
  }
  if (call.has(Arg::op) && at_target.element != cell)
    return {std::nullopt, {}, {" of another type than its window's"}};
  step.set("count", Expr(count * std::min<std::int64_t>(at_origin.bytes, INT32_MAX / 4) /
                         run.types.structure_of(static_cast<int>(cell)).bytes));
  form.notes.emplace_back(note_on_flattening);
  return form;
}

StepTemplate attachment_form(const Run& run, const Actions& parts) {
  StepTemplate form{Step("attach", "$0")};
  std::vector<Sample> cells;
  for (const Action* part : parts) {
    const Group& window = run.group(part->group);
    cells.push_back(
        sample_of(window, part->member,
                  cells_for(part->given->one(Arg::bytes), case_element(cell_of(window))->bytes)));
  }
  fit_into(form, "count", cells);
  set_call_variant(*form.step, *parts[0]->given);
  return form;
}

}  // namespace

StepTemplate window_form(const Run& run, const Actions& parts) {
  using enum api::Window;
  const CallValues& call = *parts[0]->given;
  const api::Call& row = call.row();
  const int made = std::ranges::max(parts, {}, &Action::made)->made;
  const Group unmade{.units = {call.one(Arg::unit)}};
  const Group& window = made >= 0 ? run.group(made) : unmade;
  const Element& cell = *case_element(cell_of(window));
  StepTemplate form{Step(row.is(create)            ? "create"
                         : row.is(allocate)        ? "allocate"
                         : row.is(allocate_shared) ? "shared"
                                                   : "dynamic",
                         "$0")};
  Step& step = *form.step;
  step.set("type", cell.name);
  set_hints(form, call.one(Arg::info));
  if (row.is(create_dynamic) && window.accesses.empty()) {
    step.set("bare", "yes");
    return form;
  }
  const bool is_bytewise = call.one(Arg::unit) == 1 && cell.bytes > 1;
  if (is_bytewise) step.set("bytewise", "yes");
  std::vector<Sample> sizes;
  bool is_exact = true;
  for (const Action* part : parts) {
    set_call_variant(step, *part->given);
    const Regions whole = {{0, {part->given->one(Arg::bytes)}}};
    const Regions& regions =
        window.is_dynamic ? window.reached.at(static_cast<std::size_t>(part->member)) : whole;
    std::int64_t cells = 0;
    for (const auto& [address, region] : regions) cells += cells_for(region.bytes, cell.bytes);
    sizes.push_back(sample_of(run.group(part->group), part->member, cells));
    is_exact =
        is_exact && regions.size() == 1 && regions.begin()->second.bytes % cell.bytes == 0 &&
        (row.is(create_dynamic) || part->given->one(Arg::unit) == (is_bytewise ? 1 : cell.bytes));
  }
  fit_into(form, "count", sizes);
  if (!is_exact)
    form.notes.emplace_back("has its memory as one array of whole cells, with a cell as its unit");
  return form;
}

StepTemplate one_sided_form(const Run& run, const Actions& parts) {
  const Action::Kind kind = parts[0]->kind;
  return (kind == Action::Kind::access   ? access_form
          : kind == Action::Kind::attach ? attachment_form
                                         : epoch_form)(run, parts);
}

Values grouping_key(const Run& run, const Action& action) {
  const CallValues& call = *action.given;
  Values key = {run.group(action.group).thing, call.row().id, static_cast<int>(call.function.form),
                call.function.is_wide ? 1 : 0};
  for (const Arg role :
       {Arg::assertion, Arg::lock_kind, Arg::op, Arg::send_count, Arg::receive_count})
    key.push_back(call.one(role));
  for (const int type : action.types) key.push_back(run.types[type].structure);
  // The groups of a post or a start cannot go by the world's ranks, so each window has its own
  // step.
  if (call.has(Arg::group) || action.kind == Action::Kind::attach) key.push_back(action.group);
  return key;
}

bool lie_in_a_row(const Run& run, const Actions& accesses) {
  return row_of(run, accesses).has_value();
}

bool is_window_memory(const Run& run, const Action& attachment) {
  const Regions& reached =
      run.group(attachment.group).reached.at(static_cast<std::size_t>(attachment.member));
  const auto found = reached.find(attachment.given->all(Arg::base)[1]);
  return found != reached.end() && found->second.bytes == attachment.given->one(Arg::bytes);
}

void lay_out_regions(Group& window, int member) {
  const std::int64_t cell_bytes = case_element(cell_of(window))->bytes;
  std::int64_t cells = 0;
  for (auto& [address, region] : window.reached.at(static_cast<std::size_t>(member))) {
    region.first_cell = cells;
    cells += cells_for(region.bytes, cell_bytes);
  }
}

}  // namespace mpirepro::record

// Each constructor of MPI has a step of the same shape. A datatype that a case cannot have, such as
// one that overlaps itself or has too many blocks, becomes a contiguous run of its data.
#include "record/datatypes.h"

#include <fmt/format.h>

#include <algorithm>

#include "case/limits.h"

namespace mpirepro::record {
namespace {

using api::Arg;

const Operation& constructor_for(std::string_view function) {
  static const std::map<std::string_view, std::string_view> others = {
      {"Type_create_resized", "hresized"},
      {"Type_create_struct", "hstruct"},
      {"Type_struct", "hstruct"},
      {"Type_hvector", "hvector"},
      {"Type_hindexed", "hindexed"}};
  if (const auto other = others.find(function); other != others.end())
    return *find_operation(other->second);
  const auto op = std::ranges::find(operations(), function, &Operation::function);
  if (op == operations().end())
    throw std::logic_error(fmt::format("no step makes a datatype with MPI_{}", function));
  return *op;
}

/// Without its bases. Throws std::invalid_argument if an argument is beyond the step's limits.
Step constructor_step(const CallValues& call) {
  Step step(constructor_for(call.row().name).name);
  const auto set = [&](std::string_view key, std::int64_t value) {
    if (!step.op->find(key)->range.holds(value)) throw std::invalid_argument("out of range");
    step.set(key, Expr(value));
  };
  const auto set_list = [&](std::string_view key, std::span<const std::int64_t> values) {
    if (values.empty() || std::ssize(values) > limits::list_entries)
      throw std::invalid_argument("too many entries");
    step.set(key, list_of(values));
  };
  const bool in_bytes = call.has(Arg::addresses);
  if (step.op->find("count") != nullptr) set("count", call.one(Arg::amount));
  if (step.op->find("length") != nullptr)
    set("length", call.one(Arg::amount, step.op->find("count") != nullptr ? 1 : 0));
  if (step.op->find("stride") != nullptr)
    set("stride", call.one(call.either(Arg::address, Arg::integer)));
  if (step.op->find("lengths") != nullptr) set_list("lengths", call.entries(Arg::numbers));
  if (step.op->find("displs") != nullptr)
    set_list("displs",
             in_bytes ? call.entries(Arg::addresses)
                      : call.entries(Arg::numbers, step.op->find("lengths") != nullptr ? 1 : 0));
  if (step.is("hresized")) {
    set("lb", call.one(Arg::address));
    set("extent", call.one(Arg::address, 1));
  }
  if (step.op->find("sizes") != nullptr) {
    set_list("sizes", call.entries(Arg::numbers));
    step.set("order", call.one(Arg::array_order) == 0 ? "c" : "fortran");
  }
  if (step.is("subarray")) {
    set_list("subsizes", call.entries(Arg::numbers, 1));
    set_list("starts", call.entries(Arg::numbers, 2));
  }
  if (step.is("darray")) {
    Values blocks;
    for (const std::int64_t block : call.entries(Arg::integers))
      blocks.push_back(std::max<std::int64_t>(block, 0));
    set_list("blocks", blocks);
    set_list("spread", call.entries(Arg::distributions));
    set_list("grid", call.entries(Arg::integers, 1));
    set("position", call.one(Arg::integer, 1));
  }
  // MPI_UNDEFINED is negative.
  int nth = 0;
  for (const std::string_view key : {"precision", "range"}) {
    if (step.op->find(key) != nullptr)
      set(key, std::max<std::int64_t>(call.one(Arg::integer, nth++), -1));
  }
  if (call.function.is_wide) step.set("wide", "yes");
  return step;
}

unsigned element_named(const std::string& name) {
  const auto found = std::ranges::find(api::elements(), name, &api::Element::case_name);
  return found != api::elements().end() ? static_cast<unsigned>(found - api::elements().begin())
                                        : byte_element();
}

}  // namespace

unsigned byte_element() { return api::element_for(api::Group::byte, 1); }

const Element* case_element(unsigned element) {
  return element < api::elements().size() ? find_predefined_type(api::elements()[element].case_name)
                                          : nullptr;
}

Expr list_of(std::span<const std::int64_t> numbers) {
  return {Expr::Kind::list, {numbers.begin(), numbers.end()}};
}

Datatypes::Datatypes() {
  for (unsigned number = 0; number < trace::script::first_handle; ++number) {
    types_.push_back({static_cast<int>(number)});
    Structure& structure = structures_.emplace_back(Structure{.element = byte_element()});
    if (number < api::elements().size())
      structure.bytes = static_cast<std::int64_t>(api::elements()[number].bytes());
    if (const Element* const element = case_element(number)) {
      structure.layout = Layout{.element = *element};
      structure.element = number;
    }
  }
}

Structure Datatypes::describe(const CallValues& call, const std::vector<int>& bases,
                              std::int64_t bytes) const {
  Structure made{.element = bases.empty() ? byte_element() : structure_of(bases[0]).element,
                 .bytes = bytes};
  std::vector<const Layout*> layouts;
  std::vector<std::string> names;
  int derived = 0;
  for (const int base : bases) {
    const Structure& part = structure_of(base);
    if (part.element != made.element) made.element = byte_element();
    if (part.layout) layouts.push_back(&*part.layout);
    names.push_back(!is_predefined(base) ? fmt::format("${}", ++derived)
                    : part.layout        ? part.layout->element.name
                                         : "");
  }
  try {
    if (layouts.size() != bases.size()) throw std::invalid_argument("a base is unknown");
    Step step = constructor_step(call);
    if (step.is("hstruct")) {
      step.set_words("types", names);
      made.layout = derive_struct_layout(step, layouts);
    } else {
      step.subject = names.empty() ? "" : names[0];
      made.layout = derive_layout(step, layouts.empty() ? nullptr : layouts[0]);
    }
    if (bases.empty()) made.element = element_named(made.layout->element.name);
    made.step = std::move(step);
    return made;
  } catch (const std::invalid_argument&) {
    made.is_flattened = true;
  }
  const Structure& unit = structure_of(static_cast<int>(made.element));
  Step flat("contiguous", unit.layout->element.name);
  flat.set("count", Expr(bytes / unit.bytes));
  if (Interval(0, limits::buffer_bytes / 2).holds(bytes)) {
    made.layout = derive_layout(flat, &*unit.layout);
    made.step = std::move(flat);
  }
  return made;
}

int Datatypes::add(const CallValues& call, const std::vector<int>& bases, std::int64_t bytes) {
  std::pair<std::vector<Values>, std::vector<int>> key = {
      {}, {call.row().id, call.function.is_wide ? 1 : 0}};
  for (std::size_t k = 0; k < call.function.args.count; ++k) {
    const Arg role = call.function.args.roles.at(k);
    if (role != Arg::old_type && role != Arg::types) key.first.push_back(call.values[k]);
  }
  for (const int base : bases) key.second.push_back((*this)[base].structure);
  const auto [known, is_new] =
      known_.try_emplace(std::move(key), static_cast<int>(structures_.size()));
  if (is_new) structures_.push_back(describe(call, bases, bytes));
  Datatype type{known->second,
                {},
                call.row().is(api::Type::make_committed) &&
                    (bases.empty() || (*this)[bases[0]].is_committed)};
  if (!structures_[static_cast<std::size_t>(type.structure)].is_flattened)
    std::ranges::copy_if(bases, std::back_inserter(type.bases),
                         [](int base) { return !is_predefined(base); });
  types_.push_back(std::move(type));
  return static_cast<int>(types_.size()) - 1;
}

}  // namespace mpirepro::record

// Lowers the making and freeing of datatypes.
#include "model/datatypes.h"

#include <fmt/format.h>

#include <algorithm>

namespace mpirepro::plan {
namespace {

/// An array of counts, or of addresses if `in_bytes`. The `_c` forms take both as MPI_Count.
Expr argument_array(Builder& b, Block& to, const std::string& name, const std::vector<Expr>& values,
                    bool in_bytes = false) {
  const char* const narrow = in_bytes ? "aint" : "int";
  return read(b.array_of(to, name, b.facts->step->flag("wide") ? "count" : narrow, values));
}

void lower_struct(Builder& b, Block& to, Id handle) {
  const Element& element = b.facts->declared->layout.element;
  std::vector<Expr> offsets;
  std::vector<Expr> types;
  for (const Member& member : element.members) {
    offsets.emplace_back(member.offset);
    types.push_back(b.constant(member.mpi_name));
  }
  const Id members = b.declare_handle(to, "members", "MPI_Datatype");
  Builder::call(
      to, b.sized("Type_create_struct"),
      {std::ssize(types), argument_array(b, to, "lengths", std::vector<Expr>(types.size(), 1)),
       argument_array(b, to, "offsets", offsets, true),
       read(b.array_of(to, "types", "MPI_Datatype", types)), address(members)});
  // MPI leaves a struct's trailing padding to the implementation.
  Builder::call(to, b.sized("Type_create_resized"),
                {read(members), 0, b.size_of(element), address(handle)});
  Builder::call(to, "Type_free", {address(members)});
}

Expr array_order(Builder& b) {
  return b.constant(b.facts->step->word("order") == "c" ? "MPI_ORDER_C" : "MPI_ORDER_FORTRAN");
}

std::vector<Expr> darray_arguments(Builder& b, Block& to) {
  constexpr std::array<std::string_view, 3> spread_names = {
      "MPI_DISTRIBUTE_NONE", "MPI_DISTRIBUTE_BLOCK", "MPI_DISTRIBUTE_CYCLIC"};
  const Step& step = *b.facts->step;
  const auto& grid = step.expr("grid").args;
  Expr processes = 1;
  for (const Expr& size : grid) processes = processes * size;
  std::vector<Expr> spread;
  for (const Expr& kind : step.expr("spread").args)
    spread.push_back(b.constant(spread_names.at(static_cast<std::size_t>(kind.value))));
  std::vector<Expr> blocks;
  for (const Expr& block : step.expr("blocks").args)
    blocks.push_back(block.is(0) ? b.constant("MPI_DISTRIBUTE_DFLT_DARG") : block);
  return {processes,
          step.expr("position"),
          std::ssize(grid),
          argument_array(b, to, "sizes", step.expr("sizes").args),
          read(b.array_of(to, "spread", "int", spread)),
          read(b.array_of(to, "blocks", "int", blocks)),
          read(b.array_of(to, "grid", "int", grid)),
          array_order(b)};
}

/// The arguments that come before the base, which is the last input of these constructors.
std::vector<Expr> shape_arguments(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  const auto list = [&](const char* key) {
    return argument_array(b, to, key, step.expr(key).args);
  };
  if (step.is("type_dup")) return {};
  if (step.is("contiguous")) return {step.expr("count")};
  if (step.is("vector") || step.is("hvector"))
    return {step.expr("count"), step.expr("length"), step.expr("stride")};
  if (step.is("darray")) return darray_arguments(b, to);
  if (step.is("subarray")) {
    return {std::ssize(step.expr("sizes").args), list("sizes"), list("subsizes"), list("starts"),
            array_order(b)};
  }
  const auto& displs = step.expr("displs").args;
  const bool in_bytes = !step.is("indexed") && !step.is("indexed_block");
  return {std::ssize(displs),
          step.op->find("length") != nullptr ? step.expr("length") : list("lengths"),
          argument_array(b, to, in_bytes ? "offsets" : "starts", displs, in_bytes)};
}

std::vector<Expr> constructor_arguments(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  std::vector<Expr> args;
  if (b.facts->declared->layout.depth == 0) {
    for (const std::string_view key : {"precision", "range"}) {
      if (step.op->find(key) != nullptr)
        args.push_back(step.number(key) < 0 ? b.constant("MPI_UNDEFINED") : step.expr(key));
    }
  } else if (step.is("resized") || step.is("hresized")) {
    const std::int64_t unit = step.is("resized") ? b.facts->subject->layout.element.bytes : 1;
    args = {b.datatype(b.facts->subject), step.number("lb") * unit, step.number("extent") * unit};
  } else if (step.is("hstruct")) {
    args = shape_arguments(b, to);
    std::vector<Expr> types;
    for (const Object* member : b.facts->named.at("types")) types.push_back(b.datatype(member));
    args.push_back(read(b.array_of(to, "types", "MPI_Datatype", types)));
  } else {
    args = shape_arguments(b, to);
    args.push_back(b.datatype(b.facts->subject));
  }
  return args;
}

void require_size(Builder& b, Block& to, const Expr& handle, const Element& element,
                  const Expr& exists) {
  const Id bytes = b.declare(to, element.name + "_bytes", 0);
  Block ask;
  Builder::call(ask, "Type_size", {handle, address(bytes)});
  when(to, exists, std::move(ask));
  to.emplace_back(
      Require{equal(read(bytes), element.bytes),
              fmt::format("the case needs an MPI whose {} has {} bytes",
                          element.mpi_name.empty() ? element.name : std::string(element.mpi_name),
                          element.bytes),
              "use another type or another MPI"});
}

}  // namespace

void require_optional_types(Builder& b, Block& to) {
  std::set<std::string> used;
  for (const Object& object : b.analysis.objects) {
    if (object.space != Space::type) continue;
    if (object.step == nullptr) {
      used.insert(object.name);
    } else if (object.layout.depth == 0) {
      used.insert("integer");  // an MPI that lacks it knows nothing of Fortran's kinds
    } else if (object.step->is("struct")) {
      for (const std::string& member : object.step->words("members")) used.insert(member);
    }
  }
  std::vector<const Element*> optional;
  for (const std::string& name : used) {
    const Element* element = find_predefined_type(name);
    if (element != nullptr && element->is_optional) optional.push_back(element);
  }
  // Open MPI without Fortran still gives MPI_2REAL a size, but cannot reduce it. So MPI_REAL is
  // checked too, whose size reveals such a build.
  for (const Element& element : predefined_types()) {
    const auto needs_it = [&](const Element* whole) { return whole->is_made_of(element); };
    if (!element.is_optional || std::ranges::none_of(optional, needs_it)) continue;
    const Expr handle = b.constant(element.mpi_name);
    require_size(b, to, handle, element, unequal(handle, b.constant("MPI_DATATYPE_NULL")));
  }
}

void lower_datatype(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  const Layout& layout = b.facts->declared->layout;
  const Id handle = b.declare_handle(to, step.name + "_type", "MPI_Datatype");
  b.datatypes[b.facts->declared] = read(handle);
  if (step.is("struct")) {
    lower_struct(b, to, handle);
  } else {
    std::vector<Expr> args = constructor_arguments(b, to);
    args.push_back(address(handle));
    Builder::call(to, b.sized(step.op->function), std::move(args));
  }
  if (layout.depth == 0) {
    require_size(b, to, read(handle), layout.element, 1);
  } else if (!step.flag("uncommitted")) {
    Builder::call(to, "Type_commit", {address(handle)});
  }
}

void lower_datatype_free(Builder& b, Block& to, const Object& object) {
  if (object.layout.depth > 0) Builder::call(to, "Type_free", {address(b.datatype(&object).value)});
}

}  // namespace mpirepro::plan

// Lowers the making and freeing of communicators and datatypes.
#include "model/builder.h"

namespace mpirepro::plan {
namespace {

void lower_split(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Step& step = *b.facts->step;
  const Communicator parent = comm;
  Builder::call(to, "Comm_split",
                {parent.handle, Builder::on_rank(step.expr("by"), parent, parent.rank),
                 Builder::on_rank(step.expr("key"), parent, parent.rank), address(handle)});
  std::vector<std::optional<std::int64_t>> ranks(static_cast<std::size_t>(b.plan.ranks));
  auto sizes = ranks;
  Interval size_range(b.plan.ranks, 1);
  for (const auto& group : comm.partition->groups) {
    std::int64_t rank = 0;
    for (const int member : group) {
      ranks[static_cast<std::size_t>(member)] = rank++;
      sizes[static_cast<std::size_t>(member)] = std::ssize(group);
    }
    size_range = {std::min(size_range.low, rank), std::max(size_range.high, rank)};
  }
  size_range.low = std::min(size_range.low, size_range.high);
  const Id rank = b.declare(to, step.name + "_rank", std::nullopt, {0, size_range.high - 1});
  const Id size = b.declare(to, step.name + "_size", std::nullopt, size_range);
  Builder::call(to, "Comm_rank", {read(handle), address(rank)});
  Builder::call(to, "Comm_size", {read(handle), address(size)});
  const Layout one{.element = *find_predefined_type("int")};
  b.expect_result(to, {{.id = rank}, one, 0, 1}, everywhere(Builder::by_world_rank(ranks)));
  b.expect_result(to, {{.id = size}, one, 0, 1}, everywhere(Builder::by_world_rank(sizes)));
  comm.rank = read(rank);
  comm.size = read(size);
}

std::function<Expr(const Expr&)> entries_of(Id array) {
  return [array](const Expr& block) { return load(array, block); };
}

void lower_cart(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Step& step = *b.facts->step;
  std::vector<Expr> dims;
  for (const Expr& dim : step.expr("dims").args) dims.push_back(Builder::on_rank(dim, comm, 0));
  std::vector<Expr> periodic(dims.size());
  std::vector<Expr> sources(2 * dims.size());
  Expr stride = 1;
  for (std::size_t d = dims.size(); d-- > 0; stride = stride * dims[d]) {
    if (step.args.contains("periodic")) periodic[d] = substitute(step.expr("periodic").args[d], {});
    const Expr coordinate = comm.rank / stride % dims[d];
    const Expr across = (dims[d] - 1) * stride;
    sources[2 * d] = choose(equal(coordinate, 0), choose(periodic[d], comm.rank + across, -1),
                            comm.rank - stride);
    sources[2 * d + 1] = choose(equal(coordinate, dims[d] - 1),
                                choose(periodic[d], comm.rank - across, -1), comm.rank + stride);
  }
  Builder::call(to, "Cart_create",
                {comm.handle, std::ssize(dims), read(b.array_of(to, "dims", "int", dims)),
                 read(b.array_of(to, "periods", "int", periodic)), 0, address(handle)});
  // MPI 4.0, section 8.6: the block sent in one direction arrives as that from the other.
  const auto opposite = [](const Expr& block) { return fold(Expr::Kind::bit_xor, {block, 1}); };
  const auto degree = std::ssize(sources);
  comm.neighbors = {degree,   degree,
                    degree,   entries_of(b.array_of(to, "neighbors", "int", sources)),
                    opposite, std::identity()};
}

void lower_graph(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Step& step = *b.facts->step;
  const auto& offsets = step.expr("offsets").args;
  const auto most = std::ssize(offsets);
  struct Ends {
    Expr degree;
    Id ranks;
    std::function<Expr(const Expr&)> edge;
  };
  const auto ends = [&](const std::string& name, std::int64_t direction) -> Ends {
    const Id ranks = b.array(to, name, "int", most);
    const Id edges = b.array(to, name + "_edges", "int", most);
    const Id degree = b.declare(to, name + "_count", 0, {0, most});
    for (std::int64_t edge = 0; edge < most; ++edge) {
      const std::int64_t distance =
          direction * substitute(offsets[static_cast<std::size_t>(edge)], {}).value;
      const Expr peer = comm.rank + distance;
      if (!step.flag("open")) {
        b.store(to, ranks, edge, (distance < 0 ? peer % comm.size + comm.size : peer) % comm.size);
        continue;
      }
      Block add;
      b.store(add, ranks, read(degree), peer);
      b.store(add, edges, read(degree), edge);
      add.emplace_back(Assign{degree, read(degree) + 1});
      when(to, distance < 0 ? at_least(peer, 0) : less(peer, comm.size), std::move(add));
    }
    if (step.flag("open")) return {read(degree), ranks, entries_of(edges)};
    return {most, ranks, std::identity()};
  };
  const Ends in = ends("sources", -1);
  const Ends out = ends("targets", 1);
  const Expr unweighted = b.constant("MPI_UNWEIGHTED");
  Builder::call(to, step.op->function,
                {comm.handle, in.degree, read(in.ranks), unweighted, out.degree, read(out.ranks),
                 unweighted, b.constant("MPI_INFO_NULL"), 0, address(handle)});
  comm.neighbors = {in.degree, out.degree, most, entries_of(in.ranks), in.edge, out.edge};
}

void lower_communicator(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  Communicator comm = b.communicator(b.facts->subject);
  comm.partition = b.facts->declared->partition.get();
  const Id handle = b.declare_handle(to, step.name + "_comm", "MPI_Comm");
  if (step.is("dup")) Builder::call(to, "Comm_dup", {comm.handle, address(handle)});
  if (step.is("split")) lower_split(b, to, comm, handle);
  if (step.is("cart")) lower_cart(b, to, comm, handle);
  if (step.is("graph")) lower_graph(b, to, comm, handle);
  comm.handle = read(handle);
  b.communicators[b.facts->declared] = comm;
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
  Builder::call(to, "Type_create_struct",
                {std::ssize(types),
                 read(b.array_of(to, "lengths", "int", std::vector<Expr>(types.size(), 1))),
                 read(b.array_of(to, "offsets", "aint", offsets)),
                 read(b.array_of(to, "types", "MPI_Datatype", types)), address(members)});
  // MPI leaves a struct's trailing padding to the implementation.
  Builder::call(to, "Type_create_resized", {read(members), 0, b.size_of(element), address(handle)});
  Builder::call(to, "Type_free", {address(members)});
}

void lower_datatype(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  const Id handle = b.declare_handle(to, step.name + "_type", "MPI_Datatype");
  b.datatypes[b.facts->declared] = read(handle);
  if (step.is("struct")) {
    lower_struct(b, to, handle);
  } else {
    const Expr base = b.datatype(b.facts->subject);
    std::vector<Expr> args;
    if (step.is("contiguous")) args = {step.expr("count"), base};
    if (step.is("vector"))
      args = {step.expr("count"), step.expr("length"), step.expr("stride"), base};
    if (step.is("indexed")) {
      const auto& lengths = step.expr("lengths").args;
      args = {std::ssize(lengths), read(b.array_of(to, "lengths", "int", lengths)),
              read(b.array_of(to, "starts", "int", step.expr("displs").args)), base};
    }
    if (step.is("resized")) {
      const std::int64_t bytes = b.facts->subject->layout.element.bytes;
      args = {base, step.number("lb") * bytes, step.number("extent") * bytes};
    }
    args.push_back(address(handle));
    Builder::call(to, step.op->function, std::move(args));
  }
  Builder::call(to, "Type_commit", {address(handle)});
}

}  // namespace

void lower_declaration(Builder& b, Block& to) {
  const Space space = b.facts->declared->space;
  (space == Space::comm  ? lower_communicator
   : space == Space::win ? lower_window
                         : lower_datatype)(b, to);
}

void lower_free(Builder& b, Block& to, const Object& object, int position) {
  if (object.space == Space::win) return lower_window_free(b, to, object, position);
  if (object.space == Space::comm)
    return Builder::call(to, "Comm_free", {address(b.communicator(&object).handle.value)});
  Builder::call(to, "Type_free", {address(b.datatype(&object).value)});
}

}  // namespace mpirepro::plan

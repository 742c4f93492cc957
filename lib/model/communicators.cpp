// Lowers the making of communicators.
#include <fmt/format.h>

#include <algorithm>

#include "case/grouping.h"
#include "model/by_rank.h"
#include "model/constructors.h"

namespace mpirepro::plan {
namespace {

/// An expression that is `value(group)` on the members of each group of the communicator.
Expr by_group(const Builder& b, const Communicator& comm,
              const std::function<std::int64_t(std::size_t group)>& value) {
  return by_member(*comm.partition, b.plan.ranks,
                   [&](std::size_t group, std::size_t) { return value(group); });
}

/// Whether this rank is one of `chosen`, given that it runs the step. Null stands for all ranks.
Expr among_runners(const Builder& b, const Runners* chosen) {
  const Runners& runners = *b.facts->runners;
  if (chosen == nullptr || *chosen == runners) return 1;
  std::vector<std::optional<std::int64_t>> values(runners.size());
  for (std::size_t rank = 0; rank < runners.size(); ++rank) {
    if (runners[rank]) values[rank] = (*chosen)[rank] ? 1 : 0;
  }
  return by_world_rank(values);
}

Expr gets_communicator(const Builder& b) {
  return among_runners(b, b.facts->declared->holders.get());
}

Interval size_range(const Partition& partition) {
  if (partition.groups.empty()) return 1;
  const auto [smallest, largest] =
      std::minmax_element(partition.groups.begin(), partition.groups.end(),
                          [](const auto& x, const auto& y) { return x.size() < y.size(); });
  return {std::ssize(*smallest), std::ssize(*largest)};
}

/// Declares a variable, which the call `function` of the new communicator sets.
Id query(Builder& b, Block& to, Id handle, const std::string& what, Interval range) {
  const Id answer = b.declare(to, b.facts->step->name + "_" + what, std::nullopt, range);
  Builder::call(to, "Comm_" + what, {read(handle), address(answer)});
  return answer;
}

void find_remote_group(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Partition& partition = *comm.partition;
  const Id size = query(b, to, handle, "remote_size", size_range(partition));
  b.expect_number(to, size, by_group(b, comm, [&](std::size_t group) {
                    return std::ssize(partition.groups[partition.peers_of(group)]);
                  }));
  comm.remote_size = read(size);
  comm.side = by_group(b, comm, [&](std::size_t group) { return partition.side_of(group); });
}

/// `by` or `key` on this rank.
Expr own_value(const Builder& b, const Communicator& parent, std::string_view key) {
  return substitute(Builder::on_rank(b.facts->step->expr(key), parent, parent.rank),
                    {{Symbol::world, read(world_rank)}});
}

/// `value`, or MPI_UNDEFINED where `colour` is -1.
Expr unless_colourless(Builder& b, const Expr& colour, const Expr& value) {
  if (*b.facts->declared->holders == *b.facts->runners) return value;
  if (colour.kind == Expr::Kind::choose) {
    const auto branch = [&](std::size_t k) {
      return unless_colourless(b, colour.args[k], value == colour ? colour.args[k] : value);
    };
    return choose(colour.args[0], branch(1), branch(2));
  }
  if (b.plan.range_of(colour).value_or(-1).low >= 0) return value;
  return choose(less(colour, 0), b.constant("MPI_UNDEFINED"), value);
}

void lower_dup(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Step& step = *b.facts->step;
  std::vector<std::pair<std::string, std::string>> assertions;
  for (const std::string& word : step.words("info"))
    assertions.emplace_back("mpi_assert_" + word, "true");
  const std::string function = std::string(step.is_request() ? "Comm_idup" : "Comm_dup") +
                               (assertions.empty() ? "" : "_with_info");
  Block release;
  std::vector<Expr> args = {comm.handle};
  if (!assertions.empty()) args.push_back(b.info(to, release, assertions));
  args.push_back(address(handle));
  if (step.is_request()) {
    Parts parts;
    parts.request = b.declare_handle(to, step.name + "_request", "MPI_Request");
    args.push_back(address(parts.request));
    Builder::call(parts.complete, "Wait", {address(parts.request), b.constant("MPI_STATUS_IGNORE")},
                  function);
    b.requests[b.facts->declared] = {RequestSide{std::move(parts), "MPI_" + function}};
  }
  Builder::call(to, function, std::move(args));
  append(to, std::move(release));
}

void lower_split(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Expr colour = own_value(b, comm, "by");
  Builder::call(to, "Comm_split",
                {comm.handle, unless_colourless(b, colour, colour), own_value(b, comm, "key"),
                 address(handle)});
  locate(b, to, comm, handle);
}

Id group_of(Builder& b, Block& to, const Expr& comm, const std::string& name) {
  const Id group = b.declare_handle(to, name, "MPI_Group");
  Builder::call(to, "Comm_group", {comm, address(group)});
  return group;
}

bool spans_nodes(const Case& c) { return assumed_node(c, c.ranks - 1) > 0; }

/// Requires that all members are on the node that this rank is assumed to be on. The right number
/// of ranks could still be the wrong ones.
void require_assumed_node(Builder& b, Block& to, Id handle, Id size, const Assumption& assumed) {
  const int per_node = b.analysis.input->ranks_per_node;
  const Id own = group_of(b, to, read(handle), "node_group");
  const Id all = group_of(b, to, b.constant("MPI_COMM_WORLD"), "world_group");
  const Id p = b.counter("p", b.plan.ranks);
  const Id member = b.declare(to, "member", std::nullopt);
  Block body;
  Builder::call(body, "Group_translate_ranks",
                {read(own), 1, address(p), read(all), address(member)});
  body.emplace_back(Require{equal(read(member) / per_node, read(world_rank) / per_node),
                            assumed.need, assumed.way_out});
  to.emplace_back(Loop{p, read(size), std::move(body)});
  for (const Id group : {own, all}) Builder::call(to, "Group_free", {address(group)});
}

void lower_split_type(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Case& c = *b.analysis.input;
  Builder::call(to, "Comm_split_type",
                {comm.handle,
                 unless_colourless(b, own_value(b, comm, "by"), b.constant("MPI_COMM_TYPE_SHARED")),
                 own_value(b, comm, "key"), b.constant("MPI_INFO_NULL"), address(handle)});
  const Assumption placement{
      .of = Assumption::Of::nodes,
      .need = spans_nodes(c) ? fmt::format("split_type needs {} consecutive ranks on each node",
                                           c.ranks_per_node)
                             : "split_type needs all ranks on one node",
      .way_out = "set ranks_per_node to the placement of the launch"};
  locate(b, to, comm, handle, placement);
}

/// The groups that the ranks give to `from_group`, as lists of ranks in the parent.
struct GivenGroups {
  std::vector<std::vector<int>> lists;
  std::vector<std::optional<std::size_t>> list_of;  ///< by world rank
};

/// A rank that is no member gives the first group of its parent, or an empty one if there is none:
/// on an intercommunicator, all ranks of a side must give the same.
GivenGroups given_groups(const Builder& b) {
  GivenGroups given;
  given.list_of.resize(static_cast<std::size_t>(b.plan.ranks));
  for (const auto& parent : b.facts->subject->partition->groups) {
    auto colours = colours_of(*b.facts, parent);
    if (colours.empty()) colours[0] = {};
    for (const int member : parent) {
      const auto world = static_cast<std::size_t>(member);
      if ((*b.facts->runners)[world]) given.list_of[world] = given.lists.size();
    }
    for (auto& [colour, ranks] : colours) {
      for (const int rank : ranks) {
        given.list_of[static_cast<std::size_t>(parent[static_cast<std::size_t>(rank)])] =
            given.lists.size();
      }
      given.lists.push_back(std::move(ranks));
    }
  }
  return given;
}

void lower_from_group(Builder& b, Block& to, Communicator& comm, Id handle) {
  const GivenGroups given = given_groups(b);
  std::vector<std::optional<std::int64_t>> lengths(given.list_of.size());
  std::int64_t most = 1;
  for (std::size_t world = 0; world < lengths.size(); ++world) {
    if (const auto list = given.list_of[world]) lengths[world] = std::ssize(given.lists[*list]);
    most = std::max(most, lengths[world].value_or(0));
  }
  const Expr length = by_world_rank(lengths);
  const Id members = b.array(to, "members", "int", most);
  const Id p = b.counter("p", most);
  Block fill;
  b.store(fill, members, read(p), entry_by_world_rank(given.lists, given.list_of, read(p)));
  to.emplace_back(Loop{p, length, std::move(fill)});
  const Id chosen = b.declare_handle(to, "chosen", "MPI_Group");
  const Id whole = group_of(b, to, comm.handle, "whole");
  Builder::call(to, "Group_incl", {read(whole), length, read(members), address(chosen)});
  if (b.facts->step->word("how") == "members") {
    b.operation = "MPI_Comm_create_group";
    Builder::call(to, "Comm_create_group", {comm.handle, read(chosen), 0, address(handle)});
  } else {
    Builder::call(to, "Comm_create", {comm.handle, read(chosen), address(handle)});
  }
  // An empty group is the predefined MPI_GROUP_EMPTY, which needs no freeing.
  Block release;
  Builder::call(release, "Group_free", {address(chosen)});
  when(to, b.plan.range_of(length).value_or(0).low > 0 ? 1 : length, std::move(release));
  Builder::call(to, "Group_free", {address(whole)});
  locate(b, to, comm, handle);
}

void lower_bridge(Builder& b, Block& to, Communicator& comm, Id handle) {
  const Object* via = b.facts->named.at("via").at(0);
  const auto leaders = leaders_of(*b.facts, *comm.partition, b.plan.ranks);
  // Only the leaders need to have the communicator between them.
  const Expr between = choose(among_runners(b, via->holders.get()), b.communicator(via).handle,
                              b.constant("MPI_COMM_NULL"));
  Builder::call(to, "Intercomm_create",
                {comm.handle,
                 by_group(b, comm, [&](std::size_t group) { return leaders[group].rank; }), between,
                 by_group(b, comm,
                          [&](std::size_t group) {
                            return leaders[comm.partition->peers_of(group)].rank_in_via;
                          }),
                 b.facts->step->number("tag"), address(handle)});
  find_remote_group(b, to, comm, handle);
}

void lower_merge(Builder& b, Block& to, Communicator& comm, Id handle) {
  const auto& high = b.facts->step->expr("high").args;
  const Expr first = substitute(high[0], {});
  const Expr second = substitute(high[1], {});
  Builder::call(to, "Intercomm_merge",
                {comm.handle, choose(comm.side, second, first), address(handle)});
  // With the same `high` on both sides, MPI_Intercomm_merge may put either first.
  const Assumption order{.of = Assumption::Of::order,
                         .need = "merge with equal high needs the library to put side 0 first",
                         .way_out = "give the two sides different values of high"};
  locate(b, to, comm, handle, first == second ? order : Assumption{});
}

}  // namespace

Assumption keeps_order() {
  return {Assumption::Of::order, "reorder needs the library to leave the ranks as they are",
          "leave out reorder"};
}

void locate(Builder& b, Block& to, Communicator& comm, Id handle, const Assumption& assumed) {
  using enum Assumption::Of;
  const Partition& partition = *comm.partition;
  const auto expect = [&](Block& block, Id number, const Expr& value, bool is_assumed) {
    if (!is_assumed) return b.expect_number(block, number, value);
    block.emplace_back(Require{equal(read(number), value), assumed.need, assumed.way_out});
  };
  const Expr is_member = gets_communicator(b);
  if (!is_member.is(1)) {
    const Id made = b.declare(to, b.facts->step->name + "_made",
                              unequal(read(handle), b.constant("MPI_COMM_NULL")), {0, 1});
    expect(to, made, is_member, assumed.of == order);
  }
  Block members;
  const Interval sizes = size_range(partition);
  const std::string& name = b.facts->step->name;
  const Id rank = b.declare(members, name + "_rank", std::nullopt, {0, sizes.high - 1});
  const Id size = query(b, members, handle, "size", sizes);
  Builder::call(members, "Comm_rank", {read(handle), address(rank)});
  expect(members, size,
         by_group(b, comm, [&](std::size_t group) { return std::ssize(partition.groups[group]); }),
         assumed.of == nodes);
  if (assumed.of == nodes && spans_nodes(*b.analysis.input))
    require_assumed_node(b, members, handle, size, assumed);
  expect(members, rank,
         by_member(partition, b.plan.ranks,
                   [](std::size_t, std::size_t k) { return static_cast<std::int64_t>(k); }),
         assumed.of == order);
  comm.rank = read(rank);
  comm.size = read(size);
  comm.side = 0;
  if (partition.is_inter()) find_remote_group(b, members, comm, handle);
  append(to, b.guarded(is_member, std::move(members)));
}

void lower_communicator(Builder& b, Block& to) {
  using Constructor = void (*)(Builder&, Block&, Communicator&, Id);
  static const std::map<std::string_view, Constructor> constructors = {
      {"dup", lower_dup},
      {"split", lower_split},
      {"split_type", lower_split_type},
      {"from_group", lower_from_group},
      {"bridge", lower_bridge},
      {"merge", lower_merge},
      {"cart", lower_cart},
      {"sub", lower_sub},
      {"graph", lower_graph},
      {"edges", lower_edges}};
  const Step& step = *b.facts->step;
  Communicator comm = b.communicator(b.facts->subject);
  comm.partition = b.facts->declared->partition.get();
  const Id handle = b.declare_handle(to, step.name + "_comm", "MPI_Comm");
  constructors.at(step.op->name)(b, to, comm, handle);
  comm.handle = read(handle);
  b.communicators[b.facts->declared] = comm;
}

}  // namespace mpirepro::plan

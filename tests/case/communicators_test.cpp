#include <gtest/gtest.h>

#include <random>

#include "case/data.h"
#include "case/grouping.h"
#include "case/text.h"
#include "emit/emit.h"
#include "model/lower.h"
#include "support/files.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using Groups = std::vector<std::vector<int>>;

/// Joins the world ranks 0, 2, 4 (side 0) and 1, 3 (side 1).
constexpr const char* two_teams = "comm team = split world by=rank%2\ncomm inter = bridge team\n";

Case on_five_ranks(const std::string& body) { return parse_case("mpir 1\nranks 5\n" + body); }

Partition last_partition(const std::string& body) {
  const Case c = on_five_ranks(body);
  return *analyse(c).steps.back().declared->partition;
}

std::string unchecked_c(const std::string& body) {
  return emit_c(lower(on_five_ranks(body), {false, false, false, false}), {});
}

TEST(Communicators, HaveTheGroupsThatMpiGives) {
  const std::string teams = two_teams;
  const std::vector<std::pair<std::string, Groups>> examples = {
      {"comm c = split world by=rank==2?-1:rank%2 key=-rank", {{4, 0}, {3, 1}}},
      {"comm p = split world key=-rank\ncomm c = split p by=world<2", {{4, 3, 2}, {1, 0}}},
      {"comm c = split_type world by=rank?0:-1", {{1, 2, 3, 4}}},
      {"ranks_per_node 2\ncomm c = split_type world key=-rank", {{1, 0}, {3, 2}, {4}}},
      {"comm c = from_group world by=[1,-1,0,1,-1][rank] key=-rank", {{2}, {3, 0}}},
      {"comm c = cart world dims=[2,2]", {{0, 1, 2, 3}}},
      {"comm g = cart world dims=[2,2]\ncomm c = sub g remain=[1,0]", {{0, 2}, {1, 3}}},
      {"comm g = cart world dims=[2,1,2]\ncomm s = sub g remain=[1,0,1]\n"
       "comm c = sub s remain=[0,1]",
       {{0, 1}, {2, 3}}},
      {teams + "comm c = merge inter", {{0, 2, 4, 1, 3}}},
      {teams + "comm c = merge inter high=[1,1]", {{0, 2, 4, 1, 3}}},
      {teams + "comm c = merge inter high=[1,0]", {{1, 3, 0, 2, 4}}},
      // Without world rank 0, the other group becomes side 0.
      {teams + "comm s = split inter by=world?0:-1\ncomm c = merge s", {{1, 3, 2, 4}}},
      {teams + "comm c = split inter by=rank", {{0}, {1}, {2}, {3}}},
      {teams + "comm c = from_group inter by=world%2?-1:0", {}},
  };
  for (const auto& [body, groups] : examples)
    EXPECT_EQ(last_partition(body).groups, groups) << body;
}

TEST(Communicators, BridgePairsGroupsAndTellsTheirSides) {
  const Partition joined = last_partition("comm c = bridge self pair=[0,1,1,0][world] on=rank<4");
  EXPECT_EQ(joined.groups, (Groups{{0}, {3}, {1}, {2}}));
  EXPECT_EQ(joined.partners, (std::vector{1, 0, 3, 2}));
  EXPECT_EQ(joined.side_of(0), 0);
  EXPECT_EQ(joined.side_of(1), 1);
}

TEST(Communicators, RefusalsNameTheCause) {
  const std::string teams = two_teams;
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"comm c = split world by=-2", "must be from -1"},
      {"comm c = split world by=1/world", "undefined on world rank 0"},
      {"comm c = split_type world by=1", "must be from -1 to 0"},
      {"comm c = cart world dims=[2,3]", "at most the communicator's size"},
      {"comm c = sub world", "is not a grid"},
      {"comm g = cart world\ncomm c = sub g remain=[0]", "at least one dimension"},
      {"comm g = cart world\ncomm c = sub g remain=[1,1]", "an entry for each"},
      {"comm c = edges world to=[rank+1]", "must be from -1 to 4"},
      {"comm c = edges world to=[next] from=[next]", "the source of each edge"},
      {"comm c = edges world to=[next,next] from=[prev]", "the source of each edge"},
      {"comm c = bridge self", "has 5 with pair=0"},
      {"comm t = split world by=rank%2\ncomm c = bridge t via=t", "cannot reach"},
      {"comm t = split world by=rank%2\ncomm c = bridge t leader=2", "must be from 0 to 1"},
      {"comm v = split world by=rank?0:-1\ncomm t = split world by=rank%2\ncomm c = bridge t via=v",
       "does not have via=v"},
      {"comm c = merge world", "not an intercommunicator"},
      {teams + "comm c = merge inter high=[1]", "two entries"},
      {teams + "comm c = cart inter", "merge it first"},
      {teams + "comm c = from_group inter by=rank", "must be from -1 to 0"},
      {teams + "comm c = from_group inter how=members", "use how=all"},
      {teams + "comm c = dup inter on=rank%2", "both sides"},
      {teams + "barrier inter on=rank%2", "both sides"},
      {teams + "scan inter", "merge it first"},
      {teams + "allgather inter inplace", "inplace is not defined"},
      {teams + "allreduce inter count=size", "not 3 and 2"},
      {teams + "reduce_scatter_block inter", "not 3 and 2"},
      {teams + "bcast inter root=2 from=1", "must be from 0 to 1"},
      {"bcast world from=1", "not an intercommunicator"},
      {"gatherv world count=2 recvdispls=peer", "blocks 0 and 1 overlap"},
      {"alltoallv world senddispls=rank==3?0:peer", "overlap on rank 3"},
      {"alltoallv world inplace senddispls=peer", "no send buffer"},
      {"gather world recvcount=2", "mark the step unsafe"},
  };
  for (const auto& [body, cause] : refusals) {
    try {
      validate(on_five_ranks(body));
      ADD_FAILURE() << "accepted: " << body;
    } catch (const CaseError& error) {
      EXPECT_TRUE(includes(error.what(), cause)) << body << "\n" << error.what();
    }
  }
}

TEST(Communicators, RepeatedEdgesArriveInTheirOrder) {
  const Step step =
      on_five_ranks("comm c = edges world to=[-1,next,self,next] from=[prev,prev,self]").steps[0];
  const auto ordered = in_given_order(step, arrivals_of(step, 5)[0], 0, 5);
  std::vector<std::pair<int, int>> found;
  for (const Arrival& each : ordered.value_or(std::vector<Arrival>()))
    found.emplace_back(each.source, each.edge);
  EXPECT_EQ(found, (std::vector<std::pair<int, int>>{{4, 0}, {4, 2}, {0, 1}}));
}

TEST(Communicators, TheTwoSidesReduceToDifferentResults) {
  for (const std::string op : {"sum", "prod", "max", "min", "land", "lor", "lxor", "band", "bor",
                               "bxor", "user_ordered"}) {
    for (const int size : {1, 2, 3, 7, 64, 100}) {
      Case c = on_five_ranks(two_teams + ("allreduce inter type=int8 op=" + op));
      c.ranks = 2 * size;
      const Analysis analysis = analyse(c);
      const Facts& facts = analysis.steps.back();
      const Expr data = data_expression(analysis, facts, "data");
      const auto result = [&](int side) {
        std::int64_t total = value_at(data, 0, size, side).value_or(0);
        for (int rank = 1; rank < size; ++rank) {
          total = combine(find_reduction(op).kind, facts.type->layout.element.scalar(), total,
                          value_at(data, rank, size, side).value_or(0));
        }
        return total;
      };
      EXPECT_NE(result(0), result(1)) << op << " on " << size;
    }
  }
}

TEST(Communicators, MakeTheCallsThatTheStepsName) {
  const std::string teams = two_teams;
  const std::vector<std::pair<std::string, std::string>> examples = {
      {"comm c = split world by=rank?0:-1", "MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, rank,"},
      {"comm c = dup world info=no_any_tag", R"("mpi_assert_no_any_tag", "true")"},
      {"comm c = from_group world by=rank%2-1 how=members", "MPI_Comm_create_group("},
      {teams + "comm c = merge inter high=[1,1]", "to put side 0 first"},
      {teams + "bcast inter", "MPI_ROOT : MPI_PROC_NULL"},
      {"gatherv world null_arrays", "rank == 0 ? recvcounts : NULL"},
      {"reduce world null_buffers", "rank == 0 ? recvbuf : NULL"},
      {"alltoallv world wide mode=nonblocking", "MPI_Ialltoallv_c("},
      {"alltoallv world wide", "MPI_Count sendcounts[size]"},
      {"gather world count=3 recvcount=2 unsafe", "sendbuf, 3, MPI_INT, recvbuf, 2, MPI_INT"},
  };
  for (const auto& [body, text] : examples)
    EXPECT_TRUE(includes(unchecked_c(body), text)) << unchecked_c(body);
  EXPECT_FALSE(includes(unchecked_c(teams + "barrier inter"), "MPI_Comm_remote_size"));
}

TEST(Communicators, MpisNamesKeepTheirMeaning) {
  EXPECT_TRUE(on_five_ranks("comm c = MPI_Dist_graph_create_adjacent world").steps[0].is("graph"));
  EXPECT_TRUE(on_five_ranks("comm c = MPI_Comm_idup world").steps[0].is_request());
}

TEST(Communicators, TheExampleIsRepairedAndLoweredAtAnySizeAndOnAnySubject) {
  const Case example = parse_case(read_file(TESTS_FOLDER "/case/communicators.mpir"));
  std::vector<std::string> names = {"world", "self"};
  std::mt19937 engine(1);
  for (int ranks = 1; ranks <= 8; ++ranks) {
    Case c = example;
    c.ranks = ranks;
    names.resize(2);
    for (Step& step : c.steps) {
      if (step.op->subject != Space::comm) continue;
      if (engine() % 4 == 0) step.subject = names[engine() % names.size()];
      if (!step.name.empty()) names.push_back(step.name);
    }
    EXPECT_NO_THROW(emit_c(lower(repair(c), {}), {})) << ranks;
  }
}

}  // namespace
}  // namespace mpirepro

// A case, and the settings of a workload, may spell names as MPI does.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "case/analysis.h"
#include "case/text.h"
#include "workloads/workloads.h"

namespace mpirepro {
namespace {

Case valid_case(const std::string& body) {
  Case c = parse_case("mpir 1\nranks 2\n" + body);
  validate(c);
  return c;
}

void expect_same(const std::string& as_mpi, const std::string& as_usual) {
  EXPECT_EQ(print_case(valid_case(as_mpi)), print_case(valid_case(as_usual)));
}

TEST(MpiSpelling, OfEveryDatatypeAndReductionIsRead) {
  expect_same("allreduce world type=MPI_INT op=MPI_SUM", "allreduce world type=int op=sum");
  for (const Element& type : predefined_types()) {
    expect_same(fmt::format("bcast world type={0} recvtype={0}", type.mpi_name),
                fmt::format("bcast world type={0} recvtype={0}", type.name));
  }
  for (const Reduction& op : reductions()) {
    if (op.is_user()) continue;
    const std::string step = op.is_rma_only() ? "win w = allocate world\nget_accumulate w op="
                             : op.groups == type_group::pair ? "reduce world type=int_int op="
                                                             : "reduce world op=";
    expect_same(step + std::string(op.mpi_name), step + std::string(op.name));
  }
  expect_same("bcast world type=mpi_Long_Long_Int", "bcast world type=long_long");
  expect_same("bcast world type=MPI_2REAL", "bcast world type=real_pair");
  expect_same("bcast world type=MPI_C_COMPLEX", "bcast world type=float_complex");
}

TEST(MpiSpelling, IsReadInEveryPlace) {
  expect_same(R"(MPI_Comm c = MPI_Comm_split MPI_COMM_WORLD by=rank
MPI_Datatype t = MPI_Type_contiguous MPI_INT32_T count=2
type s = MPI_Type_create_struct members=MPI_INT8_T,MPI_DOUBLE
MPI_Allreduce MPI_COMM_SELF op=MPI_MAX MPI_IN_PLACE memory=MPI_Alloc_mem
MPI_Ibcast c type=t
MPI_Reduce_scatter_block_init c
MPI_Win w = MPI_Win_allocate_shared world type=MPI_INT32_T count=2
MPI_Put w target=rank==0?1:MPI_PROC_NULL type=t targettype=MPI_INT32_T sync=MPI_LOCK_EXCLUSIVE
MPI_Get w target=MPI_PROC_NULL sync=MPI_Win_lock_all
win v = MPI_Win_create world
put v lock=MPI_LOCK_EXCLUSIVE
get v lock=MPI_LOCK_SHARED
MPI_Win_free w)",
              R"(comm c = split world by=rank
type t = contiguous int32 count=2
type s = struct members=int8,double
allreduce self op=max inplace memory=alloc_mem
bcast c type=t mode=nonblocking
reduce_scatter_block c mode=persistent
win w = shared world type=int32 count=2
put w target=rank==0?1:-1 type=t targettype=int32 sync=lock
get w target=-1 sync=lock_all
win v = create world
put v lock=exclusive
get v lock=shared
free w)");
}

TEST(MpiSpelling, GivesTheParametersThatACallsNameImplies) {
  expect_same(R"(MPI_Comm c = MPI_Comm_idup world
MPI_Wait c
comm few = MPI_Comm_create_group c
MPI_Ssend c
MPI_Ibsend_c c
MPI_Isendrecv_replace c
MPI_Sendrecv c
MPI_Psend_init c partitions=2
MPI_Request r = MPI_Bcast_init_c c
MPI_Startall r
MPI_Testsome r
MPI_Request_free r
type t = MPI_Type_vector_c int count=2
win w = allocate world
MPI_Win_lock_all w
MPI_Rget w sync=open
MPI_Win_flush_local_all w
MPI_Win_unlock_all w)",
              R"(comm c = dup world mode=nonblocking
wait c
comm few = from_group c how=members
send c kind=sync
send c kind=buffered mode=nonblocking wide
sendrecv c replace mode=nonblocking
sendrecv c
partitioned c partitions=2
request r = bcast c mode=persistent wide
start r how=all
wait r how=test_some
free r
type t = vector int count=2 wide
win w = allocate world
win_lock_all w
get w sync=open mode=nonblocking
win_flush_all w local
win_unlock_all w)");
}

TEST(MpiSpelling, YieldsToADeclaredNameWhileThatIsInScope) {
  const Case c = valid_case(R"(repeat 2 {
type MPI_INT = contiguous MPI_INT count=3
comm mpi_comm_world = dup self
on rank==0 {
bcast MPI_COMM_WORLD type=mpi_int
}
}
bcast MPI_COMM_WORLD type=MPI_INT)");
  const auto steps = all_steps(c);
  EXPECT_EQ(print_step(*steps[1]), "type mpi_int = contiguous int count=3");
  EXPECT_EQ(print_step(*steps[4]), "bcast mpi_comm_world type=mpi_int count=1 root=0");
  EXPECT_EQ(print_step(*steps[5]), "bcast world type=int count=1 root=0");
  EXPECT_EQ(parse_case(print_case(c)), c);
}

TEST(MpiSpelling, IsRefusedWhereItWouldMeanSomethingElse) {
  for (const char* body :
       {"MPI_Ssend world kind=ready", "MPI_Barrier_c world", "MPI_Sendrecv_init world",
        "win w = allocate world\nMPI_Iput w sync=lock", "MPI_Ibcast world mode=blocking",
        "bcast world root=MPI_PROC_NULL", "bcast world count=1-MPI_PROC_NULL",
        "allreduce world op=MPI_REPLACE", "bcast world type=MPI_REAL16",
        "bcast world type=MPI_COMM_WORLD",
        "win w = allocate world\nget w sync=MPI_Win_allocate_shared"})
    EXPECT_THROW(valid_case(body), CaseError) << body;
}

TEST(MpiSpelling, IsReadInTheSettingsOfAWorkload) {
  EXPECT_EQ(make_case("MPI_Allreduce", 3, {"ops=MPI_SUM,MPI_LOR", "types=MPI_INT8_T,MPI_C_BOOL"}),
            make_case("allreduce", 3, {"ops=sum,lor", "types=int8,bool"}));
  EXPECT_EQ(
      make_case("rma-window", 3, {"kinds=MPI_Win_create", "syncs=MPI_Win_fence,MPI_LOCK_SHARED"}),
      make_case("rma-window", 3, {"kinds=create", "syncs=fence,shared"}));
  EXPECT_THROW(make_case("allreduce", 3, {"ops=MPI_INT"}), std::invalid_argument);
}

}  // namespace
}  // namespace mpirepro

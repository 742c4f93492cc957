#include <gtest/gtest.h>

#include "case/analysis.h"
#include "case/text.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string complaint_about(const std::string& text) {
  try {
    validate(parse_case(text, "x.mpir"));
    return "accepted";
  } catch (const CaseError& error) {
    return error.what();
  }
}

struct Refusal {
  const char* body;  ///< from line 3 of a case on 4 ranks
  int line;
  const char* cause;
};

TEST(CaseErrors, SpareAGroupAcrossNodesThatMakesNoSharedWindow) {
  EXPECT_EQ(complaint_about("mpir 1\nranks 4\nranks_per_node 2\ncomm c = split world by=rank>0\n"
                            "win w = shared c on=rank==0"),
            "accepted");
}

TEST(CaseErrors, NameTheFileTheLineAndTheCause) {
  const std::vector<Refusal> refusals = {
      {"allreduce world op=lor type=double", 3,
       "op=lor is not defined for type=double; use an integer type"},
      {"send world count=4/world", 3, "zero"},
      {"type t = contiguous byte count=8589934592 wide\nsend world type=t count=8589934592 wide", 4,
       "MiB"},
      {"alreduce world", 3, "unknown operation 'alreduce'"},
      {"allreduce world colour=1", 3, "has no parameter 'colour'"},
      {"allreduce op=sum", 3, "needs the name of what it acts on"},
      {"allreduce world op=plus", 3, "op cannot be 'plus'"},
      {"allreduce world count=1 count=2", 3, "given twice"},
      {"allreduce world count=1.5", 3, "'1.5' is not a whole number"},
      {"allreduce world count=-1", 3, "it must be from 0"},
      {"allreduce world count=rank", 3, "count cannot use 'rank'"},
      {"allreduce world count=99999999999999999999", 3, "does not fit"},
      {"allreduce world count=3000000000", 3, "at most 8192 MiB"},
      {"allreduce world inplace=no", 3, "takes no value"},
      {"allreduce world type=int8 data=100", 3, "may overflow type=int8"},
      {"allreduce world type=float data=highest", 3, "may round in type=float"},
      {"allreduce world op=prod data=1000", 3, "may overflow"},
      {"allreduce world op=max type=uint8 data=-1", 3, "may not fit type=uint8"},
      {"allreduce world data=1/rank", 3, "may divide by zero"},
      {"allreduce nowhere", 3, "no communicator named 'nowhere'"},
      {"bcast world root=4", 3, "it must be from 0 to 3"},
      {"bcast world type=int recvtype=float", 3, "signatures must match"},
      {"type t = contiguous int count=2\nbcast world count=3 recvtype=t", 4,
       "not a whole number of"},
      {"type t = contiguous int count=2\nallreduce world type=t", 4, "only for predefined types"},
      {"type t = vector int count=2 length=2 stride=1", 3, "overlap"},
      {"alltoallv world count=rank inplace", 3, "the same count"},
      {"neighbor_alltoall world", 3, "has no topology"},
      {"comm g = cart world dims=[3,2]", 3, "product of dims"},
      {"comm world = dup self", 3, "is taken"},
      {"comm c = dup world\nfree c\nbarrier c", 5, "c was freed on line 4"},
      {"comm c = dup world\nrepeat 2 {\nfree c\n}", 5, "in the block that declares c"},
      {"repeat 2 {\ncomm c = dup world\n}\nbarrier c", 6, "no communicator named 'c'"},
      {"on rank<2 {\nbarrier world\n}", 4, "world rank 2 skips it"},
      {"repeat 2 {\nbarrier world", 3, "no closing '}'"},
      {"}", 3, "closes no block"},
      {"repeat 0 {\n}", 3, "must be from 1"},
      {"barrier world overlap\nbarrier world", 3, "overlap needs mode=nonblocking"},
      {"win w = allocate world count=4\nput w at=1 count=4", 4, "outside w"},
      {"win w = allocate world\nput w target=0", 4, "both write rank 0's cells"},
      {"win w = allocate world\nput w lock=shared", 4, "use lock=exclusive"},
      {"win w = allocate world\nput w lock=exclusive\nget w sync=fence", 5, "epochs could mix"},
      {"win w = allocate world\nput w lock=exclusive\nput w target=next lock=exclusive", 5,
       "one writing step"},
      {"win w = allocate world count=2\nput w count=2 overlap\nget w at=1", 4,
       "the same cells in one epoch"},
      {"win w = allocate world type=double\ncompare_and_swap w", 4, "not defined for type=double"},
      {"win w = allocate world\nfree w\ntouch w", 5, "must be marked unsafe"},
      {"ranks 5", 3, "ranks is given twice"},
      {"env 1X=2", 3, "not a variable's name"},
  };
  for (const Refusal& refusal : refusals) {
    const std::string complaint = complaint_about(std::string("mpir 1\nranks 4\n") + refusal.body);
    EXPECT_TRUE(complaint.starts_with("x.mpir:" + std::to_string(refusal.line) + ": ") &&
                includes(complaint, refusal.cause))
        << refusal.body << "\ngave: " << complaint;
  }
}

TEST(CaseErrors, CoverTheHeader) {
  EXPECT_EQ(complaint_about(""), "x.mpir:1: the case is empty; it must begin with 'mpir 1'");
  EXPECT_EQ(complaint_about("mpir 2\n"),
            "x.mpir:1: this is case format 2; this mpirepro reads format 1");
  EXPECT_EQ(complaint_about("mpir 1\n"), "x.mpir:1: the case has no 'ranks N' line");
  EXPECT_EQ(complaint_about("mpir 1\nranks 0\n"),
            "x.mpir:2: ranks must be from 1 to 1000000, not 0");
}

TEST(CaseErrors, SpareWhatIsLegalOrMarkedUnsafe) {
  for (const char* body : {"allreduce world type=int8 data=rank==0?highest:0",
                           "allreduce world type=int8 data=100 overflow",
                           "comm c = split world by=rank/2\non rank<2 {\nbarrier c\n}",
                           "on rank<2 {\nbarrier world unsafe\n}",
                           "win w = allocate world count=4\nput w at=1 count=4 unsafe",
                           "win w = allocate world\naccumulate w target=0"}) {
    EXPECT_EQ(complaint_about(std::string("mpir 1\nranks 4\n") + body), "accepted");
  }
}

}  // namespace
}  // namespace mpirepro

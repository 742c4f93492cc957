#include "emit/emit.h"

#include <gtest/gtest.h>

#include "case/text.h"
#include "model/lower.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string program(const std::string& body, const EmitOptions& options) {
  return emit_c(lower(parse_case("mpir 1\nranks 3\n" + body), {true, false, false, false}),
                options);
}

TEST(Emit, ReadsLikeAPersonsProgram) {
  const std::string source =
      program("allreduce world op=sum count=1 data=rank+1", {.heap_buffers = false});
  EXPECT_EQ(source.substr(source.find("  int sendbuf")), R"(  int sendbuf[1], recvbuf[1];
  sendbuf[0] = rank + 1;
  recvbuf[0] = 90;
  MPI_Allreduce(sendbuf, recvbuf, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (recvbuf[0] != 6) fail("MPI_Allreduce", 0, 6, recvbuf[0]);
  return MPI_Finalize();
}
)");
}

TEST(Emit, HasNoUnusedHelper) {
  const std::string source = program("barrier world", {});
  EXPECT_FALSE(includes(source, "fail(") || includes(source, "check(") ||
               includes(source, "stdlib"))
      << source;
}

TEST(Emit, KeepsTheUsersTextInsideItsComment) {
  const std::string source =
      program("comm int_ = dup world\ncomm for = dup world", {.comment = {"a */ b /* c\nd ?\?/"}});
  EXPECT_EQ(source.substr(0, source.find("#include")), "/* a * / b / * c.d ? ?/ */\n");
  EXPECT_TRUE(includes(source, "&for_comm"));
}

}  // namespace
}  // namespace mpirepro

#include <gtest/gtest.h>

#include "case/text.h"
#include "finding/finding.h"

namespace mpirepro {
namespace {

TEST(Blame, AForcedAlgorithmAnswersOnlyForCallsThatEveryAlgorithmTakes) {
  const auto blamed = [](int ranks, const std::string& body) {
    return blame(parse_case("mpir 1\nranks " + std::to_string(ranks) + "\n" + body)).first;
  };
  const std::string forced = "env MPIR_CVAR_ANY_INTRA_ALGORITHM=ring\n";
  for (const auto& [ranks, body] : {std::pair{2, "allreduce world op=user_ordered"},
                                    {2, "reduce_scatter world count=rank"},
                                    {3, "reduce_scatter world"}}) {
    EXPECT_EQ(blamed(ranks, forced + body), "disputed") << body;
    EXPECT_EQ(blamed(ranks, body), "library") << body;
  }
  EXPECT_EQ(blamed(4, forced + "reduce_scatter world"), "library");
  EXPECT_EQ(blamed(3, forced + "type t = contiguous int count=2\nbcast world type=t recvtype=int"),
            "library");
}

}  // namespace
}  // namespace mpirepro

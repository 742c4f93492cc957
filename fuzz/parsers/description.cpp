// Whatever a library says of itself can be read.
#include "mpi/traits.h"
#include "target.h"

void test_text(std::string_view text) {
  using namespace mpirepro;
  for (const Algorithm& algorithm : parse_traits(text).algorithms)
    require(!algorithm.env.empty(), "some setting forces each algorithm");
}

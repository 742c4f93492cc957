// Any text is refused as a case, or prints to the same case and can be repaired.
#include "case/analysis.h"
#include "case/text.h"
#include "target.h"

void test_text(std::string_view text) {
  using namespace mpirepro;
  constexpr int affordable_ranks = 16;
  Case c;
  try {
    c = parse_case(text);
  } catch (const CaseError&) {
    return;
  }
  require(parse_case(print_case(c)) == c, "print then parse is the identity");
  if (c.ranks <= affordable_ranks) require(is_valid(repair(c)), "a repaired case is valid");
}

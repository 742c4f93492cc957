// Whatever a rank or a launcher prints can be read.
#include "verdict/output.h"

#include "support/text.h"
#include "target.h"

void test_text(std::string_view text) {
  using namespace mpirepro;
  if (const auto symptom = find_symptom(text))
    require(includes(text, symptom->line), "a symptom quotes the text");
  if (const auto excuse = find_excuse(text)) require(!excuse->empty(), "an excuse has a reason");
  require(!includes(error_title(text), "\n"), "a title is one line");
}

#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test_text({reinterpret_cast<const char*>(data), size});
  return 0;
}

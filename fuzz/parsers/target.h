// What the libFuzzer targets for our own parsers share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// Each target defines this.
void test_text(std::string_view text);

inline void require(bool holds, const char* claim) {
  if (holds) return;
  (void)std::fprintf(stderr, "it does not hold that %s\n", claim);
  std::abort();
}

// Text of a bounded length, for records in mapped files.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace mpirepro {

template <std::size_t Size>
struct FixedText {
  std::array<char, Size> bytes;

  void set(std::string_view text) { bytes[text.copy(bytes.data(), Size - 1)] = '\0'; }
  [[nodiscard]] std::string_view get() const {
    return {bytes.data(),
            static_cast<std::size_t>(std::find(bytes.begin(), bytes.end(), '\0') - bytes.begin())};
  }
};

}  // namespace mpirepro

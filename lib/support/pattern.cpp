#include "support/pattern.h"

namespace mpirepro {

std::regex pattern_of(const std::string& text, std::regex::flag_type flags) {
  return std::regex(text, flags);
}

}  // namespace mpirepro

// Makes regular expressions.
#pragma once

#include <regex>
#include <string>

namespace mpirepro {

/// Use this in place of std::regex's constructor, which adds seconds to the build of each room that
/// calls it. Throws std::regex_error.
std::regex pattern_of(const std::string& text,
                      std::regex::flag_type flags = std::regex::ECMAScript);

}  // namespace mpirepro

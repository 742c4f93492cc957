#include "mpi/traits.h"

#include <regex>

#include "support/text.h"

namespace mpirepro {
namespace {

/// The regression suite's CMake shortens a version by the same rule.
std::string short_version(const std::string& full) {
  static const std::regex filler(R"( +(Version *: *|v(?=\d)))");
  return trim(std::regex_replace(full.substr(0, full.find_first_of(",\n")), filler, " "));
}

/// Fields: "setting", its name, its description, then "number=name" for each value of its enum.
void add_algorithms(const Arguments& fields, std::vector<Algorithm>& algorithms) {
  static const std::regex open_mpi("coll_(tuned|libnbc)_(\\w+)_algorithm");
  static const std::regex mpich("MPIR_CVAR_(\\w+)_INTRA_ALGORITHM");
  static const std::regex described(R"(^([a-z][a-z0-9_]*) +- )");
  std::smatch match;
  if (std::regex_match(fields[1], match, open_mpi)) {
    for (std::size_t k = 3; k < fields.size(); ++k) {
      const Arguments choice = split(fields[k], "=");
      if (choice.size() != 2 || choice[0] == "0") continue;
      Algorithm algorithm{match[2], choice[1], {{"OMPI_MCA_" + fields[1], choice[0]}}};
      if (match[1] == "tuned") algorithm.env["OMPI_MCA_coll_tuned_use_dynamic_rules"] = "1";
      algorithms.push_back(std::move(algorithm));
    }
  } else if (std::regex_match(fields[1], match, mpich)) {
    // MPICH has no enums: each line of the description begins with a name.
    const std::string function = lower_case(match[1]);
    for (const std::string& line : split(fields[2], "|")) {
      const std::string text = trim(line);
      if (!std::regex_search(text, match, described) || match[1] == "auto") continue;
      // From MPICH 4.1 the device's own collectives would take over after a few calls.
      algorithms.push_back(
          {function, match[1], {{fields[1], match[1]}, {"MPIR_CVAR_DEVICE_COLLECTIVES", "none"}}});
    }
  }
}

}  // namespace

Traits parse_traits(std::string_view description) {
  Traits traits;
  for (const std::string& line : split(description, "\n")) {
    const Arguments fields = split(line, "\t");
    if (fields.size() == 2 && fields[0] == "version") {
      traits.full_version = first_lines(replace_all(fields[1], "|", "\n"), 4);
      traits.version = short_version(traits.full_version);
    } else if (fields.size() >= 3 && fields[0] == "setting") {
      add_algorithms(fields, traits.algorithms);
    }
  }
  return traits;
}

}  // namespace mpirepro

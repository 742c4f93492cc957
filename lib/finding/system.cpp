#include "finding/system.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <fstream>

#include "support/text.h"

namespace mpirepro {
namespace {

/// The value on the first line of a system file that begins with `key`.
std::string system_value(const char* file, std::string_view key) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(key))
      return trim(replace_all(line.substr(line.find_first_of(":=") + 1), "\"", ""));
  }
  return "unknown";
}

std::string how_installed(const Installation& mpi) {
  const std::string library = mpi.library.string();
  if (const Captured owner = capture({"dpkg-query", "-S", library});
      owner.status == 0 && !library.empty()) {
    return "Debian package " + capture({"dpkg-query", "-W", "-f=${Package} ${Version}",
                                        owner.output.substr(0, owner.output.find(": "))})
                                   .output;
  }
  if (const Captured owner = capture({"rpm", "-qf", library}); owner.status == 0)
    return "RPM package " + trim(owner.output);
  const fs::path prefix = mpi.wrapper.parent_path().parent_path();
  if (fs::exists(prefix / "conda-meta")) return "conda package";
  return fs::exists(prefix / ".spack") ? "Spack package" : "built from source, or by the site";
}

}  // namespace

const std::vector<std::pair<std::string, std::string>>& system_facts(const Platform& platform) {
  static std::map<fs::path, std::vector<std::pair<std::string, std::string>>> known;
  const Installation& mpi = platform.mpi;
  if (known.contains(mpi.wrapper)) return known[mpi.wrapper];
  utsname system = {};
  ::uname(&system);
  std::vector<std::pair<std::string, std::string>> facts = {
      {"MPI", platform.traits.full_version},
      {"Installed as", how_installed(mpi)},
      {"Compiler", first_lines(capture({mpi.wrapper, "--version"}, mpi.building_env()).output, 1)},
      {"OS", fmt::format("{}, {} {}", system_value("/etc/os-release", "PRETTY_NAME"),
                         system.sysname, system.release)},
      {"CPU", fmt::format("{} ({}), {}", system_value("/proc/cpuinfo", "model name"),
                          system.machine, counted(usable_cores(), "core"))}};
  return known[mpi.wrapper] = std::move(facts);
}

}  // namespace mpirepro

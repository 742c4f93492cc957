#include "mpi/installation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "support/text.h"

namespace mpirepro {
namespace {

constexpr std::string_view install_hint =
    "on Debian or Ubuntu: apt-get install libopenmpi-dev openmpi-bin libmpich-dev mpich";

fs::path find_wrapper(const std::string& choice) {
  if (choice.empty()) {
    if (auto wrapper = find_program("mpicc")) return *wrapper;
    throw std::runtime_error(fmt::format(
        "no mpicc is on PATH; load or install an MPI ({}), or give --mpi", install_hint));
  }
  const bool is_name = !includes(choice, "/");
  const std::string name = lower_case(choice);
  if (auto wrapper = is_name ? find_program("mpicc." + name) : std::nullopt) return *wrapper;
  if (auto wrapper = find_program((fs::path(choice) / "bin/mpicc").string())) return *wrapper;
  if (auto wrapper = find_program((fs::path(choice) / "mpicc").string())) return *wrapper;
  if (name != "openmpi" && name != "mpich") {
    if (auto wrapper = find_program(choice)) return *wrapper;
    throw std::invalid_argument(fmt::format(
        "--mpi {}: not openmpi, mpich, a prefix with bin/mpicc, or a path to mpicc", choice));
  }
  for (const fs::path& wrapper : wrappers_on_path()) {
    const bool open_mpi =
        capture({wrapper, "--showme:version"}).output.find("Open MPI") != std::string::npos;
    if (open_mpi == (name == "openmpi")) return wrapper;
  }
  throw std::runtime_error(fmt::format(
      "{} is not on PATH; give its prefix with --mpi, or install it ({})", name, install_hint));
}

/// mpicc.mpich has mpiexec.mpich beside it. A link to a wrapper is followed only if it has no
/// launcher of its own, or is one of Debian's alternatives, which switch the two separately.
fs::path launcher_beside(const fs::path& wrapper, bool needed) {
  constexpr std::string_view stem = "mpicc";
  constexpr int most_links = 16;
  fs::path link = wrapper;
  for (int hops = 0; hops < most_links; ++hops) {
    const fs::path next =
        fs::is_symlink(link) ? link.parent_path() / fs::read_symlink(link) : fs::path();
    const std::string name = link.filename();
    const std::string suffix = name.starts_with(stem) ? name.substr(stem.size()) : "";
    for (const char* launcher : {"mpiexec", "mpirun"}) {
      const auto found = find_program(link.parent_path() / (launcher + suffix));
      const bool switched =
          next.parent_path() == "/etc/alternatives" || link.parent_path() == "/etc/alternatives";
      if (found && !switched) return *found;
    }
    if (next.empty()) break;
    link = next;
  }
  if (!needed) return "mpiexec";
  throw std::runtime_error(fmt::format(
      "no mpiexec stands beside {}; name the launcher with --mpiexec", wrapper.string()));
}

void read_recipe(Installation& mpi) {
  const Captured shown = capture({mpi.wrapper, "-show"});
  const Arguments words = split(shown.output, " \n");
  if (shown.status != 0 || words.empty()) {
    throw std::runtime_error(fmt::format("{} does not work as an MPI compiler wrapper: {}",
                                         mpi.wrapper.string(), first_lines(shown.output, 3)));
  }
  mpi.recipe = trim(shown.output);
  if (const auto compiler = find_program(words[0])) {
    mpi.recipe += " " + fs::canonical(*compiler).string();
  } else {
    mpi.wrapper_env = {{"OMPI_CC", "cc"}, {"MPICH_CC", "cc"}};
  }
  Arguments folders;
  for (const std::string& word : words) {
    if (word.starts_with("-L")) folders.push_back(word.substr(2));
  }
  folders.insert(folders.end(), {mpi.wrapper.parent_path().parent_path() / "lib", "/usr/lib64"});
  for (const std::string& word : words) {
    for (const std::string& folder : folders) {
      const fs::path library =
          fs::path(folder) /
          fmt::format("lib{}.so", word.substr(std::min<std::size_t>(2, word.size())));
      if (!word.starts_with("-lmpi") || !mpi.library.empty() || !fs::exists(library)) continue;
      mpi.library = fs::canonical(library);
      if (!folder.starts_with("/usr/lib") && !includes(mpi.recipe, "-rpath"))
        mpi.link_flags = {"-Wl,-rpath," + folder};
    }
  }
}

}  // namespace

void Installation::compile(const Arguments& sources, const fs::path& output,
                           const Arguments& flags) const {
  Arguments command = {wrapper, "-o", output};
  for (const Arguments* more : {&sources, &flags, &link_flags})
    command.insert(command.end(), more->begin(), more->end());
  Variables env = wrapper_env;
  env["TMPDIR"] = output.parent_path();
  const Captured result = capture(command, env);
  if (result.status != 0) {
    throw std::runtime_error(fmt::format("{} cannot compile {}:\n{}", wrapper.string(), sources[0],
                                         first_lines(result.output, 12)));
  }
}

Installation find_mpi(const std::string& choice, const std::string& launcher, bool needs_launcher) {
  Installation mpi;
  mpi.wrapper = find_wrapper(choice);
  read_recipe(mpi);
  const auto named = launcher.empty() ? std::optional(launcher_beside(mpi.wrapper, needs_launcher))
                                      : find_program(launcher);
  if (!named) throw std::runtime_error(fmt::format("--mpiexec {}: no such program", launcher));
  mpi.launcher = *named;
  return mpi;
}

std::vector<fs::path> wrappers_on_path() {
  std::vector<fs::path> wrappers;
  std::set<fs::path> seen;
  for (const std::string& folder : split(environment_value("PATH"), ":")) {
    for (const char* name : {"mpicc.openmpi", "mpicc.mpich", "mpicc"}) {
      const auto wrapper = find_program(fs::path(folder) / name);
      if (wrapper && seen.insert(fs::canonical(*wrapper)).second) wrappers.push_back(*wrapper);
    }
  }
  return wrappers;
}

Variables launcher_defaults() {
  return {{"OMPI_MCA_rmaps_base_oversubscribe", "1"},
          {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
          {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
          {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
          {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}};
}

Variables launcher_environment() {
  Variables env = launcher_defaults();
  std::erase_if(env,
                [](const auto& entry) { return !environment_value(entry.first.c_str()).empty(); });
  return env;
}

bool is_mpi_setting(std::string_view name) {
  constexpr std::array prefixes = {"OMPI_MCA_", "PMIX_MCA_", "PRTE_MCA_", "MPIR_CVAR_", "MPICH_",
                                   "MV2_",      "MVP_",      "I_MPI_",    "UCX_",       "FI_"};
  return name != "MPICH_CC" && name != "MPICH_CXX" &&
         std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace mpirepro

#include "mpi/installation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "mpi/family.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr std::string_view install_hint =
    "load its module, or apt-get install libmpich-dev mpich, or conda install -c conda-forge mpich";

/// The shared libraries of an MPI program that this compiler builds. Empty if it builds none.
std::optional<std::vector<fs::path>> libraries_linked_by(const fs::path& compiler) {
  const ScratchFolder scratch;
  const fs::path source = scratch.path() / "probe.c";
  const fs::path program = scratch.path() / "probe";
  write_file(source, "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n");
  if (capture({compiler, "-o", program, source}, no_leak_check).status != 0) return std::nullopt;
  return libraries_of(program, {});
}

fs::path find_wrapper(const std::string& choice) {
  if (choice.empty()) {
    if (auto wrapper = find_program("mpicc")) return *wrapper;
    // On a Cray, cc itself is the wrapper.
    if (auto compiler = find_program("cc"); compiler && libraries_linked_by(*compiler))
      return *compiler;
    throw std::runtime_error(
        fmt::format("no mpicc is on PATH; give --mpi, or get an MPI ({})", install_hint));
  }
  const bool is_name = !includes(choice, "/");
  const std::string name = lower_case(choice);
  if (auto wrapper = is_name ? find_program("mpicc." + name) : std::nullopt) return *wrapper;
  if (auto wrapper = find_program((fs::path(choice) / "bin/mpicc").string())) return *wrapper;
  if (auto wrapper = find_program((fs::path(choice) / "mpicc").string())) return *wrapper;
  const auto all = families();
  const auto* family =
      std::find_if(all.begin(), all.end(), [&](const Family* each) { return each->name == name; });
  if (family == all.end()) {
    if (auto wrapper = find_program(choice)) return *wrapper;
    throw std::invalid_argument(fmt::format(
        "--mpi {}: not openmpi, mpich, a prefix with bin/mpicc, or a path to mpicc", choice));
  }
  for (const fs::path& wrapper : wrappers_on_path()) {
    if ((*family)->has_wrapper(wrapper)) return wrapper;
  }
  throw std::runtime_error(fmt::format(
      "{} is not on PATH; give its prefix with --mpi, or get it ({})", name, install_hint));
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
  // A compiler that is also a wrapper comes from another package than the launcher.
  const auto on_path = find_program("mpiexec");
  if (on_path && !wrapper.filename().string().starts_with(stem)) return *on_path;
  if (!needed) return "mpiexec";
  throw std::runtime_error(fmt::format(
      "no mpiexec stands beside {}; name the launcher with --mpiexec", wrapper.string()));
}

bool is_built_with_asan(const fs::path& library) {
  // The names that a library imports come before its code.
  constexpr std::size_t head = 4 << 20;
  return includes(read_file(library, head), "__asan_init");
}

/// For a wrapper that cannot show its command, such as Cray's cc. False if it is no wrapper.
bool read_recipe_by_linking(Installation& mpi) {
  const auto libraries = libraries_linked_by(mpi.wrapper);
  if (!libraries) return false;
  mpi.recipe = fs::canonical(mpi.wrapper);
  for (const fs::path& library : *libraries) {
    mpi.recipe += " " + library.string();
    if (!mpi.library.empty() || !library.filename().string().starts_with("libmpi") ||
        !fs::exists(library))
      continue;
    mpi.library = fs::canonical(library);
    mpi.has_asan = is_built_with_asan(library);
  }
  return true;
}

void read_recipe(Installation& mpi) {
  const Captured shown = capture({mpi.wrapper, "-show"}, no_leak_check);
  const Arguments words = split(shown.output, " \n");
  if (shown.status != 0 || words.empty()) {
    if (read_recipe_by_linking(mpi)) return;
    throw std::runtime_error(fmt::format("{} does not work as an MPI compiler wrapper: {}",
                                         mpi.wrapper.string(), first_lines(shown.output, 3)));
  }
  mpi.recipe = trim(shown.output);
  if (const auto compiler = find_program(words[0])) {
    mpi.recipe += " " + fs::canonical(*compiler).string();
  } else {
    for (const Family* family : families()) mpi.wrapper_env[family->compiler_variable] = "cc";
  }
  Arguments folders;
  for (const std::string& word : words) {
    if (word.starts_with("-L")) folders.push_back(word.substr(2));
  }
  folders.insert(folders.end(), {mpi.wrapper.parent_path().parent_path() / "lib", "/usr/lib64"});
  for (const std::string& word : words) {
    if (!word.starts_with("-lmpi")) continue;
    for (const std::string& folder : folders) {
      // In the order in which the linker looks.
      for (const char* extension : {".so", ".a"}) {
        const fs::path library = fs::path(folder) / ("lib" + word.substr(2) + extension);
        if (!fs::exists(library)) continue;
        mpi.library = fs::canonical(library);
        mpi.has_asan = is_built_with_asan(library);
        if (!folder.starts_with("/usr/lib") && !includes(mpi.recipe, "-rpath"))
          mpi.link_flags = {"-Wl,-rpath," + folder};
        return;
      }
    }
  }
}

}  // namespace

Variables Installation::program_env() const { return has_asan ? no_leak_check : Variables(); }

Variables Installation::building_env() const {
  Variables env = wrapper_env;
  env.merge(program_env());
  return env;
}

void Installation::compile(const Arguments& sources, const fs::path& output,
                           const Arguments& flags) const {
  Arguments command = {wrapper, "-o", output};
  for (const Arguments* more : {&sources, &flags, &link_flags})
    command.insert(command.end(), more->begin(), more->end());
  if (has_asan) command.emplace_back("-fsanitize=address");
  Variables env = building_env();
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
  Arguments names;  // Debian's, which installs the families side by side, and then the usual one
  for (const Family* family : families()) names.push_back(fmt::format("mpicc.{}", family->name));
  names.emplace_back("mpicc");
  for (const std::string& folder : split(environment_value("PATH"), ":")) {
    for (const std::string& name : names) {
      const auto wrapper = find_program(fs::path(folder) / name);
      if (wrapper && seen.insert(fs::canonical(*wrapper)).second) wrappers.push_back(*wrapper);
    }
  }
  return wrappers;
}

std::vector<Installation> others_on_path(const Installation& mpi) {
  std::vector<Installation> found;
  for (const fs::path& wrapper : wrappers_on_path()) {
    try {
      Installation other = find_mpi(wrapper);
      if (other.library != mpi.library) found.push_back(std::move(other));
    } catch (const std::runtime_error&) {
      throw_if_interrupted();  // else that MPI is broken, and nobody asked for it
    }
  }
  return found;
}

}  // namespace mpirepro

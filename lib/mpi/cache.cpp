#include "mpi/cache.h"

#include <fmt/format.h>

#include "support/text.h"
#include "support/workspace.h"

namespace mpirepro {
namespace {

std::string stamp(const fs::path& file) {
  if (file.empty()) return "";
  return fmt::format("{} {} {}", file.string(), fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

}  // namespace

fs::path cache_folder() {
  if (const std::string own = environment_value("MPIREPRO_CACHE"); !own.empty())
    return fs::absolute(own);
  if (const std::string xdg = environment_value("XDG_CACHE_HOME"); !xdg.empty())
    return fs::absolute(xdg) / "mpirepro";
  if (const std::string home = environment_value("HOME"); !home.empty())
    return fs::absolute(home) / ".cache/mpirepro";
  throw std::runtime_error(
      "HOME is not set; name a folder for the build cache with MPIREPRO_CACHE");
}

fs::path worker_for(const Installation& mpi, const Arguments& flags) {
  std::string key =
      fmt::format("{}\n{}\n{}\n", mpi.recipe, stamp(mpi.library), fmt::join(flags, " "));
  for (const char* name : {"binding.c", "binding.h", "calls.def", "describe.c"})
    key += read_file(installed_file(name));
  fs::path worker = cache_folder() / ("worker-" + digest(key));
  std::error_code error;
  if (fs::exists(worker, error)) return worker;
  if (fs::create_directories(cache_folder(), error); error) {
    throw std::runtime_error(
        fmt::format("cannot make the build cache {}: {}; name another folder with MPIREPRO_CACHE",
                    cache_folder().string(), error.message()));
  }
  const Workspace scratch(cache_folder());
  Arguments all_flags = {"-std=c99", "-O1", "-gdwarf-4", "-rdynamic",
                         "-ldl"};  // valgrind 3.19 misreads DWARF 5
  all_flags.insert(all_flags.end(), flags.begin(), flags.end());
  mpi.compile({installed_file("binding.c"), installed_file("describe.c")},
              scratch.path() / "worker", all_flags);
  fs::rename(scratch.path() / "worker", worker);
  return worker;
}

std::string description_of(const Installation& mpi, bool afresh) {
  const fs::path worker = worker_for(mpi);
  const fs::path file = worker.string() + ".txt";
  if (!afresh && fs::exists(file)) return read_file(file);
  const Captured described = capture({worker, "--describe"});
  if (!includes(described.output, "version\t")) {
    throw std::runtime_error(fmt::format("a program built by {} does not start: {}",
                                         mpi.wrapper.string(), first_lines(described.output, 3)));
  }
  if (!afresh) write_file(file, described.output);
  return described.output;
}

}  // namespace mpirepro

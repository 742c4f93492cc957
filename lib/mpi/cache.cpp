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

/// `files` are installed sources and their headers. `name` has a place for the key.
fs::path built(const Installation& mpi, const char* name, const Arguments& files,
               const Arguments& flags) {
  std::string key =
      fmt::format("{}\n{}\n{}\n", mpi.recipe, stamp(mpi.library), fmt::join(flags, " "));
  Arguments sources;
  for (const std::string& file : files) {
    key += read_file(installed_file(file));
    if (file.ends_with(".c")) sources.push_back(installed_file(file));
  }
  fs::path product = cache_folder() / fmt::format(fmt::runtime(name), digest(key));
  std::error_code error;
  if (fs::exists(product, error)) return product;
  if (fs::create_directories(cache_folder(), error); error) {
    throw std::runtime_error(
        fmt::format("cannot make the build cache {}: {}; name another folder with MPIREPRO_CACHE",
                    cache_folder().string(), error.message()));
  }
  const Workspace scratch(cache_folder());
  mpi.compile(sources, scratch.path() / "product", flags);
  fs::rename(scratch.path() / "product", product);
  return product;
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
  // Valgrind 3.19 misreads DWARF 5.
  Arguments all_flags = {"-std=c99", "-O1", "-gdwarf-4", "-rdynamic", "-ldl"};
  all_flags.insert(all_flags.end(), flags.begin(), flags.end());
  return built(mpi, "worker-{}", {"binding.c", "describe.c", "binding.h", "calls.def"}, all_flags);
}

fs::path watch_preload_for(const Installation& mpi) {
  const fs::path core = installed_file("libmpirepro-watch.so");
  return built(mpi, "watch-{}.so",
               {"watch/wrappers/collectives.c", "watch/wrappers/communicators.c",
                "watch/wrappers/library.c", "watch/wrappers/others.c", "watch/wrappers/windows.c",
                "watch/wrappers/wrap.h", "watch/core.h", "trace/vocabulary.h"},
               {"-std=c99", "-D_GNU_SOURCE", "-O2", "-shared", "-fPIC",
                "-I" + core.parent_path().string(), core, "-ldl"});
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

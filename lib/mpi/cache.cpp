#include "mpi/cache.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "api/generate.h"
#include "support/text.h"
#include "support/workspace.h"

namespace mpirepro {
namespace {

std::string stamp(const fs::path& file) {
  if (file.empty()) return "";
  return fmt::format("{} {} {}", file.string(), fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

std::string key_of(const Installation& mpi) {
  return fmt::format("{}\n{}\n{}\n", mpi.recipe, stamp(mpi.library), api::fingerprint());
}

/// `make` gets the path to write, and runs only if the cache has nothing under this key. `name` has
/// a place for the key.
fs::path cached(const char* name, const std::string& key,
                const std::function<void(const fs::path&)>& make) {
  fs::path product = cache_folder() / fmt::format(fmt::runtime(name), digest(key));
  std::error_code error;
  if (fs::exists(product, error)) return product;
  if (fs::create_directories(cache_folder(), error); error) {
    throw std::runtime_error(
        fmt::format("cannot make the build cache {}: {}; name another folder with MPIREPRO_CACHE",
                    cache_folder().string(), error.message()));
  }
  const Workspace scratch(cache_folder());
  make(scratch.path() / "product");
  // Another process may have made the same folder meanwhile.
  if (fs::rename(scratch.path() / "product", product, error); !fs::exists(product))
    throw fs::filesystem_error("cannot add to the build cache", product, error);
  return product;
}

/// `files` are installed sources and their headers.
fs::path built(const Installation& mpi, const char* name, const Arguments& files, Arguments flags) {
  std::string key = fmt::format("{}{}\n", key_of(mpi), fmt::join(flags, " "));
  Arguments sources;
  for (const std::string& file : files) {
    key += read_file(installed_file(file));
    if (file.ends_with(".c")) sources.push_back(installed_file(file));
  }
  return cached(name, key, [&](const fs::path& product) {
    flags.push_back("-I" + generated_for(mpi).string());
    mpi.compile(sources, product, flags);
  });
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

fs::path generated_for(const Installation& mpi) {
  return cached("api-{}", key_of(mpi), [&](const fs::path& folder) {
    const fs::path source = folder.parent_path() / "header.c";
    const fs::path header = folder.parent_path() / "header.i";
    write_file(source, "#include <mpi.h>\n");
    mpi.compile({source}, header, {"-E", "-P"});
    make_folder(folder);
    for (const auto& [name, text] : api::generated_files(api::declared_in(read_file(header))))
      write_file(folder / name, text);
  });
}

fs::path worker_for(const Installation& mpi, const Arguments& flags) {
  // Valgrind 3.19 misreads DWARF 5.
  Arguments all_flags = {"-std=c99", "-O1", "-gdwarf-4", "-rdynamic", "-ldl"};
  all_flags.insert(all_flags.end(), flags.begin(), flags.end());
  // ASan looks for the C++ library only as it starts, and without that stops the first exception.
  if (!flags.empty() || mpi.has_asan)
    all_flags.insert(all_flags.end(),
                     {"-Wl,--no-as-needed", installed_file("libmpirepro-worker.so")});
  return built(mpi, "worker-{}", {"binding.c", "describe.c", "probes.c", "binding.h"}, all_flags);
}

fs::path watch_preload_for(const Installation& mpi) {
  const fs::path core = installed_file("libmpirepro-watch.so");
  // The preload defines all of MPI itself, so the linker would not think that it needs the library.
  return built(
      mpi, "watch-{}.so",
      {"watch/wrappers/functions.c", "watch/wrappers/library.c", "watch/wrappers/errors.c",
       "watch/wrappers/system.c", "watch/wrappers/errors.h", "watch/core.h", "launch/made_files.h"},
      {"-std=c99", "-D_GNU_SOURCE", "-O1", "-fno-plt", "-fno-stack-protector", "-shared", "-fPIC",
       "-I" + core.parent_path().string(), core, "-ldl", "-Wl,--no-as-needed"});
}

std::string describe_afresh(const Installation& mpi, Variables env) {
  env.merge(mpi.program_env());
  const Captured described = capture({worker_for(mpi), "--describe"}, env);
  if (!includes(described.output, "version\t")) {
    throw std::runtime_error(fmt::format("a program built by {} does not start: {}",
                                         mpi.wrapper.string(), first_lines(described.output, 3)));
  }
  return described.output;
}

std::string description_of(const Installation& mpi) {
  const fs::path file = worker_for(mpi).string() + ".txt";
  if (!fs::exists(file)) write_file(file, describe_afresh(mpi, {}));
  return read_file(file);
}

}  // namespace mpirepro

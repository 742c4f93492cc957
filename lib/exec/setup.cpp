#include "exec/setup.h"

#include <gnu/libc-version.h>

#include <cstring>

namespace mpirepro {

Setup setup_for(const Instruments& instruments, const Variables& env) {
  Setup setup{.env = env, .valgrind = instruments.under == Under::valgrind};
  if (instruments.under == Under::asan) {
    setup.cflags = {"-fsanitize=address", "-fno-omit-frame-pointer"};
    // MPI libraries leak by design, and preloads come before gcc's runtime.
    std::string& options =
        setup.env.try_emplace("ASAN_OPTIONS", environment_value("ASAN_OPTIONS")).first->second;
    options = "detect_leaks=0:verify_asan_link_order=0" + (options.empty() ? "" : ":" + options);
  }
  if (instruments.heap_probe && instruments.under == Under::nothing) {
    setup.malloc_checks = true;
    // The per-thread cache would take freed blocks back without looking at their neighbours.
    const Variables wanted = {{"MALLOC_CHECK_", "3"},
                              {"MALLOC_PERTURB_", "165"},
                              {"GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"}};
    for (const auto& [name, value] : wanted) {
      const std::string own = environment_value(name.c_str());
      setup.env.try_emplace(name, own.empty() ? value : own);
    }
  }
  return setup;
}

Setup setup_on(const Installation& mpi, const Family& family, Setup setup) {
  if (mpi.has_asan) {
    if (setup.valgrind)
      throw std::runtime_error("valgrind cannot run an MPI that was built with ASan");
    if (setup.cflags.empty()) setup = setup_for({.under = Under::asan}, setup.env);
    // Without llvm-symbolizer, clang's ASan would give no lines.
    setup.env["ASAN_OPTIONS"].insert(0, "allow_addr2line=1:");
  }
  const bool is_under_asan = !setup.cflags.empty();
  if (is_under_asan) add_defaults(setup.env, family.asan_settings);
  return setup;
}

std::string checking_allocator() {
  return ::strverscmp(::gnu_get_libc_version(), "2.34") >= 0 ? "libc_malloc_debug.so.0" : "";
}

Arguments valgrind_command() {
  // MPI libraries send padding that they never set, so uninitialised values prove nothing.
  return {"valgrind",
          "-q",
          "--error-exitcode=99",
          "--exit-on-first-error=yes",
          "--undef-value-errors=no",
          "--vgdb=no"};
}

fs::path valgrind_suppressions() { return installed_file("valgrind.supp"); }

}  // namespace mpirepro

// What the instruments need round a program: compiler flags, settings, preloads and a tool.
#pragma once

#include "case/case.h"
#include "mpi/family.h"
#include "mpi/installation.h"

namespace mpirepro {

struct Setup {
  Arguments cflags;
  Variables env;
  bool malloc_checks = false;  ///< preloads glibc's checking allocator
  bool valgrind = false;

  bool operator==(const Setup&) const = default;
};

/// The case's own settings go on top of those of its instruments.
Setup setup_for(const Instruments& instruments, const Variables& env);

/// Adds what this library needs. One that was built with ASan puts every program under that, in
/// place of glibc's checks.
/// Throws std::runtime_error if the setup has valgrind too.
Setup setup_on(const Installation& mpi, const Family& family, Setup setup);

/// From glibc 2.34, MALLOC_CHECK_ works only with this preloaded. Empty on an older one.
std::string checking_allocator();

/// Valgrind and its options, but for the file of suppressions.
Arguments valgrind_command();
fs::path valgrind_suppressions();

}  // namespace mpirepro

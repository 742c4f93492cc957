find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

function(test_program name)
  add_executable(${name} ${ARGN} support/random_case.cpp)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE GTest::gtest_main mpirepro::check mpirepro::lorlog
                        mpirepro::pursuit)
  # Test code is slow to optimise. gcc's -Og compiles as fast as -O0, and runs the fake executor
  # several times faster; clang's is its -O1.
  target_compile_options(${name} PRIVATE $<IF:$<CXX_COMPILER_ID:GNU>,-Og,-O0>)
endfunction()

# These need no MPI.
file(GLOB unit_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
file(GLOB command_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/*_test.cpp)
list(APPEND command_sources exec/sessions_test.cpp slurm/slurm_test.cpp worker/table_test.cpp)
list(REMOVE_ITEM unit_sources ${command_sources})
test_program(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE mpirepro::worker rapidcheck ZLIB::ZLIB)
add_dependencies(unit_tests mpirepro-cleaner)
add_test(NAME unit COMMAND unit_tests)
set(unit_settings "RC_PARAMS=seed=1 max_success=300")
if(MPIREPRO_SANITIZE)
  # Unoptimised and sanitized, the tests of sheer size and of many seeds take minutes.
  set(unit_settings "RC_PARAMS=seed=1 max_success=60"
      "GTEST_FILTER=-*200Seeded*:*HundredThousand*:*ChangedLater:*AtAnyRankCount*:*.Reaches*:*.TurnsTo*:*Monotone*:*PastItsLimits:*.WithSummaries*")
endif()
set_tests_properties(unit PROPERTIES LABELS unit ENVIRONMENT "${unit_settings}")

test_program(command_tests ${command_sources} support/with_mpi.cpp)
target_link_libraries(command_tests PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(command_tests mpirepro mpirepro_manual)
include(GoogleTest)
gtest_discover_tests(command_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES RUN_SERIAL ON)

# tests/regressions is a suite as `keep` writes it, so it is run as its users run theirs.
# Some of its tests skip on each MPI. The whole is skipped only without the MPI, and never in CI.
set(if_installed [[command -v "$0" || test "$CI" = true || exit 77 && exec "$@"]])
foreach(mpi openmpi mpich)
  add_test(NAME regressions.${mpi}
           COMMAND sh -c "${if_installed}" mpicc.${mpi}
                   ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/regressions
                   ${CMAKE_CURRENT_BINARY_DIR}/regressions-${mpi} --build-generator ${CMAKE_GENERATOR}
                   --build-options -DMPI_C_COMPILER=mpicc.${mpi}
                   --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
  set_tests_properties(regressions.${mpi} PROPERTIES RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 1800
                       ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self,vader;OMPI_MCA_osc=^ucx,pt2pt;OMPI_MCA_oob_tcp_if_include=lo;UCX_TLS=self,sm;HWLOC_COMPONENTS=-x86,-linuxio;HWLOC_PLUGINS_PATH=/nonexistent")
endforeach()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

function(test_program name)
  add_executable(${name} ${ARGN} support/random_case.cpp)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE GTest::gtest_main mpirepro::fuzz mpirepro::report)
  # Test code need not be fast, and is slow to optimise.
  target_compile_options(${name} PRIVATE -O0)
endfunction()

# These need no MPI.
test_program(unit_tests case/errors_test.cpp case/text_test.cpp emit/emit_test.cpp
             finding/blame_test.cpp fuzz/ledger_test.cpp fuzz/mutator_test.cpp fuzz/trigger_test.cpp
             launch/site_test.cpp launch/watchdog_test.cpp model/versions_test.cpp telemetry/monitor_test.cpp
             mpi/traits_test.cpp runner/journal_test.cpp report/log_test.cpp
             shrink/parameters_test.cpp shrink/shrink_test.cpp trace/trace_test.cpp
             verdict/judge_test.cpp worker/stencil_test.cpp workloads/workloads_test.cpp)
target_link_libraries(unit_tests PRIVATE mpirepro::worker rapidcheck ZLIB::ZLIB)
add_test(NAME unit COMMAND unit_tests)
set(unit_settings "RC_PARAMS=seed=1 max_success=300")
if(MPIREPRO_SANITIZE)
  # Unoptimised and sanitized, the tests of sheer size and of many seeds take minutes.
  set(unit_settings "RC_PARAMS=seed=1 max_success=60"
      "GTEST_FILTER=-*HundredThousand*:*ChangedLater:*AtAnyRankCount*:*.Reaches*:*.TurnsTo*:*Monotone*:*PastItsLimits")
endif()
set_tests_properties(unit PROPERTIES LABELS unit ENVIRONMENT "${unit_settings}")

test_program(command_tests cli/docs_test.cpp cli/fuzz_test.cpp cli/report_test.cpp cli/run_test.cpp
             cli/shrink_test.cpp cli/usage_test.cpp cli/watch_test.cpp
             runner/sessions_test.cpp slurm/slurm_test.cpp support/with_mpi.cpp worker/table_test.cpp)
target_link_libraries(command_tests PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(command_tests mpirepro mpirepro_manual)
include(GoogleTest)
gtest_discover_tests(command_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES RUN_SERIAL ON)

# tests/regressions is a suite as `keep` writes it, so it is run as its users run theirs.
foreach(mpi openmpi mpich)
  add_test(NAME regressions.${mpi}
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/regressions
                   ${CMAKE_CURRENT_BINARY_DIR}/regressions-${mpi} --build-generator ${CMAKE_GENERATOR}
                   --build-options -DMPI_C_COMPILER=mpicc.${mpi}
                   --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
  set_tests_properties(regressions.${mpi} PROPERTIES RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "\\(Skipped\\)"
                       ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self,vader;OMPI_MCA_osc=^ucx,pt2pt;OMPI_MCA_oob_tcp_if_include=lo;UCX_TLS=self,sm")
endforeach()

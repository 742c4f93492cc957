add_library(mpirepro_fuzz STATIC attribution.cpp backlog.cpp campaign.cpp composer.cpp confirm.cpp
            crew.cpp engine.cpp grammar.cpp hunches.cpp ledger.cpp mutator.cpp profile.cpp
            minimiser.cpp triage.cpp trigger.cpp values.cpp)
add_library(mpirepro::fuzz ALIAS mpirepro_fuzz)
target_include_directories(mpirepro_fuzz PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mpirepro_fuzz PUBLIC mpirepro::finding mpirepro::workloads)

# The target is in other processes, so nothing of ours is instrumented, and clang's libFuzzer links
# to what any compiler has built.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set(MPIREPRO_CLANG ${CMAKE_CXX_COMPILER})
else()
  set(names clang)
  foreach(version RANGE 25 14 -1)
    list(APPEND names clang-${version})
  endforeach()
  find_program(MPIREPRO_CLANG NAMES ${names} DOC "The clang whose libFuzzer drives the fuzz command")
endif()
if(MPIREPRO_CLANG AND MPIREPRO_FUZZ)
  foreach(suffix -${CMAKE_SYSTEM_PROCESSOR}.a .a)
    execute_process(COMMAND ${MPIREPRO_CLANG} -print-file-name=libclang_rt.fuzzer_no_main${suffix}
                    OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(IS_ABSOLUTE "${library}" AND EXISTS "${library}")
      set(libfuzzer_link -Wl,-u,LLVMFuzzerRunDriver ${library} Threads::Threads PARENT_SCOPE)
      set(found ${library})
    endif()
  endforeach()
endif()
if(NOT found)
  message(STATUS "No libFuzzer, so no fuzz command: it comes with clang and libclang-rt-dev")
endif()

if(MPIREPRO_SANITIZE AND MPIREPRO_TESTS AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_subdirectory(parsers)
endif()

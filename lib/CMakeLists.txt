# Each room is a target, and what it links is all that it may touch.
function(room name)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" "SOURCES;USES")
  list(TRANSFORM room_SOURCES REPLACE "(.+)" "${name}/\\1.cpp")
  add_library(mpirepro_${name} STATIC ${room_SOURCES})
  add_library(mpirepro::${name} ALIAS mpirepro_${name})
  set_target_properties(mpirepro_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(mpirepro_${name} PUBLIC cxx_std_20)
  target_include_directories(mpirepro_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                                     $<INSTALL_INTERFACE:include/mpirepro>)
  list(TRANSFORM room_USES PREPEND mpirepro::)
  target_link_libraries(mpirepro_${name} PUBLIC ${room_USES} fmt::fmt)
endfunction()

room(support SOURCES files process text workspace)
room(telemetry USES support SOURCES monitor)
room(case SOURCES analysis bounds case collective_rules data expr layout line_reader operations order
                  parse print rma_rules rules types)
room(document USES case support SOURCES document)
room(model USES case
     SOURCES builder collectives declarations epochs lower movement plan reductions side versions
             windows)
room(workloads USES case support SOURCES allgather allreduce comm_churn hub_spoke rma_window workloads)
room(emit USES model SOURCES c_expr c_writer emit)
room(verdict USES support SOURCES judge output verdict)
room(worker USES model verdict SOURCES coverage evaluator library machine memory service stencil
                                  sweeps)
room(mpi USES support SOURCES cache installation traits)
room(launch USES verdict SOURCES launch site tap watchdog)
room(trace USES case support SOURCES fit lift loops meetings reader recording schedule steps)
room(report USES document trace verdict
     SOURCES agreement coverage diagnosis ending heatmap html lines log log_blocks log_records naming
             plots reduction render results watched)
room(runner USES emit launch mpi trace SOURCES compare dispatcher journal runner sessions setup)
room(shrink USES case verdict
     SOURCES foresight numbers parameters rank_passes rewrites search shrink step_passes value_passes)
room(finding USES document runner shrink telemetry
     SOURCES budget command finding folder investigation proof readings report script suite survey)
target_link_libraries(mpirepro_telemetry PUBLIC nlohmann_json::nlohmann_json)
target_link_libraries(mpirepro_runner PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(mpirepro_document PUBLIC nlohmann_json::nlohmann_json)
target_link_libraries(mpirepro_report PRIVATE ZLIB::ZLIB)

# What a workload of a user's own needs. Every installed header is a promise, so they are few.
install(TARGETS mpirepro_case mpirepro_support mpirepro_workloads EXPORT mpirepro DESTINATION lib)
install(FILES case/analysis.h case/bounds.h case/case.h case/expr.h case/layout.h case/operations.h
              case/text.h case/types.h DESTINATION include/mpirepro/case)
install(FILES workloads/workloads.h DESTINATION include/mpirepro/workloads)

# What runs beside and inside the ranks.
add_executable(mpirepro-job launch/spawn_job.cpp)
add_executable(mpirepro-rank launch/spawn_rank.cpp)
add_executable(mpirepro-sweep support/sweep.cpp)
add_library(mpirepro-yield MODULE launch/yield.c)
add_library(mpirepro-worker MODULE worker/main.cpp)
add_library(mpirepro-watch MODULE watch/blocks.cpp watch/objects.cpp watch/payload.cpp
            watch/trace_file.cpp watch/transfers.cpp watch/watcher.cpp)
target_link_libraries(mpirepro-watch PRIVATE Threads::Threads)
target_link_libraries(mpirepro-yield PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(mpirepro-worker PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
set(helpers mpirepro-job mpirepro-rank mpirepro-sweep mpirepro-yield mpirepro-watch mpirepro-worker)
if(MPIREPRO_SANITIZE)
  # ASan cannot be loaded into a rank that was built without it, and would hide glibc's heap.
  set_target_properties(${helpers} PROPERTIES LINK_OPTIONS -fno-sanitize=all
                                              COMPILE_OPTIONS -fno-sanitize=all)
  foreach(name support case model worker)
    get_target_property(sources mpirepro_${name} SOURCES)
    add_library(plain_${name} OBJECT ${sources})
    set_target_properties(plain_${name} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all
                                                   INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(plain_${name} PRIVATE fmt::fmt)
    target_link_libraries(mpirepro-worker PRIVATE plain_${name})
  endforeach()
else()
  target_link_libraries(mpirepro-worker PRIVATE mpirepro::worker)
endif()
# It goes into programs that may bring another C++ library, so it is to need none.
target_compile_options(mpirepro-watch PRIVATE -fno-exceptions -fno-rtti -fno-semantic-interposition -O3)
target_link_options(mpirepro-watch PRIVATE -Wl,--as-needed
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/watch/exports.map)
set_target_properties(mpirepro-watch PROPERTIES CXX_VISIBILITY_PRESET default)
foreach(helper IN LISTS helpers)
  target_include_directories(${helper} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
set_target_properties(${helpers} PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helper_folder}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helper_folder})
install(TARGETS ${helpers} DESTINATION ${helper_folder})
add_custom_target(mpirepro_helpers)
add_dependencies(mpirepro_helpers ${helpers})

function(ship destination)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${destination}/${name} COPYONLY)
  endforeach()
  install(FILES ${ARGN} DESTINATION ${destination})
endfunction()
ship(${helper_folder} worker/binding.c worker/binding.h worker/calls.def worker/describe.c
     runner/valgrind.supp)
ship(${helper_folder}/suite finding/suite/CMakeLists.txt finding/suite/check.sh finding/suite/probe.c
     launch/yield.c)
ship(${helper_folder}/trace trace/vocabulary.h)
ship(${helper_folder}/watch watch/core.h)
ship(${helper_folder}/watch/wrappers watch/wrappers/collectives.c watch/wrappers/communicators.c
     watch/wrappers/library.c watch/wrappers/others.c watch/wrappers/windows.c watch/wrappers/wrap.h)

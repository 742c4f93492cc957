# Each room is a target, and what it links is all that it may touch.
# Its sources are all the C++ files of its folder, other than those under EXCEPT.
function(room name)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" "EXCEPT;USES")
  file(GLOB room_SOURCES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cpp)
  list(TRANSFORM room_EXCEPT REPLACE "(.+)" "${name}/\\1.cpp")
  list(REMOVE_ITEM room_SOURCES "" ${room_EXCEPT})
  add_library(mpirepro_${name} STATIC ${room_SOURCES})
  add_library(mpirepro::${name} ALIAS mpirepro_${name})
  set_target_properties(mpirepro_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(mpirepro_${name} PUBLIC cxx_std_20)
  target_include_directories(mpirepro_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                                     $<INSTALL_INTERFACE:include/mpirepro>)
  list(TRANSFORM room_USES PREPEND mpirepro::)
  target_link_libraries(mpirepro_${name} PUBLIC ${room_USES} ${fmt_library})
endfunction()

room(check USES fuzz)  # early, since it takes long to compile
room(support EXCEPT cleaner)
room(api)
room(case)
room(document USES case support)
room(telemetry USES document)
room(failure USES api case support)
room(model USES case)
room(workloads USES case support)
room(emit USES model)
room(mpi USES api case support)
room(builder USES mpi)
room(verdict USES failure mpi)
room(worker USES model verdict EXCEPT main)
room(launch USES verdict EXCEPT note_files)
room(trace USES api case support)
room(match USES trace)
room(report USES document failure)
room(diagnose USES match report)
room(lorlog USES report)
room(exec USES document emit launch trace)
room(doctor USES exec)
room(record USES diagnose exec)
room(shrink USES exec)
room(finding USES shrink telemetry)
room(pursuit USES finding record)
target_link_libraries(mpirepro_failure PUBLIC nlohmann_json::nlohmann_json)
target_link_libraries(mpirepro_launch PUBLIC Threads::Threads)
target_link_libraries(mpirepro_exec PRIVATE ZLIB::ZLIB)
target_link_libraries(mpirepro_document PUBLIC nlohmann_json::nlohmann_json)
target_link_libraries(mpirepro_lorlog PRIVATE ZLIB::ZLIB)

if(CMAKE_CXX_FLAGS_RELEASE MATCHES -Og)
  # These rooms go through logs, traces and cases of any size.
  foreach(name api case diagnose emit lorlog match model record support trace workloads)
    target_compile_options(mpirepro_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endif()
# The worker's loops need vectorising.
target_compile_options(mpirepro_worker PRIVATE $<$<CONFIG:Release>:-O3>)

# What a workload of a user's own needs. Every installed header is a promise, so they are few.
install(TARGETS mpirepro_case mpirepro_support mpirepro_workloads EXPORT mpirepro DESTINATION lib)
install(FILES case/analysis.h case/bounds.h case/case.h case/expr.h case/layout.h case/operations.h
              case/partition.h case/text.h case/types.h DESTINATION include/mpirepro/case)
install(FILES workloads/workloads.h DESTINATION include/mpirepro/workloads)

# What runs beside and inside the ranks.
add_link_options(${product_link_options})
add_executable(mpirepro-job spawn/spawn_job.cpp)
add_executable(mpirepro-rank spawn/decoy.h spawn/leftovers.h spawn/markers.h spawn/procfs.cpp spawn/procfs.h
               spawn/rank_observer.cpp spawn/rank_observer.h spawn/spawn_rank.cpp)
add_executable(mpirepro-cleaner support/cleaner.cpp)
add_library(mpirepro-yield MODULE launch/yield.c)
add_library(mpirepro-note-files MODULE launch/note_files.cpp)
add_library(mpirepro-worker MODULE worker/main.cpp)
# watch/bulk.cpp is compiled once for each kind of processor, so it stays out of the unity build.
file(GLOB watch_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} watch/*.cpp)
list(REMOVE_ITEM watch_sources watch/bulk.cpp watch/bulk_avx2.cpp)
add_library(mpirepro-watch MODULE ${watch_sources} api/calls.cpp api/datatypes.cpp trace/summary.cpp
            trace/tally.cpp trace/script_writer.cpp trace/writer.cpp watch/bulk.cpp)
set_source_files_properties(watch/bulk.cpp watch/bulk_avx2.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(mpirepro-watch PRIVATE watch/bulk_avx2.cpp)
  set_source_files_properties(watch/bulk_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
target_include_directories(mpirepro-watch SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(mpirepro-watch PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(mpirepro-yield PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(mpirepro-note-files PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(mpirepro_worker PUBLIC ${CMAKE_DL_LIBS})
target_link_libraries(mpirepro-worker PRIVATE ${fmt_library} ${CMAKE_DL_LIBS})
set(helpers mpirepro-job mpirepro-rank mpirepro-cleaner mpirepro-yield mpirepro-note-files
            mpirepro-watch mpirepro-worker)
if(MPIREPRO_SANITIZE)
  # ASan cannot be loaded into a rank that was built without it, and would hide glibc's heap.
  set_target_properties(${helpers} PROPERTIES LINK_OPTIONS -fno-sanitize=all
                                              COMPILE_OPTIONS -fno-sanitize=all)
  foreach(name support case model worker)
    get_target_property(sources mpirepro_${name} SOURCES)
    add_library(plain_${name} OBJECT ${sources})
    set_target_properties(plain_${name} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all
                                                   INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(plain_${name} PRIVATE ${fmt_library})
    target_link_libraries(mpirepro-worker PRIVATE plain_${name})
  endforeach()
else()
  target_link_libraries(mpirepro-worker PRIVATE mpirepro::worker)
endif()
target_compile_options(mpirepro-watch PRIVATE -fno-exceptions -fno-rtti -fno-semantic-interposition
                       -fno-plt -fopenmp-simd -O3)
target_link_options(mpirepro-watch PRIVATE ${static_cxx_library} -Wl,--as-needed
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/watch/exports.map)
set_target_properties(mpirepro-watch PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(mpirepro-note-files PRIVATE -fno-exceptions)
target_link_options(mpirepro-note-files PRIVATE ${static_cxx_library})
foreach(helper IN LISTS helpers)
  target_include_directories(${helper} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
set_target_properties(${helpers} PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helper_folder}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helper_folder})
# A helper that links no room may still include these, which are about the files that it shares with
# the command and need no code of a room. ci/rooms.py allows it no other header outside its own room.
set_property(TARGET ${helpers} PROPERTY LAYOUT_HEADERS launch/family_data.h launch/job_files.h
             launch/job_settings.h launch/made_files.h support/fixed_text.h api/calls.h api/datatypes.h trace/event.h
             trace/disk.h trace/format.h trace/sample.h trace/script_format.h trace/script_writer.h
             trace/summary.h trace/tally.h trace/writer.h
             verdict/activity.h verdict/job_kind.h verdict/record.h)
install(TARGETS ${helpers} DESTINATION ${helper_folder})
add_custom_target(mpirepro_helpers)
add_dependencies(mpirepro_helpers ${helpers})

# Puts the files at `destination`, both in the build folder and in the installation.
function(ship destination)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${destination}/${name} COPYONLY)
  endforeach()
  install(FILES ${ARGN} DESTINATION ${destination})
endfunction()
ship(${helper_folder} worker/binding.c worker/binding.h worker/describe.c worker/probes.c
     exec/valgrind.supp)
ship(${helper_folder}/suite finding/suite/CMakeLists.txt finding/suite/check.sh finding/suite/probe.c
     launch/yield.c)
ship(${helper_folder}/suite/check.d finding/suite/check.d/compile.sh finding/suite/check.d/launch.sh
     finding/suite/check.d/rank.sh finding/suite/check.d/same.awk finding/suite/check.d/start.c
     finding/suite/check.d/symptoms.awk finding/suite/check.d/note.c launch/made_files.h)
ship(${helper_folder}/launch launch/made_files.h)
ship(${helper_folder}/watch watch/core.h)
ship(${helper_folder}/watch/wrappers watch/wrappers/errors.c watch/wrappers/errors.h
     watch/wrappers/functions.c watch/wrappers/library.c watch/wrappers/system.c)

# The catalogue of known bugs is the regression suite, with catalogue.json, which describes each test.
set(suite ${PROJECT_SOURCE_DIR}/tests/regressions)
ship(${helper_folder}/catalogue ${suite}/catalogue.json)
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${suite} ${suite}/*/repro.c)
list(TRANSFORM tests REPLACE "/repro.c" "")
foreach(test IN LISTS tests)
  set(files affected.txt case.mpir known-failure.txt repro.c)
  list(TRANSFORM files PREPEND ${suite}/${test}/)
  ship(${helper_folder}/catalogue/${test} ${files})
endforeach()

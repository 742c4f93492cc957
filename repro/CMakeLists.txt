file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_executable(mpirepro ${sources})
target_link_libraries(mpirepro PRIVATE mpirepro::builder mpirepro::check mpirepro::doctor mpirepro::lorlog
                      mpirepro::pursuit CLI11::CLI11 ${libfuzzer_link})
target_compile_definitions(mpirepro PRIVATE MPIREPRO_VERSION="${PROJECT_VERSION}")
add_dependencies(mpirepro mpirepro_helpers)
install(TARGETS mpirepro DESTINATION bin)
install(PROGRAMS shrink.sbatch DESTINATION share/mpirepro)

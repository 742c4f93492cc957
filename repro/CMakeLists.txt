file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
# With make, an executable's own sources would wait until every room is built.
add_library(mpirepro_command OBJECT ${sources})
target_link_libraries(mpirepro_command PUBLIC mpirepro::builder mpirepro::check mpirepro::doctor
                      mpirepro::lorlog mpirepro::pursuit CLI11::CLI11)
target_compile_definitions(mpirepro_command PRIVATE MPIREPRO_VERSION="${PROJECT_VERSION}")
add_executable(mpirepro)
target_link_libraries(mpirepro PRIVATE mpirepro_command ${libfuzzer_link})
target_link_options(mpirepro PRIVATE ${product_link_options})
add_dependencies(mpirepro mpirepro_helpers)
install(TARGETS mpirepro DESTINATION bin)
install(PROGRAMS shrink.sbatch DESTINATION share/mpirepro)

add_executable(mpirepro compare.cpp doctor.cpp emit.cpp keep.cpp main.cpp new.cpp options.cpp
                        output.cpp progress.cpp run.cpp shrink.cpp workloads.cpp)
target_link_libraries(mpirepro PRIVATE mpirepro::finding mpirepro::workloads CLI11::CLI11
                                       nlohmann_json::nlohmann_json)
target_compile_definitions(mpirepro PRIVATE MPIREPRO_VERSION="${PROJECT_VERSION}")
add_dependencies(mpirepro mpirepro_helpers)
install(TARGETS mpirepro DESTINATION bin)

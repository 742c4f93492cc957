add_executable(mpirepro compare.cpp doctor.cpp emit.cpp fuzz.cpp keep.cpp main.cpp manual.cpp
                        new.cpp options.cpp output.cpp progress.cpp record.cpp report.cpp reporter.cpp
                        run.cpp shrink.cpp status.cpp watch.cpp workloads.cpp)
target_link_libraries(mpirepro PRIVATE mpirepro::fuzz mpirepro::report CLI11::CLI11 ${libfuzzer_link})
target_compile_definitions(mpirepro PRIVATE MPIREPRO_VERSION="${PROJECT_VERSION}")
add_dependencies(mpirepro mpirepro_helpers)
install(TARGETS mpirepro DESTINATION bin)
install(PROGRAMS shrink.sbatch DESTINATION share/mpirepro)

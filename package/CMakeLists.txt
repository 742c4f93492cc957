# The CMake package, the manual, the completions, and CPack's .deb and tarball.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(mpirepro-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT mpirepro NAMESPACE mpirepro:: FILE mpirepro-targets.cmake DESTINATION lib/cmake/mpirepro)
install(FILES mpirepro-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/mpirepro-config-version.cmake
        DESTINATION lib/cmake/mpirepro)

# The command prints these itself, so each option is declared once.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT mpirepro.1 mpirepro.bash mpirepro.fish DEPENDS mpirepro
                     COMMAND mpirepro --man > mpirepro.1
                     COMMAND mpirepro --completion bash > mpirepro.bash
                     COMMAND mpirepro --completion fish > mpirepro.fish)
  add_custom_target(mpirepro_manual ALL DEPENDS mpirepro.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mpirepro.1 DESTINATION share/man/man1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mpirepro.bash DESTINATION share/bash-completion/completions
          RENAME mpirepro)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/mpirepro.fish DESTINATION share/fish/vendor_completions.d)
endif()
install(FILES ../README.md ../LICENSE DESTINATION share/doc/mpirepro)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/mpirepro)

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
set(CPACK_PACKAGE_CONTACT "The mpirepro authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Shrinks a large MPI failure to a small C program")
set(CPACK_PACKAGE_DESCRIPTION "It also watches unmodified MPI programs, and fuzzes MPI libraries.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "mpi-default-dev | libmpich-dev, mpi-default-bin | mpich, binutils, valgrind")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libfmt-dev")
include(CPack)

# rattler-build build --recipe package/conda/recipe.yaml --channel conda-forge
package:
  name: mpirepro
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DMPIREPRO_PORTABLE=ON
    - cmake --build build-conda --parallel "$CPU_COUNT"
    - cmake --install build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.21
    - ninja
    # For libFuzzer only
    - clang
    - compiler-rt
  host:
    - cli11
    - fmt
    - nlohmann_json
    - xxhash
    - zlib
  # No MPI is among the requirements: mpirepro drives the site's own. The rest is linked in.
  ignore_run_exports:
    by_name: [fmt, libgcc, libstdcxx, libzlib, xxhash]

tests:
  - script:
      - mpirepro new allreduce --ranks 2 -o sum.mpir
      - mpirepro emit sum.mpir -o sum.c
  - package_contents:
      files:
        - lib/mpirepro/catalogue/catalogue.json

about:
  summary: Shrinks a large MPI failure to a small C program, and checks and fuzzes MPI libraries
  license: MIT
  license_file: LICENSE

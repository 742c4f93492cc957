#!/usr/bin/env bash
# usage: settings=$(ci/install-deps.sh build|bench|test) && eval "$settings"
# Installs what is missing, and prints the shell settings under which the build finds it.
#
# On Debian or Ubuntu that is done with apt, and there are no settings. Without apt or the right to use
# it, or with MPIREPRO_DEPS=conda, everything comes from conda-forge and goes into build-deps/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
purpose=${1:-}
[[ $purpose =~ ^(build|bench|test)$ ]] || { echo "usage: $0 build|bench|test" >&2 && exit 2; }
# shellcheck source=ci/conda.sh
. "$root/ci/conda.sh"

debian_packages() {
  echo g++ make cmake libcli11-dev libfmt-dev nlohmann-json3-dev zlib1g-dev libxxhash-dev \
    libmpich-dev mpich valgrind clang
  # Ubuntu 22.04 has clang's runtimes inside its clang package.
  grep -qsx VERSION_CODENAME=jammy /etc/os-release || echo libclang-rt-dev
  [ "$purpose" = build ] || echo libbenchmark-dev jq time
  [ "$purpose" = test ] || return 0
  echo libopenmpi-dev openmpi-bin libgtest-dev libgmock-dev librapidcheck-dev \
    clang-format clang-tidy shellcheck slurmctld slurmd slurm-client munge iproute2 procps \
    gfortran python3-mpi4py python3-numpy mypy dpkg-dev file
  # Ubuntu has it only as a snap.
  ! grep -qsx ID=debian /etc/os-release || echo chromium
}

missing_debian_packages() {
  for package in $(debian_packages); do
    [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *'ok installed' ]] || echo "$package"
  done
}

install_with_apt() {
  local missing=("$@") as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# usage: add_mpi NAME VERSION
# Two MPIs cannot share a prefix. So each has its own, and its programs get Debian's names, such as
# mpicc.mpich. They are scripts, since Open MPI's wrappers go by the name that they are called by.
add_mpi() {
  local prefix=$deps/$1 family program options
  family=$([ "$1" = mpich ] && echo MPICH || echo OMPI)
  conda_install "$prefix" "$1=$2"
  for program in mpicc mpif90 mpiexec; do
    # MPICH's wrappers do not say where a program is to find the library.
    options=$([[ $1 != mpich || $program = mpiexec ]] || printf %q "-Wl,-rpath,$prefix/lib")
    printf '#!/bin/sh\nexport %s_CC=gcc %s_FC=gfortran\nexec %q "$@" %s\n' "$family" "$family" \
      "$prefix/bin/$program" "$options" >"$deps/bin/$program.$1"
    chmod +x "$deps/bin/$program.$1"
  done
  ln -sf "mpicc.$1" "$deps/bin/mpicc"
  ln -sf "$prefix/bin/$([ "$1" = mpich ] && echo mpichversion || echo ompi_info)" "$deps/bin"
}

install_with_conda() {
  deps=$root/build-deps
  local packages=("${conda_build_packages[@]}" valgrind)
  [ "$purpose" = build ] || packages+=(benchmark jq time)
  [ "$purpose" != test ] || packages+=(gtest gmock rapidcheck shellcheck gfortran clangxx)
  conda_install "$deps/tools" "${packages[@]}"
  mkdir -p "$deps/bin"
  # The regression suite knows these versions.
  add_mpi mpich 5.0.2
  if [ "$purpose" = test ]; then
    add_mpi openmpi 5.0.11
    # Another clang-format would lay the code out differently. mypy needs the types of numpy and mpi4py.
    conda_install "$deps/lint" clang-format=14 mypy numpy mpi4py
    ln -sf ../lint/bin/{clang-format,mypy,python3} "$deps/bin"
  fi
  printf 'export CC=gcc CXX=g++ MPIREPRO_PORTABLE=ON CMAKE_PREFIX_PATH=%q PATH=%q\n' "$deps/tools" \
    "$deps/bin:$deps/tools/bin:$PATH"
}

mapfile -t missing < <(missing_debian_packages)
if [ "${MPIREPRO_DEPS:-}" != conda ]; then
  if [ ${#missing[@]} = 0 ] && type -P g++ cmake mpicc.mpich >/dev/null; then exit 0; fi
  # A sudo that would ask for a password is the last resort.
  if [ ${#missing[@]} != 0 ] && type -P apt-get >/dev/null &&
    { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null || { type -P sudo && ! conda_tool; } >/dev/null; }; then
    install_with_apt "${missing[@]}"
    exit 0
  fi
fi
if conda_tool >/dev/null; then
  install_with_conda
elif [ "${MPIREPRO_DEPS:-}" = conda ]; then
  echo "MPIREPRO_DEPS=conda, but no micromamba or conda is on PATH" >&2
  exit 1
else
  echo "There is no apt to use, and no micromamba or conda. Going on with what is installed;" \
    "it needs the equivalents of $(debian_packages | xargs)" >&2
fi

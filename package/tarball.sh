#!/usr/bin/env bash
# usage: package/tarball.sh [FOLDER]
# Builds a tarball that can be unpacked anywhere, and needs only glibc 2.28. It takes its compilers and
# libraries from conda-forge, so it needs micromamba or conda, and no root. It works in FOLDER
# (default: build-tarball), and prints the tarball's path.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=ci/conda.sh
. "$root/ci/conda.sh"
conda_tool >/dev/null || { echo "$0 needs micromamba or conda on PATH" >&2 && exit 1; }
mkdir -p "${1:-$root/build-tarball}"
work=$(cd "${1:-$root/build-tarball}" && pwd)

conda_install "$work/tools" "${conda_build_packages[@]}" patchelf
export PATH=$work/tools/bin:$PATH
CC=gcc CXX=g++ cmake -S "$root" -B "$work/portable" -DCMAKE_PREFIX_PATH="$work/tools" -DMPIREPRO_PORTABLE=ON >&2
cmake --build "$work/portable" --parallel "$(nproc)" >&2
version=$("$work/portable/bin/mpirepro" --version)
name=${version/ /-}-linux-$(uname -m)
rm -rf "${work:?}/$name"
cmake --install "$work/portable" --prefix "$work/$name" --strip >/dev/null

for program in "$work/$name"/bin/mpirepro "$work/$name"/lib/mpirepro/*mpirepro-*; do
  patchelf --remove-rpath "$program" # conda's compiler names its own folder
  foreign=$(patchelf --print-needed "$program" | grep -Ev '^(lib(c|m|dl|pthread|rt)\.so|ld-linux)' || true)
  newest=$(objdump -p "$program" | grep -o 'GLIBC_[0-9.]*[0-9]' | sort -V | tail -n 1 || true)
  if [ -n "$foreign" ] || ! printf '%s\n' "$newest" GLIBC_2.28 | sort -V -C; then
    echo "$program needs more than glibc 2.28: $newest $foreign" >&2
    exit 1
  fi
done
tar -C "$work" --owner=0 --group=0 -czf "$work/$name.tar.gz" "$name"
echo "$work/$name.tar.gz"

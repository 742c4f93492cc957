# shellcheck shell=bash
# Sourced by the scripts that take their tools from conda-forge.

# What the build needs. With this sysroot, what is built runs on RHEL 8.
# shellcheck disable=SC2034 # for the scripts that source this
conda_build_packages=(gcc gxx "sysroot_linux-$(uname -m | sed s/x86_//)=2.28" cmake make cli11 fmt
  nlohmann_json zlib xxhash clang compiler-rt)

# Prints the first of these that is installed. Fails if none is.
conda_tool() {
  local tool
  for tool in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    type -P "$tool" && return
  done
}

# usage: conda_install PREFIX PACKAGE...
# Does nothing if PREFIX was made from these packages.
conda_install() {
  local prefix=$1 action=create
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  [ ! -d "$prefix/conda-meta" ] || action=install
  echo "Installing $* from conda-forge into $prefix" >&2
  "$(conda_tool)" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
}

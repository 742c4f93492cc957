# shellcheck shell=bash
# Sourced by the scripts that build while someone waits.

# Put before a command, this saves its compilers up to a tenth of their time. It is not for MPI jobs,
# where the variable would be one of the settings.
# shellcheck disable=SC2034 # for the scripts that source this
with_huge_pages=(env GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864)

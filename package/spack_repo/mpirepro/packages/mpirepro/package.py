# With Spack 1.0 or later, from a checkout:
#   spack repo add package/spack_repo/mpirepro && spack dev-build mpirepro@main
from pathlib import Path

from spack.package import conflicts, depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Mpirepro(CMakePackage):  # type: ignore[misc]
    """Shrinks a large MPI failure to a small C program, and checks and fuzzes MPI libraries."""

    git = Path(__file__).resolve().parents[5].as_uri()

    license("MIT")
    version("main", branch="main")

    variant("fuzz", default=False, description="Link clang's libFuzzer, for the fuzz command")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="mpirepro needs gcc 12 or later")
    conflicts("%clang@:13", msg="mpirepro needs clang 14 or later")

    # There is no MPI among these: one installation drives any.
    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("cli11")
    depends_on("nlohmann-json", type="build")
    depends_on("xxhash", type="build")
    depends_on("fmt@9:")
    depends_on("zlib-api")
    depends_on("llvm +clang", type="build", when="+fuzz")

    def cmake_args(self) -> list[str]:
        return [self.define_from_variant("MPIREPRO_FUZZ", "fuzz")]

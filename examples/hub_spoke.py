"""A hub-and-spoke optimiser in miniature, on mpi4py. It knows nothing of mpirepro.

Three cylinders run different loops. They trade bounds through a window, and each asks its own
ranks, with a logical OR, whether anyone wants to stop. Nobody ever does.
"""

import sys

import numpy as np
from mpi4py import MPI

CYLINDERS = 3
FIELD = 16


class Cylinder:
    def __init__(self, world: MPI.Intracomm) -> None:
        self.stratum = MPI.Intracomm(world.Split(world.rank // CYLINDERS, world.rank))
        self.comm = world.Split(world.rank % CYLINDERS, world.rank)
        self.window = MPI.Win.Allocate(8 * FIELD, 8, comm=self.stratum)
        self.field = np.zeros(FIELD)

    def publish(self, value: float) -> None:
        self.field[:] = value
        self.window.Lock(self.stratum.rank, MPI.LOCK_EXCLUSIVE)
        self.window.Put(self.field, self.stratum.rank)
        self.window.Unlock(self.stratum.rank)

    def read(self, cylinder: int) -> None:
        target = cylinder % self.stratum.size
        self.window.Lock(target, MPI.LOCK_SHARED)
        self.window.Get(self.field, target)
        self.window.Unlock(target)

    def vote(self, iteration: int) -> None:
        stop = np.zeros(1, dtype=np.int8)
        self.comm.Allreduce(np.zeros(1, dtype=np.int8), stop, op=MPI.LOR)
        if stop[0] and iteration == 0:
            print(f"rank {MPI.COMM_WORLD.rank}: told to stop, though nobody asked to")

    def close(self) -> None:
        self.window.Free()
        self.comm.Free()
        self.stratum.Free()


def hub(cylinder: Cylinder, iterations: int) -> None:
    for iteration in range(iterations):
        weights = np.full(4, 1 / (cylinder.comm.rank + iteration + 1))
        cylinder.comm.Allreduce(MPI.IN_PLACE, weights, op=MPI.SUM)
        cylinder.publish(float(weights[0]))
        cylinder.read(1)
        cylinder.vote(iteration)


def outer_bound(cylinder: Cylinder, iterations: int) -> None:
    for iteration in range(2 * iterations):
        cylinder.read(0)
        bound = np.array([cylinder.comm.rank + iteration], dtype=np.float64)
        cylinder.comm.Allreduce(MPI.IN_PLACE, bound, op=MPI.MIN)
        cylinder.publish(float(bound[0]))
        cylinder.vote(iteration)


def inner_bound(cylinder: Cylinder, iterations: int) -> None:
    for iteration in range(iterations // 2):
        for _ in range(3):
            cylinder.comm.Bcast(np.array([iteration], dtype=np.int32), root=0)
            cylinder.read(0)
        cylinder.vote(iteration)


def main() -> None:
    world = MPI.COMM_WORLD
    cylinder = Cylinder(world)
    role = (hub, outer_bound, inner_bound)[world.rank % CYLINDERS]
    role(cylinder, int(sys.argv[1]) if len(sys.argv) > 1 else 20)
    world.Barrier()
    cylinder.close()


if __name__ == "__main__":
    main()

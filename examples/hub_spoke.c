/* hub_spoke.py in C. It knows nothing of mpirepro. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { cylinders = 3, field_length = 16 };

static MPI_Comm stratum, cylinder;
static MPI_Win window;
static int rank, stratum_size;
static double field[field_length];

static void publish(double value) {
  const int self = rank % cylinders;
  for (int k = 0; k < field_length; k++) field[k] = value;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, self, 0, window);
  MPI_Put(field, field_length, MPI_DOUBLE, self, 0, field_length, MPI_DOUBLE, window);
  MPI_Win_unlock(self, window);
}

static void read_from(int other) {
  const int target = other % stratum_size;
  MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
  MPI_Get(field, field_length, MPI_DOUBLE, target, 0, field_length, MPI_DOUBLE, window);
  MPI_Win_unlock(target, window);
}

static void vote(int iteration) {
  const int8_t wish = 0;
  int8_t stop = 0;
  MPI_Allreduce(&wish, &stop, 1, MPI_INT8_T, MPI_LOR, cylinder);
  if (stop && iteration == 0) printf("rank %d: told to stop, though nobody asked to\n", rank);
}

static void hub(int iterations) {
  for (int iteration = 0; iteration < iterations; iteration++) {
    double weight = 1.0 / (rank + iteration + 1);
    MPI_Allreduce(MPI_IN_PLACE, &weight, 1, MPI_DOUBLE, MPI_SUM, cylinder);
    publish(weight);
    read_from(1);
    vote(iteration);
  }
}

static void outer_bound(int iterations) {
  for (int iteration = 0; iteration < 2 * iterations; iteration++) {
    double bound = rank + iteration;
    read_from(0);
    MPI_Allreduce(MPI_IN_PLACE, &bound, 1, MPI_DOUBLE, MPI_MIN, cylinder);
    publish(bound);
    vote(iteration);
  }
}

static void inner_bound(int iterations) {
  for (int iteration = 0; iteration < iterations / 2; iteration++) {
    for (int trial = 0; trial < 3; trial++) {
      int scenario = iteration;
      MPI_Bcast(&scenario, 1, MPI_INT, 0, cylinder);
      read_from(0);
    }
    vote(iteration);
  }
}

int main(int argc, char** argv) {
  void (*const roles[cylinders])(int) = {hub, outer_bound, inner_bound};
  double* memory = NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank / cylinders, rank, &stratum);
  MPI_Comm_split(MPI_COMM_WORLD, rank % cylinders, rank, &cylinder);
  MPI_Comm_size(stratum, &stratum_size);
  MPI_Win_allocate(sizeof field, sizeof *field, MPI_INFO_NULL, stratum, &memory, &window);
  roles[rank % cylinders](argc > 1 ? (int)strtol(argv[1], NULL, 10) : 20);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_free(&window);
  MPI_Comm_free(&cylinder);
  MPI_Comm_free(&stratum);
  MPI_Finalize();
  return 0;
}

/* Right: the PROGRAM is to blame. Two threads of each rank reduce on one communicator at the same
 * time. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void* reduce(void* value) {
  for (int k = 0; k < 300; k++) {
    long mine = (long)value, total;
    MPI_Allreduce(&mine, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  }
  return NULL;
}

int main(int argc, char** argv) {
  int level, rank;
  pthread_t second;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) usleep(300000); /* so that both threads of rank 0 are surely in a call at once */
  pthread_create(&second, NULL, reduce, (void*)1000);
  reduce((void*)1);
  pthread_join(second, NULL);
  MPI_Finalize();
  return 0;
}

/* A preload that stands for a library which keeps files in /dev/shm until MPI_Finalize, as MPICH 5
   does, and crashes before that. It makes many short-lived files in between, and opens
   FOREIGN_FILE, which is not its own. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int MPI_Barrier(MPI_Comm comm) {
  char name[64];
  for (int k = 0; k < 20; k++) {
    (void)snprintf(name, sizeof name, "/stand_in.%d.%d", (int)getpid(), k);
    if (close(shm_open(name, O_RDWR | O_CREAT, 0600)) != 0) return MPI_ERR_OTHER;
    if (k > 0) shm_unlink(name);
  }
  (void)snprintf(name, sizeof name, "/dev/shm/stand_in.XXXXXX");
  close(mkstemp(name));
  close(shm_open(getenv("FOREIGN_FILE"), O_RDWR | O_CREAT, 0600));
  PMPI_Barrier(comm);
  return raise(SIGSEGV);
}

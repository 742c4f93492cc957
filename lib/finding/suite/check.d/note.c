/* A preload that lists the files which a rank makes in /dev/shm. MPICH 5 keeps one until
   MPI_Finalize, so each launch that fails would leave it behind. The list is the file that
   CHECK_MADE names, with an inode and a name on each line. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "made_files.h"

static void note_made_file(const char* name, int descriptor) {
  const char* path = getenv("CHECK_MADE");
  struct stat status;
  if (path == NULL || fstat(descriptor, &status) != 0) return;
  const int list = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (list < 0) return;
  (void)dprintf(list, "%llu %s\n", (unsigned long long)status.st_ino, name);
  close(list);
}

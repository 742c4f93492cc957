/* What the preloads that stand in front of shm_open have in common. It is C, and needs _GNU_SOURCE.
 */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

/* Calls the real shm_open. If that makes a new file, calls `note` with its name in /dev/shm and its
   descriptor. A file that was there already may be another job's, and is not noted. */
static inline int shm_open_and_note(const char* name, int oflag, mode_t mode,
                                    void (*note)(const char*, int)) {
  __typeof__(&shm_open) next;
  *(void**)&next = dlsym(RTLD_NEXT, "shm_open");
  /* Before glibc 2.34 it is in librt, which a plugin may have loaded out of our sight. */
  if (!next) *(void**)&next = dlsym(dlopen("librt.so.1", RTLD_LAZY), "shm_open");
  const int file = (oflag & O_CREAT) != 0 ? next(name, oflag | O_EXCL, mode) : -1;
  if (file < 0) return next(name, oflag, mode);
  while (*name == '/') name++;
  note(name, file);
  return file;
}

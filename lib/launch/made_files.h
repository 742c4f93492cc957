/* Stands in front of shm_open and mkstemp, to notice the files that a process makes in /dev/shm.
   A preload includes this in one of its files. This is C, and needs _GNU_SOURCE. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Declares `next` as the definition of the function that comes after the preload's. */
#define FIND_NEXT(function)            \
  static __typeof__(&(function)) next; \
  if (!next) *(void**)&next = dlsym(RTLD_NEXT, #function)

/* The preload defines this. `name` is within /dev/shm, and the file is open as `descriptor`. */
static void note_made_file(const char* name, int descriptor);

/* A file that was there already may be another job's, and is not noted. */
__attribute__((visibility("default"))) int shm_open(const char* name, int oflag, mode_t mode) {
  FIND_NEXT(shm_open);
  /* Before glibc 2.34 it is in librt, which a plugin may have loaded out of our sight. */
  if (!next) *(void**)&next = dlsym(dlopen("librt.so.1", RTLD_LAZY), "shm_open");
  const int file = (oflag & O_CREAT) != 0 ? next(name, oflag | O_EXCL, mode) : -1;
  if (file < 0) return next(name, oflag, mode);
  note_made_file(name + strspn(name, "/"), file);
  return file;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's is `template` */
__attribute__((visibility("default"))) int mkstemp(char* path) {
  const char* const folder = "/dev/shm/";
  FIND_NEXT(mkstemp);
  const int file = next(path);
  if (file >= 0 && strncmp(path, folder, strlen(folder)) == 0)
    note_made_file(path + strlen(folder), file);
  return file;
}

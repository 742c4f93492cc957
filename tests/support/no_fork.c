/* A preload that makes fork fail in mpirepro-job. kill(-1, ...) sends nothing, and creates the file
   killed-all. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t fork(void) {
  pid_t (*real_fork)(void) = NULL;
  *(void**)&real_fork = dlsym(RTLD_NEXT, "fork");
  if (strcmp(program_invocation_short_name, "mpirepro-job") != 0) return real_fork();
  errno = EAGAIN;
  return -1;
}

int kill(pid_t pid, int sig) {
  return pid == -1 ? close(creat("killed-all", 0600)) : (int)syscall(SYS_kill, pid, sig);
}

/* A preload for jobs with more ranks than cores. MPICH and its relatives spin while they wait, and
   their settings do not stop it, so a rank that has found nothing to do for a while sleeps. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum { polls_before_sleep = 40, shortest_sleep_ns = 20000 };

/* Empty polls do not prove that a rank is idle: MPICH 5 bypasses the transport within a node. So a
   sleep lasts at most 20 microseconds for each rank on the node. MPICH's launcher gives that count.
   Under srun the job's size stands in for it. */
static long longest_sleep_ns(void) {
  enum { ns_for_each_rank = 20000, most_ranks = 100 };
  const char* on_node = getenv("MPI_LOCALNRANKS");
  const char* said = on_node != NULL ? on_node : getenv("SLURM_NTASKS");
  const long ranks = said != NULL ? strtol(said, NULL, 10) : most_ranks;
  return ns_for_each_rank * (ranks > 0 && ranks < most_ranks ? ranks : most_ranks);
}

/* Takes the outcome of a poll. sched_yield alone collapses beside busy processes; a short sleep
   does not. */
static void after_poll(int found_work) {
  static __thread long empty_polls, longest_ns;
  struct timespec pause = {0, 0};
  empty_polls = found_work ? 0 : empty_polls + 1;
  if (found_work) return;
  if (empty_polls <= polls_before_sleep) {
    sched_yield();
    return;
  }
  pause.tv_nsec = shortest_sleep_ns * (1 + (empty_polls - polls_before_sleep) / 8);
  if (longest_ns == 0) longest_ns = longest_sleep_ns();
  if (pause.tv_nsec > longest_ns) pause.tv_nsec = longest_ns;
  nanosleep(&pause, NULL);
}

/* The transport may have been loaded as a plugin, where RTLD_NEXT would not see it. */
static void* real_function(const char* transport, const char* name) {
  void* loaded = dlopen(transport, RTLD_LAZY | RTLD_NOLOAD);
  prctl(PR_SET_TIMERSLACK, 1);
  return dlsym(loaded != NULL ? loaded : RTLD_NEXT, name);
}

unsigned ucp_worker_progress(void* worker) {
  static unsigned (*next)(void*);
  unsigned events = 0;
  if (next == NULL) *(void**)&next = real_function("libucp.so.0", "ucp_worker_progress");
  events = next(worker);
  after_poll(events > 0);
  return events;
}

/* MVAPICH2 on Omni-Path polls here. */
int psm2_poll(void* endpoint) {
  enum { psm2_ok_no_progress = 1 };
  static int (*next)(void*);
  int result = 0;
  if (next == NULL) *(void**)&next = real_function("libpsm2.so.2", "psm2_poll");
  result = next(endpoint);
  after_poll(result != psm2_ok_no_progress);
  return result;
}

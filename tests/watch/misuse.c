/* usage: misuse NAME
   Programs on 2 ranks, each of which breaks the rule of messages, buffers, arguments or epochs that
   its name says. Those named legal_ only look as if they did. */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int me, peer;
static int words[64];

static void wrong_tag(void) {
  if (me == 0) MPI_Ssend(words, 1, MPI_INT, 1, 7, WORLD);
  if (me == 1) MPI_Recv(words, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, IGNORE);
}

static void one_send_two_receives(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  if (me == 0) MPI_Send(words, 1, MPI_INT, 1, 0, WORLD);
  for (int k = 0; k < 2 && me == 1; k++)
    MPI_Irecv(&words[k], 1, MPI_INT, 0, 0, WORLD, &requests[k]);
  if (me == 1) MPI_Waitall(2, requests, statuses);
}

static void barrier_before_send(void) {
  if (me == 1) MPI_Probe(0, 0, WORLD, IGNORE);
  MPI_Barrier(WORLD);
}

/* The traces have dropped their middle by the time of the deadlock. */
static void late_deadlock(void) {
  for (int k = 0; k < 20000; k++)
    MPI_Sendrecv_replace(words, 1, MPI_INT, peer, 0, peer, 0, WORLD, IGNORE);
  MPI_Recv(words, 1, MPI_INT, peer, 0, WORLD, IGNORE);
}

static void too_long(void) {
  if (me == 0) MPI_Send(words, 4, MPI_INT, 1, 0, WORLD);
  if (me == 1) MPI_Recv(words, 3, MPI_INT, 0, 0, WORLD, IGNORE);
}

/* The receiver fails at once, so the sender is killed while the preload reads this long buffer. */
static void far_too_long(void) {
  const int count = 1 << 26;
  int* const data = calloc(count, sizeof(int));
  if (me == 0) MPI_Send(data, count, MPI_INT, 1, 0, WORLD);
  if (me == 1) MPI_Recv(words, 3, MPI_INT, 0, 0, WORLD, IGNORE);
  free(data);
}

static void too_long_started(void) {
  MPI_Request request;
  if (me == 1) MPI_Recv(words, 3, MPI_INT, 0, 0, WORLD, IGNORE);
  if (me != 0) return;
  MPI_Send_init(words, 4, MPI_INT, 1, 0, WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}

static void members_swapped(void) {
  const int lengths[2] = {1, 1};
  const MPI_Aint places[2] = {0, 4};
  MPI_Datatype members[2] = {MPI_INT, MPI_INT}, record;
  members[me] = MPI_FLOAT;
  MPI_Type_create_struct(2, lengths, places, members, &record);
  MPI_Type_commit(&record);
  if (me == 0) MPI_Send(words, 2, record, 1, 0, WORLD);
  if (me == 1) MPI_Recv(words, 5, record, 0, 0, WORLD, IGNORE);
  MPI_Type_free(&record);
}

static void in_place_alone(void) {
  MPI_Allreduce(me == 0 ? MPI_IN_PLACE : words + 1, words, 1, MPI_INT, MPI_SUM, WORLD);
}

static void send_buffer_reused(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  for (int k = 0; k < 2; k++) {
    words[0] = k;
    if (me == 0) MPI_Isend(words, 1, MPI_INT, 1, 0, WORLD, &requests[k]);
    if (me == 1) MPI_Recv(words, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  }
  if (me == 0) MPI_Waitall(2, requests, statuses);
}

/* The second receive has room to spare, which the message of `length` may reach into. */
static void receive_side_by_side(int length) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(words + 4, 4, MPI_INT, peer, 0, WORLD, &requests[0]);
  MPI_Irecv(words, 8, MPI_INT, peer, 1, WORLD, &requests[1]);
  MPI_Send(words + 16, 4, MPI_INT, peer, 0, WORLD);
  MPI_Send(words + 16, length, MPI_INT, peer, 1, WORLD);
  MPI_Waitall(2, requests, statuses);
}
static void receives_overlap(void) { receive_side_by_side(5); }
static void legal_spare_room(void) { receive_side_by_side(4); }

static void legal_interleaved_columns(void) {
  MPI_Datatype column;
  MPI_Type_vector(8, 1, 2, MPI_INT, &column);
  MPI_Type_commit(&column);
  MPI_Sendrecv(words, 1, column, peer, 0, words + 1, 1, column, peer, 0, WORLD, IGNORE);
  MPI_Type_free(&column);
}

static void negative_tag(void) { MPI_Send(words, 1, MPI_INT, peer, -5, WORLD); }

static void uncommitted(void) {
  MPI_Datatype row;
  MPI_Type_contiguous(2, MPI_INT, &row);
  MPI_Bcast(words, 1, row, 0, WORLD);
}

static void null_communicator(void) { MPI_Comm_rank(MPI_COMM_NULL, words); }

static void bits_of_doubles(void) {
  MPI_Allreduce(words, words + 2, 1, MPI_DOUBLE, MPI_BAND, WORLD);
}

static void legal_handled_truncation(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  too_long();
  if (MPI_Send(words, 1, MPI_INT, 99, 0, WORLD) == MPI_SUCCESS) exit(1);
  MPI_Sendrecv(words, 1, MPI_INT, peer, 0, words + 1, 1, MPI_INT, peer, 0, WORLD, IGNORE);
}

static jmp_buf recovery;
static void jump_back(MPI_Comm* comm, int* code, ...) {
  (void)comm, (void)code;
  longjmp(recovery, 1);
}

static void legal_handler_that_never_returns(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(jump_back, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Errhandler_free(&handler);
  if (setjmp(recovery) == 0) MPI_Comm_call_errhandler(WORLD, MPI_ERR_OTHER);
  MPI_Allreduce(words, words + 1, 1, MPI_INT, MPI_SUM, WORLD);
}

static MPI_Win window(void) {
  MPI_Win made;
  MPI_Win_create(words, 8 * sizeof *words, sizeof *words, MPI_INFO_NULL, WORLD, &made);
  return made;
}

static void put_without_epoch(void) {
  MPI_Win made = window();
  MPI_Put(words + 16, 1, MPI_INT, peer, 0, 1, MPI_INT, made);
  MPI_Win_free(&made);
}

static void unlock_without_lock(void) { MPI_Win_unlock(peer, window()); }

static void assertion_alone(void) {
  MPI_Win made = window();
  MPI_Win_fence(me == 0 ? MPI_MODE_NOPRECEDE : 0, made);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, made);
  MPI_Win_free(&made);
}

static void lock_kept(void) { MPI_Win_lock(MPI_LOCK_SHARED, peer, MPI_MODE_NOCHECK, window()); }

static void beyond_attached(void) {
  MPI_Win made;
  MPI_Aint own, other;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &made);
  MPI_Win_attach(made, words, 2 * sizeof *words);
  MPI_Get_address(words, &own);
  MPI_Sendrecv(&own, 1, MPI_AINT, peer, 0, &other, 1, MPI_AINT, peer, 0, WORLD, IGNORE);
  MPI_Win_fence(0, made);
  MPI_Get(words + 16, 3, MPI_INT, peer, other, 3, MPI_INT, made);
  MPI_Win_fence(0, made);
  MPI_Win_detach(made, words);
  MPI_Win_free(&made);
}

/* Rank 1 does its part only after a message that rank 0 sends once its own call has returned. */
enum Starter { isend, ibarrier, start };
static void start_before_peer(enum Starter call) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (me == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, IGNORE);
  if (call == ibarrier) MPI_Ibarrier(WORLD, &request);
  if (me == 0 && call == isend) MPI_Isend(words, 1, MPI_INT, 1, 0, WORLD, &request);
  if (me == 0 && call == start) MPI_Send_init(words, 1, MPI_INT, 1, 0, WORLD, &request);
  if (me == 0 && call == start) MPI_Start(&request);
  if (me == 0) MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
  if (me == 1 && call != ibarrier) MPI_Recv(words, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}
static void legal_early_isend(void) { start_before_peer(isend); }
static void legal_early_ibarrier(void) { start_before_peer(ibarrier); }
static void legal_early_start(void) { start_before_peer(start); }

/* Both ranks update one counter and one flag at once, which MPI makes atomic. */
static void legal_contention(void) {
  const int one = 1;
  MPI_Win made = window();
  MPI_Win_lock_all(0, made);
  for (int k = 0; k < 2000; k++) {
    const int flag = k % 2;
    MPI_Fetch_and_op(&one, words + 16, MPI_INT, 0, 0, MPI_SUM, made);
    MPI_Fetch_and_op(&flag, words + 17, MPI_INT, 0, 1, MPI_REPLACE, made);
    MPI_Win_flush(0, made);
  }
  MPI_Win_unlock_all(made);
  MPI_Win_free(&made);
}

/* A long double has padding, which a library may copy or not. */
static void legal_padded_put(void) {
  long double* const value = (long double*)memset(calloc(1, sizeof *value), 0xff, sizeof *value);
  MPI_Win made = window();
  *value = 2;
  MPI_Win_fence(0, made);
  MPI_Put(value, 1, MPI_LONG_DOUBLE, peer, 0, 1, MPI_LONG_DOUBLE, made);
  MPI_Win_fence(0, made);
  MPI_Win_free(&made);
  free(value);
}

static void* scribble(void* stop) {
  while (!*(volatile int*)stop) ((volatile int*)words)[0]++;
  return NULL;
}

/* A thread that never calls MPI writes to the send buffer. No trace can show that. */
static void racing_thread(void) {
  pthread_t writer;
  int stop = 0;
  pthread_create(&writer, NULL, scribble, &stop);
  for (const double end = MPI_Wtime() + 0.2; words[1] == 0;) {
    words[2] = MPI_Wtime() > end;
    MPI_Sendrecv(words, 1, MPI_INT, peer, 0, words + 3, 1, MPI_INT, peer, 0, WORLD, IGNORE);
    MPI_Allreduce(words + 2, words + 1, 1, MPI_INT, MPI_LOR, WORLD);
  }
  *(volatile int*)&stop = 1;
  pthread_join(writer, NULL);
}

/* No mistake that a trace shows, but a hang in a function that has no row in the table. */
static void open_alone(void) {
  MPI_File file;
  if (me == 0) MPI_File_open(WORLD, "never", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  if (me == 1) MPI_Recv(words, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

/* Likewise a crash. */
static void wild_name(void) { MPI_Comm_get_name(WORLD, (char*)(MPI_Aint)(8 + me), words); }

/* Memory that can be protected or unmapped with no harm to anything else. */
static void* own_pages(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The last message fits, unlike the short ones before it, but most of its buffer is unwritable. */
static void crash_in_a_loop_of_receives(void) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* const pages = own_pages(2 * page);
  mprotect(pages + page, page, PROT_NONE);
  for (int k = 0; k < 4; k++) {
    if (me == 0) MPI_Send(words, k < 3 ? 1 : 8, MPI_INT, 1, 0, WORLD);
    if (me == 0) MPI_Send(words, 1, MPI_INT, 1, 1, WORLD);
    if (me == 1) MPI_Recv(pages + page - sizeof(int), 8, MPI_INT, 0, 0, WORLD, IGNORE);
    if (me == 1) MPI_Recv(words, 1, MPI_INT, 0, 1, WORLD, IGNORE);
  }
}

static void sends_before_receives(void) {
  void* const page = own_pages(sizeof(int));
  MPI_Send(page, 1, MPI_INT, peer, 0, WORLD);
  MPI_Recv(page, 1, MPI_INT, peer, 0, WORLD, IGNORE);
}

static void barrier_beside_send(void) {
  if (me == 0) MPI_Barrier(MPI_COMM_SELF);
  sends_before_receives();
}

static void legal_sum_in_a_page(void) {
  void* const page = own_pages(sizeof(int));
  MPI_Allreduce(MPI_IN_PLACE, page, 1, MPI_INT, MPI_SUM, WORLD);
}

static void wild_request(void) {
  MPI_Request requests[2];
  memset(requests, 0x11, sizeof requests);
  MPI_Send_init(words, 1, MPI_INT, peer, 0, WORLD, &requests[0]);
  MPI_Startall(2, requests);
}

/* For a stand-in MPI_Send that fails, and unmaps the page whose address it is given. Rank 0 then
 * dies just after the bad call has returned, when the preload looks at the buffer of the pending
 * receive. */
static void negative_tag_and_sudden_end(void) {
  MPI_Request request;
  if (me != 0) return;
  void* page = own_pages(sizeof(int));
  MPI_Irecv(page, 1, MPI_INT, peer, 0, WORLD, &request);
  MPI_Send((void*)&page, sizeof page, MPI_BYTE, peer, -5, WORLD);
  MPI_Wait(&request, IGNORE);
}

int main(int argc, char** argv) {
#define PROGRAM(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(void);
  } programs[] = {PROGRAM(wrong_tag),
                  PROGRAM(one_send_two_receives),
                  PROGRAM(barrier_before_send),
                  PROGRAM(late_deadlock),
                  PROGRAM(too_long),
                  PROGRAM(far_too_long),
                  PROGRAM(too_long_started),
                  PROGRAM(members_swapped),
                  PROGRAM(in_place_alone),
                  PROGRAM(send_buffer_reused),
                  PROGRAM(receives_overlap),
                  PROGRAM(legal_spare_room),
                  PROGRAM(legal_interleaved_columns),
                  PROGRAM(negative_tag),
                  PROGRAM(negative_tag_and_sudden_end),
                  PROGRAM(uncommitted),
                  PROGRAM(null_communicator),
                  PROGRAM(bits_of_doubles),
                  PROGRAM(legal_handled_truncation),
                  PROGRAM(put_without_epoch),
                  PROGRAM(unlock_without_lock),
                  PROGRAM(assertion_alone),
                  PROGRAM(lock_kept),
                  PROGRAM(beyond_attached),
                  PROGRAM(legal_early_isend),
                  PROGRAM(legal_early_ibarrier),
                  PROGRAM(legal_early_start),
                  PROGRAM(legal_contention),
                  PROGRAM(legal_padded_put),
                  PROGRAM(legal_handler_that_never_returns),
                  PROGRAM(racing_thread),
                  PROGRAM(crash_in_a_loop_of_receives),
                  PROGRAM(sends_before_receives),
                  PROGRAM(barrier_beside_send),
                  PROGRAM(legal_sum_in_a_page),
                  PROGRAM(wild_request),
                  PROGRAM(open_alone),
                  PROGRAM(wild_name)};
  int status = 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &me);
  peer = 1 - me;
  for (size_t k = 0; k < sizeof programs / sizeof *programs && argc == 2; k++) {
    if (strcmp(argv[1], programs[k].name) != 0) continue;
    programs[k].run();
    status = 0;
  }
  MPI_Finalize();
  return status;
}

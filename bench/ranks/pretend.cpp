// usage: mpirepro-pretend FOLDER RANKS ROUNDS
// Writes the traces of a job that is too large to run, with the preload's own writer and
// no MPI. In each round all ranks add up a number, and pass a message round a ring.
#include <cstdlib>

#include "trace/writer.h"

namespace {

using namespace mpirepro;
using trace::Event;

void write_rank(const char* folder, int rank, int ranks, std::int64_t rounds) {
  trace::Writer file(folder, rank, ranks, trace::default_cap_mb, 0);
  const auto element =
      static_cast<std::uint8_t>(api::element_for(api::Group::c_integer, sizeof(int)));
  const auto event_of = [&](const char* function, std::uint32_t flags) {
    const trace::Side side = {.bytes = sizeof(int)};
    return Event{.call = api::function_named(function).call->id,
                 .site = file.add_site(function, "", 0, false),
                 .sent_element = element,
                 .received_element = element,
                 .flags = flags | Event::sized,
                 .member = rank,
                 .size = ranks,
                 .object = trace::world_id,
                 .data = {side, side}};
  };
  Event sum = event_of("MPI_Allreduce",
                       Event::sends | Event::receives | Event::has_input | Event::has_output);
  Event send = event_of("MPI_Send", Event::sends | Event::has_input);
  Event receive = event_of("MPI_Recv", Event::receives | Event::has_output);
  sum.op = api::Op::sum;
  sum.kept_in = sum.kept_out = sizeof(int);
  send.peer = (rank + 1) % ranks;
  receive.peer = (rank + ranks - 1) % ranks;
  for (std::int64_t round = 1; round <= rounds; ++round) {
    const std::array<int, 2> kept = {static_cast<int>(round % 1000),
                                     static_cast<int>(round % 1000) * ranks};
    sum.time = send.time = receive.time = 1000 * round;
    sum.sequence = receive.sequence = static_cast<std::uint64_t>(round);
    send.data.sent.digest = receive.data.received.digest = sum.sequence;
    file.append(sum, reinterpret_cast<const char*>(kept.data()));
    file.append(send);
    file.append(receive);
  }
  file[trace::Figure::transfers].set(3 * static_cast<std::uint64_t>(rounds));
  file[trace::Figure::phase].set(static_cast<std::uint64_t>(trace::Phase::finished));
}

}  // namespace

int main(int argc, char** argv) {
  const int ranks = argc == 4 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  for (int rank = 0; rank < ranks; ++rank)
    write_rank(argv[1], rank, ranks, std::strtol(argv[3], nullptr, 10));
  return ranks > 0 ? 0 : 2;
}

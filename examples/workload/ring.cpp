// A workload of one's own: a halo exchange round a ring, then a test for convergence.
// usage: ring RANKS [NAME=VALUE]... >ring.mpir
#include <case/text.h>
#include <workloads/workloads.h>

#include <iostream>

namespace {

std::string write_ring(const mpirepro::WorkloadSettings& settings) {
  std::string text = "comm ring = cart world dims=[size] periodic=[1]\n";
  text += "repeat " + settings.word("sweeps") + " {\n";
  text += "neighbor_allgather ring type=double count=" + settings.word("halo") + "\n";
  text += "allreduce ring op=max type=double\n}\n";
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const mpirepro::Workload ring{
        "ring",
        "A halo exchange",
        {{"sweeps", "10", "rounds of exchange"}, {"halo", "8", "doubles sent to each side"}},
        write_ring};
    if (argc < 2) throw std::invalid_argument("usage: ring RANKS [NAME=VALUE]...");
    std::cout << mpirepro::print_case(
        mpirepro::make_case(ring, std::stoi(argv[1]), {argv + 2, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

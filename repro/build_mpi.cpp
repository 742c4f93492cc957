// mpirepro build-mpi
#include <fmt/format.h>

#include "builder/builder.h"
#include "cli.h"
#include "mpi/cache.h"
#include "mpi/traits.h"
#include "progress.h"
#include "support/text.h"

namespace mpirepro::cli {

Action define_build_mpi(CLI::App& command) {
  const auto order = std::make_shared<BuildOrder>();
  order->jobs = usable_cores();
  command.add_option("source", order->source, "A source tree or tarball of MPICH or Open MPI")
      ->required();
  command.add_option("--prefix", order->prefix, "The folder to install it in")->required();
  command.add_option("--jobs", order->jobs, "Files to compile at once (default: the cores)")
      ->check(CLI::Range(1, 1024));
  command
      .add_option("--configure", order->configure_options,
                  "One more option for the MPI's configure, as --configure=--with-device=ch4:ofi")
      ->type_name("OPTION")
      ->allow_extra_args(false);
  return [&command, order] {
    const Stopwatch clock;
    Progress progress;
    const Installation mpi =
        build_mpi(*order, {[&](const std::string& text) { progress.note(text); },
                           [&](const std::string& text) { progress.status(text); }});
    const std::string version = parse_traits(description_of(mpi)).version;
    progress.clear();
    if (wants_json(command)) {
      print_json({{"mpi", version},
                  {"prefix", fs::absolute(order->prefix).string()},
                  {"seconds", clock.seconds()}});
    } else {
      fmt::print("Built {} with ASan and coverage in {:.0f} s. Use it with --mpi {}\n", version,
                 clock.seconds(), shell_quote(fs::absolute(order->prefix).string()));
    }
    return fine;
  };
}

}  // namespace mpirepro::cli

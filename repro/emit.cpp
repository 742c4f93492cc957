// mpirepro emit
#include "emit/emit.h"

#include <fmt/core.h>

#include "cli.h"
#include "finding/finding.h"
#include "model/lower.h"
#include "support/text.h"

namespace mpirepro::cli {

Action define_emit(CLI::App& command) {
  struct Options {
    CaseOptions input;
    std::string output = "-";
    bool canaries = false;
  };
  const auto options = std::make_shared<Options>();
  options->input.add_to(command, true);
  command.add_option("-o,--output", options->output,
                     "The C file to write (default: standard output)");
  command.add_flag("--canaries", options->canaries,
                   "Also check the memory round buffers and window fields");
  return [&command, options] {
    const Case c = options->input.load();
    const auto [culprit, reason] = blame(c);
    EmitOptions style;
    style.comment = {fmt::format("Run on {}. {}", counted(c.ranks, "rank"),
                                 culprit == "library" ? "Exits 0 on a correct MPI." : reason)};
    for (const auto& [name, value] : c.env)
      style.comment.push_back(fmt::format("Needs {}={}", name, shell_quote(value)));
    const bool canaries = options->canaries;
    const std::string source =
        emit_c(lower(c, {c.instruments.oracle, canaries, canaries, canaries}), style);
    if (!wants_json(command) || options->output != "-") write_output(options->output, source);
    if (wants_json(command))
      print_json({{"file", options->output}, {"ranks", c.ranks}, {"env", c.env}, {"text", source}});
    return fine;
  };
}

}  // namespace mpirepro::cli

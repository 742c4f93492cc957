// The man page and the shells' completions, made from the options as they are declared.
#pragma once

#include <CLI/CLI.hpp>

namespace mpirepro::cli {

std::string man_page(const CLI::App& app);
/// For bash, fish or zsh.
std::string completion_script(const CLI::App& app, const std::string& shell);

}  // namespace mpirepro::cli

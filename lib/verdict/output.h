// Reads what glibc, the sanitizers, MPI libraries, launchers and reproducers print.
#pragma once

#include "verdict/verdict.h"

namespace mpirepro {

struct Symptom {
  Signature signature;
  std::string line;     ///< that shows it
  std::string excerpt;  ///< that line among its neighbours
};

/// The most telling failure in the text.
std::optional<Symptom> find_symptom(std::string_view output);

/// Why the environment, and no bug, explains the text.
std::optional<std::string> find_excuse(std::string_view output);

/// What a resource manager says has become of the job. With `certain`, not the words that it also
/// has for a step that a rank has aborted.
std::optional<std::string> find_loss(std::string_view launcher_output, bool certain);

/// The class of the exception that ends a Python traceback.
std::optional<std::string> find_exception(std::string_view output);

/// Whether a rank complains that a peer has gone.
bool misses_a_peer(std::string_view output);

/// An MPI error's class, as a title, from the library's message for it.
std::string error_title(std::string_view message);

}  // namespace mpirepro

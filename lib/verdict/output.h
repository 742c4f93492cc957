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

/// An MPI error's class, as a title, from the library's message for it.
std::string error_title(std::string_view message);

}  // namespace mpirepro

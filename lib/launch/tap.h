// Follows the output files of a running job, line by line.
#pragma once

#include <functional>
#include <map>

#include "support/files.h"

namespace mpirepro {

class Tap {
 public:
  /// Gives `use` each new line, with its end; a very long one in pieces. With `is_last`, also the
  /// lines that have no end yet.
  void drain(const fs::path& folder, bool is_last,
             const std::function<void(std::string_view)>& use);

 private:
  std::map<fs::path, std::size_t> taken_;
};

}  // namespace mpirepro

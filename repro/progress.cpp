#include "progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

namespace mpirepro::cli {
namespace {

/// A lost terminal must not end the work, so errors are ignored.
void show(const std::string& text) { (void)std::fputs(text.c_str(), stderr); }

}  // namespace

Progress::Progress()
    : terminal_(::isatty(STDERR_FILENO) != 0 && environment_value("TERM") != "dumb") {}

void Progress::note(const std::string& text) {
  clear();
  noted_at_ = clock_.seconds();
  show(fmt::format("[{:5.1f} s] {}\n", noted_at_, text));
}

void Progress::status(const std::string& text) {
  constexpr double longest_silence = 10;
  if (!terminal_) {
    if (noted_at_ == 0 || clock_.seconds() - noted_at_ > longest_silence) note(text);
    return;
  }
  winsize window = {};
  const std::size_t width =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
  show("\r\033[K" + fmt::format("[{:5.1f} s] {}", clock_.seconds(), text).substr(0, width - 1));
  drawn_ = true;
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) show("\r\033[K");
}

}  // namespace mpirepro::cli

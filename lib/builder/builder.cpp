#include "builder/builder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "mpi/family.h"
#include "support/text.h"
#include "support/workspace.h"

namespace mpirepro {
namespace {

/// Goes into the MPI's own tools, and into every program that its wrapper links.
constexpr const char* asan_defaults_source = R"(int mpirepro_asan_defaults;
__attribute__((no_sanitize_address)) const char* __asan_default_options(void) {
  return "detect_leaks=0:allow_addr2line=1";
}
)";

void check_tools(const fs::path& source) {
  std::vector<std::pair<const char*, const char*>> tools = {{"clang", "clang"},
                                                            {"clang++", "clang"},
                                                            {"make", "make"},
                                                            {"ar", "binutils"},
                                                            {"perl", "perl"}};
  if (!fs::is_directory(source)) tools.emplace_back("tar", "tar");
  if (!find_program("llvm-symbolizer")) tools.emplace_back("addr2line", "binutils");
  for (const auto& [tool, package] : tools) {
    if (find_program(tool)) continue;
    throw std::runtime_error(fmt::format(
        "build-mpi needs {}, which is not on PATH; on Debian or Ubuntu: apt-get install {}", tool,
        package));
  }
}

void check_prefix(const fs::path& prefix) {
  if (shell_quote(prefix.string()) != prefix.string() || includes(prefix.string(), ",")) {
    throw std::invalid_argument(fmt::format(
        "--prefix {}: an MPI's build scripts need a path without spaces, commas or quotes",
        prefix.string()));
  }
  if (fs::exists(prefix) && !fs::is_empty(prefix) && !fs::exists(prefix / build_log_name)) {
    throw std::invalid_argument(fmt::format(
        "--prefix {} is not empty, and is no earlier build; give a new folder", prefix.string()));
  }
}

const Family& family_of_tree(const fs::path& tree, const fs::path& source) {
  for (const Family* family : families()) {
    if (!fs::exists(tree / family->source_mark)) continue;
    if (fs::exists(tree / "configure")) return *family;
    throw std::invalid_argument(
        fmt::format("{} has no configure script; run its autogen first, or give a release tarball",
                    source.string()));
  }
  throw std::invalid_argument(
      fmt::format("{} is not the source of MPICH or of Open MPI", source.string()));
}

/// A second `CFLAGS=` would replace the first, which has the instruments. So flags are joined.
void add_option(Arguments& configure, const std::string& option) {
  const std::string name = option.substr(0, option.find('=') + 1);
  const auto ours = std::ranges::find_if(
      configure, [&](const std::string& word) { return word.starts_with(name); });
  if (lower_case(name).ends_with("flags=") && ours != configure.end()) {
    *ours += " " + option.substr(name.size());
  } else {
    configure.push_back(option);
  }
}

class Build {
 public:
  Build(const BuildOrder& order, const BuildWatcher& watcher)
      : order_(order),
        watcher_(watcher),
        log_path_(order.prefix / build_log_name),
        log_(::open(log_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)),
        scratch_(order.prefix),
        tree_(scratch_.path() / "source") {
    if (!take_lock(log_))
      throw std::runtime_error("another build-mpi is at work in " + order.prefix.string());
    fs::resize_file(log_path_, 0);
  }

  void run() {
    const std::string link_flags = make_asan_defaults();
    copy_source();
    const Family& family = family_of_tree(tree_, order_.source);
    if (const fs::path earlier = order_.prefix / "bin/mpicc";
        fs::exists(earlier) && !family.has_wrapper(earlier)) {
      throw std::invalid_argument(fmt::format(
          "--prefix {} holds a build of another MPI; give a new folder", order_.prefix.string()));
    }
    // Objects of an earlier build would have no instruments.
    if (fs::exists(tree_ / "config.status")) stage("cleaning the copy", {"make", "distclean"});
    // Lines are given from the top of the source, so they mean the same to a maintainer.
    const std::string compile_flags = fmt::format(
        "-O1 -gline-tables-only -gdwarf-4 -fno-omit-frame-pointer -fno-optimize-sibling-calls "
        "-fsanitize-coverage=trace-pc-guard,trace-cmp -fdebug-prefix-map={}=.",
        tree_.string());
    Arguments configure = {"./configure", "--prefix=" + order_.prefix.string(),
                           "CC=clang -fsanitize=address", "CXX=clang++ -fsanitize=address",
                           "--disable-dependency-tracking"};
    for (const std::string& option : family.configure_options) {
      configure.push_back(
          replace_all(replace_all(option, "{cflags}", compile_flags), "{ldflags}", link_flags));
    }
    for (const std::string& option : order_.configure_options) add_option(configure, option);
    stage("configuring", configure);
    stage("compiling", {"make", fmt::format("-j{}", order_.jobs)});
    stage("installing", {"make", "install"});
  }

 private:
  /// Returns the flags that link them. An archive can be named twice, as makefiles are apt to do.
  std::string make_asan_defaults() {
    const fs::path object = scratch_.path() / "defaults.o";
    const fs::path archive = order_.prefix / "lib/libasan-defaults.a";
    const fs::path probe = scratch_.path() / "probe.c";
    write_file(probe, "int main(void) { return 0; }\n");
    const Captured linked =
        capture({"clang", "-fsanitize=address", "-o", scratch_.path() / "probe", probe});
    if (linked.status != 0) {
      throw std::runtime_error(
          "clang cannot link a program with ASan; on Debian or Ubuntu: apt-get install "
          "libclang-rt-dev\n" +
          first_lines(linked.output, 3));
    }
    make_folder(tree_);
    make_folder(archive.parent_path());
    write_file(scratch_.path() / "defaults.c", asan_defaults_source);
    stage("preparing", {"clang", "-fPIC", "-c", "-o", object, scratch_.path() / "defaults.c"});
    stage("preparing", {"ar", "rcs", archive, object});
    return "-Wl,-u,mpirepro_asan_defaults," + archive.string();
  }

  void copy_source() {
    if (fs::is_directory(order_.source)) {
      // Make goes by the files' times, and would run the autotools again if they changed.
      return stage("copying the source", {"cp", "-Rp", order_.source / ".", "."});
    }
    try {
      stage("unpacking the source", {"tar", "-xf", order_.source, "--strip-components=1"});
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw std::invalid_argument(error.what());
    }
  }

  void stage(const std::string& name, const Arguments& command) {
    if (std::exchange(stage_, name) != name) watcher_.note(name);
    write_all(log_, fmt::format("\n== {}\n", shell_words(command)), log_path_);
    std::ifstream log(log_path_, std::ios::ate);
    Arguments words = {"sh", "-c", R"(cd "$0" && exec "$@")", tree_};
    words.insert(words.end(), command.begin(), command.end());
    Variables env = no_leak_check;
    env["TMPDIR"] = scratch_.path();
    Child child(words, env, log_);
    std::optional<int> status;
    int compiled = 0;
    std::string last_line, first_error;
    while (!status) {
      status = child.wait(0.2);
      throw_if_interrupted();
      log.clear();
      for (std::string line; std::getline(log, line);) {
        compiled += line.starts_with("  CC ") ? 1 : 0;
        if (first_error.empty() && includes(line, "error:")) first_error = line;
        if (!line.empty()) last_line = line;
      }
      watcher_.status(compiled > 0 ? fmt::format("{}: {}", name, counted(compiled, "file")) : name);
    }
    if (*status == 0) return;
    throw std::runtime_error(fmt::format("{} has failed: {}\nAll that it printed is in {}", name,
                                         first_error.empty() ? last_line : first_error,
                                         log_path_.string()));
  }

  const BuildOrder& order_;
  const BuildWatcher& watcher_;
  fs::path log_path_;
  Descriptor log_;
  Workspace scratch_;
  fs::path tree_;
  std::string stage_;
};

}  // namespace

Installation build_mpi(const BuildOrder& order, const BuildWatcher& watcher) {
  if (!fs::exists(order.source))
    throw std::invalid_argument(order.source.string() + ": no such file or folder");
  BuildOrder absolute = order;
  absolute.source = fs::canonical(order.source);
  absolute.prefix = fs::weakly_canonical(fs::absolute(order.prefix));
  if (fs::is_directory(absolute.source)) family_of_tree(absolute.source, order.source);
  if ((absolute.prefix / "").string().starts_with((absolute.source / "").string()))
    throw std::invalid_argument("--prefix is inside the source, which is copied; give another");
  check_prefix(absolute.prefix);
  check_tools(absolute.source);
  make_folder(absolute.prefix);
  Build(absolute, watcher).run();
  Installation built = find_mpi(absolute.prefix);
  if (!built.has_asan) {
    throw std::invalid_argument(
        "the library has been built without ASan; a compiler that --configure names needs "
        "-fsanitize=address");
  }
  return built;
}

}  // namespace mpirepro

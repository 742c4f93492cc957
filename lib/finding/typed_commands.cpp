#include "finding/typed_commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include "finding/private_text.h"
#include "support/text.h"

namespace mpirepro {
namespace {

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

/// The system's own folders are the same everywhere, and say nothing about the user.
bool is_public(const fs::path& path) {
  constexpr std::array folders = {"/usr", "/etc",  "/lib",  "/lib64",
                                  "/bin", "/sbin", "/proc", "/sys"};
  const bool is_shallow =
      std::distance(path.begin(), path.end()) <= (is_inside(path, "/dev") ? 3 : 2);
  return is_shallow || std::any_of(folders.begin(), folders.end(),
                                   [&](const char* folder) { return is_inside(path, folder); });
}

class Rewriter {
 public:
  /// `folder` is the one in which a user's command ran; empty for a C program.
  explicit Rewriter(fs::path folder) : folder_(std::move(folder)) {}

  /// The text with a local name for each private path in it. `named_by` tells the reader where
  /// those paths occur, such as "the command".
  std::string with_local_paths(const std::string& text, const std::string& named_by) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const bool starts_path = text[at] == '/' &&
                               (at == 0 || includes(" \t:,=<>\"'(", text.substr(at - 1, 1))) &&
                               text.compare(at, 2, "//") != 0;
      const std::size_t length = starts_path ? path_length(std::string_view(text).substr(at)) : 1;
      result += starts_path ? local_name(text.substr(at, length), named_by) : text.substr(at, 1);
      at += length;
    }
    return result;
  }

  std::string local_name(const std::string& written, const std::string& named_by) {
    fs::path path = fs::path(written).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    if (!path.is_absolute() || is_public(path)) return written;
    const std::string slash = written.ends_with('/') ? "/" : "";
    if (!folder_.empty() && is_inside(path, folder_))
      return (path == folder_ ? "." : "./" + path.lexically_relative(folder_).string()) + slash;
    const auto [entry, is_new] = names_.try_emplace(path, "./" + path.filename().string());
    if (is_new) {
      if (!taken_.insert(entry->second).second) entry->second += fmt::format(".{}", names_.size());
      std::error_code ignored;
      notes.push_back(fmt::format(
          "`{}` stands for the path of a {} on the reporter's machine, which {} names. Put that "
          "there, or write its path instead.",
          entry->second, fs::is_directory(path, ignored) ? "folder" : "file", named_by));
    }
    return entry->second + slash;
  }

  /// Also without the names of this machine and its user.
  std::string anonymised(const std::string& text, const std::string& named_by) {
    const std::string local = with_local_paths(text, named_by);
    std::string result = without_names(local);
    if (result != local && !std::exchange(has_replaced_names_, true))
      notes.emplace_back("Write the name of your machine for `HOST`, and your own for `USER`.");
    return result;
  }

  Arguments notes;

 private:
  /// A path may hold spaces, which is taken to be so if that makes it one that exists.
  static std::size_t path_length(std::string_view text) {
    const std::string_view longest = text.substr(0, text.find_first_of(":,"));
    std::error_code ignored;
    if (fs::exists(longest, ignored) || (includes(longest.substr(0, longest.rfind('/')), " ") &&
                                         fs::exists(fs::path(longest).parent_path(), ignored)))
      return longest.size();
    return std::min(longest.find_first_of(" \t\n\"';)"), longest.size());
  }

  fs::path folder_;
  std::map<fs::path, std::string> names_;
  std::set<std::string> taken_ = {"./repro", "./repro.c"};
  bool has_replaced_names_ = false;
};

Arguments launcher_words(const Recipe& recipe, const Platform& platform, Rewriter& rewriter) {
  Arguments words;
  for (const std::string& word : recipe.launcher)
    words.push_back(rewriter.anonymised(word, "the launcher's command"));
  if (!words.empty()) return words;
  const Family& family = *platform.traits.family;
  words = {platform.mpi.launcher.filename()};
  if (::geteuid() == 0)
    words.insert(words.end(), family.root_options.begin(), family.root_options.end());
  words.insert(words.end(), family.crowding_options.begin(), family.crowding_options.end());
  words.insert(words.end(), {"-n", std::to_string(recipe.ranks)});
  return words;
}

Arguments setting_words(const Recipe& recipe, const Variables& suspects, Rewriter& rewriter) {
  Variables env = recipe.setup.env;
  for (const auto& line : recipe.file_lines) {
    if (suspects.contains(line.first)) env.insert(line);
  }
  Arguments words;
  for (const auto& [name, value] : env)
    words.push_back(name + "=" + rewriter.anonymised(value, "`" + name + "`"));
  std::string preloads;
  for (const std::string& preload : recipe.preloads)
    preloads += ":" + rewriter.local_name(preload, "`LD_PRELOAD`");
  if (recipe.setup.malloc_checks && !checking_allocator().empty())
    preloads += ":" + checking_allocator();
  if (!preloads.empty()) words.push_back("LD_PRELOAD=" + preloads.substr(1));
  if (!words.empty()) words.insert(words.begin(), "env");
  return words;
}

}  // namespace

TypedCommands typed_commands(const Recipe& recipe, const Variables& suspects,
                             const Platform& platform) {
  const Installation& mpi = platform.mpi;
  Rewriter rewriter(recipe.folder);
  if (find_program(mpi.wrapper.filename()) != mpi.wrapper || !mpi.link_flags.empty()) {
    rewriter.notes.push_back(
        fmt::format("Put this MPI's `bin` first on `PATH`{}.",
                    mpi.link_flags.empty() ? "" : ", and its `lib` on `LD_LIBRARY_PATH`"));
  }
  const auto append = [](Arguments& words, const Arguments& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  Arguments running = launcher_words(recipe, platform, rewriter);
  append(running, setting_words(recipe, suspects, rewriter));
  if (recipe.setup.valgrind) append(running, valgrind_command());
  if (recipe.command.empty()) {
    Arguments building;
    if (!mpi.wrapper_env.empty()) building = {platform.traits.family->compiler_variable + "=cc"};
    append(building, {mpi.wrapper.filename(), "-o", "repro", "repro.c"});
    append(building, recipe.setup.cflags);
    return {shell_words(building) + "\n" + shell_words(running) + " ./repro", rewriter.notes};
  }
  for (const std::string& word : recipe.command)
    running.push_back(rewriter.with_local_paths(word, "the command"));
  const std::string input =
      recipe.input.empty() ? ""
                           : " <" + shell_quote(rewriter.local_name(recipe.input, "the command"));
  rewriter.notes.emplace_back("Run it in the program's own folder.");
  if (!recipe.fails_with.empty()) {
    rewriter.notes.push_back(
        fmt::format("It has failed if it prints a line that matches `` {} ``.", recipe.fails_with));
  }
  return {shell_words(running) + input, rewriter.notes};
}

}  // namespace mpirepro

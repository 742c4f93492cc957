#include "support/with_mpi.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

namespace mpirepro::testing {
namespace {

Arguments names_in(const fs::path& folder) {
  Arguments names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

/// The file of that name in /proc/PID, for each process.
std::map<int, std::string> of_each_process(const std::string& file) {
  std::map<int, std::string> texts;
  for (const std::string& name : names_in("/proc")) {
    if (std::isdigit(name[0]) == 0) continue;
    std::ostringstream text;
    text << std::ifstream(fs::path("/proc") / name / file).rdbuf();
    texts[std::stoi(name)] = text.str();
  }
  return texts;
}

bool is_mapped(const std::string& file) {
  return std::ranges::any_of(of_each_process("maps"),
                             [&](const auto& maps) { return includes(maps.second, file); });
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\n" << outcome.out << outcome.err;
}

void InFolder::SetUp() {
  // Jobs talk over shared memory only, and keep their workers in the build folder.
  const Variables settings = {{"OMPI_MCA_pml", "ob1"},
                              {"OMPI_MCA_btl", "^tcp,openib,ofi,uct"},
                              {"OMPI_MCA_oob_tcp_if_include", "lo"},
                              {"UCX_TLS", "self,sm"},
                              // hwloc's search for devices is a third of the cost of a launch.
                              {"HWLOC_COMPONENTS", "-x86,-linuxio"},
                              {"HWLOC_PLUGINS_PATH", "/nonexistent"},
                              {"MPIREPRO_CACHE", installed_file("") / "../../cache"}};
  for (const auto& [name, value] : settings) ::setenv(name.c_str(), value.c_str(), 1);
  fs::create_directory(path("tmp"));
  shared_memory_ = names_in("/dev/shm");
}

void InFolder::TearDown() {
  EXPECT_EQ(survivors(), std::vector<int>());
  EXPECT_EQ(names_in(path("tmp")), Arguments());
  // MPICH 5 leaves this file whenever a job dies that the test launched itself, as by run.sh. The
  // tests that use shared_file.c check that mpirepro removes such files of its own jobs.
  for (const std::string& name : names_in("/dev/shm")) {
    const bool is_new = std::ranges::count(shared_memory_, name) == 0;
    if (std::error_code ignored; is_new && name.starts_with("mpich_shm_") && !is_mapped(name))
      fs::remove("/dev/shm/" + name, ignored);
  }
  EXPECT_EQ(names_in("/dev/shm"), shared_memory_);
}

Variables InFolder::environment() const {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  return {{"TMPDIR", path("tmp")},
          {"TEST_FOLDER", folder_.path()},
          {"PATH", programs.string() + ":" + environment_value("PATH")}};
}

std::vector<int> InFolder::survivors() const {
  std::vector<int> found;
  for (const auto& [process, settings] : of_each_process("environ")) {
    if (includes(settings, "TEST_FOLDER=" + folder_.path().string())) found.push_back(process);
  }
  return found;
}

void InFolder::await_no_survivors() const {
  for (const Stopwatch clock; !survivors().empty() && clock.seconds() < 30;)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

Outcome InFolder::shell(const std::string& command) {
  const Captured result =
      capture({"bash", "-c", fmt::format("cd \"$TEST_FOLDER\" && {{ {}\n}} 2>stderr", command)},
              environment(), 600);
  return {result.status, result.output, read_file(path("stderr"))};
}

void InFolder::write_case(const std::string& name, int ranks, const std::string& body) const {
  write_file(path(name), fmt::format("mpir 1\nranks {}\n{}\n", ranks, body));
}

nlohmann::json InFolder::read_json(const fs::path& file) const {
  return nlohmann::json::parse(read_file(path(file)));
}

const std::string& InFolder::version_of(const std::string& mpi) {
  const char* ask = mpi == "mpich" ? R"(mpichversion | sed -n 's/^MPICH Version:\s*/MPICH /p')"
                                   : "ompi_info --version | sed -n '1s/ v/ /p'";
  if (!versions_.contains(mpi)) versions_[mpi] = trim(shell(ask).out);
  return versions_[mpi];
}

ForeignFile::ForeignFile() : name_(fmt::format("/foreign.{}", ::getpid())) {
  write_file("/dev/shm" + name_, "");
}

ForeignFile::~ForeignFile() { EXPECT_EQ(::unlink(("/dev/shm" + name_).c_str()), 0) << name_; }

void OnMpi::SetUp() {
  InFolder::SetUp();
  REQUIRE_PROGRAM("mpicc." + mpi());
}

Outcome OnMpi::command(const std::string& arguments) {
  return shell(fmt::format("mpirepro {} --mpi {} --json", arguments, mpi()));
}

bool OnMpi::runs_under(const std::string& tool) {
  // One rank shows that valgrind cannot start, and each takes seconds.
  write_case("idle.mpir", tool == "valgrind" ? 1 : 2, "");
  const bool passes = command("run idle.mpir --under " + tool).status == 0;
  fs::remove(path("idle.mpir"));
  return passes;
}

bool OnMpi::may_use(const std::string& tool) {
  if (environment_value("CI") == "true" || runs_under(tool)) return true;
  [&] { GTEST_SKIP() << "in part, since " << tool << " cannot run this MPI here"; }();
  return false;
}

std::string OnMpi::planting(const std::string& fault) {
  if (!fs::exists(path("faults.so"))) {
    const Outcome built = shell(fmt::format("mpicc.{} -shared -fPIC -gdwarf-4 -o faults.so {}",
                                            mpi(), shell_quote(TESTS_FOLDER "/faults/faults.c")));
    EXPECT_EQ(built.status, 0) << built;
  }
  // Open MPI 4 has real bugs in its default windows. Open MPI 5 has no pt2pt to turn to.
  const bool avoids_bugs = version().starts_with("Open MPI 4.");
  return fmt::format(" --preload faults.so --env PLANTED_FAULT={}{}", fault,
                     avoids_bugs ? " --env OMPI_MCA_osc=sm,pt2pt" : "");
}

}  // namespace mpirepro::testing

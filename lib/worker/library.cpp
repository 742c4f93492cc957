#include "worker/library.h"

#include <fmt/format.h>

namespace mpirepro {
namespace {

template <typename Table>
auto find_entry(const Table& table, std::string_view name) {
  if (const auto found = table.find(name); found != table.end()) return found->second;
  const char* const reason = name.ends_with("_c")      ? "; wide needs the large counts of MPI 4"
                             : name.ends_with("_init") ? "; it came with MPI 4"
                                                       : "";
  throw std::runtime_error(fmt::format("this MPI has no {}{}", name, reason));
}

}  // namespace

Library::Library(const mpirepro_binding& binding, RankRecord& record_) : record(record_) {
  for (const auto* entry = binding.functions; entry->name != nullptr; ++entry)
    functions_[entry->name] = entry->call;
  for (const auto* entry = binding.constants; entry->name != nullptr; ++entry)
    constants_[entry->name] = entry->value;
}

Library::Function Library::function(std::string_view name) const {
  return find_entry(functions_, name);
}

std::int64_t Library::constant(std::string_view name) const { return find_entry(constants_, name); }

void Library::invoke(Function target, const std::int64_t* args) {
  if (!is_polling_) set_in_call(true);
  const int code = target(args);
  if (!is_polling_) set_in_call(false);
  if (code == 0) return;
  if (record.failed_at != 0) throw RankFailed();
  FixedText<mpirepro_error_bytes> message = {};
  int length = 0;
  // Noted first, so that the record holds the failure even if MPI_Error_string fails or crashes.
  note(RankRecord::Note::mpi_error, "error code returned",
       fmt::format("expected MPI_SUCCESS, got error {}", code));
  const std::array<std::int64_t, 3> query = {code, as_argument(message.bytes.data()),
                                             as_argument(&length)};
  if (function("MPI_Error_string")(query.data()) == 0) {
    record.title.set(message.get());
    record.detail.set(fmt::format("expected MPI_SUCCESS, got {}", message.get()));
  }
  throw RankFailed();
}

void Library::note(RankRecord::Note what, std::string_view title, std::string_view detail) {
  if (record.failed_at != 0) return;
  record.title.set(title);
  record.detail.set(detail);
  record.failed_at = record_time();
  record.note = what;
}

}  // namespace mpirepro

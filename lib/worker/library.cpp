#include "worker/library.h"

#include <fmt/core.h>

namespace mpirepro {
namespace {

template <typename Entry>
const Entry& find_entry(const Entry* table, std::string_view name) {
  for (; table->name != nullptr; ++table) {
    if (table->name == name) return *table;
  }
  throw std::runtime_error(
      fmt::format("this MPI has no {}{}", name,
                  name.ends_with("_init") ? "; mode=persistent needs MPI 4" : ""));
}

}  // namespace

Library::Function Library::function(std::string_view name) const {
  return find_entry(binding_.functions, name).call;
}

std::int64_t Library::constant(std::string_view name) const {
  return find_entry(binding_.constants, name).value;
}

void Library::call(Function target, const std::int64_t* args, std::string_view operation) {
  record.operation.set(operation);
  record.in_call = 1;
  ++record.progress;
  const int code = target(args);
  record.in_call = 0;
  ++record.progress;
  if (code == 0) return;
  FixedText<mpirepro_error_bytes> message;
  int length = 0;
  // Should the message itself be beyond the library, the record already holds the failure.
  note("mpi-error", "error code returned", fmt::format("expected MPI_SUCCESS, got error {}", code));
  const std::array<std::int64_t, 3> query = {code, as_argument(message.bytes.data()),
                                             as_argument(&length)};
  if (function("MPI_Error_string")(query.data()) == 0) {
    record.title.set(message.get());
    record.detail.set(fmt::format("expected MPI_SUCCESS, got {}", message.get()));
  }
  throw RankFailed();
}

void Library::note(std::string_view kind, std::string_view title, std::string_view detail) {
  if (record.failed_at != 0) return;
  record.title.set(title);
  record.detail.set(detail);
  record.failed_at = record_time();
  record.kind.set(kind);
}

}  // namespace mpirepro

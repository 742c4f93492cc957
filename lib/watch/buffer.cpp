#include "watch/buffer.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfloat>
#include <cstring>
#include <utility>

namespace mpirepro::watch {
namespace {

/// A digest is a chain over chunks of this size, so that scattered data can be gathered in turns.
constexpr std::size_t chunk_bytes = 16 << 10;
constinit std::array<char, chunk_bytes> gathered = {};

std::uint64_t add_chunk(std::uint64_t digest, const char* chunk, std::size_t bytes) {
  return digest * 0x9e3779b97f4a7c15U + bulk->digest(chunk, bytes);
}

/// Copies the part of a piece that begins `skipped` bytes into it.
void copy_piece(char* to, std::uintptr_t from, std::size_t skipped, std::size_t bytes,
                bool is_extended) {
  constexpr std::size_t significant = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double);
  const char* const data = reinterpret_cast<const char*>(from) + skipped;
  if (is_extended) {
    for (std::size_t k = 0; k < bytes; ++k)
      to[k] = (skipped + k) % sizeof(long double) < significant ? data[k] : '\0';
  } else if (bytes == 8) {
    std::memcpy(to, data, 8);
  } else {
    std::memcpy(to, data, bytes);
  }
}

struct Piece {
  std::uintptr_t low, high;
  std::size_t owner;
};

/// False if there are too many to compare.
bool list_pieces(const Buffer& buffer, std::size_t owner, std::vector<Piece>& pieces) {
  const std::size_t most = pieces.size() + 1024 + buffer.blocks().size();
  return std::ranges::all_of(buffer.blocks(), [&](const Block& block) {
    return block.for_each_piece(block.bytes(), [&](std::uintptr_t at, std::int64_t bytes, bool) {
      pieces.push_back({at, at + static_cast<std::uintptr_t>(bytes), owner});
      return pieces.size() < most;
    });
  });
}

/// With two owners, only pieces of different owners count.
Overlap first_overlap(std::vector<Piece>& pieces, std::size_t owners, bool has_all) {
  std::ranges::sort(pieces, {}, &Piece::low);
  std::array<std::uintptr_t, 2> reached = {};
  for (const Piece& piece : pieces) {
    if (piece.low < reached[(piece.owner + 1) % owners]) return {Overlap::yes, piece.low};
    reached[piece.owner] = std::max(reached[piece.owner], piece.high);
  }
  return {has_all ? Overlap::no : Overlap::maybe};
}

}  // namespace

constinit const BulkLoops* bulk = &plain_loops;

std::uint64_t digest_of(const char* data, std::size_t bytes) {
  std::uint64_t digest = 0;
  for (std::size_t at = 0; at < bytes; at += chunk_bytes)
    digest = add_chunk(digest, data + at, std::min(chunk_bytes, bytes - at));
  return digest;
}

std::uintptr_t Block::low() const {
  return address + static_cast<std::uintptr_t>(
                       type->low + std::min<std::int64_t>((count - 1) * type->extent, 0));
}

std::uintptr_t Block::high() const {
  return address + static_cast<std::uintptr_t>(
                       type->high + std::max<std::int64_t>((count - 1) * type->extent, 0));
}

std::uint64_t Block::digest(std::int64_t bytes) const {
  if (type->is_dense)
    return digest_of(
        reinterpret_cast<const char*>(address + static_cast<std::uintptr_t>(type->low)),
        static_cast<std::size_t>(bytes));
  std::uint64_t digest = 0;
  std::size_t filled = 0;
  const auto take_chunk = [&] {
    digest = add_chunk(digest, gathered.data(), filled);
    filled = 0;
  };
  for_each_piece(bytes, [&](std::uintptr_t at, std::int64_t length, bool is_extended) {
    for (std::size_t done = 0; done < static_cast<std::size_t>(length);) {
      const std::size_t part =
          std::min(static_cast<std::size_t>(length) - done, chunk_bytes - filled);
      copy_piece(gathered.data() + filled, at, done, part, is_extended);
      done += part;
      if ((filled += part) == chunk_bytes) take_chunk();
    }
    return true;
  });
  if (filled > 0) take_chunk();
  return digest;
}

void Block::pack(char* packed) const {
  for_each_piece(bytes(), [&](std::uintptr_t at, std::int64_t length, bool is_extended) {
    copy_piece(packed, at, 0, static_cast<std::size_t>(length), is_extended);
    packed += length;
    return true;
  });
}

void Buffer::add(std::uintptr_t address, std::int64_t count,
                 const std::shared_ptr<const Datatype>& type, std::uint64_t edge) {
  static const Datatype& nothing = *new Datatype();
  // A predefined datatype is never freed.
  if (type != nullptr && !type->is_predefined && (types_.empty() || types_.back() != type))
    types_.push_back(type);
  const Block& block =
      blocks_.emplace_back(Block{address, count, type != nullptr ? type.get() : &nothing, edge});
  if (block.bytes() == 0) return;
  bytes_ += block.bytes();
  low_ = std::min(low_, block.low());
  high_ = std::max(high_, block.high());
}

bool Buffer::is_mapped(std::int64_t bytes) const {
  if (bytes == 0) return true;
  std::array<char, 2> copy = {};
  // A message may be shorter than its buffer, whose end then need not exist.
  const std::uintptr_t end = bytes < bytes_ ? low_ + static_cast<std::uintptr_t>(bytes) : high_;
  const iovec local = {copy.data(), copy.size()};
  const std::array<iovec, 2> ends = {
      {{reinterpret_cast<void*>(low_), 1},
       {reinterpret_cast<void*>(is_solid() || bytes == bytes_ ? end - 1 : low_), 1}}};
  const ssize_t read = ::process_vm_readv(::getpid(), &local, 1, ends.data(), ends.size(), 0);
  return read == 2 || (read < 0 && errno != EFAULT);
}

std::uint64_t Buffer::digest() const {
  std::uint64_t sum = 0;
  for (const Block& block : blocks_) sum += trace::mix(block.digest(block.bytes()), block.edge);
  return sum;
}

Overlap Buffer::overlap_with(const Buffer& other) const {
  if (!touches(other.low_, other.high_)) return {};
  std::vector<Piece> pieces;
  const bool has_own = list_pieces(*this, 0, pieces);
  const bool has_others = list_pieces(other, 1, pieces);
  return first_overlap(pieces, 2, has_own && has_others);
}

Overlap Buffer::overlap_with_itself() const {
  std::uintptr_t reached = 0;
  if (std::ranges::all_of(blocks_, [&](const Block& block) {
        return block.bytes() == 0 ||
               (block.type->ascends && block.low() >= std::exchange(reached, block.high()));
      }))
    return {};
  std::vector<Piece> pieces;
  const bool has_all = list_pieces(*this, 0, pieces);
  return first_overlap(pieces, 1, has_all);
}

}  // namespace mpirepro::watch

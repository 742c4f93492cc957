// One side of a collective: a buffer of one block, or of a block for each peer.
#pragma once

#include "model/builder.h"

namespace mpirepro::plan {

class Side {
 public:
  /// How many items of the side's datatype go in the given block.
  using Counts = std::function<Expr(const Expr& block)>;
  using Visit = std::function<void(Block& to, const Region& region, const Expr& block)>;

  /// `blocks` is empty for a single block. `name` is "send" or "recv".
  Side(Builder& b, Parts& parts, const std::string& name, const Object* type,
       std::optional<Expr> blocks, Counts counts);

  [[nodiscard]] Region region(const Expr& block) const;
  /// Appends what `visit` does to each block.
  void each_block(Block& to, const Visit& visit) const;
  /// The arguments that follow the buffer: count and datatype, or the arrays of a v or w call.
  [[nodiscard]] const std::vector<Expr>& description() const { return description_; }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  /// Checks the canaries, and with them the gaps, for which it wipes the data.
  void expect_canaries(Block& to) const;

 private:
  Expr lay_out_blocks(Parts& parts, const std::string& name, const Expr& handle);

  Builder& b_;
  const Layout& layout_;
  std::optional<Expr> blocks_;
  Counts counts_;
  std::function<Expr(const Expr& block)> start_;
  std::vector<Expr> description_;
  Buffer buffer_;
};

}  // namespace mpirepro::plan

#include "model/side.h"

#include "case/limits.h"

namespace mpirepro::plan {

Side::Side(Builder& b, Parts& parts, const std::string& name, const Object* type,
           std::optional<Expr> blocks, Counts counts)
    : b_(b), layout_(type->layout), blocks_(std::move(blocks)), counts_(std::move(counts)) {
  const Step& step = *b.facts->step;
  Expr items = counts_(0);
  bool gaps = false;
  if (blocks_ && step.op->has(trait::varying)) {
    items = lay_out_blocks(parts, name, b.datatype(type));
    gaps = step.number("gap") > 0;
  } else {
    description_ = {items, b.datatype(type)};
    start_ = [stride = items * layout_.extent](const Expr& block) { return block * stride; };
    items = blocks_.value_or(1) * items;
  }
  buffer_ =
      b.allocate(parts, name + "buf", layout_, items, step.word("memory") == "alloc_mem", gaps);
}

Expr Side::lay_out_blocks(Parts& parts, const std::string& name, const Expr& handle) {
  const Step& step = *b_.facts->step;
  const bool typed = step.op->has(trait::typed_each);
  const bool neighbors = step.op->has(trait::neighbors);
  const Expr length = neighbors ? b_.communicator(b_.facts->subject).neighbors.most : *blocks_;
  const Id counts = b_.array(parts.setup, name + "counts", "int", length);
  const Id displs =
      b_.array(parts.setup, name + "displs", typed && neighbors ? "aint" : "int", length);
  const Id total = b_.declare(parts.setup, name + "total", 0,
                              {0, limits::buffer_bytes / layout_.element.bytes /
                                      std::max<std::int64_t>(layout_.extent, 1)});
  const Id p = b_.counter("p", b_.plan.range_of(length).value_or(INT32_MAX).high);
  const Expr block = step.flag("reversed") ? *blocks_ - 1 - read(p) : read(p);
  const std::int64_t bytes = layout_.element.bytes;
  Block body;
  b_.store(body, counts, block, counts_(block));
  b_.store(body, displs, block, read(total) * (typed ? layout_.extent * bytes : 1));
  body.emplace_back(Assign{total, read(total) + load(counts, block) + step.number("gap")});
  description_ = {read(counts), read(displs), handle};
  if (typed) {
    const Id types = b_.array(parts.setup, name + "types", "MPI_Datatype", length);
    description_[2] = read(types);
    if (step.flag("block_types")) {
      const Id ones = b_.array(parts.setup, name + "ones", "int", length);
      description_[0] = read(ones);
      b_.store(body, ones, block, 1);
      Builder::call(body, "Type_contiguous", {load(counts, block), handle, offset(types, block)});
      Builder::call(body, "Type_commit", {offset(types, block)});
      Block release;
      Builder::call(release, "Type_free", {offset(types, read(p))});
      parts.teardown.emplace_back(Loop{p, *blocks_, std::move(release)});
    } else {
      b_.store(body, types, block, handle);
    }
  }
  parts.setup.emplace_back(Loop{p, *blocks_, std::move(body)});
  counts_ = [counts](const Expr& k) { return load(counts, k); };
  start_ = [displs, typed, bytes, extent = layout_.extent](const Expr& k) {
    return typed ? load(displs, k) / bytes : load(displs, k) * extent;
  };
  return read(total);
}

Region Side::region(const Expr& block) const {
  return {buffer_, layout_, start_(block), counts_(block)};
}

void Side::each_block(Block& to, const Visit& visit) const {
  if (!blocks_ || blocks_->is(1)) return visit(to, region(0), 0);
  const Id p = b_.counter("p", b_.plan.range_of(*blocks_).value_or(INT32_MAX).high);
  Block body;
  visit(body, region(read(p)), read(p));
  to.emplace_back(Loop{p, *blocks_, std::move(body)});
}

void Side::expect_canaries(Block& to) const {
  if (buffer_.gaps) {
    each_block(to, [&](Block& body, const Region& part, const Expr&) {
      b_.fill(body, part, everywhere(buffer_.filler));
    });
  }
  b_.expect_canaries(to, buffer_);
}

}  // namespace mpirepro::plan

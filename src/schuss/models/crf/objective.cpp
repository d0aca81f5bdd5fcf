#include "schuss/models/crf/objective.h"

#include "schuss/base/prefetch.h"
#include "schuss/models/crf/lattice.h"

namespace schuss::crf {
namespace {

class ChainObjective final : public SparseObjective {
 public:
  ChainObjective(const Layout& layout, const Examples& examples)
      : layout_(layout),
        examples_(examples),
        sequences_(std::get<Sequences>(examples.features)),
        lattice_(layout, sequences_) {}

  const Layout& layout() const override { return layout_; }

  double weights_per_example() const override {
    const std::size_t tags = layout_.tensors().front().shape.back();
    const std::size_t matrices = sequences_.pair_features.indices.size() + sequences_.rows;
    return static_cast<double>((sequences_.features.indices.size() + matrices * tags) * tags) /
           static_cast<double>(sequences_.rows);
  }

  // Gradients are bounded, and most weights are so rarely touched that a cautious rate leaves them
  // short of their optimum.
  double rate_tolerance() const override { return 2; }

  std::unique_ptr<SparseObjective> twin() const override {
    return make_objective(layout_, examples_);
  }

  double visit(const Batch& batch, Sink& sink) override {
    double total = 0;
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      const RowIndex row = batch.rows[i];
      lattice_.read(row, sink);
      if (i + 1 < batch.rows.size()) prefetch(batch.rows[i + 1]);
      total += lattice_.differentiate(examples_.weight(row), sink);
      sink.finish_example();
    }
    return total;
  }

 private:
  void prefetch(RowIndex row) const {
    const FeatureLists& lists = sequences_.features;
    const std::size_t end = lists.starts[sequences_.starts[row + 1]];
    for (std::size_t i = lists.starts[sequences_.starts[row]]; i < end; i += kAlignedFloats) {
      prefetch_line(&lists.indices[i]);
    }
    prefetch_line(&sequences_.tags[sequences_.starts[row]]);
  }

  const Layout& layout_;
  const Examples& examples_;
  const Sequences& sequences_;
  Lattice lattice_;
};

}  // namespace

std::unique_ptr<SparseObjective> make_objective(const Layout& layout, const Examples& examples) {
  return std::make_unique<ChainObjective>(layout, examples);
}

}  // namespace schuss::crf

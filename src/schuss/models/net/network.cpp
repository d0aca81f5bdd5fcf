#include "schuss/models/net/network.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>

#include "schuss/kernels/arrays.h"
#include "schuss/models/net/whitened_start.h"
#include "schuss/models/softmax_loss.h"

namespace schuss::net {
namespace {

bool is_sparse(const Examples& examples) {
  return std::holds_alternative<SparseMatrix>(examples.features);
}

// The mean of two scorers' scores.
class MeanScorer final : public Scorer {
 public:
  MeanScorer(std::unique_ptr<Scorer> first, std::unique_ptr<Scorer> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    others_.resize(scores.size());
    first_->score(examples, rows, scores, pool);
    second_->score(examples, rows, others_, pool);
    kernels::blend(0.5F, others_.data(), 0.5F, scores.data(), scores.size());
  }

 private:
  std::unique_ptr<Scorer> first_;
  std::unique_ptr<Scorer> second_;
  std::vector<float> others_;
};

}  // namespace

class Network::Training final : public InPlaceObjective {
 public:
  Training(const Network& network, const Examples& examples, ThreadPool& pool)
      : network_(network), examples_(examples), pool_(pool) {}

  const Layout& layout() const override { return network_.layout_; }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    last_ = &program_for(batch.rows.size());
    last_->set_weights(weights.data(), pool_);
    last_->run({weights.data(), examples_, batch, pool_, nullptr, target.data(), scale});
    return sums_.take() / static_cast<double>(batch.rows.size());
  }

  bool can_update_in_place(std::size_t batch_rows) const override {
    return batch_rows <= program_for(batch_rows).slab_rows();
  }

  void finish_step(std::span<float> weights) override { last_->finish_step(weights.data()); }

 private:
  // A program's sums run in an order that follows from the size it was laid out for. Each size gets
  // its own, so that a step does not depend on which came before it.
  Program& program_for(std::size_t rows) const {
    const auto [place, is_new] =
        programs_.try_emplace(rows, true, rows, is_sparse(examples_), network_.precision_);
    Program& program = place->second;
    if (is_new) {
      const Traced traced = network_.emit_forward(program, network_.augmentation_);
      const Value gradient = emit_loss(program, traced.y, network_.loss_, sums_);
      if (traced.y.has_gradient) traced.backward(gradient);
      program.link();
    }
    return program;
  }

  const Network& network_;
  const Examples& examples_;
  ThreadPool& pool_;
  mutable LossSums sums_;
  mutable std::map<std::size_t, Program> programs_;
  Program* last_ = nullptr;
};

class Network::Scoring final : public Scorer {
 public:
  Scoring(const Network& network, std::span<const float> weights, bool mirrored)
      : network_(network), weights_(weights), view_{.flip = mirrored ? 1.0 : 0.0} {}

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    if (rows.empty()) return;
    const std::size_t size = std::min<std::size_t>(std::bit_ceil(rows.size()), 4096);
    if (!program_ || program_->rows() != size || program_->sparse_input() != is_sparse(examples)) {
      lay_out(program_.emplace(false, size, is_sparse(examples)));
      program_->set_weights(weights_.data(), pool);
    }
    program_->run({weights_.data(), examples, {rows}, pool, scores.data()});
  }

 private:
  void lay_out(Program& program) const {
    const Value y = network_.emit_forward(program, view_).y;
    program.per_group({y}, [y, &head = network_.loss_.head](const Group& group) {
      const std::span out(group.pass.scores + group.first * y.size(), group.rows * y.size());
      std::copy_n(group[y], out.size(), out.begin());
      if (head) head->predict(out, group.pass.examples, group.indices());
    });
    program.link();
  }

  const Network& network_;
  std::span<const float> weights_;
  Augmentation view_;
  std::optional<Program> program_;
};

Network::Network(const Architecture& layers, const Problem& problem, double label_smoothing,
                 Augmentation augmentation, kernels::Precision precision)
    : architecture_(fit_layers(layers, problem.input, problem.scores())),
      loss_{.label_smoothing = label_smoothing},
      augmentation_(augmentation),
      precision_(precision),
      layers_(make_sequence(architecture_, layout_)) {
  if (problem.task == Task::kRegression)
    loss_.head.emplace(problem, RegressionHead::Units::kStandard);
}

Traced Network::emit_forward(Program& program, Augmentation augmentation) const {
  const LayerSpec& first = architecture_.front();
  if (program.sparse_input() && is_wide_input(first)) return layers_->emit(program, {});
  const bool flattened = first.kind == LayerKind::kFlatten;
  return layers_->emit(program, emit_input(program, first.input, flattened, augmentation));
}

void Network::initialize(std::span<float> weights, const Examples& examples,
                         std::span<const RowIndex> rows, std::uint64_t seed,
                         ThreadPool& /*pool*/) const {
  layers_->initialize(weights, seed);
  start_whitened(architecture_, layout_, examples, rows, weights);
}

std::unique_ptr<Objective> Network::objective(const Examples& examples, ThreadPool& pool) const {
  return std::make_unique<Training>(*this, examples, pool);
}

// Dead ReLUs can keep a ruined network's loss finite.
double Network::loss_ceiling(double first_loss, double heaviest_row) const {
  if (loss_.head) return Model::loss_ceiling(first_loss, heaviest_row);
  return 1000 * std::max(first_loss, std::log(static_cast<double>(outputs())));
}

std::unique_ptr<Scorer> Network::scorer(std::span<const float> weights) const {
  auto plain = std::make_unique<Scoring>(*this, weights, /*mirrored=*/false);
  if (architecture_.front().kind != LayerKind::kMirror) return plain;
  return std::make_unique<MeanScorer>(std::move(plain), mirrored_scorer(weights));
}

std::unique_ptr<Scorer> Network::mirrored_scorer(std::span<const float> weights) const {
  return std::make_unique<Scoring>(*this, weights, /*mirrored=*/true);
}

double Network::loss(std::span<const float> scores, const Examples& examples, RowIndex row) const {
  if (loss_.head) return loss_.head->loss_of_predictions(scores, examples, row);
  return softmax_loss(scores, examples.classes[row]);
}

bool Network::to_probabilities(std::span<float> scores) const {
  if (loss_.head) return false;
  kernels::softmax(scores.data(), scores.size());
  return true;
}

}  // namespace schuss::net

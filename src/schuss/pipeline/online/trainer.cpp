#include "schuss/pipeline/online/trainer.h"

#include "schuss/base/random.h"
#include "schuss/kernels/checks.h"
#include "schuss/train/optimizers.h"

namespace schuss {
namespace {

template <class T>
Array<T> copy_of_first(const Array<T>& values, std::size_t count) {
  if (values.empty()) return {};
  return Buffer<T>(std::span(values).first(count));
}

// The first rows, in memory of their own, since the caller may change or free what it lent.
Examples copy_of_rows(const Examples& examples, std::size_t rows) {
  Examples copy = {
      .scaling = examples.scaling,
      .classes = copy_of_first(examples.classes, rows),
      .targets = copy_of_first(examples.targets, rows),
      .weights = copy_of_first(examples.weights, rows),
      .offsets = copy_of_first(examples.offsets, rows),
      .other_targets = copy_of_first(examples.other_targets, rows * (examples.target_count - 1)),
      .target_count = examples.target_count};
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features)) {
    copy.features =
        DenseMatrix{rows, dense->columns, copy_of_first(dense->values, rows * dense->columns)};
  } else if (const auto* sparse = std::get_if<SparseMatrix>(&examples.features)) {
    const std::size_t entries = sparse->starts[rows];
    copy.features = SparseMatrix{rows, sparse->columns, copy_of_first(sparse->starts, rows + 1),
                                 copy_of_first(sparse->indices, entries),
                                 copy_of_first(sparse->values, entries)};
  } else {
    Images images = std::get<Images>(examples.features);
    images.rows = rows;
    std::visit([&](auto& pixels) { pixels = copy_of_first(pixels, rows * images.shape.size()); },
               images.pixels);
    copy.features = std::move(images);
  }
  return copy;
}

// Roughly, with what it takes to keep a part at all.
std::size_t bytes_in(const Examples& examples) {
  constexpr std::size_t kLeastBytes = 4096;
  std::size_t values = 0;
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features))
    values = dense->values.size();
  if (const auto* sparse = std::get_if<SparseMatrix>(&examples.features))
    values = 2 * sparse->values.size();
  if (const auto* images = std::get_if<Images>(&examples.features))
    values = images->rows * images->shape.size();
  return kLeastBytes + sizeof(float) * (values + 2 * examples.scaling.scale.size());
}

}  // namespace

OnlineTrainer::OnlineTrainer(std::shared_ptr<const Model> model,
                             const Preconditioner& preconditioner, const Examples& like,
                             std::span<const float> start, TrainerOptions options,
                             const Handover& earlier)
    : model_(std::move(model)),
      preconditioner_(preconditioner),
      options_(with_optimizer_defaults(std::move(options))),
      like_(preconditioner.scaled(copy_of_rows(like, 1))),
      like_objective_(model_->objective(like_, own_pool_)),
      feed_(kEpochUpdates * options_.batch_size.value_or(1)) {
  options_.epochs = 1'000'000'000;  // Averaging may start at any of them.
  options_.time_limit.reset();
  start_trainer(start, earlier);
  save();
}

void OnlineTrainer::start_trainer(std::span<const float> start, const Handover& earlier) {
  const auto on_progress = [this](const Progress& /*progress*/) {
    if (poll_ != nullptr && *poll_) (*poll_)();
    return true;
  };
  first_position_ = earlier.samples_seen;
  trainer_.emplace(*like_objective_, start, std::span<const RowIndex>(), options_, own_pool_,
                   Observers{.on_progress = on_progress, .keep_history = false},
                   Checkpoints{.take_over = &earlier}, &feed_);
}

void OnlineTrainer::save() {
  trainer_->hand_over(saved_);
  saved_bytes_ = 0;
  for (const auto& [name, bytes] : saved_.state) saved_bytes_ += bytes.size();
  parts_.clear();
  part_bytes_ = 0;
}

void OnlineTrainer::go_back() { start_trainer(Buffer<float>(model_->layout().size()), saved_); }

bool OnlineTrainer::check_weights() {
  const std::span<const float> now = weights();
  if (kernels::all_usable(now.data(), now.size(), false)) return true;
  go_back();
  save();
  return false;
}

std::optional<double> OnlineTrainer::learn(const Examples& examples, std::vector<RowIndex> rows,
                                           ThreadPool& pool, const std::function<void()>& poll) {
  if (part_bytes_ >= saved_bytes_) {
    if (!check_weights()) return std::nullopt;
    save();
  }
  if (!options_.no_shuffle && rows.size() > options_.batch_size.value_or(1)) {
    Random(options_.seed, Purpose::kShuffle, first_position_ + trainer_->progress().samples_seen)
        .shuffle(std::span(rows));
  }
  // If `poll` throws, what was learnt so far stays, and the next call saves it.
  const std::size_t kept_bytes = std::exchange(part_bytes_, saved_bytes_);
  poll_ = &poll;
  const std::optional<double> loss = step(examples, rows, pool);
  poll_ = nullptr;
  if (!loss) {
    go_back();
    for (const Part& part : parts_) step(part.examples, part.rows, pool);
  } else if (kept_bytes + bytes_in(examples) < saved_bytes_) {
    part_bytes_ = kept_bytes + bytes_in(examples);
    parts_.push_back({copy_of_rows(examples, examples.rows()), std::move(rows)});
  }
  return loss;
}

std::optional<double> OnlineTrainer::step(const Examples& examples, std::span<const RowIndex> rows,
                                          ThreadPool& pool) {
  std::optional<Examples> scaled;
  if (!preconditioner_.is_identity()) scaled = preconditioner_.scaled(examples);
  const auto objective = model_->objective(scaled ? *scaled : examples, pool);
  const Progress& progress = trainer_->progress();
  const auto summed_loss = [&] {
    return progress.loss * static_cast<double>(progress.samples_seen);
  };
  const double before = summed_loss();
  feed_.give(*objective, rows, first_position_ + progress.samples_seen);
  if (trainer_->take_steps()) return std::nullopt;
  return (summed_loss() - before) / static_cast<double>(rows.size());
}

}  // namespace schuss

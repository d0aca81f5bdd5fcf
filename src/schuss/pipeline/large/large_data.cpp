#include "schuss/pipeline/large/large_data.h"

#include <filesystem>

#include "schuss/io/read.h"
#include "schuss/pipeline/prepared_data.h"

namespace schuss {
namespace {

// These look at all the rows that there are.
const char* option_that_needs_all_rows(const TrainOptions& options) {
  if (options.train_rows.value_or(kAllRows) != kAllRows) return "train-rows";
  if (options.precondition == true) return "precondition";
  if (options.stratify == true) return "stratify";
  if (options.folds) return "folds";
  if (options.group) return "group";
  if (options.split_by) return "split-by";
  if (options.spoil.corrupt_labels > 0) return "corrupt-labels";
  return options.spoil.outliers > 0 ? "outliers" : nullptr;
}

// Opening a pipe would take rows from it, and machines may have other files under one name.
void check_stripes(std::span<const std::string> paths, Communicator& ranks) {
  std::string sizes;
  bool plain = true;
  for (const std::string& path : paths) {
    std::error_code fault;
    sizes += fmt::format("{} ", std::filesystem::file_size(path, fault));
    plain = plain && path != "-" && !fault;
  }
  if (ranks.agree_on(sizes) != sizes || !plain) throw Error("the ranks cannot read in stripes");
}

std::shared_ptr<Pipe> open_pipe(std::span<const std::string> paths, const ReadOptions& reading,
                                const MemoryPlan& memory, const ThreadPool& pool) {
  const auto read = [paths = std::vector(paths.begin(), paths.end()), reading,
                     threads = pool.threads()](Pieces& pieces) {
    ThreadPool own(threads);
    return read_dataset(paths, reading, own, nullptr, &pieces);
  };
  return std::make_shared<Pipe>(read, memory);
}

void check_one_pass(const TrainOptions& options, const Communicator& ranks) {
  const TrainerOptions& trainer = options.trainer;
  if (ranks.size() > 1) throw UsageError("--one-pass works in one process only");
  const char* option = trainer.epochs.value_or(1) != 1    ? "epochs"
                       : trainer.batch_size == kFullBatch ? "batch-size full"
                       : trainer.gradient_tolerance       ? "gradient-tolerance"
                       : options.validation > 0           ? "validation"
                                                          : option_that_needs_all_rows(options);
  if (option != nullptr) throw UsageError("--one-pass keeps no rows, so it has no --{}", option);
}

}  // namespace

TrainingData read_large_training_data(std::span<const std::string> train,
                                      std::span<const std::string> test, const ReadOptions& reading,
                                      const TrainOptions& options, bool one_pass,
                                      const MemoryPlan& memory, Communicator& ranks,
                                      ThreadPool& pool) {
  if (one_pass) check_one_pass(options, ranks);
  if (ranks.size() > 1 && reading.load_extractor && reading.load_extractor())
    throw UsageError("a pretrained network trains in one process only");
  const auto large = std::make_shared<LargeData>(LargeData{ranks, memory});
  const std::optional<Task> task = demanded_task(options);
  const char* const picky_option = option_that_needs_all_rows(options);

  const FileReader read = [&](std::span<const std::string> paths, const ReadOptions& how,
                              const FileLayout* trained) -> Dataset {
    const bool trains = trained == nullptr;
    if (trains && one_pass)
      return (large->pipe = open_pipe(paths, how, memory, pool))->first_piece();
    Communicator& sharing = trains && picky_option != nullptr ? one_process() : ranks;
    const auto read_pieces = [&](Pieces& pieces) {
      if (pieces.parts > 1) check_stripes(paths, sharing);
      return read_dataset(paths, how, pool, trained, &pieces);
    };
    Intake intake = take_in(read_pieces,
                            {.whole_bytes = trains ? memory.whole : memory.whole_held_out,
                             .needs_labels = task != Task::kClustering,
                             .labels_are_classes = task == Task::kClassification,
                             .wants_sample = trains,
                             .keeps_order = trains && options.trainer.no_shuffle,
                             .held_share = trains ? options.validation.value_or(0) : 0,
                             .seed = options.trainer.seed},
                            memory, sharing);
    (trains ? large->train : large->test) = intake.kept;
    if (!trains) return std::move(intake.data);
    if (intake.kept.own && picky_option != nullptr) {
      throw Error(
          "--{} needs all the rows in memory, and {} does not fit; allow more with --memory",
          picky_option, intake.data.source);
    }
    large->held_out = intake.held_out;
    large->sample_numbers = std::move(intake.sample_numbers);
    return std::move(intake.data);
  };
  TrainingData data = read_training_data(train, test, reading, read);
  if (large->is_sampled() || large->test.own || ranks.size() > 1) data.large = large;
  return data;
}

void read_test_parts(std::span<const std::string> sources, const ReadOptions& reading,
                     const FileLayout& trained, const MemoryPlan& memory, ThreadPool& pool,
                     const std::function<void(const Dataset&, bool is_whole)>& use, bool prompt) {
  std::size_t done = 0;
  const auto use_in_parts = [&](Dataset piece) {
    const std::size_t parts =
        std::min(divide_up(footprint_of(piece).working, memory.window), piece.rows());
    const RowRun all = whole_run(std::move(piece));
    for (std::size_t index = 0; index < parts; ++index) {
      const Share share(all.count, parts, index);
      Dataset part = named_part(slice_rows({all.data, share.first, share.count}), done);
      if (index > 0) part.notices.clear();
      use(part, false);
      done += share.count;
    }
  };
  Pieces pieces = {memory.whole / 3 * 2, memory.piece, use_in_parts};
  pieces.prompt = prompt;
  Dataset last = read_test_data(sources, reading, trained,
                                [&](auto paths, const auto& how, const auto* layout) {
                                  return read_dataset(paths, how, pool, layout, &pieces);
                                });
  if (pieces.count == 0 && footprint_of(last).working <= memory.whole) return use(last, true);
  use_in_parts(std::move(last));
}

}  // namespace schuss

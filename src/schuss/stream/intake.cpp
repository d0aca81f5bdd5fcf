#include "schuss/stream/intake.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/base/thread_pool.h"
#include "schuss/stream/counted_rows.h"
#include "schuss/stream/dealer.h"
#include "schuss/stream/stored_population.h"

namespace schuss {
namespace {

// Every rank gets a copy of the sample, so among several it is kept small. It must be whole if they
// are to match one process step for step.
constexpr std::size_t kSharedSampleBytes = 64 << 20;

class Reading {
 public:
  Reading(const IntakeOptions& options, const MemoryPlan& memory, Communicator& ranks, bool striped)
      : options_(options),
        memory_(memory),
        ranks_(ranks),
        striped_(striped),
        sample_(sample_room(), options.labels_are_classes),
        kept_(std::make_shared<RowStore>(ranks.size() > 1 ? options.whole_bytes : 0, memory.window),
              options.keeps_order || !striped, ranks),
        held_(std::make_shared<RowStore>(memory.whole_held_out, memory.window), false, ranks),
        hold_out_key_(Random(options.seed, Purpose::kHoldOut).bits() + std::uint64_t{1}) {}

  // Gives nothing if reading in stripes has failed on any rank.
  std::optional<Intake> run(const std::function<Dataset(Pieces&)>& read) {
    const bool alone = ranks_.size() == 1;
    // Examples made from text take at least half as much again as its rows.
    Pieces pieces = {alone ? options_.whole_bytes / 3 * 2 : memory_.piece, memory_.piece,
                     [this](Dataset piece) { offer(std::move(piece)); }};
    if (striped_) std::tie(pieces.part, pieces.parts) = std::pair(ranks_.rank(), ranks_.size());
    try {
      if (striped_ || ranks_.is_first()) {
        Dataset last = read(pieces);
        if (alone && pieces.count == 0 && footprint_of(last).working <= options_.whole_bytes) {
          return Intake{std::move(last)};
        }
        offer(std::move(last));
      }
      in_round_ = true;
      while (agree_to_go_on(kDone)) take_round({});
    } catch (const FailedElsewhere&) {
      if (striped_) return std::nullopt;
      throw Error("the first rank could not read the data");
    } catch (const Error&) {
      if (in_round_) throw;
      agree_to_go_on(kFailed);
      if (striped_) return std::nullopt;
      throw;
    }
    return finish();
  }

 private:
  struct FailedElsewhere {};
  enum Status { kReading, kFailed, kDone };

  std::size_t sample_room() const {
    if (!options_.wants_sample) return 0;
    if (ranks_.size() == 1) return memory_.sample;
    return options_.keeps_order ? memory_.total / 8 : std::min(memory_.sample, kSharedSampleBytes);
  }

  bool agree_to_go_on(Status own) {
    std::array<double, 3> counts{};
    counts[own] = 1;
    ranks_.sum(counts);
    if (counts[kFailed] > 0 && own != kFailed) throw FailedElsewhere();
    return counts[kReading] > 0;
  }

  void offer(Dataset piece) {
    in_round_ = true;
    agree_to_go_on(kReading);
    if (source_.empty()) layout_ = piece.layout;
    source_ = piece.source;
    const std::vector<std::string> notices = std::exchange(piece.notices, {});
    notices_.insert(notices_.end(), notices.begin(), notices.end());
    if (auto* sentences = std::get_if<Sentences>(&piece.features)) sentences->lines = {};
    piece.id.reset();
    // Choosing rows copies them, and one process's first piece has filled its memory.
    const std::size_t parts =
        ranks_.size() > 1 ? 1 : footprint_of(piece).stored / memory_.piece / 2 + 1;
    const RowRun all = whole_run(std::move(piece));
    for (std::size_t part = 0; part < parts; ++part) {
      const Share share(all.count, parts, part);
      take_round(counted_(whole_run(slice_rows({all.data, share.first, share.count}))));
    }
    in_round_ = false;
  }

  void take_round(RowRun piece) {
    Round round(piece, ranks_);
    if (options_.held_share > 0) {
      const std::size_t first = kept_.dealt() + held_.dealt() + round.rows_before;
      const auto is_held = [&](std::size_t row) {
        return split_mix_draw(hold_out_key_, first + row) < options_.held_share * 0x1p32;
      };
      const RowRun held = rows_where(piece, is_held);
      held_.deal(held, Round(held, ranks_));
      piece = rows_where(piece, std::not_fn(is_held));
      round = Round(piece, ranks_);
    }
    if (kept_.dealt() + round.rows > limits::kRows) {
      throw Error("the data has more than the limit of {} rows", with_commas(limits::kRows));
    }
    sample_.expect(round.working_bytes);
    if (piece.data) sample_.offer(piece, kept_.dealt() + round.rows_before);
    kept_.deal(piece, round);
  }

  Intake finish() {
    Sample sample = std::move(sample_).finish(ranks_);
    Dataset data = *sample.rows.data;
    data.source = ranks_.agree_on(source_);
    const auto first_index = data.layout.first_index;
    data.layout = FileLayout::from_json(parse_json(ranks_.agree_on(to_text(layout_.to_json()))));
    data.layout.first_index = first_index;
    data.layout.extractor = layout_.extractor;
    const RowRun pattern = whole_run(data);
    kept_.store()->close(pattern);
    held_.store()->close(pattern);
    data.notices = std::move(notices_);
    check_counts(data);
    if (data.rows() < kept_.dealt()) {
      data.sample_share = static_cast<double>(data.rows()) / static_cast<double>(kept_.dealt());
      data.population = std::make_shared<Population>(stored_population(kept_.store(), ranks_));
    }
    return {std::move(data),
            std::move(sample.numbers),
            {kept_.store(), kept_.dealt()},
            {held_.dealt() > 0 ? held_.store() : nullptr, held_.dealt()}};
  }

  void check_counts(Dataset& data) {
    const auto read = static_cast<std::size_t>(ranks_.sum_of(static_cast<double>(counted_.seen)));
    const auto unlabelled =
        static_cast<std::size_t>(ranks_.sum_of(static_cast<double>(counted_.unlabelled)));
    if (read == 0) throw Error("{} is empty: it has no rows", data.source);
    if (unlabelled == read) throw Error("{} has no labels", data.source);
    if (kept_.dealt() == 0) {
      throw held_.dealt() > 0
          ? Error("--validation leaves no rows to train on")
          : Error("{} has no row with a label and a weight above 0", data.source);
    }
    if (unlabelled == 0) return;
    data.notices.push_back(
        fmt::format("{}: the label is missing in {} of {} rows, which do not count", data.source,
                    with_commas(unlabelled), with_commas(read)));
  }

  const IntakeOptions& options_;
  const MemoryPlan& memory_;
  Communicator& ranks_;
  bool striped_;
  bool in_round_ = false;  // A failure is then not the reader's, and others cannot be told of it.
  RowSample sample_;
  Dealer kept_;
  Dealer held_;
  std::uint64_t hold_out_key_;

  std::string source_;
  FileLayout layout_;
  std::vector<std::string> notices_;
  CountedRows counted_ = {options_.needs_labels};
};

}  // namespace

Intake take_in(const std::function<Dataset(Pieces&)>& read, const IntakeOptions& options,
               const MemoryPlan& memory, Communicator& ranks) {
  if (ranks.size() > 1) {
    if (auto intake = Reading(options, memory, ranks, true).run(read)) return std::move(*intake);
  }
  return Reading(options, memory, ranks, false).run(read).value();
}

}  // namespace schuss

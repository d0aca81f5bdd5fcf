#include "schuss/io/text/text_blocks.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "schuss/io/text/row_cutter.h"
#include "schuss/io/text/turnstile.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

// The first row that starts after an offset. Rows longer than the limit are for the cutter to
// refuse.
std::size_t row_after(const Input& input, const BlockFormat& format, std::size_t offset) {
  std::string text;
  for (std::size_t size = 1024; size <= 4 * format.row_bytes; size *= 4) {
    text.resize(size);
    text.resize(input.read_at(offset, std::as_writable_bytes(std::span(text))));
    if (const std::size_t length = format.until_row(text)) return offset + length;
    if (text.size() < size) break;
  }
  return *input.size_bound();
}

}  // namespace

// Each thread takes a block through all the steps while it is in the cache: fetch, cut (in order),
// parse, claim (in order), store and deliver (in order).
class BlockReader::Pipeline {
 public:
  // Some of a file's bytes: those between two offsets, or else all that a stream still has.
  struct ByteRange {
    Input::ReadAt read_at;
    std::size_t start = 0;
    std::size_t end = 0;
    Input* stream = nullptr;
    bool ends_a_row = false;
  };

  Pipeline(std::string file, BlockFormat format, ThreadPool& pool)
      : file_(std::move(file)),
        format_(std::move(format)),
        pool_(pool),
        hands_(pool.threads()),
        line_(format_.skipped_lines + 1) {}

  // Returns the number of bytes that there were.
  std::size_t read(ByteRange range) {
    range_ = std::move(range);
    first_ticket_ = tickets_;
    ended_ = false;
    taken_ = piece_text_ = 0;
    text_left_ = range_.end - range_.start;
    const std::size_t tasks = std::min(text_left_ / (2 * kChunkBytes) + 1, hands_.size());
    while (!ended_) {
      pool_.run(tasks, [&](std::size_t task, int /*thread*/) {
        if (!hands_[task]) hands_[task] = Hand{format_.make_worker()};
        work(*hands_[task]);
      });
      report();
      hand_over_if_due();
      for (Hand* hand : std::exchange(waiting_, {})) {
        if (claim(*hand)) hand->worker->store();
        report();
        hand_over_if_due();
      }
    }
    return taken_;
  }

  void restart_lines() { line_ = 1; }

 private:
  struct Hand {
    std::unique_ptr<BlockWorker> worker;
    TextBlock block;
    Forecast forecast;
  };

  void work(Hand& hand) {
    TextBlock& block = hand.block;
    BlockWorker& worker = *hand.worker;
    while (!ended_ && !failed_ && !paused_) {
      fetch(block);
      cutting_.enter(block.ticket);
      block.attempt([&] { cut(block); });
      block.attempt([&] { worker.preview(block.text); });
      cutting_.leave();

      worker.line_count = kernels::count_line_ends(block.view());
      block.attempt([&] { worker.parse(block.text); });
      if (block.is_too_long) {
        block.attempt([&] { worker.skip_row(row_too_long(0, format_.row_bytes)); });
      }

      // A block that comes after a full piece waits for the next, so threads change no piece.
      claiming_.enter(block.ticket);
      if (paused_) waiting_.push_back(&hand);
      const bool claimed = !paused_ && claim(hand);
      claiming_.leave();
      if (format_.delivers) {
        store_and_deliver(hand, claimed);
      } else if (claimed) {
        worker.store();
      }
      hand.forecast.map_pages();
    }
  }

  bool claim(Hand& hand) {
    TextBlock& block = hand.block;
    hand.forecast.growth = growth_after(block);
    hand.worker->first_line_number = std::exchange(line_, line_ + hand.worker->line_count);
    if (!failed_) block.attempt([&] { hand.worker->claim(hand.forecast); });
    count_claim(block, std::exchange(hand.forecast.claimed_bytes, 0));
    if (!format_.delivers) note_fault(hand);
    return !failed_;
  }

  // Faults are noted in the last ordered step, so that all blocks before the first are delivered.
  void store_and_deliver(Hand& hand, bool claimed) {
    if (claimed) hand.block.attempt([&] { hand.worker->store(); });
    delivering_.enter(hand.block.ticket);
    if (!failed_) hand.block.attempt([&] { hand.worker->deliver(); });
    note_fault(hand);
    delivering_.leave();
  }

  void hand_over_if_due() {
    if (!paused_.exchange(false)) return;
    for (std::optional<Hand>& hand : hands_) {
      if (hand) hand->forecast.pages.clear();  // They are about to be another's.
    }
    piece_text_ = 0;
    format_.pieces->hand_over(format_.pieces->cut());
  }

  void report() const {
    if (!failed_) return;
    try {
      std::rethrow_exception(fault_);
    } catch (const BadText& bad) {
      throw bad.located(file_, {faulty_text_.data(), faulty_text_.size()}, faulty_line_);
    }
  }

  void fetch(TextBlock& block) {
    std::unique_lock lock(fetching_);
    block.ticket = tickets_++;
    std::size_t size = 0;
    if (range_.read_at) {
      lock.unlock();
      block.attempt([&] { size = read_chunk(block); });
    } else if (!drained_) {
      block.attempt([&] { size = range_.stream->read(std::as_writable_bytes(block.chunk())); });
      drained_ = size < kChunkBytes;
    }
    block.text = block.chunk().first(size);
    block.last = size < kChunkBytes;
    block.is_too_long = false;
  }

  std::size_t read_chunk(TextBlock& block) const {
    const std::size_t offset =
        std::min(range_.start + (block.ticket - first_ticket_) * kChunkBytes, range_.end);
    const std::span<char> chunk = block.chunk().first(std::min(kChunkBytes, range_.end - offset));
    return range_.read_at(offset, std::as_writable_bytes(chunk));
  }

  void cut(TextBlock& block) {
    if (ended_) return block.keep(0);
    ended_ = block.last;
    taken_ += block.text.size();
    block.last&& range_.ends_a_row ? cutter_.cut_last(block) : cutter_.cut(block);
  }

  // The estimate is generous, since memory that is never touched costs nothing.
  double growth_after(const TextBlock& block) {
    constexpr double kSmallPieceBytes = 32 << 20;
    piece_text_ += block.text.size();
    if (block.last || piece_text_ == 0 || !range_.read_at) return 1;
    auto expected = static_cast<double>(text_left_ + piece_text_ - block.text.size());
    if (const Pieces* pieces = format_.pieces; pieces != nullptr && pieces->parts == 1) {
      const double text_per_byte =
          static_cast<double>(all_text_ + 1) / static_cast<double>(all_bytes_ + 1);
      expected = std::min(expected, static_cast<double>(pieces->limit()) * text_per_byte);
    }
    // A huge page is all touched at once, though, which tells on a small piece.
    const bool small = format_.pieces != nullptr && expected < kSmallPieceBytes &&
                       (format_.pieces->parts > 1 || format_.pieces->count > 0);
    return (small ? 1.125 : 1.5) * expected / static_cast<double>(piece_text_);
  }

  void count_claim(const TextBlock& block, std::size_t bytes) {
    text_left_ -= std::min(text_left_, block.text.size());
    all_text_ += block.text.size();
    all_bytes_ += bytes;
    Pieces* pieces = format_.pieces;
    if (pieces == nullptr || pieces->parts > 1) return;
    pieces->held_bytes += bytes;
    if (pieces->held_bytes > pieces->limit() && !block.last) paused_ = true;
  }

  void note_fault(const Hand& hand) {
    if (failed_ || !hand.block.fault) return;
    fault_ = hand.block.fault;
    faulty_text_ = hand.block.view();
    faulty_line_ = hand.worker->first_line_number;
    failed_ = true;
  }

  std::string file_;
  BlockFormat format_;
  ThreadPool& pool_;
  std::vector<std::optional<Hand>> hands_;
  ByteRange range_;
  std::uint32_t first_ticket_ = 0;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> paused_ = false;  // Until a piece has been handed over.
  std::atomic<bool> failed_ = false;

  std::mutex fetching_;
  std::uint32_t tickets_ = 0;
  bool drained_ = false;

  Turnstile cutting_;
  RowCutter cutter_{format_};
  std::size_t taken_ = 0;

  Turnstile claiming_;
  Turnstile delivering_;
  std::vector<Hand*> waiting_;
  std::size_t line_;
  std::size_t text_left_ = 0;
  std::size_t piece_text_ = 0;
  std::size_t all_text_ = 0;
  std::size_t all_bytes_ = 0;  // That the text has become.
  std::exception_ptr fault_;
  std::string faulty_text_;
  std::size_t faulty_line_ = 0;
};

BlockReader::BlockReader(std::string file, BlockFormat format, ThreadPool& pool)
    : pipeline_(std::make_unique<Pipeline>(std::move(file), std::move(format), pool)) {}

BlockReader::~BlockReader() = default;

void BlockReader::take(std::string_view bytes) {
  const auto read_at = [&](std::size_t offset, std::span<std::byte> out) {
    return bytes.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
  };
  take(read_at, 0, bytes.size());
}

std::size_t BlockReader::take(const Input::ReadAt& read_at, std::size_t start, std::size_t end) {
  return pipeline_->read({read_at, start, end});
}

void BlockReader::finish() {
  const auto nothing = [](std::size_t, std::span<std::byte>) { return std::size_t{0}; };
  pipeline_->read({.read_at = nothing, .ends_a_row = true});
}

void BlockReader::restart_lines() { pipeline_->restart_lines(); }

void read_blocks(Input& input, const BlockFormat& format, ThreadPool& pool) {
  BlockReader::Pipeline pipeline(input.name(), format, pool);
  const auto read = [&](std::size_t start, std::size_t end) {
    BlockReader::Pipeline::ByteRange range = {nullptr, start, end, &input, true};
    if (input.is_seekable()) range.read_at = std::bind_front(&Input::read_at, &input);
    pipeline.read(std::move(range));
  };
  std::vector<std::byte> skipped(format.skipped_bytes);
  input.read(skipped);
  const std::size_t end = std::max(input.size_bound().value_or(SIZE_MAX), format.skipped_bytes);
  if (format.pieces == nullptr || format.pieces->parts == 1) return read(format.skipped_bytes, end);

  if (!input.is_seekable()) throw Error("{} cannot be read in stripes", input.name());
  Pieces& pieces = *format.pieces;
  const std::size_t bytes = end - format.skipped_bytes;
  const std::size_t stripes = pieces.stripes(bytes);
  const auto start_of = [&](std::size_t stripe) {
    const std::size_t offset = format.skipped_bytes + Share(bytes, stripes, stripe).first;
    return stripe == 0 ? offset : std::max(offset, row_after(input, format, offset));
  };
  for (std::size_t stripe = pieces.part; stripe < stripes; stripe += pieces.parts) {
    read(start_of(stripe), start_of(stripe + 1));
    pieces.hand_over(pieces.cut());
  }
}

}  // namespace schuss

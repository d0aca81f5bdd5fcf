#include "schuss/io/text/text_blocks.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "schuss/base/limits.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

using kernels::kTextMargin;

// With what is parsed from it, a chunk stays in a core's second-level cache.
constexpr std::size_t kChunkBytes = std::size_t{1} << 17;

// Lets numbered blocks through one at a time, in order.
class Turnstile {
 public:
  void enter(std::uint32_t ticket) {
    if (now_.load() == ticket) return;
    // Most waits are shorter than a sleep and a wake-up.
    constexpr double kPatience = 500e-6;
    const Stopwatch waited;
    for (std::uint32_t now = now_.load(); now != ticket; now = now_.load()) {
      if (waited.seconds() < kPatience) {
        std::this_thread::yield();
      } else {
        now_.wait(now);
      }
    }
  }

  void leave() {
    ++now_;
    now_.notify_all();
  }

 private:
  std::atomic<std::uint32_t> now_ = 0;
};

// A chunk of the file, with room in front for the unfinished row of the chunk before.
struct TextBlock {
  std::vector<char> memory = std::vector<char>(kChunkBytes + kChunkBytes / 8 + 2 * kTextMargin);
  std::span<char> text;
  std::uint32_t ticket = 0;
  bool last = false;
  std::exception_ptr fault;

  std::span<char> chunk() {
    return std::span(memory).last(kChunkBytes + kTextMargin).first(kChunkBytes);
  }

  void prepend(std::string_view start) {
    const std::size_t size = text.size();
    if (memory.size() < start.size() + kChunkBytes + 2 * kTextMargin) {
      memory.insert(memory.begin(), start.size(), '\0');
    }
    text = {chunk().data() - start.size(), start.size() + size};
    start.copy(text.data(), start.size());
  }

  std::string_view view() const { return {text.data(), text.size()}; }

  // A block that has failed skips its other steps, but must still pass each turnstile.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (!fault) step();
    } catch (...) {
      fault = std::current_exception();
    }
  }
};

// Each thread takes a block through all the steps: fetch, cut (in order), parse, claim (in order)
// and store.
class BlockPipeline {
 public:
  BlockPipeline(Input& input, const BlockFormat& format, ThreadPool& pool)
      : input_(input),
        format_(format),
        pool_(pool),
        hands_(pool.threads()),
        line_(format.skipped_lines + 1) {
    std::vector<std::byte> skipped(format.skipped_bytes);
    input.read(skipped);
  }

  // Reads whole rows between two offsets, which only a seekable file heeds.
  void read(std::size_t start, std::size_t end) {
    start_ = start;
    end_ = end;
    first_ticket_ = tickets_;
    ended_ = false;
    unfinished_.clear();
    next_look_ = piece_text_ = 0;
    const std::size_t chunks = (end - start) / (2 * kChunkBytes) + 1;
    for (text_left_ = end - start; !ended_;) {
      pool_.run(std::min(chunks, hands_.size()), [&](std::size_t task, int /*thread*/) {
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
  }

 private:
  struct Hand {
    std::unique_ptr<BlockWorker> worker;
    TextBlock block;
    std::size_t lines = 0;
    Forecast forecast;
  };

  void work(Hand& hand) {
    TextBlock& block = hand.block;
    while (!ended_ && !failed_ && !paused_) {
      fetch(block);
      cutting_.enter(block.ticket);
      block.attempt([&] { cut(block); });
      cutting_.leave();

      hand.lines = kernels::count_line_ends(block.view());
      block.attempt([&] { hand.worker->parse(block.text); });

      // A block that comes after a full piece waits for the next, so threads change no piece.
      claiming_.enter(block.ticket);
      if (paused_) waiting_.push_back(&hand);
      const bool claimed = !paused_ && claim(hand);
      claiming_.leave();
      if (claimed) hand.worker->store();
      hand.forecast.map_pages();
    }
  }

  bool claim(Hand& hand) {
    TextBlock& block = hand.block;
    hand.forecast.growth = growth_after(block);
    if (!failed_) block.attempt([&] { hand.worker->claim(hand.forecast); });
    count_claim(block, std::exchange(hand.forecast.claimed_bytes, 0));
    if (!failed_ && block.fault) fail(block);
    line_ += hand.lines;
    return !failed_;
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
      throw bad.located(input_.name(), {faulty_text_.data(), faulty_text_.size()}, faulty_line_);
    }
  }

  void fetch(TextBlock& block) {
    std::unique_lock lock(fetching_);
    block.ticket = tickets_++;
    std::size_t size = 0;
    if (input_.is_seekable()) {
      lock.unlock();
      block.attempt([&] { size = read_chunk(block); });
    } else if (!drained_) {
      block.attempt([&] { size = input_.read(std::as_writable_bytes(block.chunk())); });
      drained_ = size < kChunkBytes;
    }
    block.text = block.chunk().first(size);
    block.last = size < kChunkBytes;
  }

  std::size_t read_chunk(TextBlock& block) const {
    const std::size_t offset =
        std::min(start_ + (block.ticket - first_ticket_) * kChunkBytes, end_);
    const std::span<char> chunk = block.chunk().first(std::min(kChunkBytes, end_ - offset));
    return input_.read_at(offset, std::as_writable_bytes(chunk));
  }

  void cut(TextBlock& block) {
    if (ended_) {
      block.text = block.text.first(0);
    } else if (block.last) {
      ended_ = true;
      block.prepend(unfinished_);
      block.text = {block.text.data(), block.text.size() + 1};
      block.text.back() = '\n';
    } else if (unfinished_.size() < next_look_) {
      unfinished_ += block.view();
      block.text = block.text.first(0);
    } else {
      block.prepend(unfinished_);
      const std::size_t whole = format_.whole_rows(block.view());
      unfinished_ = block.view().substr(whole);
      block.text = block.text.first(whole);
      // Looking through a long row only when it has doubled keeps the time linear.
      next_look_ = whole == 0 ? std::min(2 * unfinished_.size(), limits::kRowBytes) : 0;
      if (whole == 0 && unfinished_.size() > limits::kRowBytes) {
        throw BadText(0, "the row is longer than the limit of {} bytes, or has an unclosed quote",
                      with_commas(limits::kRowBytes));
      }
    }
  }

  // The estimate is generous, since memory that is never touched costs nothing.
  double growth_after(const TextBlock& block) {
    constexpr double kSmallPieceBytes = 32 << 20;
    piece_text_ += block.text.size();
    if (block.last || piece_text_ == 0 || !input_.is_seekable()) return 1;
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

  void fail(const TextBlock& block) {
    fault_ = block.fault;
    faulty_text_ = block.view();
    faulty_line_ = line_;
    failed_ = true;
  }

  Input& input_;
  const BlockFormat& format_;
  ThreadPool& pool_;
  std::vector<std::optional<Hand>> hands_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::uint32_t first_ticket_ = 0;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> paused_ = false;  // Until a piece has been handed over.
  std::atomic<bool> failed_ = false;

  std::mutex fetching_;
  std::uint32_t tickets_ = 0;
  bool drained_ = false;

  Turnstile cutting_;
  std::string unfinished_;
  std::size_t next_look_ = 0;

  Turnstile claiming_;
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

// The first row that starts after an offset. Rows longer than the limit are for the cutter to
// refuse.
std::size_t row_after(const Input& input, const BlockFormat& format, std::size_t offset) {
  std::string text;
  for (std::size_t size = 1024; size <= 4 * limits::kRowBytes; size *= 4) {
    text.resize(size);
    text.resize(input.read_at(offset, std::as_writable_bytes(std::span(text))));
    if (const std::size_t length = format.until_row(text)) return offset + length;
    if (text.size() < size) break;
  }
  return *input.size_bound();
}

void read_stripes(const Input& input, const BlockFormat& format, BlockPipeline& pipeline) {
  if (!input.is_seekable()) throw Error("{} cannot be read in stripes", input.name());
  Pieces& pieces = *format.pieces;
  const std::size_t bytes =
      *input.size_bound() - std::min(*input.size_bound(), format.skipped_bytes);
  const std::size_t stripes = pieces.stripes(bytes);
  const auto start_of = [&](std::size_t stripe) {
    const std::size_t offset = format.skipped_bytes + Share(bytes, stripes, stripe).first;
    return stripe == 0 ? offset : std::max(offset, row_after(input, format, offset));
  };
  for (std::size_t stripe = pieces.part; stripe < stripes; stripe += pieces.parts) {
    pipeline.read(start_of(stripe), start_of(stripe + 1));
    pieces.hand_over(pieces.cut());
  }
}

}  // namespace

Error BadText::located(std::string_view file, std::string_view text, std::size_t line) const {
  return Error("{}, line {}: {}", file, line + kernels::count_line_ends(text.substr(0, offset_)),
               what());
}

std::size_t whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_end);
}

std::size_t first_line(std::string_view text) { return text.find_first_of("\r\n") + 1; }

void read_blocks(Input& input, const BlockFormat& format, ThreadPool& pool) {
  BlockPipeline pipeline(input, format, pool);
  if (format.pieces != nullptr && format.pieces->parts > 1) {
    return read_stripes(input, format, pipeline);
  }
  const std::size_t end = input.size_bound().value_or(SIZE_MAX);
  pipeline.read(format.skipped_bytes, std::max(end, format.skipped_bytes));
}

}  // namespace schuss

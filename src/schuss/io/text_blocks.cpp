#include "schuss/io/text_blocks.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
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
  BlockPipeline(Input& input, const BlockFormat& format)
      : input_(input), format_(format), line_(format.skipped_lines + 1) {
    std::vector<std::byte> skipped(format.skipped_bytes);
    input.read(skipped);
  }

  void work() {
    const std::unique_ptr<BlockWorker> worker = format_.make_worker();
    TextBlock block;
    Forecast forecast;
    while (!ended_ && !failed_) {
      fetch(block);
      cutting_.enter(block.ticket);
      block.attempt([&] { cut(block); });
      cutting_.leave();

      const std::size_t lines = kernels::count_line_ends(block.view());
      block.attempt([&] { worker->parse(block.text); });

      claiming_.enter(block.ticket);
      forecast.growth = growth_after(block);
      if (!failed_) block.attempt([&] { worker->claim(forecast); });
      if (!failed_ && block.fault) fail(block);
      const bool claimed = !failed_;
      line_ += lines;
      claiming_.leave();
      if (claimed) worker->store();
      forecast.map_pages();
    }
  }

  void report() const {
    if (!failed_) return;
    try {
      std::rethrow_exception(fault_);
    } catch (const BadText& bad) {
      throw bad.located(input_.name(), {faulty_text_.data(), faulty_text_.size()}, faulty_line_);
    }
  }

 private:
  void fetch(TextBlock& block) {
    std::unique_lock lock(fetching_);
    block.ticket = tickets_++;
    std::size_t size = 0;
    if (const std::optional<int> descriptor = input_.seekable_descriptor()) {
      lock.unlock();
      block.attempt([&] { size = read_chunk(*descriptor, block); });
    } else if (!drained_) {
      block.attempt([&] { size = input_.read(std::as_writable_bytes(block.chunk())); });
      drained_ = size < kChunkBytes;
    }
    block.text = block.chunk().first(size);
    block.last = size < kChunkBytes;
  }

  std::size_t read_chunk(int descriptor, TextBlock& block) const {
    const std::size_t offset = format_.skipped_bytes + block.ticket * kChunkBytes;
    std::size_t filled = 0;
    while (filled < kChunkBytes) {
      const ssize_t count = pread(descriptor, &block.chunk()[filled], kChunkBytes - filled,
                                  static_cast<off_t>(offset + filled));
      if (count == 0) break;
      if (count > 0) {
        filled += count;
      } else if (errno != EINTR) {
        throw Error("cannot read {}: {}", input_.name(), std::strerror(errno));
      }
    }
    return filled;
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
    claimed_bytes_ += block.text.size();
    if (block.last || claimed_bytes_ == 0 || !input_.seekable_descriptor()) return 1;
    return 1.5 * static_cast<double>(*input_.size_bound()) / static_cast<double>(claimed_bytes_);
  }

  void fail(const TextBlock& block) {
    fault_ = block.fault;
    faulty_text_ = block.view();
    faulty_line_ = line_;
    failed_ = true;
  }

  Input& input_;
  const BlockFormat& format_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> failed_ = false;

  std::mutex fetching_;
  std::uint32_t tickets_ = 0;
  bool drained_ = false;

  Turnstile cutting_;
  std::string unfinished_;
  std::size_t next_look_ = 0;

  Turnstile claiming_;
  std::size_t line_;
  std::size_t claimed_bytes_ = 0;
  std::exception_ptr fault_;
  std::string faulty_text_;
  std::size_t faulty_line_ = 0;
};

}  // namespace

Error BadText::located(std::string_view file, std::string_view text, std::size_t first_line) const {
  return Error("{}, line {}: {}", file,
               first_line + kernels::count_line_ends(text.substr(0, offset_)), what());
}

std::size_t whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_end);
}

TextSample::TextSample(Input& input) {
  constexpr std::size_t kLines = 32;
  std::string_view start;
  for (std::size_t size = kChunkBytes; size <= 2 * limits::kRowBytes; size *= 4) {
    start = input.peek(size);
    whole_file_ = start.size() < size;
    if (std::ranges::count(start.substr(0, 256), '\0') > 1) {
      throw Error(
          "{} is not UTF-8 text or another format that schuss reads; for UTF-16, give "
          "--encoding utf-16",
          input.name());
    }
    if (whole_file_ || kernels::count_line_ends(start) >= kLines) break;
  }
  if (constexpr std::string_view kMark = "\xef\xbb\xbf"; start.starts_with(kMark)) {
    offset_ = kMark.size();
    start.remove_prefix(offset_);
  }
  if (!whole_file_) start = start.substr(0, whole_lines(start));
  if (!whole_file_ && start.empty()) {
    throw Error("{}, line 1: the row is longer than the limit of {} bytes", input.name(),
                with_commas(limits::kRowBytes));
  }
  padded_.assign(kTextMargin, ' ').append(start).append("\n").append(kTextMargin, ' ');
}

std::string_view TextSample::text() const {
  return std::string_view(padded_).substr(kTextMargin, padded_.size() - 2 * kTextMargin);
}

void read_blocks(Input& input, const BlockFormat& format, ThreadPool& pool) {
  BlockPipeline pipeline(input, format);
  const std::size_t chunks = input.size_bound().value_or(SIZE_MAX) / (2 * kChunkBytes) + 1;
  pool.run(std::min<std::size_t>(chunks, pool.threads()),
           [&](std::size_t /*task*/, int /*thread*/) { pipeline.work(); });
  pipeline.report();
}

}  // namespace schuss

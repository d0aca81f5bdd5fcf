#include "schuss/detect/logs/flow_text.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/detect/logs/json_flows.h"
#include "schuss/detect/logs/log_follower.h"
#include "schuss/io/foreign_formats.h"
#include "schuss/io/table/totals.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {
namespace {

// What is read between two flushes, at most.
constexpr std::size_t kRoundBytes = std::size_t{1} << 22;
constexpr std::size_t kHeadBytes = std::size_t{1} << 18;
// A pipe is refused only after this many lines, since the first may be a title or a cut line.
constexpr std::size_t kLinesToRefuse = 8;

// A quiet hour leaves a table with no rows.
bool is_lone_header(std::string_view lines, const FlowSchema& schema) {
  const std::string line = lower_case(pop_line(lines));
  return trim(lines).empty() && !line.starts_with('{') &&
         line.find(lower_case(schema.field_name(0))) != line.npos;
}

// Where the first line from `start` on begins that is one of Zeek's own, or else the end.
std::size_t next_directive(std::string_view lines, std::size_t start) {
  for (std::size_t at = lines.find('#', start); at != lines.npos; at = lines.find('#', at + 1)) {
    const std::size_t before = lines.substr(0, at).find_last_not_of(" \t");
    if (before == lines.npos || is_line_end(lines[before])) return before + 1;
  }
  return lines.size();
}

// How a file is being read. Zeek's directives change it as they come.
struct FileState {
  std::string name;
  std::shared_ptr<const ParsePlan> plan;
  FlowHead head;  // With the directives since the plan was made.
};

class FlowWorker final : public BlockWorker {
 public:
  FlowWorker(FlowRun& run, FileState& file, std::size_t slot)
      : run_(run), file_(file), slot_(slot) {}

  // Blanks Zeek's directives, and starts a new part where they name other fields.
  void preview(std::span<char> text) override {
    const std::string_view lines(text.data(), text.size());
    if (lines.starts_with(kByteOrderMark))
      std::ranges::fill(text.first(kByteOrderMark.size()), ' ');
    parts_.assign(1, {0, file_.plan});
    if (file_.head.syntax != FlowHead::Syntax::kZeek) return;
    for (std::size_t at = next_directive(lines, 0); at < lines.size();
         at = next_directive(lines, at)) {
      const std::span<char> line = text.subspan(at, lines.find_first_of("\r\n", at) - at);
      const std::string_view directive = trim(lines.substr(at, line.size()));
      file_.head.take_directive(directive);
      const bool starts_part = directive.starts_with("#fields") && has_changed();
      if (starts_part && !start_part(at)) return;
      std::ranges::fill(line, ' ');
    }
  }

  void parse(std::span<char> text) override {
    out_.clear(line_count);
    std::uint32_t line = 0;
    for (std::size_t i = 0; i < parts_.size() && parts_[i].plan; ++i) {
      const std::size_t end = i + 1 < parts_.size() ? parts_[i + 1].start : text.size();
      const std::span<char> lines = text.first(end).subspan(parts_[i].start);
      const std::size_t count =
          parts_.size() == 1 ? line_count : kernels::count_line_ends({lines.data(), lines.size()});
      if (parts_[i].plan.get() != out_.plan()) use(parts_[i].plan);
      try {
        parser_->parse(lines, line, count);
      } catch (const BadText& bad) {
        throw BadText(parts_[i].start + bad.offset(), "{}", bad.what());
      }
      line += count;
    }
  }

  void skip_row(const BadText& fault) override { out_.reject(0, fault.what()); }

  void claim(Forecast& /*forecast*/) override {
    out_.block().file = file_.name;
    out_.block().first_line = first_line_number;
    run_.relate(out_.block());
  }

  void store() override { run_.work(out_.block(), slot_); }

  void deliver() override {
    run_.deliver(out_.block(), slot_);
    if (refusal_) std::rethrow_exception(refusal_);
  }

 private:
  struct Part {
    std::size_t start;
    std::shared_ptr<const ParsePlan> plan;  // Null for the rest of a log that is refused.
  };

  // Logs that were joined mostly repeat the same header.
  bool has_changed() const {
    const auto settings = [](const FlowHead& head) {
      return std::tie(head.table.names, head.table.missing, head.table.dialect.separator,
                      head.has_spaced_labels);
    };
    return settings(file_.head) != settings(file_.plan->head);
  }

  // If the new fields do not suit the model, the flows before them are still delivered.
  bool start_part(std::size_t offset) {
    try {
      file_.plan = run_.plan_for(file_.head);
    } catch (const Error&) {
      refusal_ = std::current_exception();
    }
    parts_.push_back({offset, refusal_ ? nullptr : file_.plan});
    return !refusal_;
  }

  void use(const std::shared_ptr<const ParsePlan>& plan) {
    parser_.reset();
    out_.use(plan);
    const bool is_json = plan->head.syntax == FlowHead::Syntax::kJson;
    parser_ = is_json ? make_json_parser(out_) : make_cell_parser(out_);
  }

  FlowRun& run_;
  FileState& file_;
  std::size_t slot_;
  std::vector<Part> parts_;
  std::exception_ptr refusal_;
  BlockBuilder out_;
  std::unique_ptr<FlowParser> parser_;
};

// Holds a file's first bytes until its head can be read, and then hands all to a BlockReader.
class FlowFile final : public ByteSink {
 public:
  // `followed` keeps the head of a log that is followed, for its later files that have none.
  FlowFile(FlowRun& run, std::string name, std::optional<FlowHead>* followed)
      : run_(run), state_{std::move(name)}, followed_(followed) {}

  std::span<char> room() override { return room_; }

  void take(std::size_t count) override {
    const std::string_view bytes(room_.data(), count);
    run_.flush_after([&] { reader_ ? reader_->take(bytes) : hold(bytes); });
  }

  // Takes a round from `offset` on, and returns its size. Threads read their own blocks.
  std::size_t take_from(const Input::ReadAt& read_at, std::size_t offset) {
    std::size_t count = 0;
    if (reader_) {
      run_.flush_after([&] { count = reader_->take(read_at, offset, offset + kRoundBytes); });
    } else {
      count = read_at(offset, std::as_writable_bytes(room()));
      take(count);
    }
    return count;
  }

  void replay(std::size_t count) override {
    run_.replays = true;
    take(count);
    run_.replays = false;
  }

  void finish() override {
    run_.flush_after([&] {
      if (!reader_ && !held_.empty()) {
        held_ += '\n';
        open(true);
      }
      if (reader_) reader_->finish();
    });
    skips_line_ = false;
  }

  void restart() override {
    lines_dropped_ = 0;
    if (reader_) reader_->restart_lines();
  }

 private:
  void hold(std::string_view bytes) {
    if (skips_line_) {
      const std::size_t end = bytes.find_first_of("\r\n");
      skips_line_ = end == bytes.npos;
      bytes.remove_prefix(std::min(end, bytes.size()));
    }
    held_ += bytes;
    open(held_.size() > limits::kFlowLineBytes);
    if (held_.size() <= limits::kFlowLineBytes) return;
    run_.skip_line(state_.name, lines_dropped_ + 1, row_too_long(0, limits::kFlowLineBytes).what());
    held_.clear();
    skips_line_ = true;
  }

  // Starts the reader if the lines that are held show the head.
  void open(bool cannot_wait) {
    if (lines_dropped_ == 0) refuse_binary_format(state_.name, held_);
    if (held_.starts_with(kByteOrderMark)) held_.erase(0, kByteOrderMark.size());
    const std::string_view lines = std::string_view(held_).substr(0, whole_lines(held_));
    const FlowSchema* const schema = run_.schema;
    if (trim(lines).empty() || (schema && cannot_wait && is_lone_header(lines, *schema))) {
      lines_dropped_ += kernels::count_line_ends(lines);
      held_.erase(0, lines.size());
      return;
    }
    if (!schema && !cannot_wait && lines.size() < kHeadBytes) return;
    state_.plan = plan_from(lines, cannot_wait);
    if (!state_.plan) return;

    const TableHead& table = state_.plan->head.table;
    std::ranges::for_each(table.notices, run_.source.on_notice);
    state_.head = state_.plan->head;
    if (followed_ != nullptr) {
      TableHead& kept = followed_->emplace(state_.head).table;
      kept.skipped_bytes = kept.skipped_lines = 0;
      kept.notices.clear();
    }
    const std::size_t start = std::min(table.skipped_bytes, lines.size());
    reader_.emplace(state_.name, block_format(lines_dropped_ + table.skipped_lines), run_.pool);
    const std::string held = std::exchange(held_, {});
    reader_->take(std::string_view(held).substr(start));
  }

  // Null if it needs more lines.
  std::shared_ptr<const ParsePlan> plan_from(std::string_view lines, bool cannot_wait) {
    const bool has_schema = run_.schema != nullptr;
    const bool is_json = trim(lines).starts_with('{');
    std::string_view rest = lines;
    for (std::size_t count = 0; !rest.empty() && lines.size() - rest.size() < kHeadBytes; ++count) {
      if (has_schema && count == 128 && !is_json) break;
      pop_line(rest);
    }
    const bool has_earlier = followed_ != nullptr && followed_->has_value();
    try {
      FlowHead head =
          read_flow_head(state_.name, lines.substr(0, lines.size() - rest.size()), run_.hints());
      if (!head.has_names && has_earlier) head = **followed_;
      return run_.plan_for(std::move(head));
    } catch (const Error&) {
      if (!has_schema || kernels::count_line_ends(lines) >= kLinesToRefuse) throw;
      if (!cannot_wait) return nullptr;
      if (!has_earlier) throw;
      return run_.plan_for(**followed_);  // A few bad lines must not end the following.
    }
  }

  BlockFormat block_format(std::size_t skipped_lines) {
    const auto whole_rows = [](std::string_view text) {
      return without_open_summary(text.substr(0, whole_lines(text))).size();
    };
    const auto make_worker = [this] {
      return std::make_unique<FlowWorker>(run_, state_, workers_++);
    };
    return {.skipped_lines = skipped_lines,
            .whole_rows = whole_rows,
            .make_worker = make_worker,
            .row_bytes = limits::kFlowLineBytes,
            .delivers = true};
  }

  FlowRun& run_;
  FileState state_;
  std::optional<FlowHead>* followed_;
  Buffer<char> room_ = Buffer<char>(kRoundBytes / 4);
  std::string held_;
  bool skips_line_ = false;
  std::size_t lines_dropped_ = 0;
  std::atomic<std::size_t> workers_ = 0;
  std::optional<BlockReader> reader_;
};

}  // namespace

void read_flow_file(FlowRun& run, const std::string& path) {
  constexpr int kWaitMilliseconds = 50;
  Input input(path);
  const std::optional<std::string>& encoding = run.source.options.table.encoding;
  // To look for a byte order mark in a pipe would be to wait for it.
  if (encoding || input.size_bound()) decode_text(input, encoding);
  FlowFile file(run, input.name(), nullptr);
  const Input::ReadAt read_at = input.rest_at_random();
  for (std::size_t offset = 0; !run.source.should_stop();) {
    const std::optional<std::size_t> count =
        read_at ? file.take_from(read_at, offset)
                : input.read_ready(std::as_writable_bytes(file.room()), kWaitMilliseconds);
    if (count == 0) return file.finish();
    if (count && !read_at) file.take(*count);
    offset += count.value_or(0);
  }
}

void follow_flow_file(FlowRun& run, const std::string& path) {
  std::optional<FlowHead> head;
  const auto make_file = [&] { return std::make_unique<FlowFile>(run, printable(path), &head); };
  follow_log({path, run.source.bookmark, make_file, run.source.on_notice, run.source.should_stop});
}

}  // namespace schuss::detect

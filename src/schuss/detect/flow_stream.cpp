#include "schuss/detect/flow_stream.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/detect/json_flows.h"
#include "schuss/detect/log_follower.h"
#include "schuss/detect/relay.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {
namespace {

using kernels::kTextMargin;

// With what is parsed from it, a block stays in a core's second-level cache.
constexpr std::size_t kBlockBytes = std::size_t{1} << 16;
constexpr std::size_t kTableBlockRows = 512;
// The blocks that are read at once, and shared among the threads.
constexpr std::size_t kRoundBlocks = 32;
constexpr std::size_t kRoundBytes = kRoundBlocks * kBlockBytes;
constexpr std::size_t kHeadBytes = std::size_t{1} << 18;
// A pipe is refused only after this many lines, since the first may be a title or a cut line.
constexpr std::size_t kLinesToRefuse = 8;

// A quiet hour leaves a table with no rows.
bool is_lone_header(std::string_view lines, const FlowSchema& schema) {
  const std::string line = lower_case(take_line(lines));
  return trim(lines).empty() && !line.starts_with('{') &&
         line.find(lower_case(schema.field_name(0))) != line.npos;
}

// What goes on from one file to the next.
class Pipeline {
 public:
  Pipeline(const FlowSource& flows, const FlowVisitor& visitor, ThreadPool& threads)
      : source(flows),
        pool(threads),
        schema(visitor.schema),
        visitor_(visitor),
        blocks_(threads.threads()) {}

  const FileLayout* known_layout() const { return schema != nullptr ? &schema->layout : nullptr; }

  ParsePlan plan_for(FlowHead head) {
    if (schema == nullptr) schema = visitor_.choose(head);
    Binding binding = bind_columns(head, *schema, source.options);
    if (visitor_.groups && !(binding.texts[kTime] && binding.texts[kSource])) {
      throw Error("--group needs each flow's time and source, and {} lacks them", head.file);
    }
    head.samples.clear();
    const bool wants_other_keys = visitor_.schema == nullptr && head.format->features.empty();
    return {std::move(head), std::move(binding), schema->number_count(),
            schema->counts_hosts || visitor_.groups, wants_other_keys};
  }

  /// Takes the blocks that `parse(index, slot)` gives through all the steps, and moves `line` past
  /// them.
  template <class Parse>
  void run(std::size_t count, std::uint64_t& line, const Parse& parse) {
    using Index = std::size_t;
    const RelayStep steps[] = {
        {false, [&](Index index, Index slot) { blocks_[slot] = &parse(index, slot); }},
        {true, [&](Index, Index slot) { count_block(*blocks_[slot], line); }},
        {false, [&](Index, Index slot) { work_on_block(slot); }},
        {true, [&](Index, Index slot) { take_block(slot); }}};
    try {
      run_relay(count, steps, pool);
    } catch (const Error&) {
      report_skipped();
      throw;
    }
    report_skipped();
    if (visitor_.flush) visitor_.flush();
  }

  void skip_line(std::string_view file, std::uint64_t line, std::string_view reason) {
    if (replays) return;
    std::string fault =
        fmt::format("{}, {} {}: {}", file, source.table ? "row" : "line", line, reason);
    if (!source.options.skip_malformed) {
      throw Error("{}; correct it, or give --skip-malformed", fault);
    }
    ++totals.malformed;
    skipped_.push_back(std::move(fault));
  }

  /// On the caller's thread.
  void report_skipped() {
    for (const std::string& fault : std::exchange(skipped_, {}))
      source.on_notice("skipped " + fault);
  }

  bool is_shuffled() const { return hosts_ && hosts_->clock().is_shuffled(); }

  const FlowSource& source;
  ThreadPool& pool;
  const FlowSchema* schema;
  FlowTotals totals;
  /// The head of a log that is followed, for its later files that have none.
  std::optional<FlowHead> followed_head;
  /// Whether an earlier run has had the flows, which then only add to their hosts' counts.
  bool replays = false;

 private:
  void count_block(FlowBlock& block, std::uint64_t& line) {
    block.first_line = std::exchange(line, line + block.line_count);
    if (!schema->counts_hosts || block.rows() == 0) return;
    if (!hosts_) hosts_.emplace();
    hosts_->add(block.keys, &block.numbers[schema->numbers.size()], block.number_count);
  }

  void work_on_block(std::size_t slot) const {
    if (visitor_.work && !replays) visitor_.work(*blocks_[slot], slot);
  }

  void take_block(std::size_t slot) {
    if (replays) return;
    const FlowBlock& block = *blocks_[slot];
    for (const auto& [place, reason] : block.malformed) {
      skip_line(block.file, block.first_line + place, reason);
    }
    for (const std::uint32_t place : block.totals) {
      skipped_.push_back(
          fmt::format("{}, line {}, which holds totals", block.file, block.first_line + place));
    }
    totals.flows += block.rows();
    totals.other_events += block.other_events;
    visitor_.take(block, slot);
  }

  const FlowVisitor& visitor_;
  std::optional<HostCounts> hosts_;
  std::vector<FlowBlock*> blocks_;  // For each slot.
  std::vector<std::string> skipped_;
};

// Cuts one file's bytes into blocks of whole lines.
class Feed final : public ByteSink {
 public:
  Feed(Pipeline& pipeline, std::string name, bool is_followed)
      : pipeline_(pipeline),
        name_(std::move(name)),
        is_followed_(is_followed),
        memory_(limits::kFlowLineBytes + kRoundBytes + 3 * kTextMargin) {}

  std::span<char> room() override { return {start() + held_, kRoundBytes}; }

  void take(std::size_t count) override {
    held_ += count;
    if (skips_line_) {
      const std::size_t end = held().find_first_of("\r\n");
      skips_line_ = end == std::string_view::npos;
      drop(std::min(end, held_));
    }
    use_lines(held_ > limits::kFlowLineBytes);
    if (held_ <= limits::kFlowLineBytes) return;
    pipeline_.skip_line(name_, line_,
                        fmt::format("the line is longer than the limit of {} bytes",
                                    with_commas(limits::kFlowLineBytes)));
    pipeline_.report_skipped();
    drop(held_);
    skips_line_ = true;
  }

  void replay(std::size_t count) override {
    pipeline_.replays = true;
    take(count);
    pipeline_.replays = false;
  }

  void finish() override {
    if (held_ > 0) start()[held_++] = '\n';
    use_lines(true);
    skips_line_ = false;
  }

  void restart() override { line_ = 1; }

 private:
  char* start() { return memory_.data() + kTextMargin; }
  std::string_view held() { return {start(), held_}; }
  void drop(std::size_t count) { std::memmove(start(), start() + count, held_ -= count); }

  void use_lines(bool cannot_wait) {
    if (line_ == 1 && held().starts_with("\xef\xbb\xbf")) drop(3);
    std::string_view lines = held().substr(0, whole_lines(held()));
    const std::size_t size = lines.size();
    if (!plan_ && !open(lines, cannot_wait)) {
      if (!trim(lines).empty()) return;
      line_ += kernels::count_line_ends(std::exchange(lines, {}));
    }
    while (!lines.empty()) {
      const std::string_view flows = lines.substr(0, next_directive(lines));
      lines.remove_prefix(flows.size());
      parse(flows);
      if (!lines.empty()) follow_directive(take_line(lines));
    }
    drop(size);
  }

  // Reads the head, and takes it off `lines`. Returns false if it needs more of them.
  bool open(std::string_view& lines, bool cannot_wait) {
    const FlowSchema* const schema = pipeline_.schema;
    if (trim(lines).empty() || (!schema && !cannot_wait && lines.size() < kHeadBytes)) return false;
    if (schema != nullptr && cannot_wait && is_lone_header(lines, *schema)) {
      lines = {};
      return false;
    }
    std::string_view rest = lines;
    for (std::size_t count = 0; !rest.empty() && lines.size() - rest.size() < kHeadBytes; ++count) {
      if (schema != nullptr && count == 128 && !trim(lines).starts_with('{')) break;
      take_line(rest);
    }
    const std::string_view sample = lines.substr(0, lines.size() - rest.size());
    try {
      FlowHead head =
          read_flow_head(name_, sample, pipeline_.source.options.table, pipeline_.known_layout());
      if (!head.has_names && is_followed_ && pipeline_.followed_head) {
        head = *pipeline_.followed_head;
      }
      set_plan(std::move(head));
    } catch (const Error&) {
      if (!schema || kernels::count_line_ends(lines) >= kLinesToRefuse) throw;
      if (!cannot_wait) return false;
      if (!is_followed_ || !pipeline_.followed_head) throw;
      set_plan(*pipeline_.followed_head);  // A few bad lines must not end the following.
    }
    const TableHead& table = plan_->head.table;
    std::ranges::for_each(table.notices, pipeline_.source.on_notice);
    lines.remove_prefix(std::min(table.skipped_bytes, lines.size()));
    line_ += table.skipped_lines;
    return true;
  }

  void set_plan(FlowHead head) {
    parsers_.clear();
    plan_ = pipeline_.plan_for(std::move(head));
    parsers_.resize(pipeline_.pool.threads());
    if (!is_followed_) return;
    TableHead& table = pipeline_.followed_head.emplace(plan_->head).table;
    table.skipped_bytes = table.skipped_lines = 0;
    table.notices.clear();
  }

  // Where the first line starts that is one of Zeek's own, or else the end.
  std::size_t next_directive(std::string_view lines) const {
    if (plan_->head.syntax != FlowHead::Syntax::kZeek) return lines.size();
    for (std::size_t at = lines.find('#'); at != lines.npos; at = lines.find('#', at + 1)) {
      const std::size_t before = lines.substr(0, at).find_last_not_of(" \t");
      if (before == lines.npos || is_line_end(lines[before])) return before + 1;
    }
    return lines.size();
  }

  void follow_directive(std::string_view line) {
    ++line_;
    plan_->head.take_directive(line);
    if (trim(line).starts_with("#fields")) set_plan(plan_->head);
  }

  void parse(std::string_view lines) {
    pieces_.clear();
    while (!lines.empty()) {
      std::string_view rest = lines.substr(std::min(kBlockBytes, lines.size()) - 1);
      take_line(rest);
      pieces_.push_back(lines.substr(0, lines.size() - rest.size()));
      lines = rest;
    }
    pipeline_.run(pieces_.size(), line_, [&](std::size_t index, std::size_t slot) -> FlowBlock& {
      const bool is_json = plan_->head.syntax == FlowHead::Syntax::kJson;
      std::unique_ptr<FlowParser>& parser = parsers_[slot];
      if (!parser) parser = is_json ? make_json_parser(*plan_) : make_cell_parser(*plan_);
      return parser->parse(pieces_[index]);
    });
  }

  Pipeline& pipeline_;
  std::string name_;
  bool is_followed_;
  Buffer<char> memory_;
  std::size_t held_ = 0;
  bool skips_line_ = false;
  std::uint64_t line_ = 1;
  std::optional<ParsePlan> plan_;
  std::vector<std::unique_ptr<FlowParser>> parsers_;
  std::vector<std::string_view> pieces_;
};

// Fills `out` from `offset` on, or as much of it as the file has.
std::size_t read_together(const Input::ReadAt& read_at, std::size_t offset, std::span<char> out,
                          ThreadPool& pool) {
  std::vector<std::size_t> counts(out.size() / kBlockBytes);
  pool.run(counts.size(), [&](std::size_t i, int /*thread*/) {
    const std::span<char> part = out.subspan(i * kBlockBytes, kBlockBytes);
    counts[i] = read_at(offset + i * kBlockBytes, std::as_writable_bytes(part));
  });
  // If the file has grown meanwhile, what follows a short part has a gap before it.
  const auto last = std::ranges::find_if(counts, [](auto count) { return count < kBlockBytes; });
  return (last - counts.begin()) * kBlockBytes + (last == counts.end() ? 0 : *last);
}

void read_flow_file(Pipeline& pipeline, const std::string& path) {
  constexpr int kWaitMilliseconds = 50;
  Input input(path);
  if (const auto& encoding = pipeline.source.options.table.encoding) input.decode(*encoding);
  Feed feed(pipeline, input.name(), false);
  const Input::ReadAt read_at = input.rest_at_random();
  for (std::size_t offset = 0; !pipeline.source.should_stop();) {
    const std::optional<std::size_t> count =
        read_at ? read_together(read_at, offset, feed.room(), pipeline.pool)
                : input.read_ready(std::as_writable_bytes(feed.room()), kWaitMilliseconds);
    if (count == 0) return feed.finish();
    if (count) feed.take(*count);
    offset += count.value_or(0);
  }
}

void read_flow_table(Pipeline& pipeline, const Table& table) {
  const ParsePlan plan = pipeline.plan_for(
      read_flow_head(table, pipeline.source.options.table, pipeline.known_layout()));
  std::deque<BlockBuilder> builders;
  while (std::ssize(builders) < pipeline.pool.threads()) builders.emplace_back(plan);
  for (std::uint64_t line = 1; line <= table.rows && !pipeline.source.should_stop();) {
    const std::size_t first = line - 1;
    const std::size_t rows = std::min(table.rows - first, kTableBlockRows * kRoundBlocks);
    const std::size_t blocks = divide_up(rows, kTableBlockRows);
    pipeline.run(blocks, line, [&](std::size_t index, std::size_t slot) -> FlowBlock& {
      const Share share(rows, blocks, index);
      take_table_rows(plan, table, first + share.first, share.count, builders[slot]);
      return builders[slot].block();
    });
  }
}

}  // namespace

std::string FlowSource::name() const {
  if (paths.empty()) return "the table";
  const std::string first = paths[0] == "-" ? "standard input" : printable(paths[0]);
  return paths.size() == 1 ? first : fmt::format("{} and {} more", first, paths.size() - 1);
}

FlowTotals read_flows(const FlowSource& source, const FlowVisitor& visitor, ThreadPool& pool) {
  if (source.follow && (source.paths.empty() || source.options.table.encoding)) {
    throw UsageError("--follow needs a file, in UTF-8");
  }
  if (source.bookmark && (!source.follow || source.paths.size() > 1 || source.paths[0] == "-")) {
    throw UsageError("--bookmark needs --follow and a single file");
  }
  Pipeline pipeline(source, visitor, pool);
  if (source.table) read_flow_table(pipeline, *source.table);
  for (const std::string& path : source.paths) {
    if (source.follow && &path == &source.paths.back() && path != "-") {
      const auto make_feed = [&] {
        return std::make_unique<Feed>(pipeline, printable(path), true);
      };
      follow_log({path, source.bookmark, make_feed, source.on_notice, source.should_stop});
    } else {
      read_flow_file(pipeline, path);
    }
  }
  pipeline.totals.is_shuffled = pipeline.is_shuffled();
  if (pipeline.totals.is_shuffled) {
    source.on_notice(fmt::format(
        "the flows of {} are out of time order, so host counts cannot show its scans and floods; "
        "sort it by time",
        source.name()));
  }
  return pipeline.totals;
}

}  // namespace schuss::detect

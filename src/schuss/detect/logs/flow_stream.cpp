#include "schuss/detect/logs/flow_stream.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>

#include "schuss/base/text.h"
#include "schuss/detect/logs/flow_text.h"
#include "schuss/detect/logs/log_folder.h"
#include "schuss/io/file/input.h"

namespace schuss::detect {
namespace {

// A frame of Suricata's events has no column for a key that none of them has.
Table with_optional_columns(Table table) {
  std::vector<std::string> names;
  for (const Column& column : table.columns) names.push_back(column.name);
  const FlowFormat& format = format_with(names);
  if (format.name != kSuricata) return table;
  for (const std::string& name : format.optional.names()) {
    if (match_names({&name, 1}, names)[0] < names.size()) continue;
    Buffer<double> missing(table.rows);
    std::ranges::fill(missing, std::nan(""));
    table.columns.push_back({.name = name, .numbers = std::move(missing)});
  }
  return table;
}

void read_flow_table(FlowRun& run, const Table& table) {
  constexpr std::size_t kBlockRows = 2048;
  const std::shared_ptr<const ParsePlan> plan = run.plan_for(read_flow_head(table, run.hints()));
  std::deque<BlockBuilder> builders(run.pool.threads());
  for (BlockBuilder& builder : builders) builder.use(plan);
  const std::size_t round_rows = kBlockRows * builders.size();
  for (std::size_t first = 0; first < table.rows && !run.source.should_stop();
       first += round_rows) {
    const std::size_t blocks = divide_up(std::min(round_rows, table.rows - first), kBlockRows);
    run.pool.run(blocks, [&](std::size_t slot, int /*thread*/) {
      const std::size_t start = first + slot * kBlockRows;
      take_table_rows(table, start, std::min(kBlockRows, table.rows - start), builders[slot]);
      builders[slot].block().file = plan->head.file;
      builders[slot].block().first_line = start + 1;
    });
    for (std::size_t slot = 0; slot < blocks; ++slot) run.relate(builders[slot].block());
    run.pool.run(blocks,
                 [&](std::size_t slot, int /*thread*/) { run.work(builders[slot].block(), slot); });
    run.flush_after([&] {
      for (std::size_t slot = 0; slot < blocks; ++slot) run.deliver(builders[slot].block(), slot);
    });
  }
}

}  // namespace

std::string FlowSource::name() const {
  if (paths.empty()) return "the table";
  const std::string first = paths[0] == "-" ? "standard input" : printable(original_path(paths[0]));
  return paths.size() == 1 ? first : fmt::format("{} and {} more", first, paths.size() - 1);
}

bool FlowSource::can_be_read_again() const {
  return std::ranges::all_of(paths, [](const std::string& path) {
    std::error_code ignored;
    return path != "-" && (std::filesystem::is_regular_file(path, ignored) ||
                           std::filesystem::is_directory(path, ignored));
  });
}

FlowTotals read_flows(const FlowSource& source, const FlowVisitor& visitor, ThreadPool& pool) {
  if (source.follow && (source.paths.empty() || source.options.table.encoding)) {
    throw UsageError("--follow needs a file, in UTF-8");
  }
  if (source.bookmark && (!source.follow || source.paths.size() > 1 || source.paths[0] == "-" ||
                          is_folder(source.paths[0]))) {
    throw UsageError("--bookmark needs --follow and a single file");
  }
  FlowRun run(source, visitor, pool);
  if (source.table) read_flow_table(run, with_optional_columns(*source.table));
  for (const std::string& path : source.paths) {
    const bool follows = source.follow && &path == &source.paths.back() && path != "-";
    const std::vector<std::string> logs =
        is_folder(path) ? logs_in(path, run, follows) : std::vector{path};
    for (const std::string& log : logs) {
      const bool is_live = follows && &log == &logs.back();
      is_live ? follow_flow_file(run, log) : read_flow_file(run, log);
    }
  }
  return run.finish();
}

}  // namespace schuss::detect

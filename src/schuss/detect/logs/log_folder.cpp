#include "schuss/detect/logs/log_folder.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "schuss/base/text.h"
#include "schuss/detect/columns/column_kinds.h"
#include "schuss/io/foreign_formats.h"
#include "schuss/io/text/text_lines.h"
#include "schuss/io/text/text_sample.h"

namespace schuss::detect {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPeekedBytes = std::size_t{1} << 16;
constexpr std::ptrdiff_t kFirstTimes = 15;

struct FolderFile {
  fs::path path;
  std::string layout;  // Empty if it is no log, or does not suit the model.
  std::string fault;   // Why not.
  bool is_known = false;
  bool has_endpoints = false;
  bool has_flows = true;
  std::vector<std::string> first_times;
  double start = HUGE_VAL;

  // What rotation leaves of the name: "conn" for conn.log.2.gz and for conn.09:00:00-10:00:00.log.
  std::string family() const {
    const std::string name = path.filename();
    const std::string stem = name.substr(0, name.find_first_of(".0123456789"));
    return stem.substr(0, stem.find_last_not_of("-_") + 1);
  }
};

// Follows links, as Zeek's `current` is one, and takes each file once.
void list_files(const fs::path& folder, std::set<fs::path>& seen, std::vector<fs::path>& files) {
  std::error_code error;
  std::vector<fs::path> paths(fs::directory_iterator(folder, error), {});
  if (error) throw Error("cannot read {}: {}", printable(folder.string()), error.message());
  std::ranges::sort(paths);
  for (const fs::path& path : paths) {
    if (path.filename().string().starts_with('.')) continue;
    if (!seen.insert(fs::canonical(path, error)).second) continue;
    // While a log is being packed, both forms are there.
    const bool is_copy = path.extension() == ".gz" &&
                         std::ranges::binary_search(paths, fs::path(path).replace_extension());
    if (fs::is_directory(path, error)) {
      list_files(path, seen, files);
    } else if (fs::is_regular_file(path, error) && !is_copy) {
      files.push_back(path);
    }
  }
}

// The median, since a long flow is logged well after it began.
double start_of(std::span<const std::string> first_times, DateOrder order) {
  std::vector<double> times;
  for (const std::string& text : first_times) {
    if (const std::optional<double> time = parse_time(text, order)) times.push_back(*time);
  }
  std::ranges::sort(times);
  return times.empty() ? HUGE_VAL : times[times.size() / 2];
}

void read_start(FolderFile& file, const FlowRun& run) {
  Input input(file.path);
  decode_text(input, run.source.options.table.encoding);
  std::string_view lines = input.peek(kPeekedBytes);
  refuse_binary_format(input.name(), lines);
  if (lines.starts_with(kByteOrderMark)) lines.remove_prefix(kByteOrderMark.size());
  const std::string whole = std::string(lines.size() + kByteOrderMark.size() < kPeekedBytes
                                            ? lines
                                            : lines.substr(0, whole_lines(lines))) +
                            '\n';
  file.has_flows = !trim(whole).empty();
  if (!file.has_flows) return;

  const FlowHead head = read_flow_head(input.name(), whole, run.hints());
  const std::vector<std::string>& names = head.table.names;
  std::optional<std::size_t> time = find_role(kTime, names);
  if (run.schema != nullptr)
    time = bind_columns(head, *run.schema, run.source.options).texts[kTime];
  if (!time) time = find_times(head);
  if (time && *time < head.samples.size()) {
    const std::vector<std::string>& times = head.samples[*time];
    file.first_times.assign(times.begin(),
                            times.begin() + std::min(kFirstTimes, std::ssize(times)));
  }
  file.is_known = head.format->is_known();
  file.has_endpoints = find_role(kSource, names) && find_role(kDestination, names);
  file.has_flows = head.syntax == FlowHead::Syntax::kJson ||
                   !std::ranges::all_of(head.samples, &std::vector<std::string>::empty);
  // Lines of JSON differ in their keys, so there the name must tell.
  file.layout = run.schema != nullptr                    ? "the model's"
                : file.is_known                          ? std::string(head.format->name)
                : head.syntax == FlowHead::Syntax::kJson ? "JSON " + file.family()
                                                         : join(names, ",");
}

// A known layout comes before one with endpoints, and that before any other. Then files count.
std::string main_layout(std::span<const FolderFile> files) {
  std::map<std::string, std::tuple<bool, bool, std::size_t>> claims;
  for (const FolderFile& file : files) {
    if (file.layout.empty()) continue;
    auto& claim = claims[file.layout];
    claim = {file.is_known, file.has_endpoints, std::get<2>(claim) + 1};
  }
  const auto best = std::ranges::max_element(claims, {}, [](auto& claim) { return claim.second; });
  return best == claims.end() ? "" : best->first;
}

// Zeek's conn_long.log has the fields of its conn.log, and the same flows again.
void drop_restated(std::vector<FolderFile>& files) {
  const auto is_conn = [](const FolderFile& file) { return file.family() == "conn"; };
  if (std::ranges::none_of(files, is_conn)) return;
  for (FolderFile& file : files) {
    if (file.family() == "conn_long" || file.family() == "open_conn") file.layout.clear();
  }
}

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return path != "-" && fs::is_directory(path, ignored);
}

std::vector<std::string> logs_in(const std::string& folder, FlowRun& run, bool ends_with_live) {
  std::vector<fs::path> paths;
  std::set<fs::path> seen = {fs::canonical(folder)};
  list_files(folder, seen, paths);
  std::vector<FolderFile> files(paths.size());
  for (std::size_t i = 0; i < files.size() && !run.source.should_stop(); ++i) {
    files[i].path = paths[i];
    try {
      read_start(files[i], run);
    } catch (const Error& error) {
      files[i].fault = error.what();
    }
  }
  if (run.source.should_stop()) return {};
  drop_restated(files);
  const std::string layout = main_layout(files);
  for (const FolderFile& file : files) {
    if (file.layout == layout) run.dates.add(file.first_times);
  }
  for (FolderFile& file : files) file.start = start_of(file.first_times, run.date_order());
  std::ranges::stable_sort(files, {}, &FolderFile::start);

  std::vector<std::string> logs;
  std::set<std::string> families;
  for (const FolderFile& file : files) {
    if (layout.empty() || file.layout != layout) continue;
    families.insert(file.family());
    if (file.has_flows) logs.push_back(file.path);
  }
  std::optional<fs::path> live;
  std::set<std::string> others;
  for (const FolderFile& file : files) {
    const bool is_alike = families.contains(file.family());
    if (!file.has_flows && is_alike && file.path.extension() != ".gz") {
      // Rotation only lengthens a name.
      const auto size = [](const fs::path& path) { return path.filename().string().size(); };
      if (logs.empty() || size(file.path) <= size(live.value_or(logs.back()))) live = file.path;
    }
    if (!file.has_flows || (!layout.empty() && file.layout == layout)) continue;
    if (is_alike && !file.fault.empty()) {
      run.source.on_notice("passed over a file: " + file.fault);
    } else {
      others.insert(printable(file.family()) + "*");
    }
  }
  if (ends_with_live && live) logs.push_back(*live);
  if (logs.empty()) {
    const auto faulty = std::ranges::find_if(files, [](auto& file) { return !file.fault.empty(); });
    throw Error("the folder {} has no log with flows to read{}", printable(folder),
                faulty == files.end() ? "" : ": " + faulty->fault);
  }
  if (!others.empty()) {
    run.source.on_notice(fmt::format("{}: passed over files of other layouts: {}",
                                     printable(folder),
                                     join(std::vector(others.begin(), others.end()), ", ")));
  }
  return logs;
}

}  // namespace schuss::detect

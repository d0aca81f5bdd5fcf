// What one reading of flows keeps from file to file: the schema, the hosts' counts and the totals.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schuss/detect/logs/date_order.h"
#include "schuss/detect/logs/flow_stream.h"
#include "schuss/detect/logs/replies.h"

namespace schuss::detect {

class FlowRun {
 public:
  FlowRun(const FlowSource& flows, const FlowVisitor& visitor, ThreadPool& threads)
      : source(flows), pool(threads), schema(visitor.schema), visitor_(visitor) {}

  HeadHints hints() const;
  /// In training, the first call chooses the schema. Throws Error if the file does not suit it.
  std::shared_ptr<const ParsePlan> plan_for(FlowHead head);

  /// As the user gave it, or else as `dates` show it, or else as in training.
  DateOrder date_order() const;

  /// Each block goes through these three. The first and the last take one at a time, in order.
  /// The first relates flows to earlier ones: it finds replies, and counts hosts.
  void relate(FlowBlock& block);
  void work(const FlowBlock& block, std::size_t slot) const;
  void deliver(const FlowBlock& block, std::size_t slot);

  /// Throws Error, unless malformed lines are to be skipped.
  void skip_line(std::string_view file, std::uint64_t line, std::string_view reason);
  /// On the caller's thread: calls `read`, reports the lines that it skipped, and flushes.
  void flush_after(const std::function<void()>& read);
  FlowTotals finish();

  const FlowSource& source;
  ThreadPool& pool;
  const FlowSchema* schema;
  /// Whether an earlier run has had the flows, which then only add to their hosts' counts.
  bool replays = false;
  DateOrderEvidence dates;

 private:
  TimeReading time_reading(const FlowHead& head, std::size_t column);
  void search_dates();
  void report_skipped();

  const FlowVisitor& visitor_;
  FlowTotals totals_;
  bool has_searched_dates_ = false;
  std::optional<ReplyFinder> replies_;
  std::optional<HostCounts> hosts_;
  std::vector<std::string> skipped_;
};

}  // namespace schuss::detect

// Flows from files, pipes, growing logs and tables, a block at a time and in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/detect/logs/flow_parser.h"

namespace schuss::detect {

struct FlowSource {
  /// Read as one log, in this order. "-" is standard input, and a folder stands for its logs.
  std::vector<std::string> paths;
  /// In place of files.
  std::optional<Table> table;
  FlowOptions options;
  /// Waits at the end of the last file for more.
  bool follow = false;
  /// A file that keeps the follower's place, so that no run has the flows of an earlier one.
  std::optional<std::string> bookmark;

  std::function<void(const std::string&)> on_notice = [](const std::string& /*notice*/) {};
  /// Asked between blocks, and while there is nothing to read.
  std::function<bool()> should_stop = [] { return false; };

  /// For messages.
  std::string name() const;
  /// Whether it has no pipe.
  bool can_be_read_again() const;
};

/// Each thread has a slot, and each block goes through `work` and then `take` in one slot.
struct FlowVisitor {
  /// Null for training, which then gives `choose`. That is called once, before any block.
  const FlowSchema* schema = nullptr;
  std::function<const FlowSchema*(const FlowHead&)> choose;
  /// For training: keys that lines of JSON have, though the first lines lack them.
  std::vector<std::string> late_keys;
  /// If it is not empty, it names what needs each flow's time and source.
  std::string_view folded_by;
  /// Called for several blocks at once. It may be empty.
  std::function<void(const FlowBlock&, std::size_t slot)> work;
  /// Called for one block at a time, in order, on any thread.
  std::function<void(const FlowBlock&, std::size_t slot)> take;
  /// Called on the caller's thread after some blocks, before more are read. It may be empty.
  std::function<void()> flush;
};

struct FlowTotals {
  std::uint64_t flows = 0;
  std::uint64_t malformed = 0;
  std::uint64_t other_events = 0;
  bool is_shuffled = false;  ///< Known only where hosts are counted, as is the next.
  double time_resolution = 0;
  DateOrder date_order = DateOrder::kUnknown;
};

/// Gives each flow to the visitor as soon as its line is whole.
FlowTotals read_flows(const FlowSource& source, const FlowVisitor& visitor, ThreadPool& pool);

}  // namespace schuss::detect

// Turns lines into flows. A line that is malformed costs only itself.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "schuss/detect/columns/schema.h"
#include "schuss/detect/logs/host_counts.h"

namespace schuss::detect {

/// Flows that follow each other in one file. Its texts last until its parser is used again.
struct FlowBlock {
  struct Malformed {
    std::uint32_t line;
    std::string reason;
  };

  std::string_view file;
  std::uint64_t first_line = 1;  ///< The other line numbers count from 0 here.
  std::size_t line_count = 0;
  std::vector<std::uint32_t> other_events;  ///< Lines whose records are no flows.
  std::vector<Malformed> malformed;
  std::vector<std::uint32_t> totals;  ///< Lines that sum up the others.
  /// Keys of JSON that the file's head lacks, if they are wanted.
  std::set<std::string, std::less<>> other_keys;

  TimeReading times;
  std::size_t number_count = 0;
  std::size_t text_count = 0;
  std::vector<std::uint32_t> lines;     ///< For each flow.
  std::vector<FlowKeys> keys;           ///< For each flow, if times are wanted.
  std::vector<double> numbers;          ///< [flow][number], NaN where missing.
  std::vector<std::string_view> texts;  ///< [flow][role, then category], empty where missing.

  std::size_t rows() const { return lines.size(); }
  const double* numbers_of(std::size_t row) const { return numbers.data() + row * number_count; }
  const std::string_view* texts_of(std::size_t row) const { return &texts[row * text_count]; }
  /// In seconds, whether or not times are wanted.
  std::optional<double> time_of(std::size_t row) const;
};

/// What is to be read from a file, or from one part of logs that were joined.
struct ParsePlan {
  FlowHead head;
  Binding binding;
  std::size_t number_count = 0;
  bool wants_times = false;
  bool wants_other_keys = false;
};

/// What all syntaxes share: the block, and the meaning of a cell's text.
class BlockBuilder {
 public:
  /// The flows that follow are read by this plan. All plans have one schema.
  void use(std::shared_ptr<const ParsePlan> plan);
  const ParsePlan* plan() const { return plan_.get(); }

  FlowBlock& block() { return block_; }
  void clear(std::size_t line_count);

  /// Makes room for one more flow, which counts once `finish` accepts it.
  void start() {
    if (block_.texts.size() == block_.rows() * block_.text_count) grow();
  }
  double* numbers() { return block_.numbers.data() + block_.rows() * block_.number_count; }
  std::string_view* texts() { return &block_.texts[block_.rows() * block_.text_count]; }
  /// `seconds` is the number in its time's cell, if the parser has that already.
  void finish(std::uint32_t line, double seconds = 0);
  void reject(std::uint32_t line, std::string reason);

  /// NaN if it is missing. If it is no number, this rejects the line and gives nothing.
  std::optional<double> number_in(std::string_view cell, std::size_t column, std::uint32_t line);
  /// Trimmed, and empty if it is missing.
  std::string_view text_in(std::string_view cell) const {
    const bool is_plain = !cell.empty() && is_plain_start_[static_cast<unsigned char>(cell[0])] &&
                          cell.back() > ' ' && cell.back() < '\x7f';
    return is_plain ? cell : unusual_text(cell);
  }
  /// Copies that last as long as the block.
  std::string_view keep(std::string_view text);
  std::string_view keep(double number);

 private:
  void grow();
  void respell_port(std::size_t role);
  std::string_view unusual_text(std::string_view cell) const;

  std::shared_ptr<const ParsePlan> plan_;
  bool has_stale_texts_ = false;            // Of roles that only an earlier plan had.
  std::array<bool, 256> is_plain_start_{};  // Neither a space nor the start of a missing value.
  std::vector<double> missing_numbers_;
  FlowBlock block_;
  std::vector<std::byte> first_memory_ = std::vector<std::byte>(std::size_t{1} << 16);
  std::pmr::monotonic_buffer_resource memory_{first_memory_.data(), first_memory_.size()};
};

/// Adds flows to a builder, by the plan that it had when the parser was made.
class FlowParser {
 public:
  virtual ~FlowParser() = default;
  /// `lines` are as for BlockWorker::parse. There are `count`, from the block's line `first` on.
  virtual void parse(std::span<char> lines, std::uint32_t first, std::size_t count) = 0;
};

/// For tables and Zeek's logs.
std::unique_ptr<FlowParser> make_cell_parser(BlockBuilder& builder);

/// Makes a block of rows of a table in memory.
void take_table_rows(const Table& table, std::size_t first, std::size_t count,
                     BlockBuilder& builder);

}  // namespace schuss::detect

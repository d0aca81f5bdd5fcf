#include "schuss/detect/logs/flow_run.h"

#include "schuss/base/text.h"
#include "schuss/io/table/totals.h"

namespace schuss::detect {

HeadHints FlowRun::hints() const {
  if (schema == nullptr)
    return {.options = source.options.table, .optional_keys = visitor_.late_keys};
  return {source.options.table, &schema->layout, schema->format,
          visitor_.schema == nullptr ? schema->undecided : schema->optional};
}

std::shared_ptr<const ParsePlan> FlowRun::plan_for(FlowHead head) {
  if (schema == nullptr) schema = visitor_.choose(head);
  ParsePlan plan = {
      .binding = bind_columns(head, *schema, source.options),
      .number_count = schema->number_count(),
      .wants_times = schema->counts_hosts || !visitor_.folded_by.empty(),
      .wants_other_keys = visitor_.schema == nullptr && head.format->features.empty()};
  const std::optional<std::size_t> time = plan.binding.texts[kTime];
  if (!visitor_.folded_by.empty() && !(time && plan.binding.texts[kSource])) {
    throw Error("{} needs each flow's time and source, and {} lacks them", visitor_.folded_by,
                head.file);
  }
  if (time) head.times = time_reading(head, *time);
  for (const std::size_t role : {kSourcePort, kDestinationPort}) {
    const std::optional<std::size_t> column = plan.binding.texts[role];
    if (column && *column < head.samples.size()) head.ports.learn(head.samples[*column]);
  }
  head.samples.clear();
  plan.head = std::move(head);
  return std::make_shared<ParsePlan>(std::move(plan));
}

DateOrder FlowRun::date_order() const {
  if (const std::optional<std::string>& given = source.options.date_order) {
    return given == "day-first" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  const bool is_as_trained = dates.order() == DateOrder::kUnknown && schema && schema->times;
  return is_as_trained ? schema->times->order : dates.order();
}

TimeReading FlowRun::time_reading(const FlowHead& head, std::size_t column) {
  TimeReading reading = head.times;  // A head that is used again has no samples.
  const std::optional<TimeFormat>& trained = schema->times;
  if (trained && !trained->is_calendar && counts_uptime(head.table.names, column)) {
    reading.unit = TimeUnit::kUptime;
  }
  if (column >= head.samples.size()) return reading;
  const std::span<const std::string> times = head.samples[column];
  if (trained && trained->is_calendar && are_serial_dates(times)) {
    reading.unit = TimeUnit::kSerialDays;
  }

  dates.add(times);
  if (dates.is_undecided() && !source.options.date_order) search_dates();
  DateOrderEvidence own;
  own.add(times);
  const bool shows_own = own.order() != DateOrder::kUnknown && !source.options.date_order;
  reading.order = shows_own ? own.order() : date_order();
  return reading;
}

// Reads ahead until a date decides the order, and says so if none does.
void FlowRun::search_dates() {
  if (std::exchange(has_searched_dates_, true)) return;
  if (source.can_be_read_again()) {
    FlowSource ahead = {source.paths, source.table, source.options};
    ahead.options.skip_malformed = true;
    ahead.options.date_order = "day-first";  // Any will keep that reading from a search of its own.
    ahead.should_stop = [&] { return !dates.is_undecided() || source.should_stop(); };
    FlowSchema uncounted = *schema;
    uncounted.counts_hosts = false;
    const auto take = [&](const FlowBlock& block, std::size_t /*slot*/) {
      for (std::size_t row = 0; row < block.rows(); ++row) dates.add(block.texts_of(row)[kTime]);
    };
    try {
      read_flows(ahead, {.schema = &uncounted, .take = take}, pool);
    } catch (const Error&) {  // This run will report it, after the flows that come before it.
    }
  }
  const bool has_seen_all = source.can_be_read_again() && !source.follow;
  if (date_order() != DateOrder::kUnknown || (has_seen_all && dates.ambiguous().empty())) return;
  source.on_notice(fmt::format(
      "{} has dates such as {}, where the day or the month may come first; they are read day "
      "first, unless you give --date-order month-first",
      source.name(), quote(dates.ambiguous().empty() ? "01/02/2024" : dates.ambiguous())));
}

void FlowRun::relate(FlowBlock& block) {
  if (block.rows() == 0) return;
  if (!replies_ && schema->direction_category()) replies_.emplace(*schema);
  if (replies_) replies_->orient(block);
  if (!schema->counts_hosts) return;
  if (!hosts_) {
    const bool is_trained = visitor_.schema != nullptr && schema->times;
    hosts_.emplace(is_trained ? std::optional(schema->times->resolution) : std::nullopt,
                   schema->counts_hours);
  }
  const std::optional<std::size_t> bytes = schema->sent_bytes_number();
  hosts_->add(block.keys, &block.numbers[schema->numbers.size()], block.number_count,
              bytes ? &block.numbers[*bytes] : nullptr);
}

void FlowRun::work(const FlowBlock& block, std::size_t slot) const {
  if (visitor_.work && !replays) visitor_.work(block, slot);
}

void FlowRun::deliver(const FlowBlock& block, std::size_t slot) {
  if (replays) return;
  for (const auto& [line, reason] : block.malformed) {
    skip_line(block.file, block.first_line + line, reason);
  }
  for (const std::uint32_t line : block.totals) {
    skipped_.push_back(totals_at(block.file, block.first_line + line));
  }
  totals_.flows += block.rows();
  totals_.other_events += block.other_events.size();
  visitor_.take(block, slot);
}

void FlowRun::skip_line(std::string_view file, std::uint64_t line, std::string_view reason) {
  if (replays) return;
  std::string fault =
      fmt::format("{}, {} {}: {}", file, source.table ? "row" : "line", line, reason);
  if (!source.options.skip_malformed)
    throw Error("{}. To pass over such lines, give --skip-malformed", fault);
  ++totals_.malformed;
  skipped_.push_back(std::move(fault));
}

void FlowRun::flush_after(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error&) {
    report_skipped();
    throw;
  }
  report_skipped();
  if (visitor_.flush) visitor_.flush();
}

void FlowRun::report_skipped() {
  for (const std::string& fault : std::exchange(skipped_, {})) source.on_notice("skipped " + fault);
}

FlowTotals FlowRun::finish() {
  totals_.date_order = date_order();
  if (!hosts_) return totals_;
  totals_.is_shuffled = hosts_->clock().is_shuffled();
  totals_.time_resolution = hosts_->usual_resolution();
  if (totals_.is_shuffled) {
    source.on_notice(fmt::format(
        "the flows of {} are out of time order, so host counts cannot show its scans and floods; "
        "sort it by time",
        source.name()));
  } else if (totals_.time_resolution >= 60 && totals_.flows >= 100 && schema->times &&
             totals_.time_resolution > schema->times->resolution) {
    source.on_notice(fmt::format(
        "the times of {} are rounded to {}, so host counts miss short scans and floods; export "
        "them with seconds",
        source.name(),
        totals_.time_resolution == 60 ? "whole minutes"
                                      : fmt::format("{} minutes", totals_.time_resolution / 60)));
  }
  return totals_;
}

}  // namespace schuss::detect

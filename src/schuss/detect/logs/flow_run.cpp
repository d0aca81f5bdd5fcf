#include "schuss/detect/logs/flow_run.h"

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
  if (time && *time < head.samples.size() && schema->times && schema->times->is_calendar) {
    if (are_serial_dates(head.samples[*time])) head.time_unit = TimeUnit::kSerialDays;
  }
  if (time && schema->times && !schema->times->is_calendar &&
      counts_uptime(head.table.names, *time)) {
    head.time_unit = TimeUnit::kUptime;
  }
  head.samples.clear();
  plan.head = std::move(head);
  return std::make_shared<ParsePlan>(std::move(plan));
}

void FlowRun::count_hosts(FlowBlock& block) {
  if (!schema->counts_hosts || block.rows() == 0) return;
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

#include "schuss/detect/sample/sample.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/limits.h"
#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/detect/columns/labels.h"
#include "schuss/detect/sample/bursts.h"
#include "schuss/stream/row_sample.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

// Where there are more flows, the sample has between half of this and all of it.
constexpr std::size_t kMostBenign = 280'000;
constexpr std::size_t kMostOfAttack = 70'000;
// Counts of a host's last minute mean nothing if times are rounded to the hour.
constexpr double kCoarsestResolution = 600;
constexpr std::size_t kMostValues = 1 << 17;

template <class T>
void append_rows(const std::vector<T>& from, std::size_t width, std::span<const RowIndex> rows,
                 std::vector<T>& to) {
  to.reserve(rows.size() * width);
  for (const RowIndex row : rows) {
    to.insert(to.end(), from.begin() + row * width, from.begin() + (row + 1) * width);
  }
}

FlowValues rows_of(const FlowValues& flows, const FlowSchema& schema,
                   std::span<const RowIndex> rows) {
  FlowValues chosen = {rows.size()};
  append_rows(flows.numbers, schema.number_count(), rows, chosen.numbers);
  append_rows(flows.codes, schema.categories.size(), rows, chosen.codes);
  return chosen;
}

// Narrows a matrix of `width` columns to those for which `keeps(column)` holds.
template <class T, class Keeps>
void keep_columns(std::vector<T>& values, std::size_t width, const Keeps& keeps) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (keeps(i % width)) values[kept++] = values[i];
  }
  values.resize(kept);
}

// Samples each kind apart. Flows that an earlier model kept hold their places.
class Sampler {
 public:
  Sampler(const FlowSource& source, const DetectOptions& options, const Detector* earlier)
      : source_(source),
        options_(options),
        random_(options.seed, Purpose::kSampling),
        is_update_(earlier != nullptr) {
    if (earlier == nullptr) return;
    sample_ = {earlier->schema, earlier->encoder.vocabularies, earlier->kinds};
    for (const Kind& kind : sample_.kinds) add_stratum(kind.sample.rows);
    most_values_.assign(sample_.vocabularies.size(), kMostValues);
    labels_.emplace(sample_.schema, source.options, sample_.kinds);
  }

  // `late_keys` are those that an earlier pass has found.
  void read(std::vector<std::string> late_keys, ThreadPool& pool) {
    const FlowVisitor visitor = {
        .schema = is_update_ ? &sample_.schema : nullptr,
        .choose = std::bind_front(&Sampler::choose, this),
        .late_keys = std::move(late_keys),
        .take = [this](const FlowBlock& block, std::size_t /*slot*/) { take(block); }};
    totals_ = read_flows(source_, visitor, pool);
  }

  // Keys of JSON that the first flows lacked, if there is room for them among the features.
  std::vector<std::string> late_keys() const {
    const bool fit = sample_.schema.field_count() + late_keys_.size() <= limits::kFlowFields;
    return fit ? late_keys_ : std::vector<std::string>();
  }

  FlowSample finish() && {
    if (totals_.flows == 0) throw Error("{} has no flows", source_.name());
    if (totals_.is_shuffled && is_update_) {
      throw Error("a model that counts hosts can learn only from flows in time order");
    }
    for (const std::string& key : late_keys_) leave_out_late_key(key);
    if (!is_update_) {
      if (std::optional<TimeFormat>& times = sample_.schema.times) {
        times->resolution = totals_.time_resolution;
        times->order = totals_.date_order;
      }
      if (totals_.is_shuffled || totals_.time_resolution > kCoarsestResolution) drop_host_counts();
    }
    if (!labels_->has_labels() && !options_.benign_only) throw no_labels();
    if (sample_.kinds.empty() || sample_.kinds[0].seen == 0)
      throw labels_->no_benign_flows(source_);
    if (seeks_label_) check_last_column();
    settle_columns(sample_);
    if (label_may_be_absent_ && !labels_->has_labels()) {
      std::erase_if(sample_.schema.left_out, [&](const auto& column) {
        return column.name == sample_.schema.roles[kLabel];
      });
    }
    if (unlabelled_ > 0 && labels_->has_labels()) {
      source_.on_notice(fmt::format("{}: {} flows have no label, and {}", source_.name(),
                                    with_commas(unlabelled_),
                                    options_.benign_only ? "count as benign" : "are left out"));
    }
    if (sample_.schema.counts_hosts) leave_out_bursts();
    for (Kind& kind : sample_.kinds) {
      std::vector<RowIndex> order = all_rows(kind.sample.rows);
      random_.shuffle(std::span(order));
      kind.sample = rows_of(kind.sample, sample_.schema, order);
    }
    return std::move(sample_);
  }

 private:
  struct Taken {
    std::uint64_t number;        // Among those offered.
    std::optional<double> time;  // If it has no label, and so may be of a burst.
  };
  struct Stratum {
    SampleBar bar;
    std::size_t held = 0;  // From an earlier model.
    std::uint64_t offered = 0;
    std::vector<Taken> taken;  // The others in the sample.
  };

  void add_stratum(std::size_t held) {
    const std::size_t room = strata_.empty() ? kMostBenign : kMostOfAttack;
    strata_.push_back({SampleBar(room, options_.seed), held});
  }

  void thin(Stratum& stratum, FlowValues& flows) const {
    std::vector<RowIndex> rows = all_rows(stratum.held);
    for (std::size_t i = 0; i < stratum.taken.size(); ++i) {
      if (stratum.bar.admits(stratum.taken[i].number)) rows.push_back(stratum.held + i);
    }
    std::erase_if(stratum.taken, [&](const Taken& x) { return !stratum.bar.admits(x.number); });
    flows = rows_of(flows, sample_.schema, rows);
  }

  // With over a hundredth of the flows, they would set the ceilings of the host counts.
  void leave_out_bursts() {
    const Stratum& stratum = strata_[0];
    Kind& benign = sample_.kinds[0];
    std::vector<TimedRow> unlabelled;
    for (std::size_t i = 0; i < stratum.taken.size(); ++i) {
      if (const auto time = stratum.taken[i].time) unlabelled.push_back({stratum.held + i, *time});
    }
    const Bursts bursts = find_bursts(benign.sample, sample_.schema, unlabelled);
    if (bursts.rows.size() <= stratum.taken.size() / 100) return;

    std::vector<RowIndex> rows = all_rows(benign.sample.rows);
    std::erase_if(rows, [&](RowIndex row) { return std::ranges::binary_search(bursts.rows, row); });
    benign.sample = rows_of(benign.sample, sample_.schema, rows);
    const double share = static_cast<double>(bursts.rows.size()) / stratum.taken.size();
    benign.seen -= std::llround(share * stratum.offered);
    const bool has_dates = sample_.schema.times && sample_.schema.times->is_calendar;
    source_.on_notice(fmt::format(
        "{}: left out {:.1f}% of the flows, which come in short bursts like floods or scans; at "
        "{}, "
        "{} is {:.0f}, where its usual peak is {:.0f}. Such bursts will raise alerts. If they are "
        "benign, label them so, or put them in an allow list",
        source_.name(), 100 * share,
        has_dates ? utc_text(bursts.time) : fmt::format("{:.0f} s", bursts.time), bursts.count,
        bursts.peak, bursts.usual));
  }

  // Those of shuffled flows are so low that any flow in its order would seem a flood beside them.
  void drop_host_counts() {
    const std::size_t width = sample_.schema.number_count();
    for (Kind& kind : sample_.kinds) {
      keep_columns(kind.sample.numbers, width,
                   [&](std::size_t column) { return column < sample_.schema.numbers.size(); });
    }
    sample_.schema.counts_hosts = sample_.schema.counts_hours = false;
    if (sample_.schema.field_count() == 0)
      throw Error("{} has no column to learn from", source_.name());
  }

  Error no_labels() const {
    return Error(
        "{} has no labels; name their column with --label, or give --benign-only if its flows are "
        "all or nearly all benign",
        source_.name());
  }

  const FlowSchema* choose(const FlowHead& head) {
    sample_.schema = choose_schema(head, options_, source_.options);
    if (sample_.schema.roles[kLabel].empty() && !options_.benign_only) throw no_labels();
    seeks_label_ = sample_.schema.roles[kLabel].empty() && !source_.options.table.label &&
                   !head.format->is_known();
    label_may_be_absent_ = head.syntax == FlowHead::Syntax::kJson;
    for (const std::string& name : sample_.schema.categories) {
      sample_.vocabularies.emplace_back();
      // Each of its values may turn out to be a number.
      const bool is_undecided = std::ranges::count(sample_.schema.undecided, name) > 0;
      most_values_.push_back(is_undecided ? SIZE_MAX : kMostValues);
    }
    labels_.emplace(sample_.schema, source_.options, sample_.kinds);
    return &sample_.schema;
  }

  // In a table that starts with its attacks, the first flows do not show that it holds labels.
  void check_last_column() const {
    const FileLayout::Field& last = sample_.schema.layout.fields.back();
    if (last.role != FileLayout::Role::kTexts) return;
    const std::vector<std::string>& values = sample_.vocabularies.back().values();
    const std::optional<std::size_t> benign = kBenignLabels.find_in(values);
    if (!benign || to_number(values[*benign])) return;
    throw Error("the column {} of {} has the value {}; name it with --label, or give --label none",
                quote(last.name), source_.name(), quote(values[*benign]));
  }

  void leave_out_late_key(const std::string& name) {
    if (seeks_label_ && kRoleFacts[kLabel].names.has(name)) {
      throw Error(
          "the first flows of {} lack the key {}, which later ones have; label them all, or give "
          "--label none",
          source_.name(), quote(name));
    }
    sample_.schema.left_out.push_back({name, "absent from the first flows"});
  }

  void take(const FlowBlock& block) {
    for (const std::string& key : block.other_keys) {
      const bool is_new = std::ranges::count(late_keys_, key) == 0;
      if (is_new && late_keys_.size() < limits::kFlowFields) late_keys_.push_back(key);
    }
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const std::optional<std::uint32_t> kind = labels_->kind_of(block, row);
      unlabelled_ += !kind;
      if (options_.benign_only ? kind.value_or(0) == 0 : kind.has_value()) {
        offer(block, row, kind);
      }
    }
  }

  void offer(const FlowBlock& block, std::size_t row, std::optional<std::uint32_t> label) {
    const std::size_t kind = label.value_or(0);
    while (sample_.kinds.size() <= kind) {
      sample_.kinds.push_back({labels_->names()[sample_.kinds.size()]});
      add_stratum(0);
    }
    ++sample_.kinds[kind].seen;
    FlowValues& flows = sample_.kinds[kind].sample;
    Stratum& stratum = strata_[kind];
    const std::uint64_t number = stratum.offered++;
    if (stratum.bar.expect(1)) thin(stratum, flows);
    if (!stratum.bar.admits(number)) return;
    stratum.taken.push_back({number});
    if (!label && !block.keys.empty()) stratum.taken.back().time = block.keys[row].time;
    const std::size_t categories = sample_.vocabularies.size();
    const std::size_t place = flows.rows++;
    flows.numbers.resize(flows.rows * block.number_count);
    flows.codes.resize(flows.rows * categories);
    plain_numbers({block.numbers_of(row), block.number_count},
                  flows.numbers.data() + place * block.number_count);
    for (std::size_t i = 0; i < categories; ++i) {
      Vocabulary& words = sample_.vocabularies[i];
      const std::string_view text = block.texts_of(row)[kRoles + i];
      flows.codes[place * categories + i] =
          words.size() < most_values_[i] ? words.learn(text) : words.find(text);
    }
  }

  const FlowSource& source_;
  const DetectOptions& options_;
  Random random_;
  bool is_update_;
  FlowSample sample_;
  FlowTotals totals_;
  std::optional<KindNumbers> labels_;
  std::vector<Stratum> strata_;           // For each kind.
  std::vector<std::size_t> most_values_;  // For each category.
  std::vector<std::string> late_keys_;
  std::uint64_t unlabelled_ = 0;
  bool label_may_be_absent_ = false;
  bool seeks_label_ = false;  // Neither the user nor the first flows have named one.
};

}  // namespace

FlowSample FlowSample::read(const FlowSource& source, const DetectOptions& options,
                            const Detector* earlier, ThreadPool& pool) {
  std::optional<Sampler> sampler(std::in_place, source, options, earlier);
  sampler->read({}, pool);
  std::vector<std::string> late_keys = sampler->late_keys();
  if (late_keys.empty() || !source.can_be_read_again()) return std::move(*sampler).finish();

  // The second pass gives the notices of reading no second time.
  FlowSource again = source;
  again.on_notice = [](const std::string& /*notice*/) {};
  sampler.emplace(again, options, earlier).read(std::move(late_keys), pool);
  again.on_notice = source.on_notice;
  return std::move(*sampler).finish();
}

void FlowSample::drop_number(std::size_t number) {
  for (Kind& kind : kinds) {
    keep_columns(kind.sample.numbers, schema.number_count(), [&](auto i) { return i != number; });
  }
  schema.numbers.erase(schema.numbers.begin() + number);
}

void FlowSample::drop_category(std::size_t category) {
  for (Kind& kind : kinds) {
    keep_columns(kind.sample.codes, vocabularies.size(), [&](auto i) { return i != category; });
  }
  schema.categories.erase(schema.categories.begin() + category);
  vocabularies.erase(vocabularies.begin() + category);
}

FlowValues FlowSample::slice(std::size_t kind, std::size_t first, std::size_t count) const {
  const FlowValues& flows = kinds[kind].sample;
  const std::vector<RowIndex> rows = all_rows(std::min(flows.rows, first + count));
  return rows_of(flows, schema, std::span(rows).subspan(first));
}

}  // namespace schuss::detect

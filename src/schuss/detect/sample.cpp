#include "schuss/detect/sample.h"

#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/detect/labels.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kMostBenign = 200'000;
constexpr std::size_t kMostOfAttack = 50'000;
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

// A reservoir for each kind (Vitter 1985). Flows that an earlier model kept hold their places.
class Sampler {
 public:
  Sampler(const FlowSource& source, const DetectOptions& options, const Detector* earlier)
      : source_(source), options_(options), random_(options.seed, Purpose::kSampling) {
    if (earlier == nullptr) return;
    sample_ = {earlier->schema, earlier->encoder.vocabularies, earlier->kinds};
    for (const Kind& kind : sample_.kinds) reservoirs_.push_back({kind.sample.rows});
    labels_.emplace(sample_.schema, source.options, sample_.kinds);
  }

  FlowSample read(ThreadPool& pool) && {
    const FlowVisitor visitor = {
        .schema = labels_ ? &sample_.schema : nullptr,
        .choose = std::bind_front(&Sampler::choose, this),
        .take = [this](const FlowBlock& block, std::size_t /*slot*/) { take(block); }};
    const FlowTotals totals = read_flows(source_, visitor, pool);
    if (totals.flows == 0) throw Error("{} has no flows", source_.name());
    if (totals.is_shuffled && visitor.schema != nullptr) {
      throw Error("a model that counts hosts can learn only from flows in time order");
    }
    if (totals.is_shuffled) drop_host_counts();
    if (!labels_->has_labels() && !options_.benign_only) throw no_labels();
    if (sample_.kinds.empty() || sample_.kinds[0].seen == 0)
      throw labels_->no_benign_flows(source_);
    if (seeks_label_) check_last_column();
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
    for (Kind& kind : sample_.kinds) {
      std::vector<RowIndex> order = all_rows(kind.sample.rows);
      random_.shuffle(std::span(order));
      kind.sample = rows_of(kind.sample, sample_.schema, order);
    }
    return std::move(sample_);
  }

 private:
  struct Reservoir {
    std::size_t held = 0;
    std::uint64_t offered = 0;
  };

  // Those of shuffled flows are so low that any flow in its order would seem a flood beside them.
  void drop_host_counts() {
    const std::size_t width = sample_.schema.number_count();
    for (Kind& kind : sample_.kinds) {
      keep_columns(kind.sample.numbers, width,
                   [&](std::size_t column) { return column < sample_.schema.numbers.size(); });
    }
    sample_.schema.counts_hosts = false;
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
    sample_.vocabularies.resize(sample_.schema.categories.size());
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

  void leave_out_late_key(std::string_view file, const std::string& name) {
    std::vector<LeftOutColumn>& left_out = sample_.schema.left_out;
    if (left_out.size() >= limits::kFlowFields ||
        std::ranges::count(left_out, name, &LeftOutColumn::name) > 0)
      return;
    if (seeks_label_ && kRoleFacts[kLabel].names.has(name)) {
      throw Error(
          "the first flows of {} lack the key {}, which later ones have; label them all, or give "
          "--label none",
          file, quote(name));
    }
    left_out.push_back({name, "absent from the first flows"});
  }

  void take(const FlowBlock& block) {
    for (const std::string& key : block.other_keys) leave_out_late_key(block.file, key);
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const std::optional<std::uint32_t> kind = labels_->kind_of(block, row);
      unlabelled_ += !kind;
      if (options_.benign_only ? kind.value_or(0) == 0 : kind.has_value()) {
        offer(block, row, kind.value_or(0));
      }
    }
  }

  void offer(const FlowBlock& block, std::size_t row, std::size_t kind) {
    while (sample_.kinds.size() <= kind) {
      sample_.kinds.push_back({labels_->names()[sample_.kinds.size()]});
      reservoirs_.emplace_back();
    }
    ++sample_.kinds[kind].seen;
    FlowValues& flows = sample_.kinds[kind].sample;
    auto& [held, offered] = reservoirs_[kind];
    const std::size_t room = kind == 0 ? kMostBenign : kMostOfAttack;
    const std::size_t categories = sample_.vocabularies.size();
    std::size_t place = offered++;
    if (place < room) {
      flows.numbers.resize(++flows.rows * block.number_count);
      flows.codes.resize(flows.rows * categories);
    } else {
      place = static_cast<std::size_t>(random_.uniform() * static_cast<double>(offered));
      if (place >= room) return;
    }
    place += held;
    plain_numbers({block.numbers_of(row), block.number_count},
                  flows.numbers.data() + place * block.number_count);
    for (std::size_t i = 0; i < categories; ++i) {
      Vocabulary& words = sample_.vocabularies[i];
      const std::string_view text = block.texts_of(row)[kRoles + i];
      flows.codes[place * categories + i] =
          words.size() < kMostValues ? words.learn(text) : words.find(text);
    }
  }

  const FlowSource& source_;
  const DetectOptions& options_;
  Random random_;
  FlowSample sample_;
  std::optional<KindNumbers> labels_;
  std::vector<Reservoir> reservoirs_;
  std::uint64_t unlabelled_ = 0;
  bool label_may_be_absent_ = false;
  bool seeks_label_ = false;  // Neither the user nor the first flows have named one.
};

}  // namespace

FlowSample FlowSample::read(const FlowSource& source, const DetectOptions& options,
                            const Detector* earlier, ThreadPool& pool) {
  return Sampler(source, options, earlier).read(pool);
}

FlowValues FlowSample::slice(std::size_t kind, std::size_t first, std::size_t count) const {
  const FlowValues& flows = kinds[kind].sample;
  const std::vector<RowIndex> rows = all_rows(std::min(flows.rows, first + count));
  return rows_of(flows, schema, std::span(rows).subspan(first));
}

}  // namespace schuss::detect

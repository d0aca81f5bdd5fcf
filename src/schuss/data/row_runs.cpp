#include "schuss/data/row_runs.h"
#include "schuss/data/long_labels.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <limits>
#include <unordered_map>

namespace schuss {
namespace {

// Items of one data set: rows, or the entries or tokens that those hold.
struct ItemRange {
  const Dataset* data;
  std::size_t first;
  std::size_t count;
};
using ItemRanges = std::vector<ItemRange>;

std::size_t items_in(std::span<const ItemRange> ranges) {
  std::size_t total = 0;
  for (const ItemRange& range : ranges) total += range.count;
  return total;
}

template <class Form, class Member>
auto member(Member Form::*field) {
  return [field](const Dataset& data) -> auto& { return std::get<Form>(data.features).*field; };
}

// Gives the entries of a list new numbers in the order of their first use.
class Renumbering {
 public:
  template <class Add>
  std::uint32_t operator()(const Dataset* data, std::size_t entry, const Add& add) {
    // Readers list entries block by block, so those of neighbouring rows are close together.
    Slot& slot = recent_[entry % recent_.size()];
    if (slot.data != data || slot.entry != entry) slot = {data, entry, add()};
    return slot.number;
  }

  explicit Renumbering(std::size_t items) : recent_(std::clamp<std::size_t>(items, 1, 1 << 15)) {}

 private:
  struct Slot {
    const Dataset* data = nullptr;
    std::size_t entry = 0;
    std::uint32_t number = 0;
  };
  std::vector<Slot> recent_;
};

// Joins runs of rows, part by part. Each `get` is a function from a data set to one of its parts.
class Gathering {
 public:
  Gathering(std::vector<RowRun> runs, bool may_share, Recycler* recycler = nullptr)
      : runs_(std::move(runs)), may_share_(may_share), recycler_(recycler) {
    const Dataset& first = *runs_.front().data;
    result_ = {.source = first.source, .layout = first.layout, .notices = first.notices};
    for (const RowRun& run : runs_) {
      const auto* matrix = std::get_if<SparseMatrix>(&run.data->features);
      if (matrix == nullptr) break;
      const std::optional<std::uint32_t> index = run.data->layout.first_index;
      result_.layout.first_index = std::min(result_.layout.first_index, index);
      index_end_ = std::max(index_end_, matrix->columns + index.value_or(0));
    }
    const RowRun spare = runs_.front();
    std::erase_if(runs_, [](const RowRun& run) { return run.count == 0; });
    if (runs_.empty()) runs_ = {spare};
    for (const RowRun& run : runs_) rows_.push_back({run.data.get(), run.first, run.count});
  }

  Dataset run() && {
    const Dataset& first = *runs_.front().data;
    labelled_ = rows_;
    std::visit([this](const auto& form) { result_.features = gather(form); }, first.features);
    result_.labels = labels();
    result_.weights = values(
        rows_, [](const Dataset& data) -> auto& { return data.weights; });
    if (first.id) result_.id = column([](const Dataset& data) -> auto& { return *data.id; });
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      for (const auto& copy : copies_) copy(i);
      runs_[i].data.reset();
    }
    return std::move(result_);
  }

 private:
  Images gather(const Images& images) {
    Images gathered = {items_in(rows_), images.shape};
    std::visit(
        [&]<class Pixels>(const Pixels& /*kind*/) {
          const auto pixels = [](const Dataset& data) -> auto& {
            return std::get<Pixels>(std::get<Images>(data.features).pixels);
          };
          gathered.pixels = values(widened(rows_, images.shape.size()), pixels);
        },
        images.pixels);
    return gathered;
  }

  DenseMatrix gather(const DenseMatrix& matrix) {
    const ItemRanges cells = widened(rows_, matrix.columns);
    const auto floats = member(&DenseMatrix::values);
    DenseMatrix gathered = {items_in(rows_), matrix.columns, values(cells, floats)};
    gathered.set_unrounded_rows(unrounded(cells, floats, [](const Dataset& data) {
      return std::get<DenseMatrix>(data.features).unrounded_rows();
    }));
    return gathered;
  }

  SparseMatrix gather(const SparseMatrix& /*matrix*/) {
    const std::uint32_t first_index = result_.layout.first_index.value_or(0);
    ItemRanges entries = rows_;
    const Array<std::uint64_t> ends = starts(entries, member(&SparseMatrix::starts));
    const auto renumber = [first_index](const Dataset& data, std::span<std::uint32_t> indices) {
      if (data.layout.first_index.value_or(0) == first_index) return;
      for (std::uint32_t& index : indices) ++index;
    };
    const auto floats = member(&SparseMatrix::values);
    return {.rows = items_in(rows_),
            .columns = index_end_ - first_index,
            .starts = ends,
            .indices = values(entries, member(&SparseMatrix::indices), renumber),
            .values = values(entries, floats),
            .unrounded = unrounded(entries, floats, member(&SparseMatrix::unrounded))};
  }

  // A piece has doubles only if its values need them. Those of the other pieces are their floats.
  template <class GetFloats, class GetDoubles>
  Array<double> unrounded(const ItemRanges& ranges, const GetFloats& floats,
                          const GetDoubles& doubles) {
    const auto lacks = [&](const ItemRange& range) { return doubles(*range.data).empty(); };
    if (std::ranges::all_of(ranges, lacks)) return {};
    if (std::ranges::none_of(ranges, lacks)) return values(ranges, doubles);
    auto [gathered, out] = allocate<double>(items_in(ranges));
    for (const ItemRange& range : ranges) {
      out = lacks(range) ? std::copy_n(floats(*range.data).data() + range.first, range.count, out)
                         : std::copy_n(doubles(*range.data).data() + range.first, range.count, out);
    }
    return gathered;
  }

  Table gather(const Table& table) {
    Table gathered = {items_in(rows_)};
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      gathered.columns.push_back(column([i](const Dataset& data) -> auto& {
        return std::get<Table>(data.features).columns[i];
      }));
    }
    return gathered;
  }

  Sentences gather(const Sentences& sentences) {
    Sentences gathered = {.rows = items_in(rows_), .columns = sentences.columns};
    gathered.starts = starts(labelled_, member(&Sentences::starts));
    ItemRanges cells = widened(labelled_, std::max<std::size_t>(sentences.columns, 1));
    if (!sentences.cell_starts.empty()) {
      gathered.cell_starts = starts(cells, member(&Sentences::cell_starts));
    }
    gathered.cells = texts(cells, member(&Sentences::cells));
    gathered.values = values(cells, member(&Sentences::values));
    gathered.lines = texts(labelled_, member(&Sentences::lines));
    gathered.texts = texts(rows_, member(&Sentences::texts));
    gathered.extents = values(widened(labelled_, 2), member(&Sentences::extents));
    return gathered;
  }

  template <class Get>
  Column column(const Get& get) {
    const Column& first = get(*rows_.front().data);
    return {first.name, first.use,
            values(
                rows_, [get](const Dataset& data) -> auto& { return get(data).numbers; }),
            texts(
                rows_, [get](const Dataset& data) -> auto& { return get(data).texts; })};
  }

  std::optional<Labels> labels() {
    const auto labelled = std::ranges::find_if(
        labelled_, [](const ItemRange& range) { return range.data->labels.has_value(); });
    if (labelled == labelled_.end()) return std::nullopt;
    Labels gathered = {labelled->data->labels->name};
    Buffer<double> values(items_in(labelled_));
    std::unordered_map<std::string, std::uint32_t> places;
    const bool named = std::ranges::any_of(labelled_, [](const ItemRange& range) {
      return range.data->labels && !range.data->labels->names.empty();
    });
    const auto place_of = [&](const std::string& name) {
      const auto [place, is_new] = places.try_emplace(name, places.size());
      if (is_new) gathered.names.push_back(name);
      return place->second;
    };
    Renumbering renumber(named ? values.size() : 0);
    double* out = values.data();
    for (const ItemRange& range : labelled_) {
      const std::span<double> own(std::exchange(out, out + range.count), range.count);
      if (!range.data->labels) {
        std::ranges::fill(own, std::numeric_limits<double>::quiet_NaN());
        continue;
      }
      const Labels& from = *range.data->labels;
      std::copy_n(from.values.data() + range.first, range.count, own.begin());
      for (double& value : named ? own : own.first(0)) {
        if (std::isnan(value)) continue;
        if (from.names.empty()) {  // Only other pieces have labels too long for a double.
          value = place_of(class_name_of(value));
          continue;
        }
        const auto entry = static_cast<std::size_t>(value);
        value = renumber(range.data, entry, [&] { return place_of(from.names[entry]); });
      }
    }
    gathered.values = std::move(values);
    return gathered;
  }

  template <class Get>
  static Texts texts(const ItemRanges& ranges, const Get& get) {
    if (get(*ranges.front().data).codes.empty()) return {};
    Buffer<std::uint32_t> codes(items_in(ranges));
    std::vector<std::uint64_t> ends;
    std::string bytes;
    Renumbering renumber(codes.size());
    std::uint32_t* out = codes.data();
    for (const ItemRange& range : ranges) {
      const Texts& from = get(*range.data);
      for (const std::uint32_t code : std::span(from.codes).subspan(range.first, range.count)) {
        *out++ = renumber(range.data, code, [&] {
          ends.push_back((bytes += from.entry(code)).size());
          return static_cast<std::uint32_t>(ends.size() - 1);
        });
      }
    }
    return {std::move(codes), Buffer<std::uint64_t>(ends), Buffer<char>(bytes)};
  }

  // Turns `ranges` into those of the items that they hold.
  template <class Get>
  static Array<std::uint64_t> starts(ItemRanges& ranges, const Get& get) {
    Buffer<std::uint64_t> gathered(items_in(ranges) + 1);
    std::uint64_t* out = gathered.data();
    for (ItemRange& range : ranges) {
      const std::uint64_t* from = get(*range.data).data() + range.first;
      const std::uint64_t shift = *out - *from;
      for (std::size_t i = 1; i <= range.count; ++i) *++out = from[i] + shift;
      range = {range.data, *from, from[range.count] - *from};
    }
    return gathered;
  }

  static ItemRanges widened(ItemRanges ranges, std::size_t width) {
    for (ItemRange& range : ranges) range = {range.data, range.first * width, range.count * width};
    return ranges;
  }

  template <class T>
  std::pair<Array<T>, T*> allocate(std::size_t count) {
    constexpr std::size_t kWorthRecycling = 1 << 20;
    if (recycler_ == nullptr || count * sizeof(T) < kWorthRecycling) {
      Buffer<T> fresh(count);
      T* const start = fresh.data();
      return {std::move(fresh), start};
    }
    const std::shared_ptr<std::byte> memory = recycler_->take(count * sizeof(T));
    T* const start = reinterpret_cast<T*>(memory.get());
    return {Array<T>({start, count}, memory), start};
  }

  struct LeaveAlone {
    void operator()(const Dataset& /*data*/, auto /*values*/) const {}
  };

  // The array is filled later, run by run. `mend` sees each range of values once it is copied.
  template <class Get, class Mend = LeaveAlone>
  auto values(const ItemRanges& ranges, const Get& get, Mend mend = {})
      -> std::remove_cvref_t<decltype(get(Dataset()))> {
    const auto& first = get(*ranges.front().data);
    using Value = std::remove_cvref_t<decltype(first[0])>;
    const auto lacks = [&](const ItemRange& range) {
      return range.count == 0 || get(*range.data).empty();
    };
    if (std::ranges::all_of(ranges, lacks)) return {};
    if (may_share_) {
      return {std::span(first).subspan(ranges.front().first, ranges.front().count), runs_[0].data};
    }
    const auto [gathered, start] = allocate<Value>(items_in(ranges));
    // The rows' own ranges are not copied, as a wide table would copy them for each column.
    const ItemRanges& kept = &ranges == &rows_ ? rows_ : kept_.emplace_back(ranges);
    copies_.push_back([&kept, get, mend, out = start](std::size_t run) mutable {
      const auto [data, from, count] = kept[run];
      std::copy_n(get(*data).data() + from, count, out);
      mend(*data, std::span(std::exchange(out, out + count), count));
    });
    return gathered;
  }

  std::vector<RowRun> runs_;
  bool may_share_;
  Recycler* recycler_;
  Dataset result_;
  std::size_t index_end_ = 0;  // Of a sparse matrix, as its file counts.
  ItemRanges rows_;
  ItemRanges labelled_;  // Rows, or tokens.
  std::deque<ItemRanges> kept_;
  std::vector<std::function<void(std::size_t run)>> copies_;
};

}  // namespace

RowRun whole_run(Dataset data) {
  const std::size_t rows = data.rows();
  return {std::make_shared<const Dataset>(std::move(data)), 0, rows};
}

void append_row(std::vector<RowRun>& runs, const std::shared_ptr<const Dataset>& data,
                std::size_t row) {
  if (!runs.empty() && runs.back().data == data && runs.back().first + runs.back().count == row) {
    ++runs.back().count;
  } else {
    runs.push_back({data, row, 1});
  }
}

Dataset gather_rows(std::vector<RowRun> runs, Recycler* recycler) {
  return Gathering(std::move(runs), false, recycler).run();
}

Dataset slice_rows(RowRun run) {
  if (run.count == run.data->rows()) return *run.data;
  return Gathering({std::move(run)}, true).run();
}

}  // namespace schuss

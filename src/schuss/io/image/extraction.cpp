#include "schuss/io/image/extraction.h"

#include "schuss/base/error.h"
#include "schuss/data/row_runs.h"

namespace schuss {
namespace {

// Of an array's images. Pictures come in blocks by their number.
constexpr std::size_t kImageBytesAtOnce = 256 << 20;

class Extraction {
 public:
  Extraction(const std::shared_ptr<const Extractor>& extractor, Extractor::Use use,
             const ReadOptions& options, ThreadPool& pool, Pieces* pieces)
      : extractor_(extractor),
        use_(use),
        options_(options),
        pool_(pool),
        pieces_(pieces),
        row_bytes_(extractor->output().size() * sizeof(float)) {}

  Dataset run(const std::function<Dataset(Pieces&)>& read) && {
    Dataset last = read(raw_);
    const std::string source = last.source;
    add(std::move(last));
    if (done_ > 0) return gathered();
    throw Error("{}", notices_.empty() ? source + " has no images" : notices_.back());
  }

 private:
  void add(Dataset images) {
    for (std::string& notice : std::exchange(images.notices, {}))
      notices_.push_back(std::move(notice));
    const RowRun all = whole_run(std::move(images));
    const std::size_t total = raw_.all_rows.value_or(done_ + all.count);
    const bool spills = pieces_ != nullptr && total * row_bytes_ > pieces_->first_bytes;
    if (pieces_ != nullptr) pieces_->all_rows = raw_.all_rows;
    for (std::size_t first = 0; first < all.count; first += Extractor::kBlockImages) {
      if (spills && !blocks_.empty()) pieces_->hand_over(gathered());
      const std::size_t count = std::min(Extractor::kBlockImages, all.count - first);
      blocks_.push_back(
          whole_run(extracted(slice_rows({all.data, first, count}), extractor_, use_, pool_)));
      done_ += count;
      if (options_.on_extracted) options_.on_extracted(done_, total);
    }
  }

  Dataset gathered() {
    Dataset data =
        blocks_.size() == 1 ? *blocks_.front().data : gather_rows(std::exchange(blocks_, {}));
    blocks_.clear();
    data.notices = std::exchange(notices_, {});
    return data;
  }

  const std::shared_ptr<const Extractor>& extractor_;
  Extractor::Use use_;
  const ReadOptions& options_;
  ThreadPool& pool_;
  Pieces* pieces_;
  std::size_t row_bytes_;
  Pieces raw_ = {kImageBytesAtOnce, kImageBytesAtOnce,
                 [this](Dataset images) { add(std::move(images)); }};
  std::vector<RowRun> blocks_;
  std::vector<std::string> notices_;
  std::size_t done_ = 0;
};

}  // namespace

Dataset read_extracted(const std::function<Dataset(Pieces&)>& read,
                       const std::shared_ptr<const Extractor>& extractor, Extractor::Use use,
                       const ReadOptions& options, ThreadPool& pool, Pieces* pieces) {
  return Extraction(extractor, use, options, pool, pieces).run(read);
}

}  // namespace schuss

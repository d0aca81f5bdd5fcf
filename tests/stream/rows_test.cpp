#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "schuss/base/memory.h"
#include "schuss/io/packed_rows.h"
#include "schuss/stream/block_order.h"
#include "schuss/stream/row_sample.h"
#include "support/datasets.h"

namespace schuss {
namespace {

// Each row as text, whatever the storage.
std::vector<std::string> row_texts(const Dataset& data) {
  std::vector<std::string> rows(data.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double label = data.labels->values[row];
    rows[row] = data.labels->names.empty() ? fmt::format("{}", label)
                                           : data.labels->names[static_cast<std::size_t>(label)];
    if (const auto* matrix = std::get_if<SparseMatrix>(&data.features)) {
      for (std::size_t k = matrix->starts[row]; k < matrix->starts[row + 1]; ++k) {
        rows[row] +=
            fmt::format(" {}:{}", matrix->indices[k] + *data.layout.first_index, matrix->values[k]);
      }
      continue;
    }
    for (const Column& column : std::get<Table>(data.features).columns) {
      rows[row] += column.has_texts() ? fmt::format("|{}", column.texts[row])
                                      : fmt::format("|{}", column.numbers[row]);
    }
  }
  return rows;
}

std::string random_rows(bool table, std::size_t rows, std::uint64_t seed) {
  Random random(seed, Purpose::kSampling);
  std::string text = table ? "a,b,y\n" : "";
  for (std::size_t row = 0; row < rows; ++row) {
    if (table) {
      text += fmt::format("{},\"w,{}\",c{}", random.below(100), random.below(30), random.below(4));
    } else {
      text += fmt::format("{} {}:1", random.below(3), random.below(200) == 0 ? 0 : 1);
      for (std::uint32_t i = 2; i < 200; i += 1 + random.below(90))
        text += fmt::format(" {}:{}", i, row);
    }
    text += std::array{"\n", "\r\n", "\n\n"}[random.below(3)];
  }
  return text;
}

std::vector<RowRun> pieces_of(const std::string& path, std::size_t part, std::size_t parts) {
  std::vector<RowRun> runs;
  const auto keep = [&](const Dataset& piece) {
    runs.push_back(whole_run(unpack_rows(PackedRows(piece).joined())));
  };
  Pieces pieces = {1000, 1 << 20, keep, part, parts};
  ThreadPool pool(2);
  keep(read_dataset({&path, 1}, {}, pool, nullptr, &pieces));
  return runs;
}

TEST(Pieces, PackedAndJoinedTheyAreTheWhole) {
  const TemporaryFolder folder;
  for (const bool table : {false, true}) {
    const std::string text = random_rows(table, 40'000, 1);
    const std::vector<RowRun> pieces = pieces_of(folder.write("rows", text), 0, 1);
    EXPECT_GT(pieces.size(), 1U);
    EXPECT_TRUE(row_texts(gather_rows(pieces)) == row_texts(dataset_from(text)));
  }
}

TEST(Pieces, StripesHaveEachRowOnceWhereverTheyFall) {
  const TemporaryFolder folder;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const std::size_t parts = 2 + seed % 3;
    const std::string text = random_rows(seed % 2 == 0, 40 + seed * seed * 30, seed);
    const std::string path = folder.write("rows", text);
    std::vector<std::vector<RowRun>> shares;
    for (std::size_t part = 0; part < parts; ++part) shares.push_back(pieces_of(path, part, parts));
    std::vector<RowRun> in_order;
    for (std::size_t round = 0; round < shares[0].size(); ++round) {
      for (const auto& share : shares) in_order.push_back(share.at(round));
    }
    EXPECT_EQ(row_texts(gather_rows(in_order)), row_texts(dataset_from(text))) << "seed " << seed;
  }
}

TEST(RowSample, DoesNotDependOnThePieces) {
  const RowRun all = whole_run(dataset_from(random_rows(true, 5000, 2)));
  const auto sample_in = [&](std::size_t pieces) {
    RowSample sample(1000, true);
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      const Share share(all.count, pieces, piece);
      sample.expect(share.count);
      sample.offer(whole_run(slice_rows({all.data, share.first, share.count})), share.first);
    }
    return std::move(sample).finish(one_process());
  };
  const Sample sample = sample_in(37);
  EXPECT_EQ(sample.numbers, sample_in(1).numbers);
  EXPECT_NEAR(static_cast<double>(sample.numbers.size()), 5000.0 / 8, 90);
  const std::vector<std::string> rows = row_texts(*all.data);
  std::vector<std::string> expected;
  for (const RowIndex number : sample.numbers) expected.push_back(rows[number]);
  EXPECT_EQ(row_texts(*sample.rows.data), expected);
}

TEST(SpreadOrder, EveryWindowIsAFairSampleOfASortedFile) {
  for (const std::size_t count : {64, 100, 1000, 4181, 10'000}) {
    std::vector<std::size_t> order = spread_order(count, Random(count, Purpose::kShuffle));
    for (std::size_t first = 0; first + 64 <= count; first += 7) {
      const auto early =
          std::ranges::count_if(std::span(order).subspan(first, 64),
                                [&](std::size_t block) { return block < count / 4; });
      EXPECT_NEAR(static_cast<double>(early), 16, 2.5);  // A plain shuffle is often out by 7.
    }
    std::ranges::sort(order);
    EXPECT_TRUE(std::ranges::adjacent_find(order) == order.end() && order.back() == count - 1);
  }
}

TEST(MemorySize, IsReadAsPeopleWriteIt) {
  const auto parse = memory_size_syntax().parse;
  for (const char* text : {"256M", "256mb", "256 MiB", "0.25G", "268435456"})
    EXPECT_EQ(parse(text), 256U << 20);
  for (const char* text : {"256", "", "M", "-1G", "much", "1e30T"})
    EXPECT_EQ(parse(text), std::nullopt);
}

}  // namespace
}  // namespace schuss

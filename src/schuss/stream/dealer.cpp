#include "schuss/stream/dealer.h"

#include <algorithm>
#include <numeric>

#include "schuss/io/packed_rows.h"

namespace schuss {

Round::Round(const RowRun& piece, Communicator& ranks) {
  std::vector<double> counts(ranks.size() + 1);
  counts[ranks.rank()] = static_cast<double>(piece.count);
  counts.back() = piece.count > 0 ? static_cast<double>(footprint_of(*piece.data).working) : 0;
  ranks.sum(counts);
  const auto before = [&](std::size_t rank) {
    return static_cast<std::size_t>(std::accumulate(&counts[0], &counts[rank], 0.0));
  };
  rows_before = before(ranks.rank());
  rows = before(ranks.size());
  working_bytes = static_cast<std::size_t>(counts.back());
}

void Dealer::deal(const RowRun& piece, const Round& round) {
  if (ranks_.size() == 1) {
    store_->add(piece);
  } else if (round.rows > 0) {
    const std::vector<RowRun> hands =
        in_turn_ ? hands_in_turn(piece, round) : hands_in_runs(piece, round);
    std::vector<Buffer<std::byte>> packed(hands.size());
    for (std::size_t rank = 0; rank < hands.size(); ++rank) {
      if (rank == ranks_.rank() || hands[rank].count == 0) continue;
      packed[rank] = PackedRows(slice_rows(hands[rank])).joined();
    }
    const auto received =
        ranks_.exchange(std::vector<Communicator::Bytes>(packed.begin(), packed.end()));
    for (std::size_t rank = 0; rank < hands.size(); ++rank) {
      if (rank == ranks_.rank()) store_->add(hands[rank]);
      if (!received[rank].empty()) store_->add(whole_run(unpack_rows(received[rank])));
    }
  }
  dealt_ += round.rows;
}

std::vector<RowRun> Dealer::hands_in_turn(const RowRun& piece, const Round& round) const {
  const std::size_t ranks = ranks_.size();
  std::vector<RowRun> hands(ranks);
  for (std::size_t first = 0; first < std::min(ranks, piece.count); ++first) {
    std::vector<RowRun> rows;
    for (std::size_t row = first; row < piece.count; row += ranks)
      append_row(rows, piece.data, row);
    hands[(dealt_ + round.rows_before + first) % ranks] = whole_run(gather_rows(std::move(rows)));
  }
  return hands;
}

std::vector<RowRun> Dealer::hands_in_runs(const RowRun& piece, const Round& round) const {
  const auto in_piece = [&](std::size_t place) {
    return std::clamp(place, round.rows_before, round.rows_before + piece.count) -
           round.rows_before;
  };
  std::vector<RowRun> hands;
  std::size_t start = 0;
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    const std::size_t end = start + turns_among(dealt_ + round.rows, rank, ranks_.size()) -
                            turns_among(dealt_, rank, ranks_.size());
    hands.push_back({piece.data, in_piece(start), in_piece(end) - in_piece(start)});
    start = end;
  }
  return hands;
}

}  // namespace schuss

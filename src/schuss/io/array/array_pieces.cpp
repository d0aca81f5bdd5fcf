#include "schuss/io/array/array_pieces.h"

#include <algorithm>
#include <numeric>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/base/thread_pool.h"

namespace schuss {
namespace {

std::size_t values_in_row(const StoredArray& array) {
  return std::accumulate(array.shape.begin() + 1, array.shape.end(),
                         std::max<std::size_t>(array.characters, 1), std::multiplies());
}

bool has_rows_apart(const StoredArray& array) {
  return array.column_major && array.characters == 0 && values_in_row(array) > 1;
}

// An array that cannot seek must be asked for all its rows in order.
StoredArray rows_of(const StoredArray& array, std::size_t first, std::size_t count) {
  const std::size_t row_bytes = values_in_row(array) * array.type.bytes;
  const std::size_t rows = array.shape[0];
  // In Fortran's order each column has a run of the rows.
  const std::size_t unit = has_rows_apart(array) ? array.type.bytes : row_bytes;
  const auto fetch = [&array](std::size_t offset, std::span<std::byte> out) {
    return array.read_at ? array.read_at(offset, out) : array.read(out);
  };
  StoredArray part = array;
  part.name += fmt::format(" (rows {} to {})", with_commas(first + 1), with_commas(first + count));
  part.shape[0] = count;
  part.is_piece = true;
  part.read = [=, done = std::size_t{0}](std::span<std::byte> out) mutable -> std::size_t {
    // A read past the last row looks for data that should not be there.
    if (done == count * row_bytes) return first + count == rows ? fetch(rows * row_bytes, out) : 0;
    const std::size_t start = done;
    while (!out.empty() && done < count * row_bytes) {
      const std::size_t within = done % (count * unit);
      const auto wanted = out.first(std::min(out.size(), count * unit - within));
      const std::size_t got = fetch((done / (count * unit) * rows + first) * unit + within, wanted);
      done += got;
      out = got == wanted.size() ? out.subspan(got) : out.first(0);
    }
    return done - start;
  };
  return part;
}

}  // namespace

Dataset read_array_pieces(const StoredArray& array, Pieces* pieces) {
  if (pieces == nullptr) return read_array_features(array);
  if (pieces->parts > 1 &&
      (!array.read_at || array.shape.empty() || array.shape[0] < pieces->parts)) {
    throw Error("{} cannot be read in stripes", array.name);
  }
  if (array.shape.size() < 2 || array.shape.size() > 4) return read_array_features(array);
  const bool bytes_stay = array.type.is_byte() && array.shape.size() > 2;
  const std::size_t bytes = checked_value_count(array) * (bytes_stay ? 1 : sizeof(float));
  if (pieces->parts == 1 &&
      (bytes <= pieces->limit() || (has_rows_apart(array) && !array.read_at))) {
    return read_array_features(array);
  }

  const std::size_t rows = array.shape[0];
  const std::size_t stripes = std::min(
      rows, pieces->parts > 1 ? pieces->stripes(bytes) : divide_up(bytes, pieces->later_bytes));
  pieces->all_rows = rows;
  for (std::size_t stripe = pieces->part;; stripe += pieces->parts) {
    const Share share(rows, stripes, stripe);
    Dataset piece = read_array_features(rows_of(array, share.first, share.count));
    piece.source = array.name;
    pieces->first_row = share.first;
    if (stripe + pieces->parts >= stripes) return piece;
    pieces->hand_over(std::move(piece));
  }
}

Dataset read_with_labels(const std::function<Dataset()>& read, const StoredArray& labels,
                         Pieces* pieces) {
  const auto whole = [&](Dataset data) {
    attach_labels(data, read_array_labels(labels), labels.name);
    return data;
  };
  if (pieces == nullptr) return whole(read());
  const std::size_t count = labels.shape.empty() ? 0 : labels.shape[0];
  const auto labelled = [&](Dataset piece, bool is_last) {
    if ((pieces->parts > 1 && !pieces->all_rows) ||
        (!labels.read_at && (pieces->parts > 1 || has_rows_apart(labels)))) {
      throw Error("{} cannot be read in pieces; save it as a plain file", labels.name);
    }
    const std::size_t rows = pieces->all_rows.value_or(pieces->first_row + piece.rows());
    if (rows > count || (rows < count && (is_last || pieces->all_rows))) {
      throw Error("{} has {}{} rows, but {} has {} labels", piece.source,
                  is_last || pieces->all_rows ? "" : "at least ", with_commas(rows), labels.name,
                  with_commas(count));
    }
    if (piece.rows() > 0)
      piece.labels = read_array_labels(rows_of(labels, pieces->first_row, piece.rows()));
    return piece;
  };
  const std::function<void(Dataset)> take = pieces->take;
  pieces->take = [&](Dataset piece) { take(labelled(std::move(piece), false)); };
  Dataset last = read();
  pieces->take = take;
  return pieces->count == 0 && pieces->parts == 1 ? whole(std::move(last))
                                                  : labelled(std::move(last), true);
}

}  // namespace schuss

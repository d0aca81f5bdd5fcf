#include "schuss/report/mistakes.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/columns.h"
#include "schuss/io/image/picture.h"
#include "schuss/io/image/picture_fit.h"
#include "schuss/preprocess/figures.h"
#include "schuss/report/html.h"
#include "schuss/report/table.h"

namespace schuss::report {
namespace {

constexpr std::size_t kMostMatrixClasses = 30;
constexpr std::size_t kMostListedMistakes = 25;
constexpr std::size_t kMostShownColumns = 40;
constexpr std::size_t kLongestSide = 128;  // Of a thumbnail.

std::string commonest_confusions(const Metrics& metrics) {
  std::vector<std::pair<std::pair<std::int32_t, std::int32_t>, std::size_t>> cells;
  std::ranges::copy_if(metrics.confusion, std::back_inserter(cells),
                       [](const auto& cell) { return cell.first.first != cell.first.second; });
  std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second; });
  cells.resize(std::min(cells.size(), kMostListedMistakes));
  Table table = {{{"actual", "predicted", "rows"}}, 2};
  for (const auto& [cell, count] : cells) {
    table.rows.push_back(
        {metrics.classes[cell.first].name, metrics.classes[cell.second].name, with_commas(count)});
  }
  return paragraph("The commonest confusions.") + to_html(table);
}

// The square root lets a rare mistake show beside a full diagonal.
std::string confusion_cell(std::size_t count, std::size_t of, bool right) {
  if (count == 0) return "<td style=color:#8c959f>·</td>";
  const double depth = std::sqrt(static_cast<double>(count) / static_cast<double>(of));
  return fmt::format("<td style=\"background:rgba({},{:.2f})\">{}</td>",
                     right ? "0,114,178" : "213,94,0", (right ? 0.45 : 0.85) * depth,
                     with_commas(count));
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view some = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < some.size(); ++i)
      bits |= static_cast<std::uint8_t>(some[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= some.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

// Values that are no brightnesses are stretched from black to white. Of an image that is neither
// grey nor colour, the first channel is shown.
template <class Pixel>
std::string thumbnail(const Pixel* image, const ImageStyle& style) {
  const Shape from = style.shape;
  const std::size_t step = divide_up(std::max(from.height, from.width), kLongestSide);
  const Shape shape = {from.channels == 3 ? 3U : 1U, divide_up(from.height, step),
                       divide_up(from.width, step)};
  const auto [least, greatest] =
      std::ranges::minmax(std::span(image, shape.channels * from.pixels()));
  const double black = style.white > 0 ? 0 : least;
  const double range = style.white > 0 ? style.white : std::max(greatest - black, 1e-30);
  std::vector<std::uint8_t> samples;
  for (std::size_t y = 0; y < from.height; y += step) {
    for (std::size_t x = 0; x < from.width; x += step) {
      for (std::size_t c = 0; c < shape.channels; ++c) {
        const double level = (image[c * from.pixels() + y * from.width + x] - black) / range;
        samples.push_back(
            static_cast<std::uint8_t>(std::lround(255 * std::clamp(level, 0.0, 1.0))));
      }
    }
  }
  return base64(encode_png(samples.data(), shape));
}

// Of features, the picture is in its file. It shows what the network saw. Empty if it is gone.
std::string thumbnail_of_file(const std::string& path, Crop crop) try {
  crop.shape = {3, kLongestSide, kLongestSide};
  Input file(path);
  std::vector<float> planes(crop.shape.size());
  crop_picture(read_picture(file, {false, kLongestSide, kLongestSide}), crop, planes);
  return thumbnail(planes.data(), {crop.shape});
} catch (const Error&) {
  return "";
}

// What the row is, and what the model took it for.
std::pair<std::string, std::string> answers_of(const Mistake& mistake, const Metrics& metrics) {
  if (metrics.classes.empty()) {
    const double error = std::abs(mistake.target - mistake.value);
    return {fine_enough(mistake.target, error, 7), fine_enough(mistake.value, error, 5)};
  }
  return {metrics.classes[mistake.actual].name, metrics.classes[mistake.predicted].name};
}

std::string mistakes_as_pictures(const Metrics& metrics, const Dataset& data,
                                 const Images& images) {
  const ImageStyle style = ImageStyle::of(images);
  std::string html =
      paragraph("Under each picture: its label → the prediction. The highest loss comes first.") +
      "<div class=pictures>\n";
  for (const Mistake& mistake : metrics.worst) {
    const std::string place =
        data.id ? std::string(data.id->texts[mistake.row]) : "row " + with_commas(mistake.row + 1);
    const auto from_memory = [&](const auto& pixels) {
      return thumbnail(&pixels[mistake.row * images.shape.size()], style);
    };
    const std::string picture = data.layout.extractor
                                    ? thumbnail_of_file(place, data.layout.extractor->input())
                                    : std::visit(from_memory, images.pixels);
    const auto [actual, predicted] = answers_of(mistake, metrics);
    html += fmt::format(
        "<figure><img src=\"data:image/png;base64,{0}\" alt=\"{1}\" title=\"{1}\">"
        "<figcaption><b>{2} → {3}</b><br>{4}</figcaption></figure>\n",
        picture, escape(place), escape(abridged(actual, 40)), escape(abridged(predicted, 40)),
        escape(abridged(place.substr(place.rfind('/') + 1), 40)));
  }
  return html + "</div>\n";
}

// Pairs of a column's name and the row's value in it.
std::vector<std::pair<std::string, std::string>> cells_of(const Dataset& data, RowIndex row) {
  const auto number = [](auto value) { return std::isnan(value) ? "" : fmt::format("{}", value); };
  const std::size_t first_index = data.layout.first_index.value_or(1);
  std::vector<std::pair<std::string, std::string>> cells;
  if (data.id) cells.emplace_back(data.id->name, data.id->texts[row]);
  if (const auto* table = std::get_if<schuss::Table>(&data.features)) {
    for (const Column& column : table->columns) {
      if (column.has_texts()) cells.emplace_back(column.name, abridged(column.texts[row], 120));
      if (!column.numbers.empty()) cells.emplace_back(column.name, number(column.numbers[row]));
      if (cells.size() > kMostShownColumns) break;
    }
  } else if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) {
    for (std::size_t i = 0; i < std::min(dense->columns, kMostShownColumns + 1); ++i) {
      cells.emplace_back(matrix_column_name(i, first_index),
                         number(dense->values[row * dense->columns + i]));
    }
  } else if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
    std::string pairs;
    for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1] && pairs.size() <= 120;
         ++k) {
      pairs += fmt::format("{}:{} ", sparse->indices[k] + first_index, sparse->values[k]);
    }
    cells.emplace_back("features", abridged(pairs, 120));
  }
  if (cells.size() > kMostShownColumns) cells.back() = {"…", "…"};
  return cells;
}

std::string mistakes_as_rows(const Metrics& metrics, const Dataset& data) {
  Table table = {{{"row", "actual", "predicted", "loss"}}, SIZE_MAX};
  for (const Mistake& mistake : metrics.worst) {
    if (table.rows.size() > kMostListedMistakes) break;
    const auto [actual, predicted] = answers_of(mistake, metrics);
    table.rows.push_back(
        {with_commas(mistake.row + 1), actual, predicted, fmt::format("{:.3g}", mistake.loss)});
    for (const auto& [name, value] : cells_of(data, mistake.row)) {
      if (table.rows.size() == 2) table.rows.front().push_back(name);
      table.rows.back().push_back(value);
    }
  }
  return paragraph("Rows count from 1, without a header. The highest loss comes first.") +
         to_html(table);
}

}  // namespace

std::string confusion_html(const Metrics& metrics) {
  const std::vector<ClassMetrics>& classes = metrics.classes;
  if (classes.size() > kMostMatrixClasses) return commonest_confusions(metrics);
  const bool upright =
      classes.size() > 4 &&
      std::ranges::any_of(classes, [](const ClassMetrics& c) { return c.name.size() > 4; });
  std::string html = paragraph("Actual classes run down the side, and predictions along the top.") +
                     "<style>@media(max-width:600px){table.matrix{font-size:11px}"
                     "table.matrix td,table.matrix th{padding:4px 3px}}</style>\n"
                     "<div class=scroll><table class=matrix>\n<tr><td></td>";
  for (const ClassMetrics& c : classes) {
    html += fmt::format("<th{}>{}</th>",
                        upright ? " style=\"writing-mode:vertical-rl;text-align:end\"" : "",
                        escape(abridged(c.name, 24)));
  }
  for (std::int32_t actual = 0; actual < std::ssize(classes); ++actual) {
    html += fmt::format("</tr>\n<tr><th style=text-align:right>{}</th>",
                        escape(abridged(classes[actual].name, 24)));
    for (std::int32_t predicted = 0; predicted < std::ssize(classes); ++predicted) {
      const auto found = metrics.confusion.find({actual, predicted});
      html += confusion_cell(found != metrics.confusion.end() ? found->second : 0,
                             classes[actual].rows, actual == predicted);
    }
  }
  return html + "</tr>\n</table></div>\n";
}

std::string worst_mistakes_html(const Metrics& metrics, const Dataset& data) {
  const auto* images = std::get_if<Images>(&data.features);
  return images != nullptr && (data.id || !data.layout.extractor)
             ? mistakes_as_pictures(metrics, data, *images)
             : mistakes_as_rows(metrics, data);
}

}  // namespace schuss::report

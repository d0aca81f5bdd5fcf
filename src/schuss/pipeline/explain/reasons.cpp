#include "schuss/pipeline/explain/reasons.h"

#include <algorithm>
#include <cmath>

#include "schuss/metrics/scoring.h"
#include "schuss/train/trainer.h"

namespace schuss {

Reasons::Reasons(const TrainedModel& trained, const Dataset& data, const Examples& examples,
                 std::size_t count, const ExplainOptions& options, const DataCells& cell,
                 ThreadPool& pool, std::vector<std::string>& notices)
    : trained_(trained),
      explainer_(trained, examples, options, pool, notices),
      values_(trained.preprocessor, data),
      cell_(cell),
      count_(std::min(count, trained.preprocessor.columns())) {}

std::string Reasons::header() const {
  std::string line = ",baseline";
  for (std::size_t i = 1; i <= count_; ++i)
    line += fmt::format(",reason_{0},value_{0},contribution_{0}", i);
  return line + ",other_columns";
}

std::vector<std::string> Reasons::cells(std::span<const RowIndex> rows,
                                        std::span<const float> scores) {
  const std::size_t classes = trained_.preprocessor.classes().size();
  std::vector<std::string> lines(rows.size());
  explainer_.explain(rows, [&](std::size_t i, const Contributions& contributions) {
    lines[i] = cells_of(rows[i], contributions,
                        classes > 1 && explainer_.outputs().size() == classes
                            ? best_output(scores.subspan(i * classes, classes))
                            : 0);
  });
  return lines;
}

std::string Reasons::cells_of(RowIndex row, const Contributions& contributions,
                              std::size_t output) const {
  const auto amount = [&, outputs = explainer_.outputs().size()](std::size_t i) {
    return contributions.values[i * outputs + output];
  };
  std::vector<RowIndex> order = all_rows(contributions.columns.size());
  std::erase_if(order, [&](RowIndex i) { return amount(i) == 0; });
  const std::size_t named = std::min(count_, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(named), {},
                            [&](RowIndex i) { return std::pair(-std::abs(amount(i)), i); });

  const double baseline = explainer_.baseline()[output];
  std::string line = trained_.preprocessor.target_origin() != 0
                         ? fmt::format(",{}", baseline)
                         : fmt::format(",{}", static_cast<float>(baseline));
  for (const RowIndex i : std::span(order).first(named)) {
    const std::size_t column = contributions.columns[i];
    line += fmt::format(",{},{},{}", cell_(trained_.preprocessor.column(column).name),
                        cell_(values_.text(column, row)), static_cast<float>(amount(i)));
  }
  for (std::size_t i = named; i < count_; ++i) line += ",,,0";
  double rest = 0;
  for (const RowIndex i : std::span(order).subspan(named)) rest += amount(i);
  return line + fmt::format(",{}", static_cast<float>(rest));
}

}  // namespace schuss

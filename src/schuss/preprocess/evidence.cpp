#include "schuss/preprocess/evidence.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace schuss {
namespace {

constexpr std::size_t kMostIndicators = 8;  // Further classes share these.
constexpr double kStandardErrors = 3;       // By which a result must beat chance.

double dot_of(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

struct GroupSums {
  std::vector<double> counts;
  std::vector<double> sums;

  GroupSums(const RowGroups& groups, std::span<const double> response)
      : counts(groups.count), sums(groups.count) {
    for (std::size_t row = 0; row < response.size(); ++row) {
      counts[groups.of_row[row]] += 1;
      sums[groups.of_row[row]] += response[row];
    }
  }

  double mean(std::size_t group) const { return sums[group] / counts[group]; }
};

// How much the squared error falls when each row is predicted by the others of its group, together
// with one imagined row at the mean. It is 0 unless many rows share in that.
double held_out_reduction(const RowGroups& groups, std::span<const double> response) {
  const GroupSums group(groups, response);
  double total = 0;
  double squares = 0;
  for (std::size_t row = 0; row < response.size(); ++row) {
    const std::uint32_t own = groups.of_row[row];
    const double predicted = (group.sums[own] - response[row]) / group.counts[own];
    const double reduction = predicted * (2 * response[row] - predicted);
    total += reduction;
    squares += reduction * reduction;
  }
  return total > kStandardErrors * std::sqrt(squares) ? total : 0;
}

// Sums over the responses, from which a GroupOrder follows. The smoothness is 1 less half of von
// Neumann's ratio. No group weighs more than one of average size.
struct OrderSums {
  double spread = 0;
  double jumps = 0;
  std::vector<bool> differs;  // For each group, from the one before.

  void add(const RowGroups& groups, std::span<const double> response) {
    const GroupSums group(groups, response);
    const auto rows = static_cast<double>(response.size());
    const auto count = static_cast<double>(groups.count);
    const auto weight = [&](std::size_t i) { return std::min(group.counts[i], rows / count); };
    double within = dot_of(response, response);
    double weights = 0;
    double centre = 0;
    for (std::size_t i = 0; i < groups.count; ++i) {
      within -= group.sums[i] * group.mean(i);
      weights += weight(i);
      centre += weight(i) * group.mean(i);
    }
    const auto noise = [&](std::size_t i) {
      return std::max(within, 1e-9) / (rows - count) / group.counts[i];
    };
    double pair_weights = 0;
    double pair_squares = 0;
    differs.resize(groups.count);
    for (std::size_t i = 0; i < groups.count; ++i) {
      spread += weight(i) / weights * (std::pow(group.mean(i) - centre / weights, 2) - noise(i));
      if (i == 0) continue;
      const double square = std::pow(group.mean(i) - group.mean(i - 1), 2);
      const double chance = noise(i) + noise(i - 1);
      pair_weights += std::min(weight(i), weight(i - 1));
      pair_squares += std::min(weight(i), weight(i - 1)) * (square - chance);
      differs[i] = differs[i] || square > 5 * chance;
    }
    jumps += pair_squares / pair_weights / 2;
  }
};

}  // namespace

RowGroups RowGroups::by_value(std::span<const double> values) {
  std::vector<double> distinct(values.begin(), values.end());
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  RowGroups groups = {.count = distinct.size()};
  for (const double value : values)
    groups.of_row.push_back(std::ranges::lower_bound(distinct, value) - distinct.begin());
  return groups;
}

RowGroups RowGroups::by_text(const Texts& texts, std::span<const RowIndex> rows) {
  std::unordered_map<std::string_view, std::uint32_t> places;
  RowGroups groups;
  for (const RowIndex row : rows)
    groups.of_row.push_back(places.try_emplace(texts[row], places.size()).first->second);
  groups.count = places.size();
  return groups;
}

void standardise_sample(std::span<double> values) {
  const auto first = std::ranges::find_if(values, [](double x) { return std::isfinite(x); });
  const double origin = first != values.end() ? *first : 0;  // So that a constant becomes just 0.
  double count = 0;
  double sum = 0;
  for (double& value : values) {
    value -= origin;
    if (!std::isfinite(value)) continue;
    count += 1;
    sum += value;
  }
  for (double& value : values) value = std::isfinite(value) ? value - sum / count : 0;
  const double deviation = std::sqrt(dot_of(values, values) / static_cast<double>(values.size()));
  for (double& value : values) value = deviation > 0 ? value / deviation : 0;
}

Evidence::Evidence(std::vector<std::vector<double>> responses) : responses_(std::move(responses)) {
  for (std::vector<double>& response : responses_) standardise_sample(response);
}

Evidence Evidence::of_labels(const Examples& answers, std::span<const RowIndex> rows) {
  std::vector<std::vector<double>> responses;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (answers.classes.empty() && answers.targets.empty()) break;
    const std::size_t last = answers.classes.empty()
                                 ? std::min<std::size_t>(answers.target_count, kMostIndicators) - 1
                                 : answers.classes[rows[i]] % kMostIndicators;
    while (responses.size() <= last) responses.emplace_back(rows.size());
    if (!answers.classes.empty()) responses[last][i] = 1;
    for (std::size_t t = 0; answers.classes.empty() && t <= last; ++t)
      responses[t][i] = answers.target(rows[i], t);
  }
  if (responses.size() == 2 && !answers.classes.empty())
    responses.pop_back();  // It mirrors the first.
  return Evidence(std::move(responses));
}

bool Evidence::follows_line(std::span<const double> x) const {
  const auto rows = static_cast<double>(x.size());
  // Student's t has wider tails on few rows, and several responses give noise several tries.
  const double least = (10 + 2 * std::log(responses_.size())) * (1 + 10 / rows);
  return std::ranges::any_of(responses_, [&](const std::vector<double>& response) {
    const double explained = std::pow(dot_of(x, response), 2) / rows;
    const double rest = std::max(dot_of(response, response) - explained, 1e-20);
    return explained * (rows - 2) > least * rest;
  });
}

bool Evidence::follows_curve(std::span<const double> x) const {
  if (follows_line(x)) return true;
  const RowGroups ranks = RowGroups::by_value(x);
  for (std::size_t count = 2; 3 * count <= ranks.count; count *= 2) {
    RowGroups runs = {ranks.of_row, count};
    for (std::uint32_t& group : runs.of_row) group = group * count / ranks.count;
    if (held_out_share(runs) > 0) return true;
  }
  return false;
}

double Evidence::held_out_share(const RowGroups& groups) const {
  double reduction = 0;
  double total = 0;
  for (const std::vector<double>& response : responses_) {
    reduction += held_out_reduction(groups, response);
    total += dot_of(response, response);
  }
  return reduction > 0 ? reduction / total : 0;
}

std::optional<GroupOrder> Evidence::order_of(const RowGroups& groups) const {
  OrderSums sums;
  for (const std::vector<double>& response : responses_) {
    if (groups.count > 1 && held_out_reduction(groups, response) > 0) sums.add(groups, response);
  }
  if (sums.spread <= 0) return std::nullopt;
  return GroupOrder{
      1 - sums.jumps / sums.spread,
      static_cast<double>(std::count(sums.differs.begin(), sums.differs.end(), true)) /
          static_cast<double>(groups.count - 1)};
}

void Evidence::remove_line(std::span<const double> x) {
  for (std::vector<double>& response : responses_) {
    const double slope = dot_of(x, response) / static_cast<double>(x.size());
    for (std::size_t row = 0; row < x.size(); ++row) response[row] -= slope * x[row];
  }
}

void Evidence::remove_groups(const RowGroups& groups) {
  for (std::vector<double>& response : responses_) {
    const GroupSums group(groups, response);
    for (std::size_t row = 0; row < response.size(); ++row)
      response[row] -= group.mean(groups.of_row[row]);
  }
}

}  // namespace schuss

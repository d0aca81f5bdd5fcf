#include "schuss/models/kmeans/seeding.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "schuss/models/kmeans/centres.h"
#include "schuss/optim/sample.h"

namespace schuss::kmeans {
namespace {

// Seeding passes over its sample once for each centre, so the sample follows a budget of work.
std::size_t seeding_sample_size(std::size_t count, double non_zeros) {
  constexpr double kBudget = 1e8;
  const double affordable = kBudget / static_cast<double>(count) / (non_zeros + 64);
  return std::max(static_cast<std::size_t>(std::min(affordable, 20'000.0)), 4 * count);
}

std::size_t draw_by_share(std::span<const double> running_sums, Random& random) {
  const double point = random.uniform() * running_sums.back();
  const auto found = std::upper_bound(running_sums.begin(), running_sums.end() - 1, point);
  return found - running_sums.begin();
}

// The centres that no row has as its nearest. `nearest` is complete only if there are any: most
// runs use all their centres within the first few thousand rows.
std::vector<std::size_t> find_unused(Centres& centres, std::size_t count, const Examples& examples,
                                     std::span<const RowIndex> rows, std::span<Nearest> nearest) {
  constexpr std::size_t kRun = 1024;
  std::vector<bool> used(count);
  std::size_t missing = count;
  for (std::size_t first = 0; first < rows.size() && missing > 0; first += kRun) {
    const std::size_t size = std::min(kRun, rows.size() - first);
    centres.find_nearest(rows.subspan(first, size), nearest.subspan(first, size));
    for (std::size_t i = first; i < first + size; ++i) {
      if (examples.weight(rows[i]) == 0) {
        nearest[i].value = 0;
      } else if (!used[nearest[i].place]) {
        used[nearest[i].place] = true;
        --missing;
      }
    }
  }
  std::vector<std::size_t> unused;
  for (std::size_t c = 0; c < count; ++c) {
    if (!used[c]) unused.push_back(c);
  }
  return unused;
}

// Uneven weights call for a larger sample, up to all the rows, so that it misses no heavy one.
std::vector<RowIndex> seeding_sample(const Examples& examples, std::span<const RowIndex> rows,
                                     std::size_t size, Random& random) {
  const double wanted = static_cast<double>(size) * design_effect(examples, rows);
  return sample_of(rows, static_cast<std::size_t>(std::round(wanted)), random);
}

void seed_greedily(std::span<float> centres, std::size_t count, const Examples& examples,
                   std::span<const RowIndex> sample, Random& random, ThreadPool& pool) {
  const RowReader reader(examples);
  const std::size_t features = reader.columns();
  const std::size_t size = sample.size();
  const auto trials = static_cast<std::size_t>(2 + std::log(count));

  Centres candidates(reader, trials, pool);
  Buffer<float> points(trials * features);
  std::vector<float> nearest(size, std::numeric_limits<float>::max());
  std::vector<float> with_candidate(trials * size);  // What `nearest` would become.
  std::vector<double> running_sums(size);
  for (std::size_t c = 0; c < count; ++c) {
    double sum = 0;
    for (std::size_t i = 0; i < size; ++i) {
      running_sums[i] = sum += double{nearest[i]} * examples.weight(sample[i]);
    }
    for (std::size_t t = 0; t < trials; ++t) {
      reader.read_dense(sample[draw_by_share(running_sums, random)], &points[t * features]);
    }
    candidates.set(points.data());
    candidates.measure(sample, [&](std::size_t first, std::span<const float> distances) {
      for (std::size_t i = 0, run = distances.size() / trials; i < run; ++i) {
        for (std::size_t t = 0; t < trials; ++t) {
          with_candidate[(first + i) * trials + t] =
              std::min(nearest[first + i], distances[i * trials + t]);
        }
      }
    });
    std::vector<double> inertia(trials);
    for (std::size_t i = 0; i < size; ++i) {
      const double weight = examples.weight(sample[i]);
      for (std::size_t t = 0; t < trials; ++t)
        inertia[t] += weight * with_candidate[i * trials + t];
    }
    const std::size_t best = std::min_element(inertia.begin(), inertia.end()) - inertia.begin();
    std::copy_n(&points[best * features], features, &centres[c * features]);
    for (std::size_t i = 0; i < size; ++i) nearest[i] = with_candidate[i * trials + best];
  }
}

}  // namespace

void seed_centres(std::span<float> centres, std::size_t count, const Examples& examples,
                  std::span<const RowIndex> rows, const Seeding& seeding, std::uint64_t seed,
                  ThreadPool& pool) {
  const RowReader reader(examples);
  const std::size_t size = std::max<std::size_t>(
      seeding.sample_size.value_or(seeding_sample_size(count, reader.profile().non_zeros)), count);
  Random random(seed, Purpose::kInitialWeights);
  const auto draw = [&](std::span<float> into) {
    const std::vector<RowIndex> sample = seeding_sample(examples, rows, size, random);
    if (!seeding.random) return seed_greedily(into, count, examples, sample, random, pool);
    for (std::size_t c = 0; c < count; ++c)
      reader.read_dense(sample[c], &into[c * reader.columns()]);
  };
  draw(centres);
  if (seeding.starts == 1) return;

  const std::vector<RowIndex> judged = seeding_sample(examples, rows, size, random);
  Centres distances(reader, count, pool);
  std::vector<Nearest> nearest(judged.size());
  const auto inertia = [&](std::span<const float> of) {
    distances.set(of.data());
    distances.find_nearest(judged, nearest);
    double sum = 0;
    for (std::size_t i = 0; i < judged.size(); ++i)
      sum += double{examples.weight(judged[i])} * nearest[i].value;
    return sum;
  };
  double least = inertia(centres);
  Buffer<float> other(centres.size());
  for (std::uint64_t start = 1; start < seeding.starts; ++start) {
    draw(other);
    const double own = inertia(other);
    if (own < least) std::ranges::copy(other, centres.begin());
    least = std::min(least, own);
  }
}

void fill_empty_clusters(std::span<float> centres, std::size_t count, const Examples& examples,
                         std::span<const RowIndex> rows, ThreadPool& pool) {
  // A moved centre can take all the rows of another, so this may take a few rounds.
  constexpr int kMostRounds = 16;
  const RowReader reader(examples);
  const std::size_t features = reader.columns();
  Centres all(reader, count, pool);
  Centres moved(reader, 1, pool);
  Buffer<Nearest> nearest(rows.size());
  for (int round = 0; round < kMostRounds; ++round) {
    all.set(centres.data());
    const std::vector<std::size_t> unused = find_unused(all, count, examples, rows, nearest);
    if (unused.empty()) return;
    for (const std::size_t c : unused) {
      Nearest* worst = std::max_element(nearest.begin(), nearest.end(),
                                        [](auto a, auto b) { return a.value < b.value; });
      if (worst->value == 0) break;
      worst->value = 0;
      reader.read_dense(rows[worst - nearest.begin()], &centres[c * features]);
      moved.set(&centres[c * features]);
      moved.measure(rows, [&](std::size_t first, std::span<const float> distances) {
        for (std::size_t i = 0; i < distances.size(); ++i) {
          nearest[first + i].value = std::min(nearest[first + i].value, distances[i]);
        }
      });
    }
  }
}

}  // namespace schuss::kmeans

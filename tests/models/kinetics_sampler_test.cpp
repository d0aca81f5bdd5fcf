// The path sampler against the master equation, solved on every state that a small network has.
#include <cmath>
#include <map>
#include <numeric>

#include "schuss/kinetics/files.h"
#include "schuss/kinetics/filter/likelihood.h"
#include "schuss/kinetics/fit/uncertain_starts.h"
#include "schuss/kinetics/paths/chains.h"
#include "schuss/kinetics/paths/first_path.h"
#include "support/testing.h"

namespace schuss::kinetics {
namespace {

using Counts = std::vector<double>;

// Forward probabilities by uniformisation, with counts above `cap` cut off.
class MasterEquation {
 public:
  MasterEquation(const Network& network, const Counts& start, double cap) : network_(network) {
    place_of(start);
    for (std::size_t from = 0; from < states_.size(); ++from) {
      for (const Reaction& reaction : network.reactions) {
        Counts next = states_[from];
        const auto lacking = [&](const Term& term) { return next[term.species] < term.count; };
        if (std::ranges::any_of(reaction.reactants, lacking)) continue;
        for (const Term& term : reaction.changes) next[term.species] += term.count;
        jumps_.push_back({from, std::ranges::max(next) > cap ? kLost : place_of(next), &reaction});
      }
    }
  }

  // `prior` weighs each state at the first time.
  double log_likelihood(Counts values, const Trajectory& trajectory,
                        const std::function<double(const Counts&)>& prior) {
    Counts leaving(states_.size());
    for (Jump& jump : jumps_) {
      std::ranges::copy(states_[jump.from], values.begin());
      leaving[jump.from] += jump.rate = jump.reaction->rate(values.data());
    }
    Counts p;
    for (const Counts& state : states_) p.push_back(prior(state));
    for (std::size_t i = 1; i < trajectory.observations.size(); ++i) {
      const double time = trajectory.observations[i].time;
      const Counts& seen = trajectory.observations[i].counts;
      p = propagate(p, std::ranges::max(leaving), time - trajectory.observations[i - 1].time);
      for (std::size_t k = 0; k < p.size(); ++k) {
        for (std::size_t s = 0; s < network_.species; ++s) {
          if (is_seen(seen[s]) && seen[s] != states_[k][s]) p[k] = 0;
        }
      }
    }
    return std::log(std::accumulate(p.begin(), p.end(), 0.0));
  }

 private:
  static constexpr std::size_t kLost = -1;
  struct Jump {
    std::size_t from;
    std::size_t to;
    const Reaction* reaction;
    double rate = 0;
  };

  std::size_t place_of(const Counts& state) {
    const auto [entry, is_new] = places_.try_emplace(state, states_.size());
    if (is_new) states_.push_back(state);
    return entry->second;
  }

  Counts propagate(Counts p, double clock, double time) const {
    Counts sum(p.size());
    double weight = std::exp(-clock * time);
    for (double n = 1; n < clock * time || weight > 1e-15; weight *= clock * time / n++) {
      Counts next = p;
      for (std::size_t k = 0; k < p.size(); ++k) sum[k] += weight * p[k];
      for (const Jump& jump : jumps_) {
        const double flow = p[jump.from] * jump.rate / clock;
        next[jump.from] -= flow;
        if (jump.to != kLost) next[jump.to] += flow;
      }
      p = next;
    }
    return sum;
  }

  const Network& network_;
  std::vector<Counts> states_;
  std::map<Counts, std::size_t> places_;
  std::vector<Jump> jumps_;
};

struct SamplerCase {
  std::string name;
  std::string network;
  std::string data;
  double cap;
  bool first_is_uncertain = false;  // The starting count of the first species.
};

const SamplerCase kSamplerCases[] = {
    {"NoNullVector", "S + I -> 2 I; b*S*I \n I -> R; a*I \n a = 1; b = 0.2",
     "time,S,I,R\n0,10,2,0\n0.5,7,4,1\n1.7,2,4,6\n4,1,0,11", 12},
    {"ImmigrationAndDeath", "-> X; b \n X -> ; d*X \n b = 6; d = 0.8",
     "time,X\n0,2\n1,9\n1.2,7\n4,0\n5,4", 35},
    {"NullVectorOfMixedSign",
     "A -> B; p*A \n B -> C; q*B \n A -> C; r*A \n p = 0.5; q = 1.5; r = 0.2",
     "time,A,B,C\n0,10,0,0\n1,5,1,4\n2,3,0,7\n4,0,1,9", 10},
    {"CatalystMadeFirst",
     "-> E; m \n E -> ; d*E \n E + S -> E + P; k*E*S \n m = 0.5; d = 2; k = 0.7",
     "time,E,S,P\n0,0,6,0\n1,0,3,3\n2,0,3,3\n3,0,2,4", 8},
    {"HillLaw", "-> X; v/(1 + (X/K)^n) \n X -> ; d*X \n v = 9; K = 3; n = 2; d = 0.9",
     "time,X\n0,0\n1,5\n1.5,2\n3,6\n3.5,4", 25},
    {"MichaelisMenten", "S -> P; V*S/(K + S) \n P -> S; r*P \n V = 5; K = 2; r = 0.3",
     "time,S,P\n0,9,0\n1,5,4\n2,1,8\n3,3,6", 9},
    {"HiddenPromoter",
     "Off -> On; a*Off \n On -> Off; b*On \n On -> On + M; s*On \n M -> ; d*M \n"
     "Off = 1; On = 0; a = 0.7; b = 1; s = 6; d = 0.8",
     "time,M\n0,0\n1,3\n2,1\n3,1\n3.5,4\n5,2", 22},
    {"HiddenDimer",
     "2 P -> D; a*P*(P - 1) \n D -> 2 P; b*D \n P -> ; d*P \n D = 2; a = 0.2; b = 1; d = 0.4",
     "time,P\n0,7\n0.3,4\n0.6,6\n0.9,4\n1.2,2\n1.5,3\n1.8,1", 12},
    {"OnlyRemovalsSeen", "S + I -> 2 I; b*S*I \n I -> R; a*I \n S = 11; I = 1; a = 1; b = 0.2",
     "time,R\n0,0\n1,1\n2,4\n3,4\n4,7", 12},
    {"HiddenStage",
     "S + I -> 2 I; b*S*I \n I -> B; i*I \n B -> ; r*B \n S = 8; I = 1; b = 0.4; i = 2; r = 0.8",
     "time,B\n0,0\n1,2\n2,3\n3,1\n5,1\n9,0", 9},
    {"MissingCells", "A -> B; p*A \n B -> A; q*B \n B -> ; d*B \n p = 1; q = 0.6; d = 0.5",
     "time,A,B\n0,9,1\n0.5,,4\n1,4,\n2,2,3\n2.5,3,\n4,,1", 10},
    {"UncertainStart", "A -> B; p*A \n B -> ; d*B \n A = 5; B = 0; p = 0.6; d = 0.9",
     "time,B\n0,0\n0.5,2\n1,3\n2,1", 24, true},
};

class PathSampler : public testing::TestWithParam<SamplerCase> {};

TEST_P(PathSampler, MatchesTheMasterEquation) {
  const SamplerCase& given = GetParam();
  ThreadPool pool(1);
  const TemporaryFolder folder;
  const Network network = network_from_text("network", given.network);
  const Observations data = read_observations(folder.write("d.csv", given.data), network, {}, pool);
  const Trajectory& trajectory = data.trajectories[0];
  const Parameters parameters(network, network.rate_parameters);
  const Problem problem(parameters, data,
                        std::vector<std::size_t>(given.first_is_uncertain ? 1 : 0));
  const VectorXd weights = problem.parameters.given();

  Counts top = trajectory.start;
  if (given.first_is_uncertain) top[0] = given.cap;
  MasterEquation master(network, top, given.cap);
  const auto prior = [&](const Counts& state) {
    if (!given.first_is_uncertain) return state == top ? 1.0 : 0.0;
    return state[1] == top[1] ? std::pow(6.0 / 7, state[0]) / 7 : 0;
  };
  const auto exact = [&](Index i, double step) {
    VectorXd at = weights;
    at[i] += step;
    return master.log_likelihood(problem.parameters.values_at(at), trajectory, prior);
  };

  constexpr int kBatches = 30;
  Chains chains(problem, first_paths(problem), 1, 0, pool);
  chains.use_controls();
  chains.run(weights, 300);
  std::vector<Sample::Chain> batches(kBatches);
  for (Sample::Chain& batch : batches) batch = chains.run(weights, 400).mean;
  const auto expect_near = [&](const auto& measure, double truth, double most_error) {
    double sum = 0;
    double squares = 0;
    for (const Sample::Chain& batch : batches) {
      sum += measure(batch);
      squares += measure(batch) * measure(batch);
    }
    const double error = std::sqrt((squares - sum * sum / kBatches) / (kBatches * (kBatches - 1)));
    EXPECT_NEAR(sum / kBatches, truth, 4 * error + 1e-4);
    EXPECT_LT(error, most_error);
  };
  constexpr double kStep = 1e-3;
  const double middle = exact(0, 0);
  Likelihood likelihood(parameters, data, 1, pool);
  likelihood.starts = draw_uncertain_starts(problem, likelihood.new_random());
  const Measured filtered = likelihood.measure(weights, 0.03, 2e8).log_likelihood;
  EXPECT_NEAR(filtered.value, middle, 4 * filtered.error + 0.03);
  EXPECT_LT(filtered.error, 0.1);
  for (Index i = 0; i < weights.size(); ++i) {
    SCOPED_TRACE(network.names[problem.parameters.slots()[i]]);
    const double up = exact(i, kStep);
    const double down = exact(i, -kStep);
    expect_near([&](const auto& batch) { return batch.score[i]; }, (up - down) / (2 * kStep), 0.1);
    expect_near([&](const auto& batch) { return batch.information(i, i); },
                (2 * middle - up - down) / (kStep * kStep), 0.3);
  }
}

INSTANTIATE_TEST_SUITE_P(On, PathSampler, testing::ValuesIn(kSamplerCases),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace schuss::kinetics

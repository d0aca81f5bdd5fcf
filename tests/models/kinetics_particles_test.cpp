// Blocks of particles, against formulas' own values and closed forms.
#include <cmath>

#include "schuss/kinetics/files.h"
#include "schuss/kinetics/filter/particle_model.h"
#include "support/testing.h"

namespace schuss::kinetics {

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(ParticleBlocks);

TEST_P(ParticleBlocks, WorkOutFormulasAsTheirTreesDo) {
  for (const std::string formula :
       {"A^3 - A^2*k + B^4/7", "(A/5)^k / (1 + (A/5)^k)",
        "exp(0 - A*k) + ln(B + 1) + sin(9*A + time)", "min(A, B) + max(A, 2*k) + floor(A/3)",
        "piecewise(A, A < B, 1, A == B, sqrt(B))", "(A - 9)^5"}) {
    const Network network =
        network_from_text("network", "A -> B; k*A\nk = 1.7\ny ~ normal(" + formula + ", 2)");
    const Parameters parameters(network, network.rate_parameters);
    const ParticleModel model(parameters, true);
    ParticleBlock block(model);
    block.fill(parameters.slots()[0], std::log(1.7));
    for (std::size_t i = 0; i < kBlockParticles; ++i) {
      block.row(0)[i] = static_cast<double>(i);
      block.row(1)[i] = static_cast<double>(i * i % 11);
    }
    const ParticleBlock::Weighed weighed = block.weigh(0, 3, 0.4);
    const Distribution& view = network.views[0].distribution;
    for (std::size_t i = 0; i < kBlockParticles; ++i) {
      const auto density_at = [&](double step) {
        const double values[] = {block.row(0)[i], block.row(1)[i], 1.7 * std::exp(step), 0.4};
        return view.log_density(3)(values);
      };
      const double slope = (density_at(1e-6) - density_at(-1e-6)) / 2e-6;
      const double size = 1 + std::abs(density_at(0));
      EXPECT_NEAR(weighed.log_densities[i], density_at(0), 1e-9 * size) << formula << " at " << i;
      EXPECT_NEAR(block.row(model.score_rows()[0])[i], slope, 1e-6 * size)
          << formula << " at " << i;
    }
  }
}

// Survivors are binomial. The score has the mean 0, and its covariance with them is the derivative
// of their mean. All that holds under a tilt too, if paths count by their likelihood ratios.
TEST_P(ParticleBlocks, KeepTheMeansOfADecayWhenTheyLeapOrAreTilted) {
  constexpr int kBlocks = 400;
  const Network network = network_from_text("network", "A -> ; k*A\nk = 1");
  const Parameters parameters(network, network.rate_parameters);
  const ParticleModel model(parameters, true);
  ParticleBlock block(model);
  Random random(1, Purpose::kSampling);
  block.seed(random);
  for (const auto& [start, tolerance, tilt] : {std::tuple{20.0, 0.0, 0.0},
                                               {20.0, 0.0, -0.2},
                                               {3000.0, 0.03, 0.0},
                                               {3000.0, 0.03, 0.015}}) {
    const double mean = start * std::exp(-1);
    const double deviation = std::sqrt(mean * (1 - std::exp(-1)));
    block.tilt(VectorXd::Constant(1, tilt), false);
    Eigen::Vector4d sums = Eigen::Vector4d::Zero();
    kernels::Advanced tally;
    for (int b = 0; b < kBlocks; ++b) {
      block.fill(0, start);
      block.fill(model.score_rows()[0], 0);
      std::fill_n(block.log_ratios(), kBlockParticles, 0);
      std::fill_n(block.alive(), kBlockParticles, 1);
      block.advance({0, 1}, tolerance, 1'000'000, tally);
      for (std::size_t i = 0; i < kBlockParticles; ++i) {
        const double z = (block.row(0)[i] - mean) / deviation;
        const double score = block.row(model.score_rows()[0])[i] * deviation / mean;
        sums += std::exp(block.log_ratios()[i]) * Eigen::Vector4d(1, z, z * z, z * score);
      }
    }
    const Eigen::Vector4d means = sums / (kBlocks * kBlockParticles);
    EXPECT_LT((means - Eigen::Vector4d(1, 0, 1, -1)).cwiseAbs().maxCoeff(), 0.1) << means;
    EXPECT_EQ(tally.leaped > tally.exact, tolerance > 0);
  }
}

}  // namespace schuss::kinetics

#include "schuss/kinetics/filter/particle_model.h"

#include <bit>

#include "schuss/kinetics/network/hazards.h"

namespace schuss::kinetics {
namespace {

// How far a count can move before the rates that depend on it change about twofold.
class Size {
 public:
  Size(const Network& network, std::size_t species) : network_(network), species_(species) {}

  void heed_count() { has_count_ = true; }

  void heed(const Expression& factor) {
    if (!factor.uses(species_)) return;
    const std::span<const Expression> x = factor.arguments();
    switch (factor.op()) {
      case Op::kLess:
      case Op::kEqual:
        return heed_distance(x[0] - x[1], x[0] - x[1]);
      case Op::kMin:
        heed_distance(x[0] - x[1], x[0] - x[1]);
        [[fallthrough]];
      case Op::kMultiply:
      case Op::kDivide:
      case Op::kIf:
        for (const Expression& part : x) heed(part);
        return;
      case Op::kExp:
      case Op::kSin:
      case Op::kFloor:
        return heed_distance(1, x[0]);
      case Op::kSymbol:
        return heed_count();
      default:
        if (factor.op() == Op::kSubtract && x[0].is(0)) return heed(x[1]);
        heed_distance(factor, factor);
    }
  }

  // Nothing if no rate depends on the count.
  std::optional<Expression> formula() const {
    std::vector<Expression> all = distances_;
    if (has_count_) all.push_back(Expression::symbol(species_));
    return all.empty() ? std::nullopt : std::optional(call("min", all));
  }

 private:
  // The change in the count that moves `moving` by `distance`.
  void heed_distance(const Expression& distance, const Expression& moving) {
    constexpr std::size_t kMostDistances = 16;
    const Expression slope = moving.derivative(species_);
    const bool has_room = distances_.size() < kMostDistances;
    if (!has_room || slope.is(0) || network_.uses_counts(slope)) heed_count();
    if (has_room && !slope.is(0)) distances_.push_back(call("abs", {distance / slope}));
  }

  const Network& network_;
  std::size_t species_;
  bool has_count_ = false;
  std::vector<Expression> distances_;
};

Expression whole_hazard(const Hazards& hazards, std::size_t r, const Expression& factor) {
  Expression hazard = factor * hazards.formula(r);
  const kernels::MassAction& law = hazards.mass_action()[r];
  for (int i = 0; i < law.order; ++i) {
    hazard = hazard * (Expression::symbol(law.species[i]) - law.less[i]);
  }
  return hazard;
}

}  // namespace

ParticleModel::ParticleModel(const Parameters& parameters, bool scored)
    : time_row_(static_cast<std::uint32_t>(parameters.network().time_slot())),
      seen_row_(time_row_ + 1),
      ratio_row_(seen_row_ + 1),
      compiler_(parameters.network().species,
                tilt_row(parameters.network().reactions.size(), kFactor)) {
  for (Index i = 0; scored && i < parameters.size(); ++i) {
    score_rows_.push_back(compiler_.add_row());
  }
  add_reactions(parameters);
  for (const View& view : parameters.network().views) add_view(parameters, view);
}

void ParticleModel::add_reactions(const Parameters& parameters) {
  const Network& network = parameters.network();
  const Hazards hazards(network);
  std::vector<Size> sizes;
  sizes.reserve(network.species);
  for (std::size_t s = 0; s < network.species; ++s) sizes.emplace_back(network, s);
  links_.resize(hazards.size());
  for (std::size_t r = 0; r < hazards.size(); ++r) {
    const auto compile = [&](const Expression& formula) {
      return compiler_.compile(formula, setup_, rate_code_);
    };
    const Expression factor = Expression::symbol(tilt_row(r, kFactor));
    const Expression hazard = parameters.of_weights(whole_hazard(hazards, r, factor));
    for (std::size_t i = 0; i < score_rows_.size(); ++i) {
      const Expression slope = hazard.log_derivative(parameters.slots()[i]);
      if (!slope.is(0)) {
        links_[r].push_back({compile(slope), compile(slope * (1 / factor)), score_rows_[i]});
      }
    }
    links_[r].push_back({tilt_row(r, kMinusLog), tilt_row(r, kInverseLessOne), ratio_row_});
    links_[r].push_back({compile(1), compile(0), tilt_row(r, kFirings)});
    links_[r].push_back({compile(0), compile(-1), tilt_row(r, kExpected)});
    reactions_.push_back({compile(hazard)});
    const Reaction& reaction = network.reactions[r];
    for (const Term& term : reaction.reactants) sizes[term.species].heed_count();
    for (const std::size_t s : hazards.inputs(r)) {
      hazards.is_mass_action(r) ? sizes[s].heed_count()
                                : sizes[s].heed(parameters.of_weights(reaction.rate));
    }
  }
  std::vector<std::uint32_t> inputs(network.species, kernels::Kinetics::kNoInput);
  for (std::size_t s = 0; s < network.species; ++s) {
    if (const std::optional<Expression> size = sizes[s].formula()) {
      inputs[s] = static_cast<std::uint32_t>(sizes_.size());
      sizes_.push_back(compiler_.compile(*size, setup_, size_code_));
    }
  }
  changes_.resize(hazards.size());
  for (std::size_t r = 0; r < hazards.size(); ++r) {
    for (const auto& [s, count] : network.reactions[r].changes) {
      changes_[r].push_back({static_cast<std::uint32_t>(s), inputs[s], static_cast<double>(count)});
    }
    reactions_[r].changes = changes_[r];
  }
}

void ParticleModel::add_view(const Parameters& parameters, const View& view) {
  CompiledView& compiled = views_.emplace_back();
  compiler_.forget();
  const auto compile = [&](const Expression& formula) {
    return compiler_.compile(formula, compiled.code, compiled.code);
  };
  const Expression density =
      parameters.of_weights(view.distribution.log_density(Expression::symbol(seen_row_)));
  compiled.log_density = compile(density);
  compiled.centre = compile(parameters.of_weights(view.distribution.centre()));
  for (std::size_t i = 0; i < score_rows_.size(); ++i) {
    const Expression slope = density.derivative(parameters.slots()[i]);
    if (!slope.is(0)) compiled.scores.emplace_back(compile(slope), score_rows_[i]);
  }
}

bool has_path_score(const Network& network, std::size_t slot) {
  const auto steps = [&](const Expression& formula) { return formula.steps_with(slot); };
  const auto view_steps = [&](const View& view) {
    const Distribution& distribution = view.distribution;
    // The number of trials is rounded.
    return std::ranges::any_of(distribution.arguments, steps) ||
           (distribution.family == Distribution::Family::kBinomial &&
            distribution.arguments[0].uses(slot));
  };
  return !network.affects_start(slot) && std::ranges::none_of(network.views, view_steps) &&
         std::ranges::none_of(network.reactions, steps, &Reaction::rate);
}

ParticleBlock::ParticleBlock(const ParticleModel& model)
    : model_(model),
      reactions_(model.reactions_),
      kinetics_{reactions_, model.rate_code_, model.sizes_, model.size_code_},
      rows_(model.compiler_.rows() * kBlockParticles),
      scratch_((kinetics_.scratch_rows() + 1) * kBlockParticles) {
  for (const auto& [bits, number] : model.compiler_.constants()) {
    fill(number, std::bit_cast<double>(bits));
  }
  tilt(VectorXd::Zero(std::ssize(reactions_)), false);
}

void ParticleBlock::tilt(const VectorXd& logs, bool counted) {
  for (std::size_t r = 0; r < reactions_.size(); ++r) {
    const double log = logs[static_cast<Index>(r)];
    fill(model_.tilt_row(r, ParticleModel::kFactor), std::exp(log));
    fill(model_.tilt_row(r, ParticleModel::kMinusLog), -log);
    fill(model_.tilt_row(r, ParticleModel::kInverseLessOne), std::expm1(-log));
    const std::size_t unused = counted ? 0 : log != 0 ? 2 : 3;
    reactions_[r].links = std::span(model_.links_[r]).first(model_.links_[r].size() - unused);
  }
}

void ParticleBlock::seed(Random& random) {
  for (auto& words : generators_.words) {
    for (std::uint32_t& word : words) word = random.bits();
  }
}

void ParticleBlock::advance(Window window, double tolerance, std::uint64_t most_steps,
                            kernels::Advanced& tally) {
  fill(model_.time_row_, window.midpoint());
  kernels::evaluate(model_.setup_, rows_.data());
  kernels::advance_particles(kinetics_, {window.to - window.from, tolerance, most_steps},
                             rows_.data(), alive(), alive() + kBlockParticles, generators_, tally);
}

void ParticleBlock::perturb(std::size_t number, double deviation) {
  double* normals = alive() + kBlockParticles;
  kernels::draw_normals(generators_, normals);
  for (std::size_t i = 0; i < kBlockParticles; ++i) row(number)[i] += deviation * normals[i];
}

ParticleBlock::Weighed ParticleBlock::weigh(std::size_t view, double value, double time) {
  const ParticleModel::CompiledView& compiled = model_.views_[view];
  fill(model_.time_row_, time);
  fill(model_.seen_row_, value);
  kernels::evaluate(compiled.code, rows_.data());
  for (const auto& [slope, score] : compiled.scores) {
    for (std::size_t i = 0; i < kBlockParticles; ++i) row(score)[i] += row(slope)[i];
  }
  return {row(compiled.log_density), row(compiled.centre)};
}

}  // namespace schuss::kinetics

#include "schuss/models/ensemble/attribution.h"

#include <algorithm>
#include <numeric>

#include "schuss/kernels/activations.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/differences.h"
#include "schuss/kernels/multiply.h"
#include "schuss/train/trainer.h"

namespace schuss::ensemble {
namespace {

// With two classes, a member has just the second's score.
Buffer<float> margin_weights(const Ensemble& model, const Member& member, const float* weights) {
  const auto [units, scores, weight, bias] = member.layers.back();
  const float share =
      weights[model.shared().calibration] / static_cast<float>(model.voters().size());
  const float* const last = weights + weight;
  Buffer<float> margins(model.outputs() * units);
  for (std::size_t i = units; i < margins.size(); ++i) {
    margins[i] = share * (scores == 1 ? last[i - units] : last[i] - last[i % units]);
  }
  return margins;
}

}  // namespace

Attribution::Attribution(const Ensemble& model, std::span<const float> weights,
                         const Examples& references, std::size_t most_questions)
    : embedding_(model.embedding()),
      weights_(weights.data()),
      width_(model.voters().front().layers.back().inputs),
      rows_(all_rows(references.rows())),
      found_(embedding_, std::max(most_questions, rows_.size())),
      trace_(trace_for(most_questions)),
      hidden_(std::max(most_questions, rows_.size()) * width_),
      slopes_(most_questions * std::max(stride(0), width_)),
      parts_(most_questions * stride(0)) {
  embedding_.find(references, rows_, found_);
  voters_.reserve(model.voters().size());
  for (const Member& member : model.voters()) {
    Voter& voter = voters_.emplace_back(Voter{member, member.table(embedding_, weights_)});
    for (std::size_t i = 0; i < Member::kHidden; ++i) {
      const auto [in, out, weight, bias] = member.layers[i];
      voter.transposed[i] = Buffer<float>(out * stride(i));
      kernels::transpose(in, out, weights_ + weight, out, voter.transposed[i].data(), stride(i));
    }
    voter.margins = margin_weights(model, member, weights_);
    voter.references = trace_for(rows_.size());
    forward(voter, references, voter.references);
  }
}

Attribution::Trace Attribution::trace_for(std::size_t rows) const {
  Trace trace;
  for (std::size_t i = 0; i < trace.size(); ++i) trace[i] = Buffer<float>(rows * stride(i));
  return trace;
}

void Attribution::forward(const Voter& voter, const Examples& examples, Trace& trace) {
  embedding_.look_up(examples, rows_, found_, voter.table.data(), trace[0].data());
  for (std::size_t i = 0; i < Member::kHidden; ++i) {
    const auto [in, out, weight, bias] = voter.member.layers[i];
    if (i > 0) {
      kernels::activate({kernels::Activation::kRelu}, trace[i].data(), hidden_.data(),
                        rows_.size() * in);
    }
    kernels::multiply({rows_.size(),
                       out,
                       in,
                       {(i > 0 ? hidden_ : trace[0]).data(), stride(i)},
                       {weights_ + weight, out},
                       {trace[i + 1].data(), out},
                       false,
                       weights_ + bias});
  }
}

// Backpropagation, in which a ReLU's slope is its secant from the reference.
void Attribution::add_parts(const Voter& voter, std::span<const Question> questions) {
  for (std::size_t layer = Member::kHidden; layer > 0; --layer) {
    for (std::size_t i = 0; i < questions.size(); ++i) {
      const float* const above = layer == Member::kHidden
                                     ? &voter.margins[questions[i].label * width_]
                                     : &slopes_[i * width_];
      kernels::weigh_relu_secants(&trace_[layer][i * width_],
                                  &voter.references[layer][questions[i].reference * width_], above,
                                  width_, &hidden_[i * width_]);
    }
    const std::size_t step = stride(layer - 1);
    kernels::multiply({questions.size(),
                       voter.member.layers[layer - 1].inputs,
                       width_,
                       {hidden_.data(), width_},
                       {voter.transposed[layer - 1].data(), step},
                       {slopes_.data(), step}});
  }
  for (std::size_t i = 0; i < questions.size(); ++i) {
    float* const slopes = &slopes_[i * stride(0)];
    kernels::weigh_differences(&trace_[0][i * stride(0)],
                               &voter.references[0][questions[i].reference * stride(0)], slopes,
                               embedding_.inputs(), slopes);
  }
  kernels::add_scaled(1, slopes_.data(), parts_.data(), questions.size() * stride(0));
}

void Attribution::find(const Examples& examples, std::span<const Question> questions, float* out) {
  rows_.resize(questions.size());
  std::ranges::transform(questions, rows_.begin(), &Question::row);
  embedding_.find(examples, rows_, found_);
  std::fill_n(parts_.data(), questions.size() * stride(0), 0.0F);
  for (const Voter& voter : voters_) {
    forward(voter, examples, trace_);
    add_parts(voter, questions);
  }
  for (std::size_t i = 0; i < questions.size(); ++i) {
    for (const Embedding::Slot& slot : embedding_.slots()) {
      const float* const first = &parts_[i * stride(0) + slot.first_input];
      *out++ = std::accumulate(first, first + slot.inputs, 0.0F);
    }
  }
}

}  // namespace schuss::ensemble

#include "schuss/models/net/architecture.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss::net {
namespace {

constexpr std::string_view kShortcut = "shortcut";

// A whole number from `least` up, which goes to `field`. Without a field, it is LayerSpec::rate.
struct Argument {
  std::string_view name;
  std::size_t LayerSpec::*field = nullptr;
  std::size_t least = 1;
};

// A layer's name and its arguments in order, of which the first `required` must be given.
struct LayerSyntax {
  std::string_view name;
  std::vector<Argument> arguments = {};
  std::size_t required = 0;
  double usual_rate = 0;
  bool pools = false;  // Then the stride is the window's size, unless it is given.

  std::size_t usual_stride(const LayerSpec& layer) const { return pools ? layer.size : 1; }
};

// Nothing for a number that is no kind.
std::optional<LayerSyntax> syntax_of(LayerKind kind) {
  constexpr Argument kSize = {"size", &LayerSpec::size};
  constexpr Argument kStride = {"stride", &LayerSpec::stride};
  constexpr Argument kPad = {"pad", &LayerSpec::pad, 0};
  using enum LayerKind;
  switch (kind) {
    case kConv:
      return LayerSyntax{"conv", {{"channels", &LayerSpec::outputs}, kSize, kStride, kPad}, 2};
    case kDense:
      return LayerSyntax{"dense", {{"units", &LayerSpec::outputs}}, 1};
    case kMaxPool:
      return LayerSyntax{"maxpool", {kSize, kStride, kPad}, 1, 0, true};
    case kAvgPool:
      return LayerSyntax{"avgpool", {kSize, kStride, kPad}, 1, 0, true};
    case kGlobalMaxPool:
      return LayerSyntax{"globalmaxpool"};
    case kGlobalAvgPool:
      return LayerSyntax{"globalavgpool"};
    case kBatchNorm:
      return LayerSyntax{"batchnorm"};
    case kLayerNorm:
      return LayerSyntax{"layernorm"};
    case kDropout:
      return LayerSyntax{"dropout", {{"p"}}, 0, 0.5};
    case kChannelDropout:
      return LayerSyntax{"dropout2d", {{"p"}}, 0, 0.5};
    case kFlatten:
      return LayerSyntax{"flatten"};
    case kResidual:
      return LayerSyntax{"residual"};
    case kRelu:
      return LayerSyntax{"relu"};
    case kLeakyRelu:
      return LayerSyntax{"leakyrelu", {{"slope"}}, 0, 0.01};
    case kElu:
      return LayerSyntax{"elu"};
    case kTanh:
      return LayerSyntax{"tanh"};
    case kSigmoid:
      return LayerSyntax{"sigmoid"};
    case kSilu:
      return LayerSyntax{"silu"};
    case kGelu:
      return LayerSyntax{"gelu"};
    case kWhiten:
      return LayerSyntax{"whiten", {{"channels", &LayerSpec::outputs}, kSize, kStride, kPad}, 2};
    case kMirror:
      return LayerSyntax{"mirror"};
  }
  return std::nullopt;
}

// By the number of their kind.
std::vector<std::string> layer_names() {
  std::vector<std::string> names;
  while (const auto syntax = syntax_of(static_cast<LayerKind>(names.size()))) {
    names.emplace_back(syntax->name);
  }
  return names;
}

// Case, dashes and underscores do not matter, so that "LeakyReLU" and "max_pool" work.
std::optional<LayerKind> find_layer(std::string_view written) {
  std::string name = lower_case(written);
  std::erase_if(name, [](char c) { return c == '_' || c == '-'; });
  const std::vector<std::string> names = layer_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<LayerKind>(found - names.begin());
}

std::string_view leading_word(std::string_view text) {
  const auto* end = std::find_if(text.begin(), text.end(), [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '_' && c != '-';
  });
  return text.substr(0, end - text.begin());
}

void set_argument(LayerSpec& layer, const Argument& argument, std::string_view value) {
  if (argument.field == nullptr) {
    layer.rate = to_number(value).value_or(-1);
    if (layer.rate >= 0 && layer.rate < 1) return;
    throw UsageError("its {} must be at least 0 and below 1, not {}", argument.name, quote(value));
  }
  const std::optional<std::uint64_t> number = to_unsigned(value);
  if (!number || *number < argument.least || *number > limits::kImageValues) {
    throw UsageError("its {} must be a whole number from {} to {}, not {}", argument.name,
                     argument.least, with_commas(limits::kImageValues), quote(value));
  }
  layer.*argument.field = *number;
}

LayerSpec with_arguments(LayerKind kind, std::string_view text) {
  const LayerSyntax syntax = syntax_of(kind).value();
  std::vector<std::string> names;
  for (const Argument& argument : syntax.arguments) names.emplace_back(argument.name);
  LayerSpec layer = {.kind = kind, .stride = 0, .rate = syntax.usual_rate};
  std::vector<bool> given(names.size());
  std::size_t next = 0;
  for (const std::string& argument :
       trim(text).empty() ? std::vector<std::string>() : split(text, ',')) {
    const std::vector<std::string> sides = split(argument, '=');
    const std::size_t place =
        sides.size() == 1 ? next++
                          : std::find(names.begin(), names.end(), trim(sides[0])) - names.begin();
    if (place >= names.size() || given[place] || sides.size() > 2) {
      throw UsageError("{} does not belong; it takes {}", quote(trim(argument)),
                       names.empty() ? "no arguments" : join(names, ", "));
    }
    given[place] = true;
    set_argument(layer, syntax.arguments[place], trim(sides.back()));
  }
  for (std::size_t i = 0; i < syntax.required; ++i) {
    if (!given[i]) throw UsageError("it needs its {}", names[i]);
  }
  if (layer.stride == 0) layer.stride = syntax.usual_stride(layer);
  if (syntax.pools && 2 * layer.pad > layer.size) {
    throw UsageError("its pad may be at most half its size");
  }
  return layer;
}

class LayerParser {
 public:
  explicit LayerParser(std::string_view text) : rest_(text) {}

  Architecture sequence(std::size_t depth) {
    if (depth > limits::kLayerNesting) {
      throw UsageError("--model nests layers deeper than the limit of {}", limits::kLayerNesting);
    }
    Architecture layers;
    while (skip(" \t\r\n,"), !rest_.empty() && !(depth > 0 && ends_branch())) {
      if (++count_ > limits::kLayers) {
        throw UsageError("--model has more than the limit of {} layers", limits::kLayers);
      }
      layers.push_back(layer(depth));
    }
    if (layers.empty()) throw UsageError("--model has an empty list of layers");
    return layers;
  }

 private:
  bool at_shortcut() const { return lower_case(leading_word(rest_)) == kShortcut; }
  bool ends_branch() const { return rest_.front() == ')' || at_shortcut(); }

  Architecture shortcut(std::size_t depth) {
    rest_.remove_prefix(kShortcut.size());
    skip(" ");
    if (!take('=')) throw UsageError("--model: a shortcut is written as shortcut=LAYERS");
    return sequence(depth);
  }

  LayerSpec layer(std::size_t depth) {
    const std::string_view word = leading_word(rest_);
    const std::optional<LayerKind> kind = find_layer(word);
    if (!kind) {
      throw UsageError("--model: {} is not a layer; the layers are {}",
                       quote(word.empty() ? rest_ : word), join(layer_names(), ", "));
    }
    rest_.remove_prefix(word.size());
    skip(" ");
    const bool opens = take('(');
    LayerSpec parsed = {*kind};
    std::string_view arguments;
    if (*kind == LayerKind::kResidual) {
      if (!opens) throw UsageError("--model: residual needs its layers in brackets");
      parsed.inner = sequence(depth + 1);
      if (at_shortcut()) parsed.shortcut = shortcut(depth + 1);
    } else if (opens) {
      arguments = rest_.substr(0, rest_.find_first_of("()"));
      rest_.remove_prefix(arguments.size());
    }
    if (opens && !take(')')) throw UsageError("--model: the bracket after {} is not closed", word);
    try {
      return *kind == LayerKind::kResidual ? parsed : with_arguments(*kind, arguments);
    } catch (const UsageError& error) {
      throw UsageError("--model: in {}, {}", quote(fmt::format("{}({})", word, arguments)),
                       error.what());
    }
  }

  void skip(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(characters)));
  }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view rest_;
  std::size_t count_ = 0;
};

}  // namespace

Architecture parse_layers(std::string_view text) { return LayerParser(text).sequence(0); }

bool starts_with_layer(std::string_view text) {
  return find_layer(leading_word(trim(text))).has_value();
}

std::string to_text(const LayerSpec& layer) {
  const LayerSyntax syntax = syntax_of(layer.kind).value();
  const LayerSpec usual = {.kind = layer.kind, .stride = syntax.usual_stride(layer)};
  std::vector<std::string> arguments;
  for (const auto& [name, field, least] : syntax.arguments) {
    if (field == nullptr) {
      arguments.push_back(fmt::format("{}", layer.rate));
    } else if (arguments.size() < syntax.required) {
      arguments.push_back(std::to_string(layer.*field));
    } else if (layer.*field != usual.*field) {
      arguments.push_back(fmt::format("{}={}", name, layer.*field));
    }
  }
  if (!layer.inner.empty()) arguments.push_back(to_text(layer.inner));
  if (!layer.shortcut.empty())
    arguments.push_back(fmt::format("{}={}", kShortcut, to_text(layer.shortcut)));
  if (arguments.empty()) return std::string(syntax.name);
  return fmt::format("{}({})", syntax.name, join(arguments, ","));
}

std::string to_text(const Architecture& layers) {
  std::vector<std::string> parts;
  for (const LayerSpec& layer : layers) parts.push_back(to_text(layer));
  return join(parts, " ");
}

}  // namespace schuss::net

#include "schuss/models/net/architecture.h"

#include <algorithm>
#include <cctype>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss::net {
namespace {

// A layer's name and its arguments in order, of which the first `required` must be given.
struct LayerSyntax {
  std::string_view name;
  LayerKind kind;
  std::vector<std::string_view> arguments = {};
  std::size_t required = 0;
  double rate = 0;
};

const std::vector<LayerSyntax>& layer_syntax() {
  static const std::vector<LayerSyntax> all = {
      {"conv", LayerKind::kConv, {"channels", "size", "stride", "pad"}, 2},
      {"dense", LayerKind::kDense, {"units"}, 1},
      {"maxpool", LayerKind::kMaxPool, {"size", "stride", "pad"}, 1},
      {"avgpool", LayerKind::kAvgPool, {"size", "stride", "pad"}, 1},
      {"globalmaxpool", LayerKind::kGlobalMaxPool},
      {"globalavgpool", LayerKind::kGlobalAvgPool},
      {"batchnorm", LayerKind::kBatchNorm},
      {"dropout", LayerKind::kDropout, {"p"}, 0, 0.5},
      {"dropout2d", LayerKind::kChannelDropout, {"p"}, 0, 0.5},
      {"flatten", LayerKind::kFlatten},
      {"residual", LayerKind::kResidual},
      {"relu", LayerKind::kRelu},
      {"leakyrelu", LayerKind::kLeakyRelu, {"slope"}, 0, 0.01},
      {"elu", LayerKind::kElu},
      {"tanh", LayerKind::kTanh},
      {"sigmoid", LayerKind::kSigmoid},
      {"silu", LayerKind::kSilu},
      {"gelu", LayerKind::kGelu}};
  return all;
}

// Case, dashes and underscores do not matter, so that "LeakyReLU" and "max_pool" work.
const LayerSyntax* find_layer(std::string_view written) {
  std::string name = lower_case(written);
  std::erase_if(name, [](char c) { return c == '_' || c == '-'; });
  for (const LayerSyntax& syntax : layer_syntax()) {
    if (syntax.name == name) return &syntax;
  }
  return nullptr;
}

std::string_view leading_word(std::string_view text) {
  const auto* end = std::find_if(text.begin(), text.end(), [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '_' && c != '-';
  });
  return text.substr(0, end - text.begin());
}

void set_argument(LayerSpec& layer, std::string_view name, std::string_view value) {
  if (name == "p" || name == "slope") {
    layer.rate = to_number(value).value_or(-1);
    if (layer.rate >= 0 && layer.rate < 1) return;
    throw UsageError("its {} must be at least 0 and below 1, not {}", name, quote(value));
  }
  const std::size_t least = name == "pad" ? 0 : 1;
  const std::optional<std::uint64_t> number = to_unsigned(value);
  if (!number || *number < least || *number > limits::kImageValues) {
    throw UsageError("its {} must be a whole number from {} to {}, not {}", name, least,
                     with_commas(limits::kImageValues), quote(value));
  }
  (name == "size"     ? layer.size
   : name == "stride" ? layer.stride
   : name == "pad"    ? layer.pad
                      : layer.outputs) = *number;
}

LayerSpec with_arguments(const LayerSyntax& syntax, std::string_view text) {
  const auto& names = syntax.arguments;
  LayerSpec layer = {.kind = syntax.kind, .stride = 0, .rate = syntax.rate};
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
                       names.empty()
                           ? "no arguments"
                           : join(std::vector<std::string>(names.begin(), names.end()), ", "));
    }
    given[place] = true;
    set_argument(layer, names[place], trim(sides.back()));
  }
  for (std::size_t i = 0; i < syntax.required; ++i) {
    if (!given[i]) throw UsageError("it needs its {}", names[i]);
  }
  const bool pools = layer.kind == LayerKind::kMaxPool || layer.kind == LayerKind::kAvgPool;
  if (layer.stride == 0) layer.stride = pools ? layer.size : 1;
  if (pools && 2 * layer.pad > layer.size) throw UsageError("its pad may be at most half its size");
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
    while (skip(" \t\r\n,"), !rest_.empty() && !(depth > 0 && rest_.front() == ')')) {
      if (++count_ > limits::kLayers) {
        throw UsageError("--model has more than the limit of {} layers", limits::kLayers);
      }
      layers.push_back(layer(depth));
    }
    if (layers.empty()) throw UsageError("--model has an empty list of layers");
    return layers;
  }

 private:
  LayerSpec layer(std::size_t depth) {
    const std::string_view word = leading_word(rest_);
    const LayerSyntax* syntax = find_layer(word);
    if (syntax == nullptr) {
      std::vector<std::string> names;
      for (const LayerSyntax& known : layer_syntax()) names.emplace_back(known.name);
      throw UsageError("--model: {} is not a layer; the layers are {}",
                       quote(word.empty() ? rest_ : word), join(names, ", "));
    }
    rest_.remove_prefix(word.size());
    skip(" ");
    const bool opens = take('(');
    LayerSpec parsed = {syntax->kind};
    std::string_view arguments;
    if (syntax->kind == LayerKind::kResidual) {
      if (!opens) throw UsageError("--model: residual needs its layers in brackets");
      parsed.inner = sequence(depth + 1);
    } else if (opens) {
      arguments = rest_.substr(0, rest_.find_first_of("()"));
      rest_.remove_prefix(arguments.size());
    }
    if (opens && !take(')')) throw UsageError("--model: the bracket after {} is not closed", word);
    try {
      return syntax->kind == LayerKind::kResidual ? parsed : with_arguments(*syntax, arguments);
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
  return find_layer(leading_word(trim(text))) != nullptr;
}

std::string to_text(const LayerSpec& layer) {
  const auto syntax = std::find_if(layer_syntax().begin(), layer_syntax().end(),
                                   [&](const LayerSyntax& s) { return s.kind == layer.kind; });
  std::vector<std::string> arguments;
  if (layer.outputs > 0) arguments.push_back(std::to_string(layer.outputs));
  if (layer.size > 0) {
    arguments.push_back(std::to_string(layer.size));
    const std::size_t usual_stride = layer.kind == LayerKind::kConv ? 1 : layer.size;
    if (layer.stride != usual_stride) arguments.push_back(fmt::format("stride={}", layer.stride));
    if (layer.pad > 0) arguments.push_back(fmt::format("pad={}", layer.pad));
  }
  if (syntax->rate > 0) arguments.push_back(fmt::format("{}", layer.rate));
  if (!layer.inner.empty()) arguments.push_back(to_text(layer.inner));
  if (arguments.empty()) return std::string(syntax->name);
  return fmt::format("{}({})", syntax->name, join(arguments, ","));
}

std::string to_text(const Architecture& layers) {
  std::vector<std::string> parts;
  for (const LayerSpec& layer : layers) parts.push_back(to_text(layer));
  return join(parts, " ");
}

}  // namespace schuss::net

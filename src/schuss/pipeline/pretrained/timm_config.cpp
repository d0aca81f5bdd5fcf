#include "schuss/pipeline/pretrained/timm_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schuss/base/error.h"
#include "schuss/base/json.h"
#include "schuss/base/text.h"
#include "schuss/io/file/input.h"

namespace schuss {
namespace {

TimmConfig config_in(const Json& json) {
  // These have just the tensors of a plain ResNet.
  const std::string name = json.value("architecture", "");
  if (name.starts_with("resnetblur") || name.starts_with("resnetaa"))
    throw Error("{} blurs before each stride, and so is not a plain ResNet", quote(name));
  TimmConfig config;
  const Json& pictures = json.contains("pretrained_cfg") ? json.at("pretrained_cfg") : json;
  config.crop_share = pictures.value("crop_pct", config.crop_share);
  if (config.crop_share < 0.1 || config.crop_share > 1)
    throw Error("its crop_pct is {}, and not from 0.1 to 1", config.crop_share);
  const std::string filter = pictures.value("interpolation", "bicubic");
  config.is_bilinear = filter == "bilinear";
  if (!config.is_bilinear && filter != "bicubic")
    throw Error("its interpolation is {}, and not bilinear or bicubic", quote(filter));
  if (const std::string mode = pictures.value("crop_mode", "center"); mode != "center")
    throw Error("its crop_mode is {}, and not center", quote(mode));
  if (!pictures.contains("mean")) return config;
  pictures.at("mean").get_to(config.means);
  pictures.at("std").get_to(config.deviations);
  const auto is_level = [](double x) { return x >= 0 && x <= 1; };
  if (!std::ranges::all_of(config.means, is_level) ||
      !std::ranges::all_of(config.deviations, is_level) ||
      std::ranges::min(config.deviations) < 1e-3)
    throw Error("its mean and std are not those of values from 0 to 1");
  return config;
}

}  // namespace

TimmConfig TimmConfig::beside(const std::filesystem::path& weights) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 24;  // It may name thousands of classes.
  const std::filesystem::path path = weights.parent_path() / "config.json";
  std::error_code ignored;
  if (weights.filename() != "model.safetensors" || !is_regular_file(path, ignored)) return {};
  Input input(path);
  try {
    return config_in(parse_json(input.peek(kMostBytes)));
  } catch (const std::exception& error) {
    throw Error("{}: {}", input.name(), printable(error.what()));
  }
}

}  // namespace schuss

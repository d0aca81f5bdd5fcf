// Published networks, which are fetched from the Hugging Face hub once, into the user's cache.
// One that the hub's own client has fetched is used where it lies.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "schuss/io/array/safetensors.h"
#include "schuss/pipeline/pretrained/timm_config.h"

namespace schuss {

std::vector<std::string> published_networks();

struct Pretrained {
  Safetensors file;
  TimmConfig config = {};
};

/// `name` is that of a published network, or else a file's path. A download is checked before
/// anything is written. HF_ENDPOINT names another hub, and HF_HUB_OFFLINE forbids downloads. Throws
/// Error.
Pretrained open_pretrained(const std::string& name,
                           const std::function<void(const std::string&)>& on_notice);

}  // namespace schuss

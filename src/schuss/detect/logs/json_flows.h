// Flows as lines of JSON, as Zeek and Suricata write them.
#pragma once

#include <memory>
#include <string_view>

#include "schuss/detect/logs/flow_parser.h"

namespace schuss::detect {

/// The columns are the keys that `lines` have, and those that their format may leave out. So may
/// a label be left out.
void read_json_head(FlowHead& head, std::string_view lines, const HeadHints& hints);

std::unique_ptr<FlowParser> make_json_parser(BlockBuilder& builder);

}  // namespace schuss::detect

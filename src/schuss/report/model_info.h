// What `schuss info` tells of a model.
#pragma once

#include <string>

#include "schuss/pipeline/trained_model.h"

namespace schuss::report {

Json info_json(const TrainedModel& trained);
std::string info_text(const TrainedModel& trained);

}  // namespace schuss::report

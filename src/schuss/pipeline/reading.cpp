#include "schuss/pipeline/reading.h"

#include "schuss/pipeline/families.h"
#include "schuss/pipeline/pretrained/transfer.h"
#include "schuss/pipeline/resume.h"

namespace schuss {

ReadOptions reading_for(const TrainOptions& options, const ReadOptions& read) {
  ReadOptions reading = options.init ? read_as_before(read, Safetensors(*options.init)) : read;
  // Clustering has no target, so the last column is a feature like the others.
  const std::optional<std::string>& spec = options.model.model;
  if (!reading.label && spec && family_named(*spec).task(*spec) == Task::kClustering) {
    reading.label = "none";
  }
  if (!read.format && (options.preprocess.template_file ||
                       (spec && family_named(*spec).task(*spec) == Task::kTagging))) {
    reading.format = "conll";
  }
  if (!backbone_origin(options).empty())
    reading.load_extractor = [options, read] { return load_backbone(options, read); };
  return reading;
}

}  // namespace schuss

#include "schuss/detect/detector.h"

namespace schuss::detect {

double Detector::usual_number(std::size_t component, std::size_t number) const {
  const std::size_t first_level = schema.number_count() - levels.size();
  if (number >= first_level) return levels.ceilings[number - first_level];
  return encoder.original(number, mixture.means[component * encoder.width() + number]);
}

}  // namespace schuss::detect

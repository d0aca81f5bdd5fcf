#pragma once

#include "schuss/models/family.h"

namespace schuss::kmeans {

/// kmeans, or kmeans(K). Its tensor "centres" is [centre][feature], in the units that
/// applied_scaling gives. A row's scores are minus its squared distances from the centres.
const Family& family();

}  // namespace schuss::kmeans

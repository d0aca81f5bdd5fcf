#pragma once

namespace schuss {

inline constexpr double kSecondsInHour = 3600;
inline constexpr double kSecondsInDay = 24 * kSecondsInHour;
inline constexpr double kSecondsInYear = 31'556'952;  ///< The mean of the Gregorian calendar.

}  // namespace schuss

// What the name of a column says about its values.
#pragma once

#include <string>

#include "schuss/data/dates.h"

namespace schuss {

/// As in id, user_id, PassengerId and Unnamed: 0, but not paid or valid.
bool is_named_like_an_id(const std::string& name);
/// The same, or as in "Order No" and "week nr", which may also be measurements.
bool is_named_like_a_counter(const std::string& name);
/// As in store_id, zip and "Postal Code": numbers that stand for names.
bool is_named_like_a_code(const std::string& name);
/// As in app_version.
bool is_named_like_a_version(const std::string& name);

/// As in "Order Date" and created_at, but not "steps per day". `form` is that of its numbers.
bool is_named_like_a_date(const std::string& name, DateFormat::Form form);

/// For a label: as in class, cover_type and "age group".
bool is_named_like_a_class(const std::string& name);
/// For a label: as in age, n_visits and SalePrice.
bool is_named_like_an_amount(const std::string& name);

}  // namespace schuss

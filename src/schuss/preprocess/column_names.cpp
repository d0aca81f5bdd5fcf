#include "schuss/preprocess/column_names.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace schuss {
namespace {

// The runs of letters in a name, in lower case. A capital after a small letter starts a new one.
class NameWords {
 public:
  using List = std::initializer_list<std::string_view>;

  explicit NameWords(const std::string& name) {
    const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
    char before = ' ';
    for (const char c : name) {
      const auto lower = static_cast<char>(c | 0x20);
      if (is_lower(lower)) {
        if (!is_lower(static_cast<char>(before | 0x20)) || (is_lower(before) && !is_lower(c)))
          words_.emplace_back();
        words_.back() += lower;
      }
      before = c;
    }
  }

  std::size_t size() const { return words_.size(); }
  const std::string& operator[](std::size_t i) const { return words_[i]; }
  bool starts_with(List list) const { return size() > 0 && is_in(words_.front(), list); }
  bool ends_with(List list) const { return size() > 0 && is_in(words_.back(), list); }
  bool has(List list) const {
    return std::ranges::any_of(words_, [&](const std::string& word) { return is_in(word, list); });
  }

 private:
  static bool is_in(std::string_view word, List list) { return std::ranges::count(list, word) > 0; }

  std::vector<std::string> words_;
};

}  // namespace

bool is_named_like_an_id(const std::string& name) {
  const NameWords words(name);
  return words.starts_with({"id"}) || words.ends_with({"id", "uid", "uuid", "key", "idx"}) ||
         (words.size() == 1 && words.has({"index", "row", "unnamed", "rownames"}));
}

bool is_named_like_a_counter(const std::string& name) {
  return is_named_like_an_id(name) || NameWords(name).ends_with({"no", "nr"});
}

bool is_named_like_a_code(const std::string& name) {
  const NameWords words(name);
  return !words.has({"of", "per"}) &&
         words.ends_with({"id", "code", "zip", "zipcode", "postcode", "postalcode", "pincode",
                          "plz", "postleitzahl", "fips", "sku"});
}

bool is_named_like_a_version(const std::string& name) {
  return NameWords(name).ends_with({"version", "ver"});
}

// What is named a time may well be a duration, so a spreadsheet's small serial numbers need a
// clearer name.
bool is_named_like_a_date(const std::string& name, DateFormat::Form form) {
  const NameWords words(name);
  if (words.has({"per"})) return false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].ends_with("datum")) return true;
  }
  return words.has(
             {"date", "datetime", "timestamp", "day", "dob", "birthdate", "birthday", "fecha"}) ||
         (words.size() > 1 && words.ends_with({"at", "on"}) &&
          words[words.size() - 2].ends_with("ed")) ||
         (form != DateFormat::kSerial && words.has({"time", "ts"}));
}

bool is_named_like_a_class(const std::string& name) {
  const NameWords words(name);
  return is_named_like_a_code(name) ||
         (!words.has({"of", "per"}) &&
          words.ends_with({"class", "category", "type", "group", "cluster", "segment", "digit",
                           "species", "status"}));
}

bool is_named_like_an_amount(const std::string& name) {
  const NameWords words(name);
  return (words.size() > 1 && words.starts_with({"n", "num", "number"})) ||
         words.has({"age", "count", "counts", "cnt", "qty", "quantity", "amount", "total", "price",
                    "cost", "sales", "salary", "revenue", "years", "months", "days", "hours",
                    "minutes", "seconds"});
}

}  // namespace schuss

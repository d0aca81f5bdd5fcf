#include "schuss/detect/alerts/ecs.h"

#include <arpa/inet.h>

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/detect/logs/flow_time.h"
#include "schuss/io/text/text_lines.h"

namespace schuss::detect {
namespace {

// Keys that the schema has a place for. The others go under "schuss".
constexpr std::pair<const char*, const char*> kEcsPlaces[] = {
    {"time", "/event/start"},
    {"first", "/event/start"},
    {"last", "/event/end"},
    {"last_time", "/event/end"},
    {"id", "/event/id"},
    {"score", "/event/risk_score"},
    {"reasons", "/event/reason"},
    {"kind", "/rule/name"},
    {"summary", "/message"},
    {"file", "/log/file/path"},
    {"source", "/source/address"},
    {"source_port", "/source/port"},
    {"destination", "/destination/address"},
    {"destination_port", "/destination/port"}};

bool is_ip(const std::string& text) {
  in6_addr parsed;
  return inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

// Not an address with a port, a MAC address or a number that stands for a host.
bool is_domain(const std::string& text) {
  return text.find(':') == text.npos && text.find_first_not_of("0123456789.-") != text.npos;
}

// An index gives each key one type, so values that may be numbers or texts become one or the other.
void settle_types(Json& record) {
  for (const char* key : {"time", "first", "last", "last_time"}) {
    if (record.contains(key)) record[key] = utc_text(record[key].get<double>());
  }
  for (const char* key : {"source_port", "destination_port"}) {
    if (!record.contains(key)) continue;
    const double port = record[key].is_number() ? record[key].get<double>() : -1;
    if (port >= 0 && port <= UINT16_MAX && port == std::floor(port)) {
      record[key] = static_cast<int>(port);
    } else {
      record.erase(key);
    }
  }
  if (record.contains("reasons")) record["reasons"] = reasons_text(record["reasons"]);
  if (!record.contains("samples")) return;
  for (Json& sample : record["samples"]) settle_types(sample);
}

Json ecs_document(Json record) {
  settle_types(record);
  if (record.contains("file")) {
    const std::string file = record["file"];
    std::error_code error;
    const std::filesystem::path full = std::filesystem::absolute(file, error).lexically_normal();
    if (exists(full, error)) record["file"] = full.string();
  }
  Json document = Json::object();
  // The line that closes an incident sorts after the one that opened it.
  const std::string status = record.value("status", "");
  for (const char* key : {"time", status.empty() ? "first" : "last"}) {
    if (record.contains(key)) document["@timestamp"] = record[key];
  }
  document["ecs"] = {{"version", "8.11.0"}};
  document["event"] = {
      {"kind", "alert"},
      {"category", Json::array({"intrusion_detection", "network"})},
      {"type", Json::array({status.empty()     ? "info"
                            : status == "open" ? "start"
                                               : "end"})},
      {"module", "schuss"},
      {"dataset", record.contains("samples") ? "schuss.incident" : "schuss.alert"}};
  for (const auto& [key, place] : kEcsPlaces) {
    if (!record.contains(key)) continue;
    document[Json::json_pointer(place)] = std::move(record[key]);
    record.erase(key);
  }
  for (const char* end : {"source", "destination"}) {
    if (!document.contains(end)) continue;
    const std::string host = document[end].value("address", "");
    if (is_ip(host)) document[end]["ip"] = host;
    if (is_domain(host)) document[end]["domain"] = host;
  }
  document["schuss"] = std::move(record);
  return document;
}

}  // namespace

std::string to_ecs(std::string_view lines) {
  std::string text;
  while (!lines.empty()) text += to_text(ecs_document(parse_json(pop_line(lines)))) + '\n';
  return text;
}

std::string reasons_text(const Json& reasons) {
  const auto plain = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "-" : to_text(value);
  };
  std::vector<std::string> parts;
  parts.reserve(reasons.size());
  for (const Json& reason : reasons) {
    parts.push_back(fmt::format("{} {} (usually {})", plain(reason.at("field")),
                                plain(reason.at("value")), plain(reason.at("usual"))));
  }
  return join(parts, ", ");
}

}  // namespace schuss::detect

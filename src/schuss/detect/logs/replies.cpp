#include "schuss/detect/logs/replies.h"

#include <xxhash.h>

#include <cmath>
#include <utility>

#include "schuss/base/text.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kRequestPlaces = std::size_t{1} << 20;
// Where Linux starts to pick clients' ports. Other systems start higher, and NAT may start lower.
constexpr std::uint64_t kFirstEphemeralPort = 32'768;

bool goes_to_client(std::uint64_t from, std::uint64_t to) {
  return from > 0 && ((from < kFirstUserPort && to >= kFirstUserPort) ||
                      (from < kFirstEphemeralPort && to >= kFirstEphemeralPort));
}

std::uint64_t endpoint_hash(std::string_view host, std::uint64_t port) {
  return XXH3_64bits_withSeed(host.data(), host.size(), port);
}

}  // namespace

ReplyFinder::ReplyFinder(const FlowSchema& schema)
    : direction_(kRoles + schema.direction_category().value_or(0)),
      port_category_(place_among(schema.categories, schema.roles[kDestinationPort])),
      port_number_(place_among(schema.numbers, schema.roles[kDestinationPort])),
      requests_(kRequestPlaces) {}

bool ReplyFinder::is_reply(const std::string_view* texts) {
  const std::uint64_t from = port_in(texts[kSourcePort]);
  const std::uint64_t to = port_in(texts[kDestinationPort]);
  if (goes_to_client(from, to)) return true;
  if (goes_to_client(to, from)) return false;
  const std::uint64_t source = endpoint_hash(texts[kSource], from);
  const std::uint64_t destination = endpoint_hash(texts[kDestination], to);
  // Both directions have one place, and its tag is that of the client.
  std::uint32_t& client = requests_[(source + destination) % kRequestPlaces];
  if (client == tag_of(destination) && source != destination) return true;
  client = tag_of(source);
  return false;
}

void ReplyFinder::orient(FlowBlock& block) {
  for (std::size_t row = 0; row < block.rows(); ++row) {
    std::string_view* const texts = &block.texts[row * block.text_count];
    const bool reply = is_reply(texts);
    texts[direction_] = reply ? kReply : kRequest;
    if (!reply) continue;
    std::swap(texts[kSource], texts[kDestination]);
    std::swap(texts[kSourcePort], texts[kDestinationPort]);
    const std::string_view port = texts[kDestinationPort];
    if (port_category_) texts[kRoles + *port_category_] = port;
    if (port_number_) {
      block.numbers[row * block.number_count + *port_number_] = to_number(port).value_or(NAN);
    }
    if (block.keys.empty()) continue;
    block.keys[row] = FlowKeys::of(block.keys[row].time, texts[kSource], texts[kDestination], port);
    block.keys[row].is_reply = true;
  }
}

}  // namespace schuss::detect

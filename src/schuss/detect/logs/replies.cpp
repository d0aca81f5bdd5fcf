#include "schuss/detect/logs/replies.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/detect/columns/ports.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kConnectionPlaces = std::size_t{1} << 20;
constexpr std::size_t kProberPlaces = std::size_t{1} << 14;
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
      bytes_number_(schema.sent_bytes_number()),
      openers_(kConnectionPlaces),
      probers_(kProberPlaces) {}

// Takes a record that is the first of its connection. A server's replies may be logged first too,
// but few of them are as small as a bare packet, and each larger one counts against the others.
bool ReplyFinder::is_scanning(std::uint64_t source, std::uint64_t destination, double bytes) {
  constexpr double kMostProbeBytes = 64;
  constexpr std::uint32_t kProbesOfScan = 5;
  const bool is_tiny = bytes > 0 && bytes <= kMostProbeBytes;
  Prober& prober = probers_[source % kProberPlaces];
  if (prober.tag != tag_of(source)) {
    if (!is_tiny) return false;
    prober = {tag_of(source), 0, 0};
  }
  if (!is_tiny) {
    prober.probes -= prober.probes > 0;
  } else if (std::exchange(prober.last_target, tag_of(destination)) != tag_of(destination)) {
    prober.probes = std::min(prober.probes + 1, 2 * kProbesOfScan);
  }
  return prober.probes >= kProbesOfScan;
}

bool ReplyFinder::is_reply(const std::string_view* texts, double bytes) {
  const std::uint64_t from = port_in(texts[kSourcePort]);
  const std::uint64_t to = port_in(texts[kDestinationPort]);
  const std::uint64_t source = endpoint_hash(texts[kSource], from);
  const std::uint64_t destination = endpoint_hash(texts[kDestination], to);
  // Both directions have one place.
  std::uint32_t& opener = openers_[(source + destination) % kConnectionPlaces];
  if ((opener | 1) == tag_of(destination) && source != destination) return opener & 1;

  // What is sought out is a service.
  if (Prober& sought = probers_[destination % kProberPlaces]; sought.tag == tag_of(destination)) {
    sought.probes = 0;
  }
  const bool is_probe = from < kFirstEphemeralPort && is_scanning(source, destination, bytes);
  const bool reply = goes_to_client(from, to) && !is_probe;
  opener = tag_of(source) - reply;
  return reply;
}

void ReplyFinder::orient(FlowBlock& block) {
  for (std::size_t row = 0; row < block.rows(); ++row) {
    std::string_view* const texts = &block.texts[row * block.text_count];
    const bool reply = is_reply(texts, bytes_number_ ? block.numbers_of(row)[*bytes_number_] : NAN);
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

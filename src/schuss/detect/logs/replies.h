// NetFlow, IPFIX and VPC logs have a record for each direction of a connection. Taken as it stands,
// a server's replies go to many hosts and ports, as a scan does, and a download is an upload. So a
// reply gets its request's endpoints, with the client as the source, and is marked as a reply.
#pragma once

#include <cstdint>
#include <optional>

#include "schuss/base/buffer.h"
#include "schuss/detect/logs/flow_parser.h"

namespace schuss::detect {

/// A record is a reply if it goes from a service's port to a client's, or else if a recent request
/// had the same endpoints the other way. Either may be logged first, and sampling may drop either.
/// But a scanner may send from a service's port. It shows by tiny records that nobody asked for.
class ReplyFinder {
 public:
  /// The schema must be of one-way records.
  explicit ReplyFinder(const FlowSchema& schema);

  /// Takes the blocks of a log in order.
  void orient(FlowBlock& block);

 private:
  // An endpoint that has sent tiny records first.
  struct Prober {
    std::uint32_t tag;
    std::uint32_t last_target;
    std::uint32_t probes;
  };

  bool is_reply(const std::string_view* texts, double bytes);
  bool is_scanning(std::uint64_t source, std::uint64_t destination, double bytes);

  // Places among a flow's texts or numbers.
  std::size_t direction_;
  std::optional<std::size_t> port_category_;
  std::optional<std::size_t> port_number_;
  std::optional<std::size_t> bytes_number_;
  // For each recent connection, the tag of the endpoint whose record came first. Its lowest bit is
  // cleared if that record was a reply.
  Buffer<std::uint32_t> openers_;
  Buffer<Prober> probers_;
};

}  // namespace schuss::detect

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
class ReplyFinder {
 public:
  /// The schema must be of one-way records.
  explicit ReplyFinder(const FlowSchema& schema);

  /// Takes the blocks of a log in order.
  void orient(FlowBlock& block);

 private:
  bool is_reply(const std::string_view* texts);

  // Places among a flow's texts or numbers.
  std::size_t direction_;
  std::optional<std::size_t> port_category_;
  std::optional<std::size_t> port_number_;
  Buffer<std::uint32_t> requests_;  // Tags of those whose ports do not show the direction.
};

}  // namespace schuss::detect

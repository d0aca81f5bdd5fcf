#include "schuss/base/communicator.h"

namespace schuss {

std::vector<Array<std::byte>> Communicator::exchange(std::span<const Bytes> outgoing) {
  return {Buffer<std::byte>(outgoing.front())};
}

double Communicator::sum_of(double value) {
  sum(std::span(&value, 1));
  return value;
}

std::vector<Array<std::byte>> Communicator::gather(Bytes own) {
  return exchange(std::vector(size(), own));
}

std::string Communicator::agree_on(std::string text) {
  std::size_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)));
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

Communicator& one_process() {
  static Communicator alone;
  return alone;
}

}  // namespace schuss

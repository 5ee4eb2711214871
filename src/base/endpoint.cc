#include "base/endpoint.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace escrow {

std::optional<Endpoint> Endpoint::parse(std::string_view host, std::uint16_t port) {
  Endpoint endpoint{.is_v6 = host.find(':') != std::string_view::npos, .port = port};
  if (inet_pton(endpoint.is_v6 ? AF_INET6 : AF_INET, std::string(host).c_str(), endpoint.bytes.data()) != 1) return {};
  return endpoint;
}

Endpoint Endpoint::from_address(std::string_view address, std::uint16_t port) {
  Endpoint endpoint{.is_v6 = address.size() == 16, .port = port};
  address.copy(endpoint.bytes.data(), endpoint.bytes.size());
  return endpoint;
}

bool Endpoint::is_loopback() const { return is_v6 ? host() == "::1" : bytes[0] == 127; }

std::string Endpoint::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(is_v6 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
}

std::string Endpoint::text() const {
  return is_v6 ? fmt::format("[{}]:{}", host(), port) : fmt::format("{}:{}", host(), port);
}

Error cannot_listen(const Endpoint& address, int code) {
  std::string_view advice;
  if (code == EADDRINUSE) {
    advice = "; stop the program that has it, or change namesrvPort, listenPort, grpcPort, httpPort or haListenPort";
  } else if (code == EADDRNOTAVAIL) {
    advice = "; set bindAddress to an address of this machine, or to 0.0.0.0";
  }
  return fail(Fault::kIo, "cannot listen on {}: {}{}", address.text(), std::generic_category().message(code), advice);
}

}  // namespace escrow

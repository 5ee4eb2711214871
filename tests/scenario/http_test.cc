#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "http/server.h"
#include "support/results.h"
#include "support/sim_executor.h"

namespace {

std::atomic<int> accepts_to_fail = 0;

}  // namespace

// Stands in for the C library's, since a test cannot use up the descriptors of the whole system.
extern "C" int accept(int listener, sockaddr* address, socklen_t* size) {
  if (accepts_to_fail == 0) return static_cast<int>(syscall(SYS_accept4, listener, address, size, 0));
  --accepts_to_fail;
  errno = ENFILE;
  return -1;
}

namespace escrow::testing {
namespace {

TEST(HttpServer, GoesOnListeningAfterTheSystemWasOutOfDescriptors) {
  // Reserves a port. The server may bind it too, as long as this socket does not listen.
  const int reservation = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  setsockopt(reservation, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(reservation, any_address, size), 0);
  ASSERT_EQ(getsockname(reservation, any_address, &size), 0);

  accepts_to_fail = 2;
  SimExecutor core;
  http::Server server({.address = Endpoint::parse("127.0.0.1", ntohs(address.sin_port)).value()}, core);
  ASSERT_THAT(server.listen(), Succeeds());
  close(reservation);

  const int client = socket(AF_INET, SOCK_STREAM, 0);
  ASSERT_EQ(connect(client, any_address, size), 0);
  constexpr std::string_view kRequest = "GET /healthz HTTP/1.1\r\n\r\n";
  std::array<char, 12> status{};
  send(client, kRequest.data(), kRequest.size(), MSG_NOSIGNAL);
  recv(client, status.data(), status.size(), MSG_WAITALL);
  close(client);
  EXPECT_EQ(std::string_view(status.data(), status.size()), "HTTP/1.1 200");
  EXPECT_EQ(accepts_to_fail, 0);
}

}  // namespace
}  // namespace escrow::testing

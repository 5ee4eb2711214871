#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "base/result.h"
#include "bench/options.h"
#include "wire/frame.h"

namespace escrow::bench {

// The answer to a request with this opaque is dropped.
constexpr std::int32_t kIgnoredOpaque = -1;

class Connection {
 public:
  virtual ~Connection() = default;
  // Where to append whole frames. They leave at the next Network::wait, or sooner once many have gathered.
  virtual Buffer& out() = 0;
  // From now on it goes ahead of the other connections that have something to send.
  virtual void write_first() = 0;
};

// The requests that are not part of the load, which may cost what they like.
struct Request {
  wire::RequestCode code;
  std::map<std::string, std::string> fields;
  std::string body;
};

struct Reply {
  wire::ResultCode code = wire::ResultCode::kSuccess;
  std::string remark;
  std::map<std::string, std::string> fields;
  std::string body;
};

// The error for an answer that a run cannot go on from.
Error refusal(wire::RequestCode request, wire::ResultCode result, std::string_view remark);

// Whether an answer means "try again".
bool is_busy(wire::ResultCode result);
constexpr Nanos kBusyPause = std::chrono::milliseconds(2);

// All of a run's connections, on the calling thread.
class Network {
 public:
  // Receives requests, and responses whose opaque is not negative. An error ends the run.
  using Handler = std::function<Status(Connection&, const wire::Frame&)>;

  // It connects and signs as the options say, which must outlive it. A `call` fails after their `patience`.
  static std::unique_ptr<Network> create(const Options& options);
  virtual ~Network() = default;

  // `address` is `host:port`. The connection lasts as long as the network.
  virtual Result<Connection*> connect(const std::string& address, Handler handler = {}) = 0;
  // For HTTP/2. `reader` is given the bytes that have arrived, and returns how many it has used.
  using Reader = std::function<Result<std::size_t>(std::string_view)>;
  virtual Result<Connection*> connect_bytes(const std::string& address, Reader reader) = 0;
  // Sends some of what has gathered, then handles what arrives. Returns after the first arrivals, or at `until`.
  virtual Status wait(Time until) = 0;
  // When the frames being handled were read.
  [[nodiscard]] virtual Time arrival() const = 0;

  // Waits for the answer, whatever its code.
  virtual Result<Reply> call(Connection& connection, const Request& request) = 0;
  // Ignores the answer.
  virtual void tell(Connection& connection, const Request& request) = 0;
  // Repeats the request while the answer is "busy", and fails on any other answer but success.
  Result<Reply> demand(Connection& connection, const Request& request);
  // Handles what arrives for all of `span`.
  Status idle(Nanos span);

 protected:
  [[nodiscard]] virtual Nanos patience() const = 0;
};

}  // namespace escrow::bench

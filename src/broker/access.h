#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "broker/access_account.h"

namespace escrow::broker {

// Who is behind each connection. With no accounts it is off, and everyone may do everything.
class Access {
 public:
  [[nodiscard]] bool enabled() const { return accounts_ != nullptr; }

  // Returns the connections that have lost a right. The protocols must close them, which ends their waiting pulls,
  // their membership of groups and their checks.
  [[nodiscard]] std::vector<ConnectionId> replace(std::shared_ptr<const Accounts> accounts);

  // Whether the request was made with this secret.
  using Proof = std::function<bool(std::string_view secret_key)>;
  // For each request, and only while enabled.
  Result<Caller> sign_in(ConnectionId connection, const Endpoint& from, std::string_view access_key,
                         const Proof& proof);
  void disconnect(ConnectionId connection) { visitors_.erase(connection); }

  // Whether any account that the connection has used may. A check shows the message, so only these are asked.
  [[nodiscard]] bool may_publish(ConnectionId connection, std::string_view topic) const;

 private:
  struct Visitor {
    Endpoint address;
    // By access key, since some clients share one connection between several.
    std::map<std::string, std::shared_ptr<const Account>, std::less<>> accounts;
  };

  // Null if it is refused.
  [[nodiscard]] std::shared_ptr<const Account> identify(const Endpoint& from, std::string_view access_key,
                                                        const Proof& proof) const;
  bool renew(Visitor& visitor) const;

  std::shared_ptr<const Accounts> accounts_;
  std::map<ConnectionId, Visitor> visitors_;
};

}  // namespace escrow::broker

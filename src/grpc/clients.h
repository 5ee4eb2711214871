#pragma once

#include <set>

#include "grpc/request.h"
#include "grpc/signature.h"

namespace escrow::grpc {

// One producer or consumer object of an application, which is what the broker knows as a connection. It may use several
// TCP connections, and share them with others.
class Client final : public broker::Peer {
 public:
  Client(Service& service, std::string table_key, const Session& first, const Metadata& metadata);

  void ask(const broker::Check& check) override;
  void rebalance(std::string_view /*group*/) override {}  // Every member receives from every queue.
  [[nodiscard]] bool can_answer(std::string_view group, std::string_view topic, std::size_t size) const override;
  [[nodiscard]] bool congested() const override;

  // Checks travel on the Telemetry stream, so it is among a topic's producers only while it has one.
  void open_telemetry(const Responder& stream);
  void close_telemetry(const Responder& stream);
  [[nodiscard]] const std::optional<Responder>& telemetry() const { return telemetry_; }
  // Enrols it, now or when it next has a Telemetry stream.
  void publishes(std::string_view topic);

  // Keeps the answer to its settings. It gets that again on a new stream, since it may have missed it on the old one.
  void keep_settings(pb::TelemetryCommand answer);
  [[nodiscard]] bool has_settings() const { return !settings_.empty(); }
  void repeat_settings() const;

  [[nodiscard]] bool is_node() const { return language == "NODE_JS"; }
  // The largest gRPC message that it takes.
  [[nodiscard]] std::size_t largest_reply() const { return is_node() ? 4 * kMiB : 2 * kGiB - 1; }

  const std::string key;
  const ConnectionId id;
  const std::string language;  // As Remoting spells it.
  const std::string name_space;
  const std::string store_host;
  std::vector<Session*> sessions;
  Verifier verifier;
  Timestamp last_call;
  Millis request_timeout{3000};

  int reminders = 0;  // How many more times its settings are repeated, a second apart.

 private:
  Service& service_;
  std::optional<Responder> telemetry_;
  std::set<std::string, std::less<>> unenrolled_;
  std::string settings_;  // Serialised.
};

// Who is behind each call.
class ClientTable {
 public:
  explicit ClientTable(Service& service) : service_(service) {}

  // Finds or adds the request's client, checks its signature, and sets `request.client` and `request.caller`.
  Outcome admit(Request& request);
  [[nodiscard]] Client* find(ConnectionId id) const;

  // Its renewed leases come back, and its open receives end.
  void remove(Client& client);
  // Removes the clients that have no other connection.
  void disconnect(Session& session);
  // Removes the silent ones, and repeats Settings. Call it about once a second.
  void sweep();

 private:
  Outcome sign_in(Request& request, Client& client, const Authorization& authorization);

  Service& service_;
  store::TextMap<std::unique_ptr<Client>> by_key_;
  absl::flat_hash_map<ConnectionId, Client*> by_id_;
  std::string key_;
};

}  // namespace escrow::grpc

#include "grpc/clients.h"

#include <algorithm>

#include "broker/limits.h"
#include "grpc/deliveries.h"
#include "grpc/limits.h"
#include "grpc/utf8.h"
#include "wire/codes.h"

namespace escrow::grpc {
namespace {

constexpr std::size_t kRememberedTopics = 256;  // Its next settings name the rest.

std::string language_of(std::string_view header) {
  if (header == "HTTP") return "NODE_JS";  // Node calls itself that.
  return std::string(wire::name_of(wire::language_named(header)));
}

std::string utf8_of(std::string_view text) {
  std::string valid;
  assign_utf8(valid, text);
  return valid;
}

}  // namespace

Client::Client(Service& service, std::string table_key, const Session& first, const Metadata& metadata)
    : key(std::move(table_key)),
      id(service.broker().clients.add(*this, first.link().remote())),
      language(language_of(metadata.language)),
      name_space(utf8_of(metadata.name_space)),
      store_host(first.link().local().text()),
      service_(service) {}

void Client::ask(const broker::Check& check) {
  if (telemetry_) deliver_check(*telemetry_, *this, check);
}

// Its verdict names the topic as its group.
bool Client::can_answer(std::string_view group, std::string_view topic, std::size_t size) const {
  return group == topic && size + limits::kEnvelopeRoom / 2 <= largest_reply();
}

bool Client::congested() const { return std::ranges::any_of(sessions, &Session::congested); }

void Client::open_telemetry(const Responder& stream) {
  telemetry_ = stream;
  repeat_settings();
  for (const std::string& topic : std::exchange(unenrolled_, {})) publishes(topic);
}

void Client::close_telemetry(const Responder& stream) {
  if (telemetry_ != stream) return;
  telemetry_.reset();
  broker::Producers& producers = service_.broker().producers;
  for (const std::string& topic : producers.groups_of(id)) publishes(topic);
  producers.disconnect(id);
}

void Client::publishes(std::string_view topic) {
  broker::Broker& broker = service_.broker();
  if (telemetry_) {
    const store::Topic* stored = broker.topics.find(topic);
    broker.producers.enrol(id, topic, stored == nullptr ? TopicId() : stored->config.id);
  } else if (unenrolled_.size() < kRememberedTopics && !unenrolled_.contains(topic)) {
    unenrolled_.emplace(topic);
  }
}

void Client::keep_settings(pb::TelemetryCommand answer) {
  constexpr std::size_t kMaxSize = 4 * kKiB;
  // No client reads these back.
  pb::Settings& settings = *answer.mutable_settings();
  if (settings.has_publishing()) settings.mutable_publishing()->clear_topics();
  if (settings.has_subscription()) settings.mutable_subscription()->clear_subscriptions();
  if (answer.ByteSizeLong() <= kMaxSize) settings_ = answer.SerializeAsString();
}

void Client::repeat_settings() const {
  pb::TelemetryCommand answer;
  if (telemetry_ && has_settings() && parse(settings_, answer)) telemetry_->send(answer, When::kNow);
}

Outcome ClientTable::admit(Request& request) {
  const Metadata& metadata = request.call.metadata;
  if (metadata.client_id.empty()) return {pb::CLIENT_ID_REQUIRED, "the call lacks the header x-mq-client-id"};
  broker::Broker& broker = request.broker;
  Session& session = request.session;

  // With the account in the key, none can take over or end another's client by naming its id.
  const bool guarded = broker.context.access.enabled();
  const Authorization authorization = guarded ? Authorization::parse(metadata.authorization) : Authorization();
  const std::string& key =
      guarded ? key_.assign(metadata.client_id).append("\n").append(authorization.access_key) : metadata.client_id;
  const auto known = by_key_.find(key);
  const bool is_new = known == by_key_.end();
  const bool arrives = is_new || !session.clients.contains(known->second->id);
  if (arrives && session.clients.size() >= limits::kClientsPerConnection) {
    return {pb::TOO_MANY_REQUESTS,
            fmt::format("a connection may carry at most {} clients", limits::kClientsPerConnection)};
  }
  Client& client =
      *(is_new ? by_key_[key] = std::make_unique<Client>(service_, key, session, metadata) : known->second);
  if (is_new) by_id_[client.id] = &client;

  Outcome admitted = guarded ? sign_in(request, client, authorization) : Outcome();
  if (admitted && is_new) admitted = broker.clients.identify(client.id, metadata.client_id, client.language, 0);
  if (!admitted) {
    if (is_new) remove(client);
    return admitted;
  }
  if (arrives) {
    session.clients.insert(client.id);
    client.sessions.push_back(&session);
  }
  client.last_call = broker.context.now;
  request.client = &client;
  request.call.client = client.id;
  return {};
}

Outcome ClientTable::sign_in(Request& request, Client& client, const Authorization& authorization) {
  const auto proof = [&](std::string_view secret_key) {
    return client.verifier.matches(authorization.signature, request.call.metadata.date_time, secret_key);
  };
  auto caller = service_.broker().context.access.sign_in(client.id, request.session.link().remote(),
                                                         authorization.access_key, std::cref(proof));
  if (!caller) return {pb::UNAUTHORIZED, caller.error().message};
  request.caller = std::move(*caller);
  return {};
}

Client* ClientTable::find(ConnectionId id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

void ClientTable::remove(Client& client) {
  service_.broker().disconnect(client.id);
  for (Session* session : client.sessions) {
    session->clients.erase(client.id);
    // The broker has forgotten its receives. Its Telemetry stream is the client's to end, or it would open another.
    session->for_each_open_call([&](Call& call) {
      if (call.client == client.id && call.polling) deliver_nothing(Responder(service_, *session, call));
    });
  }
  by_id_.erase(client.id);
  by_key_.erase(by_key_.find(client.key));
}

void ClientTable::disconnect(Session& session) {
  for (const ConnectionId id : session.clients) {
    Client& client = *by_id_.at(id);
    std::erase(client.sessions, &session);
    if (service_.detached()) continue;
    client.sessions.empty() ? remove(client) : service_.broker().leases.stop_renewing(id);
  }
}

void ClientTable::sweep() {
  const Timestamp now = service_.broker().context.now;
  std::vector<Client*> silent;
  for (const auto& [id, client] : by_id_) {
    client->last_call = std::min(client->last_call, now);
    if (!client->telemetry()) {
      if (now - client->last_call > limits::kClientSilence) silent.push_back(client);
    } else if (client->reminders > 0) {
      --client->reminders;
      client->repeat_settings();
    }
  }
  for (Client* client : silent) remove(*client);
}

}  // namespace escrow::grpc

#pragma once

#include "simulator/service.h"

namespace escrow::simulator {

inline Sighting sighting_of(const broker::Message& message) {
  return {message.offset, message.id.value, message.content.properties, message.content.body};
}

inline broker::Answer answer_for(Word word) {
  if (word == Word::kUnknown) return broker::Answer::kUnknown;
  return word == Word::kCommit ? broker::Answer::kCommit : broker::Answer::kRollback;
}

// One program that is connected to the broker, or trying to be. Requests and answers take time and may pass each other,
// and are lost with their connection.
class Client : public broker::Peer {
 public:
  Client(Service& service, std::string name)
      : service_(service), world_(service.world), plan_(service.plan), model_(service.model), name_(std::move(name)) {
    service.clients.push_back(this);
    reconnect();
  }

  void reconnect() {
    if (const ConnectionId old = connection_) service_.enter([old](broker::Broker& broker) { broker.disconnect(old); });
    disconnected();
    later(world_.random.up_to(world_.calm || world_.random.chance(90) ? 50ms : 3000ms), [this] {
      enter([this](broker::Broker& broker, Reply reply) {
        connection_ = broker.clients.add(*this, {});
        token_ = std::make_shared<char>();
        expect(broker.clients.identify(connection_, name_, "CPP", 1));
        connected(broker, reply);
      });
    });
  }

  void disconnected() {
    connection_ = {};
    ++session_;
    token_.reset();
  }

  [[nodiscard]] ConnectionId connection() const { return connection_; }
  void clog(Millis span) { clogged_until_ = world_.elapsed() + span; }

  void ask(const broker::Check& /*check*/) override { require(false, "{} is no producer, but gets a check", name_); }
  void rebalance(std::string_view /*group*/) override {}
  [[nodiscard]] bool congested() const override { return !world_.calm && world_.elapsed() < clogged_until_; }

 protected:
  // The way back to the client, for code that runs in the broker.
  struct Reply {
    Client* client;
    std::uint64_t session;

    void at_once(Task then) const {
      if (session == client->session_) client->later(client->network_delay(), std::move(then));
    }
    void when_settled(Task then = {}) const {
      client->service_.hold([*this, then = std::move(then)]() mutable {
        if (then) at_once(std::move(then));
      });
    }
  };

  // Runs in the broker, as the first request of each connection.
  virtual void connected(broker::Broker& broker, Reply reply) = 0;

  // Has `command(broker, reply)` run in the broker.
  template <class Command>
  void request(Command command) {
    if (!connection_) return;
    later(network_delay(), [this, command = std::move(command)] { enter(command); });
  }

  // For each callback that the broker gets. One that has been deposed can settle nothing more, so what it still says
  // reaches nobody. A client that meets damage starts again.
  template <class Then>
  auto on_answer(Then then) {
    return [this, closings = service_.closings(), then = std::move(then)](const auto& result) {
      if (closings != service_.closings()) return;
      if (result || result.error().fault != Fault::kCorrupt || !world_.damaged) return then(result);
      world_.count("requests that met damage");
      later(100ms, [this] { reconnect(); });
    };
  }

  // Unless the connection is lost first.
  template <class Then>
  void later(Millis delay, Then then) {
    world_.after(delay, [this, session = session_, then = std::move(then)] {
      if (session == session_) then();
    });
  }

  [[nodiscard]] Reply reply_channel() { return {this, session_}; }

  [[nodiscard]] std::weak_ptr<void> while_connected() const { return token_; }

  template <class T>
  void expect(const Result<T>& result) const {
    if (!result) require(false, "a request of {} fails: {}", name_, result.error().message);
  }

  // False if the result is this one refusal. Any other is a violation.
  template <class T>
  [[nodiscard]] bool expect_unless(Fault fault, const Result<T>& result) const {
    if (result || result.error().fault != fault) expect(result);
    return static_cast<bool>(result);
  }

  // Tells the model how the broker took a verdict.
  void report(broker::Broker& broker, Parcel& parcel, Word word, const Status& result) {
    Response response = Response::kAccepted;
    if (!result && result.error().fault == Fault::kConflict) {
      response = Response::kConflict;
    } else if (!expect_unless(Fault::kNotFound, result)) {
      response = Response::kNotFound;
    }
    model_.told(parcel, word, response, broker.context.store.start().value);
  }

  // Tells the model what a pull brought, and returns where those messages are.
  std::vector<Place> report(std::size_t group, Place from, const broker::Pulled& pulled) {
    std::vector<Sighting> got;
    std::vector<Place> places;
    for (const broker::Message& message : pulled.messages) {
      got.push_back(sighting_of(message));
      places.push_back({from.queue, message.offset});
      if (message.delivery.body.value > message.id.value) world_.count("carried messages delivered");
    }
    model_.pulled(group, from.queue, from.offset, pulled.next, got);
    return places;
  }

  [[nodiscard]] MessageId id_at(Place place) const {
    return MessageId(model_.queues[place.queue].slots[static_cast<std::size_t>(place.offset)].id);
  }

  Service& service_;
  World& world_;
  const Plan& plan_;
  Model& model_;
  const std::string name_;
  ConnectionId connection_;

 private:
  // While it is refused, it tries again.
  void enter(const std::function<void(broker::Broker&, Reply)>& command) {
    if (service_.refusing()) return later(world_.random.up_to(200ms), [this, command] { enter(command); });
    service_.enter([&](broker::Broker& broker) { command(broker, Reply{this, session_}); });
  }

  Millis network_delay() { return world_.random.up_to(plan_.network_delay); }

  std::uint64_t session_ = 0;
  std::shared_ptr<void> token_;
  Millis clogged_until_{};
};

}  // namespace escrow::simulator

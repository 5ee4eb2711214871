#pragma once

#include <escrow/producer.h>

#include <deque>

#include "client/cluster.h"
#include "client/room.h"

namespace escrow::client {

// What a verdict names its half by.
struct Ticket {
  std::int64_t log_offset = 0;
  std::int64_t table_offset = 0;
  std::string transaction_id;  // The broker's own.
};

// Messages that go to a broker in one request.
struct Parcel {
  enum class Kind : std::uint8_t { kPlain, kBatch, kHalves };

  Parcel(Kind what, const std::vector<Message>& content) : kind(what), messages(content) {}
  virtual ~Parcel() = default;
  // Called once, on the loop's thread, when `receipt` is filled in.
  virtual void on_sent() = 0;

  Kind kind;
  const std::vector<Message>& messages;
  Receipt receipt;
  Ticket ticket;

  // The sender's own.
  std::vector<std::string> properties;
  std::string order;  // Topic and key of the first message that has a key.
  std::size_t bytes = 0;
  std::size_t turn = 0;
  Timestamp sent_at;
  Instant deadline;
  Backoff backoff;
};

// Gets parcels to a broker, and repeats them while a failure may pass.
class Sender {
 public:
  // Throws Exception for a bad option.
  Sender(Cluster& cluster, std::string group, Room& room);

  // Any thread may call these. `admit` checks the messages and waits for room, which is the parcel's until `release`.
  std::optional<Error> admit(Parcel& parcel, bool caller_waits);
  void send(std::shared_ptr<Parcel> parcel);
  void release(const Parcel& parcel) { room_.leave(parcel.bytes); }

 private:
  using ParcelPtr = std::shared_ptr<Parcel>;

  void begin(const ParcelPtr& parcel);
  void attempt(const ParcelPtr& parcel);
  void await_route(const ParcelPtr& parcel, const std::string& topic);
  std::optional<Error> place(Parcel& parcel);
  void write(const ParcelPtr& parcel);
  void take_reply(const ParcelPtr& parcel, const Reply& reply);
  void retry_or_fail(const ParcelPtr& parcel, Error error);
  void finish(const ParcelPtr& parcel);

  Cluster& cluster_;
  const std::string group_;
  Room& room_;

  // The loop's. One parcel of an order key is on its way at a time, or a retry could be overtaken.
  std::map<std::string, std::deque<ParcelPtr>> behind_;
  std::size_t turns_;
  std::vector<int> queues_;  // Of each message of the parcel that was placed last.
  Buffer entries_;
};

// Gives each message that has no id a new one.
void name_messages(std::vector<Message>& messages);

inline std::vector<Message> only(Message message) {
  std::vector<Message> messages;
  messages.push_back(std::move(message));
  return messages;
}

}  // namespace escrow::client

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "base/compression.h"
#include "broker/disk_budget.h"
#include "broker/retries.h"
#include "broker/transactions.h"

namespace escrow::broker {

struct Send {
  struct Part {
    std::uint32_t flag = 0;
    std::string_view properties;
    std::string_view body;
    std::string_view topic;  // These two are for a bundle, where they stand in for those of the send.
    std::int64_t queue = -1;
  };

  ConnectionId connection;
  std::string_view producer_group;
  std::string_view topic;
  std::string_view template_topic;  // These two create the topic if it is missing.
  std::int64_t template_queues = 0;
  std::int64_t queue = -1;  // Below zero, the broker chooses.
  Timestamp born_at;
  Endpoint born_host;
  std::uint32_t sys_flag = 0;
  Codec codec = Codec::kNone;
  std::int64_t attempt = 0;  // These two are for a send to a retry topic.
  std::optional<std::int64_t> max_retries;
  bool is_batch = false;
  std::string_view batch_properties;  // Of the batch as a whole. They are not stored.
  bool is_bundle = false;             // The parts are the halves of one transaction.
  std::span<const Part> parts;        // Exactly one, unless it is a batch or a bundle.
};

// Valid during the call that passes it. The sender must not see it until the log has settled up to now.
struct Receipt {
  std::span<const MessageId> ids;
  std::uint16_t queue = 0;
  QueueOffset offset = 0;  // Of the first message, if it entered its queue at once.
  TxnId txn;               // For a half.

  // For a timed message: what it takes to recall it, besides its id.
  struct Recall {
    std::string_view topic;
    std::string_view unique_key;
    Timestamp due;
  };
  std::optional<Recall> recall;
};

// The way in for every message: checks it, and decides whether it is published, delayed, held or made a half.
class Sends {
 public:
  struct Rules {
    const Clients& clients;
    Topics& topics;
    Producers& producers;
    Transactions& transactions;
    Sequencer& sequencer;
    Timers& timers;
    Retries& retries;
    DiskBudget& disk;
  };
  Sends(Context& context, Rules rules) : context_(context), rules_(rules) {}

  // Calls `done(const Result<Receipt>&)`: at once, unless a compressed body must first be checked. The sends of one
  // connection are stored in the order they came.
  template <class Done>
  void send(const Send& request, Done done) {
    if (request.codec == Codec::kNone && (waiting_.empty() || !waiting_.contains(request.connection))) {
      return done(store(request));
    }
    defer(request, std::move(done));
  }

  // Whether senders should be made to wait, before it comes to refusing them.
  [[nodiscard]] bool under_pressure() const;
  // For a send that stands in the way of verdicts, and whose sender would try again. Refuses it, unless it is a
  // consumer's retry, which is no new work, or has an order key, since a later send could pass it.
  Status shed(const Send& request);
  // Whether no send waits for its body to be checked.
  [[nodiscard]] bool idle() const { return waiting_.empty(); }
  [[nodiscard]] bool idle(ConnectionId connection) const { return !waiting_.contains(connection); }

 private:
  struct Deferred;
  using Callback = std::function<void(const Result<Receipt>&)>;

  void defer(const Send& request, Callback done);
  void store_checked(ConnectionId connection);
  [[nodiscard]] Status check_room();
  Result<Receipt> store(const Send& request);
  Result<Delivery> place(const Send& request, std::string_view topic, std::int64_t queue);
  Result<store::Txn> draft(const Send& request, Delivery delivery, const Directives& directives);
  [[nodiscard]] Status check_open_transactions() const;
  Result<Receipt> store_one(const Send& request, Delivery delivery);
  Result<Receipt> store_batch(const Send& request, Delivery delivery);
  Result<Receipt> store_bundle(const Send& request);
  Result<Receipt> store_resend(const Send& request);
  Result<Receipt> store_half(const Send& request, const Directives& directives, const store::Txn& txn,
                             const Content& content, std::span<const Transactions::Follower> followers = {});
  Receipt deliver(const Delivery& delivery, Delay delay, const Content& content);
  Content content_of(const Send& request, const Send::Part& part, const Directives& directives);

  Context& context_;
  Rules rules_;
  std::uint32_t next_queue_ = 0;
  std::vector<MessageId> ids_;
  std::string completed_properties_;
  std::map<ConnectionId, std::deque<std::shared_ptr<Deferred>>> waiting_;
  std::uint64_t waiting_bytes_ = 0;
};

}  // namespace escrow::broker

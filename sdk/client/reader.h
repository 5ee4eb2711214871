#pragma once

#include <escrow/consumer.h>

#include <atomic>
#include <list>

#include "client/cluster.h"
#include "wire/message_record.h"

namespace escrow::client {

// What the readers of one consumer share.
struct Reading {
  Cluster& cluster;
  const ConsumerOptions& options;
  const Handler& handler;
  Executor& workers;
  std::int64_t version = 0;  // Of the subscriptions.
  std::size_t readers = 0;   // They divide the buffer equally, so that a stuck queue starves no other.
};

// Consumes one queue, from the moment it falls to this member until it is handed on. The loop's thread owns it, and
// workers touch only its atomics and its batches' records.
class Reader : public std::enable_shared_from_this<Reader> {
 public:
  // `on_closed` is called once the reader has nothing more to do.
  Reader(Reading& reading, const Subscription& subscription, QueueName queue, Task on_closed);

  void start();
  // Lets running handlers finish, stores the offset, and unlocks the queue.
  void close();
  // Stores the offset if it has moved, without waiting.
  void checkpoint();

 private:
  // The messages of one pull. Workers claim them in order.
  struct Batch {
    std::string bytes;
    std::vector<wire::MessageRecord> records;
    std::vector<std::atomic<bool>> finished;  // Handled, or back with the broker.
    std::atomic<std::size_t> claimed = 0;
    int failures = 0;            // When ordered: of the next message.
    std::size_t unfinished = 0;  // The loop's.
  };
  using BatchPtr = std::shared_ptr<Batch>;

  void lock();
  void find_start(wire::RequestCode code);
  void pull();
  void take_pulled(const Reply& reply);
  std::optional<Error> take_batch(std::string_view body);

  void dispatch(const BatchPtr& batch);
  void work(const BatchPtr& batch);
  Disposition handle(const wire::MessageRecord& record, int failures, Received& message) const;
  void take_failure(const BatchPtr& batch, std::size_t index, Disposition disposition);
  void send_back(const BatchPtr& batch, std::size_t index, bool is_dead, Backoff backoff);
  void advance(const BatchPtr& batch, std::size_t finished);

  [[nodiscard]] std::int64_t first_unfinished() const;
  void store_offset(std::int64_t offset, OnReply on_reply);
  void finish_closing();
  void unlock();

  Request& about_queue(Request& request) const;
  Channel& channel() const { return reading_.cluster.broker(queue_.broker); }
  void later(Millis delay, Task task);
  void try_again(const Error& error, Millis pause, Task task);

  Reading& reading_;
  const Subscription& subscription_;
  const std::vector<std::string> tags_;
  const QueueName queue_;
  Task on_closed_;

  std::atomic<bool> closing_ = false;
  std::atomic<Instant> locked_until_{};
  bool has_locked_ = false;
  bool has_lost_lock_ = false;
  bool is_pulling_ = false;
  std::int64_t next_ = -1;  // The offset to pull, once it is known.
  std::int64_t stored_ = -1;
  std::list<BatchPtr> batches_;
  std::size_t buffered_ = 0;
  std::size_t buffered_bytes_ = 0;
  std::size_t busy_ = 0;  // Workers' tasks and send-backs, which closing waits for.
  Backoff backoff_;
  Backoff lock_backoff_;
};

}  // namespace escrow::client

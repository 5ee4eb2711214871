#include <escrow/producer.h>

#include "client/sender.h"

namespace escrow::client {

class Producer::Impl {
 public:
  Impl(Options options, const ProducerOptions& producer)
      : group_(producer.group),
        cluster_(std::move(options), Cluster::Role::kProducer),
        room_(producer.max_in_flight, producer.max_bytes_in_flight),
        sender_(cluster_, group_, room_) {
    // It joins no group, or it would be asked about the transactions of a producer with the same one.
    cluster_.loop().post([this] { cluster_.join({.heartbeat = producer_heartbeat(cluster_.client_id(), {})}); });
  }

  Receipt send(Parcel::Kind kind, std::vector<Message> messages) {
    return await<Receipt>([&](Done done) { start(kind, std::move(messages), std::move(done), true); });
  }

  void start(Parcel::Kind kind, std::vector<Message> messages, Done done, bool caller_waits = false) {
    name_messages(messages);
    auto job = std::make_shared<Job>(*this, kind, std::move(messages), std::move(done));
    job->receipt.error = sender_.admit(*job, caller_waits);
    if (job->receipt.error) return job->answer();
    sender_.send(std::move(job));
  }

  void stop() {
    std::call_once(stopped_, [this] {
      room_.drain();
      cluster_.leave("producerGroup", group_);
    });
  }

 private:
  struct Job final : Parcel {
    Job(Impl& producer, Kind what, std::vector<Message> content, Done callback)
        : Parcel(what, owned), owner(producer), owned(std::move(content)), done(std::move(callback)) {}

    void on_sent() override {
      owner.sender_.release(*this);
      answer();
    }

    void answer() {
      if (!owned.empty()) receipt.id = owned.front().id;
      try {
        done(std::move(receipt));
      } catch (...) {
        owner.cluster_.report_thrown("the callback of a send");
      }
    }

    Impl& owner;
    std::vector<Message> owned;
    Done done;
  };

  std::string group_;
  Cluster cluster_;
  Room room_;
  Sender sender_;
  std::once_flag stopped_;
};

Producer::Producer(Options options, ProducerOptions producer)
    : impl_(std::make_unique<Impl>(std::move(options), producer)) {}

Producer::~Producer() { stop(); }

Receipt Producer::send(Message message) { return impl_->send(Parcel::Kind::kPlain, only(std::move(message))); }

void Producer::send_async(Message message, Done done) {
  impl_->start(Parcel::Kind::kPlain, only(std::move(message)), std::move(done));
}

Receipt Producer::send_batch(std::vector<Message> messages) {
  return impl_->send(Parcel::Kind::kBatch, std::move(messages));
}

void Producer::send_batch_async(std::vector<Message> messages, Done done) {
  impl_->start(Parcel::Kind::kBatch, std::move(messages), std::move(done));
}

void Producer::stop() { impl_->stop(); }

}  // namespace escrow::client

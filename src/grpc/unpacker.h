#pragma once

#include <deque>
#include <list>

#include "base/compression.h"
#include "grpc/request.h"

namespace escrow::grpc {

// Decompresses the bodies that Remoting producers compressed, off the core thread: gRPC clients disagree on what they
// can read. A small body may grow very large, so a reply is unpacked no faster than its connection takes it.
class Unpacker {
 public:
  // One message of a reply.
  struct Parcel {
    std::shared_ptr<google::protobuf::MessageLite> envelope;
    pb::Message* message = nullptr;  // Within the envelope.
    Codec codec = Codec::kNone;
    Task write;  // Runs on the core thread once the message is plain and sealed.
  };

  explicit Unpacker(const Executors& executors) : executors_(executors) {}

  // Writes the parcels in order, for as long as the call is open.
  void add(const Responder& reply, std::deque<Parcel> parcels);
  // Call it once per turn.
  void run();

 private:
  struct Job {
    Responder reply;
    std::shared_ptr<const void> token;
    std::shared_ptr<std::deque<Parcel>> parcels;
    bool running = false;
  };

  void start(std::list<Job>::iterator job);

  const Executors& executors_;
  std::list<Job> jobs_;
  std::size_t running_ = 0;
};

}  // namespace escrow::grpc

#include "grpc/unpacker.h"

#include "grpc/message_writer.h"

namespace escrow::grpc {
namespace {

constexpr std::size_t kMaxRunning = 2;  // The other readers stay free for the disk.
constexpr std::size_t kBytesPerStep = kMiB;

// Returns how many it has done, from the front.
std::size_t unpack_some(const std::deque<Unpacker::Parcel>& parcels) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < parcels.size() && bytes < kBytesPerStep; ++count) {
    const Unpacker::Parcel& parcel = parcels[count];
    pb::Message& message = *parcel.message;
    // It was refused at its send unless it decompresses, and to a bounded size.
    if (parcel.codec != Codec::kNone) message.set_body(decompress_start(parcel.codec, message.body(), kGiB).bytes);
    seal(message);
    bytes += message.body().size();
  }
  return count;
}

}  // namespace

void Unpacker::add(const Responder& reply, std::deque<Parcel> parcels) {
  reply.with_call([&](const Session& session, Call& /*call*/) {
    jobs_.push_back({reply, session.work_token(), std::make_shared<std::deque<Parcel>>(std::move(parcels))});
  });
}

void Unpacker::run() {
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    bool wanted = job->running;
    if (!wanted && !job->parcels->empty()) {
      job->reply.with_call([&](const Session& session, Call& /*call*/) {
        wanted = true;
        if (running_ < kMaxRunning && !session.backed_up()) start(job);
      });
    }
    job = wanted ? std::next(job) : jobs_.erase(job);
  }
}

void Unpacker::start(std::list<Job>::iterator job) {
  job->running = true;
  ++running_;
  executors_.offload(
      executors_.readers, [parcels = job->parcels] { return unpack_some(*parcels); },
      [this, job](std::size_t count) {
        job->running = false;
        --running_;
        for (; count > 0; --count, job->parcels->pop_front()) job->parcels->front().write();
      });
}

}  // namespace escrow::grpc

#pragma once

#include <memory>

#include "bench/consumer.h"
#include "bench/producer.h"

// Both ends of a run over gRPC. Like the official clients, they make one call for each message and step.
namespace escrow::bench {

std::unique_ptr<Producer> make_grpc_producer(Context& context);
// A simple consumer. A message counts once its acknowledgement has been answered.
std::unique_ptr<Consumer> make_grpc_consumer(Context& context);

}  // namespace escrow::bench

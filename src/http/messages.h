#pragma once

#include "http/archive.h"

// What the lists of messages and of dead letters share.
namespace escrow::http {

// Which queues a request is about. It is asked on the core thread.
using Scope = std::function<bool(const store::TopicConfig&, std::uint16_t queue)>;

broker::MessagePage browse(Core& core, const Scope& scope, MessageId from, bool newest_first, std::size_t limit);
// A page of messages, by the request's search text or cursor.
Json list_in_scope(const Call& call, const Scope& scope);
// The `Message` of the API for each, but none for one that retention has just moved or deleted.
Json describe_messages(Core& core, const std::vector<broker::Position>& positions, std::size_t max_body);

}  // namespace escrow::http

#pragma once

#include "base/executor.h"
#include "base/ids.h"
#include "grpc/metadata.h"
#include "grpc_schema/framing.h"

namespace escrow::grpc {

using StreamId = std::int32_t;

// What a call starts afresh with.
struct CallState {
  StreamId stream = 0;
  Timestamp began;
  ConnectionId client;  // Once a request has been admitted.
  // Runs if the stream closes before the whole reply has gone out, through a cancellation or with its connection.
  Task on_abandoned;
  Task on_ended;         // Runs once nothing more can be written, for whatever reason.
  bool polling = false;  // It is a receive that the broker has not answered.

  bool input_ended = false;
  bool in_line = false;     // It has input that the session has not looked at.
  bool requested = false;   // Its one request has been handled.
  std::size_t counted = 0;  // The bytes of input that the session's total includes.
  std::size_t wanted = 0;   // The size of a request that does not fit the stream's first window.
  bool invited = false;     // The window has been widened for it.

  std::size_t released = 0;   // The bytes at the front of the output that may be sent.
  std::size_t committed = 0;  // Those, and the ones that wait for the log.
  bool ended = false;         // Nothing more may be written.
  bool end_released = false;
  bool responding = false;  // The response's headers have been submitted.
  bool sent = false;        // Its trailers have gone out.
  bool closed = false;
  Ending ending = Ending::kOk;
  std::string_view remark;  // A literal in printable ASCII, for any ending but kOk.
};

// One HTTP/2 stream. Calls are reused, with their memory.
struct Call : CallState {
  Metadata metadata;
  Buffer input;
  Buffer output;
};

}  // namespace escrow::grpc

#pragma once

#include "remoting/request.h"

namespace escrow::remoting {

// Whether the request is one of the two that tell a client where the brokers are.
bool asks_for_route(wire::RequestCode code);

// While there are accounts, every request passes here before its handler. Checks the signature and the rights that
// the request's own fields call for, and sets `request.caller` for those that depend on a stored message. If it returns
// false, it has refused the request.
bool guard(Request& request);

// Refuses a request that has not reached its handler, in a way that makes its client try again.
void turn_away(const Request& request, const Error& error);

}  // namespace escrow::remoting

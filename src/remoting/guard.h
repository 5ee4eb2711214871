#pragma once

#include "remoting/request.h"

namespace escrow::remoting {

// While there are accounts, every request passes here before its handler. Checks the signature and the rights that
// the request's own fields call for, and sets `request.caller` for those that depend on a stored message. If it returns
// false, it has refused the request.
bool guard(Request& request);

// Refuses a request that has not reached its handler, in a way that makes its client try again.
void turn_away(const Request& request, const Error& error);

}  // namespace escrow::remoting

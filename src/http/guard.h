#pragma once

#include <httplib.h>

#include "http/call.h"

// What stands between a request and its handler. Each throws a Problem.
namespace escrow::http {

// Refuses what another web page could have made a browser send, and bodies of unbounded size.
void check_envelope(const httplib::Request& request, const Options& options);

// Fills in who is calling, and whether they may change anything.
void identify(const httplib::Request& request, Call& call);

}  // namespace escrow::http

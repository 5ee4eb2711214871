#pragma once

#include <httplib.h>

#include "http/call.h"

namespace escrow::http {

constexpr std::string_view kApiRoot = "/api/v1/";

// Serves a request for a path under kApiRoot, or throws a Problem.
void serve_api(const httplib::Request& request, httplib::Response& response, Call& call);

}  // namespace escrow::http

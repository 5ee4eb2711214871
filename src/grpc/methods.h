#pragma once

#include <string_view>

namespace escrow::grpc {

struct Call;
class Service;
class Session;

// One method of the service.
struct Method {
  std::string_view name;
  // Parses one request, admits its client, and sees to the reply.
  void (*handle)(Service& service, Session& session, Call& call, std::string_view bytes);
  bool has_bodies = false;
  bool streams = false;  // Whether a call takes any number of requests.
};

const Method* find_method(std::string_view path);

}  // namespace escrow::grpc

#include "broker/directory.h"
#include "grpc/handlers.h"
#include "grpc/utf8.h"

namespace escrow::grpc {
namespace {

// An ordered group's push consumers get one message a receive, and run one receive for each assignment.
constexpr int kOrderedAssignments = 4;

pb::Permission permission_on(const store::TopicConfig& topic) {
  if (topic.readable) return topic.writable ? pb::READ_WRITE : pb::READ;
  return topic.writable ? pb::WRITE : pb::NONE;
}

// Exactly one address. The one that the client names as ours also works through a mapped port. A client names the port
// that it was set up with, whichever shard it asks, so a mapped one is taken for that of shard 0.
void write_endpoints(pb::Endpoints& out, const Request& request, const pb::Endpoints& named, std::size_t shard) {
  const protocol::Address& advertised = request.session.address();
  const auto distance = [&](std::size_t number) { return static_cast<int>(number * advertised.shard_step); };
  int first_port = advertised.port - distance(request.broker.context.config.shard);
  pb::Address& address = *out.add_addresses();
  if (advertised.host.empty() && named.addresses_size() == 1) {
    assign_utf8(*address.mutable_host(), named.addresses(0).host());
    out.set_scheme(named.scheme());
    const int port = named.addresses(0).port();
    const auto listens_there = [&](const broker::Shard& any) { return first_port + distance(any.number) == port; };
    if (std::ranges::none_of(all_shards(request.broker.context), listens_there)) first_port = std::min(port, 65535);
  } else {
    address.set_host(advertised.host.empty() ? request.session.link().local().host() : advertised.host);
  }
  address.set_port(first_port + distance(shard));
  if (out.scheme() != pb::ADDRESS_SCHEME_UNSPECIFIED) return;
  const auto numeric = Endpoint::parse(address.host(), 0);
  out.set_scheme(!numeric ? pb::DOMAIN_NAME : numeric->is_v6 ? pb::IPv6 : pb::IPv4);
}

// The broker picks the queue of every send and receive, so one entry stands for all those of a shard.
void write_queue(pb::MessageQueue& out, const Request& request, const broker::Placement& placement,
                 const pb::Endpoints& named) {
  out.mutable_topic()->set_name(placement.topic.name);
  out.mutable_topic()->set_resource_namespace(request.client->name_space);
  out.set_permission(permission_on(placement.topic));
  out.mutable_broker()->set_name(placement.shard.broker_name);
  write_endpoints(*out.mutable_broker()->mutable_endpoints(), request, named, placement.shard.number);
  for (const pb::MessageType type : {pb::NORMAL, pb::FIFO, pb::DELAY, pb::TRANSACTION}) {
    out.add_accept_message_types(type);
  }
}

}  // namespace

// A client cannot start without a route, so it gets one for a topic that its first send or receive would create.
Outcome query_route(Request& request, const pb::QueryRouteRequest& query) {
  const std::string& topic = query.topic().name();
  ESCROW_TRY(request.caller.may_measure(topic));
  ESCROW_TRY(check_topic(topic));
  const auto route = route_on_first_use(request.broker.context, request.broker.topics, topic);
  ESCROW_TRY(route);
  pb::QueryRouteResponse response;
  for (const broker::Placement& placement : *route) {
    write_queue(*response.add_message_queues(), request, placement, query.endpoints());
  }
  Outcome().write(*response.mutable_status());
  request.reply.finish(response, When::kNow);
  return {};
}

Outcome query_assignment(Request& request, const pb::QueryAssignmentRequest& query) {
  const std::string& topic = query.topic().name();
  ESCROW_TRY(check_group(query.group().name()));
  ESCROW_TRY(request.caller.may_consume(query.group().name(), topic));
  ESCROW_TRY(check_topic(topic));
  const auto route = route_on_first_use(request.broker.context, request.broker.topics, topic);
  ESCROW_TRY(route);
  const store::Group* group = request.broker.groups.find(query.group().name());
  const int count = group != nullptr && group->config.ordered ? kOrderedAssignments : 1;
  pb::QueryAssignmentResponse response;
  for (const broker::Placement& placement : *route) {
    for (int id = 0; id < count && placement.topic.readable; ++id) {
      pb::MessageQueue& queue = *response.add_assignments()->mutable_message_queue();
      write_queue(queue, request, placement, query.endpoints());
      queue.set_id(id);
    }
  }
  if (response.assignments().empty()) return fail(Fault::kForbidden, "topic '{}' is not readable", topic);
  Outcome().write(*response.mutable_status());
  request.reply.finish(response, When::kNow);
  return {};
}

}  // namespace escrow::grpc

#include "grpc/handlers.h"
#include "grpc/utf8.h"

namespace escrow::grpc {
namespace {

// An ordered group's push consumers get one message a receive, and run one receive for each assignment.
constexpr int kOrderedAssignments = 4;

// A client cannot start without a route, so it gets one for a topic that its first send or receive would create.
Result<pb::Permission> permission_on(const broker::Broker& broker, std::string_view name) {
  const auto topic = broker.topics.route(name);
  if (!topic) return broker.context.config.auto_create_topics ? Result<pb::Permission>(pb::READ_WRITE) : topic.error();
  if (topic->readable) return topic->writable ? pb::READ_WRITE : pb::READ;
  return topic->writable ? pb::WRITE : pb::NONE;
}

// Exactly one address. The one that the client names as ours also works through a mapped port.
void write_endpoints(pb::Endpoints& out, const Request& request, const pb::Endpoints& named) {
  const protocol::Address& advertised = request.session.address();
  pb::Address& address = *out.add_addresses();
  if (advertised.host.empty() && named.addresses_size() == 1) {
    assign_utf8(*address.mutable_host(), named.addresses(0).host());
    address.set_port(named.addresses(0).port());
    out.set_scheme(named.scheme());
  } else {
    address.set_host(advertised.host.empty() ? request.session.link().local().host() : advertised.host);
    address.set_port(advertised.port);
  }
  if (out.scheme() != pb::ADDRESS_SCHEME_UNSPECIFIED) return;
  const auto numeric = Endpoint::parse(address.host(), 0);
  out.set_scheme(!numeric ? pb::DOMAIN_NAME : numeric->is_v6 ? pb::IPv6 : pb::IPv4);
}

// The broker picks the queue of every send and receive, so one entry stands for them all.
Outcome write_queue(pb::MessageQueue& out, const Request& request, const std::string& topic,
                    const pb::Endpoints& named) {
  ESCROW_TRY(check_topic(topic));
  const auto permission = permission_on(request.broker, topic);
  ESCROW_TRY(permission);
  out.mutable_topic()->set_name(topic);
  out.mutable_topic()->set_resource_namespace(request.client->name_space);
  out.set_permission(*permission);
  out.mutable_broker()->set_name(request.broker.context.config.broker_name);
  write_endpoints(*out.mutable_broker()->mutable_endpoints(), request, named);
  for (const pb::MessageType type : {pb::NORMAL, pb::FIFO, pb::DELAY, pb::TRANSACTION}) {
    out.add_accept_message_types(type);
  }
  return {};
}

}  // namespace

Outcome query_route(Request& request, const pb::QueryRouteRequest& query) {
  ESCROW_TRY(request.caller.may_measure(query.topic().name()));
  pb::QueryRouteResponse response;
  ESCROW_TRY(write_queue(*response.add_message_queues(), request, query.topic().name(), query.endpoints()));
  Outcome().write(*response.mutable_status());
  request.reply.finish(response, When::kNow);
  return {};
}

Outcome query_assignment(Request& request, const pb::QueryAssignmentRequest& query) {
  const std::string& topic = query.topic().name();
  ESCROW_TRY(check_group(query.group().name()));
  ESCROW_TRY(request.caller.may_consume(query.group().name(), topic));
  pb::MessageQueue queue;
  ESCROW_TRY(write_queue(queue, request, topic, query.endpoints()));
  if (queue.permission() != pb::READ && queue.permission() != pb::READ_WRITE) {
    return fail(Fault::kForbidden, "topic '{}' is not readable", topic);
  }
  const store::Group* group = request.broker.groups.find(query.group().name());
  const int count = group != nullptr && group->config.ordered ? kOrderedAssignments : 1;
  pb::QueryAssignmentResponse response;
  for (int id = 0; id < count; ++id) {
    queue.set_id(id);
    *response.add_assignments()->mutable_message_queue() = queue;
  }
  Outcome().write(*response.mutable_status());
  request.reply.finish(response, When::kNow);
  return {};
}

}  // namespace escrow::grpc

#pragma once

#include "remoting/request.h"

// A handler translates one request to a broker command, and its outcome back. It either sees to the reply, or returns
// the error that becomes the reply.
namespace escrow::remoting {

void dispatch(Request& request);

// name_service.cc
Status get_route(Request& request);
Status get_cluster(Request& request);
Status list_topics(Request& request);
Status order_config(Request& request);

// producing.cc
Status send(Request& request);
Status send_reply(Request& request);
Status end_transaction(Request& request);
Status resume_checks(Request& request);
Status recall(Request& request);

// consuming.cc
Status pull(Request& request);
Status query_offset(Request& request);
Status update_offset(Request& request);
Status describe_queue(Request& request);
Status send_back(Request& request);

// popping.cc
Status pop(Request& request);
Status acknowledge(Request& request);
Status acknowledge_many(Request& request);
Status change_invisibility(Request& request);

// membership.cc
Status heartbeat(Request& request);
Status unregister(Request& request);
Status list_consumers(Request& request);
Status check_filter(Request& request);
Status lock_queues(Request& request);
Status assign_queues(Request& request);
Status set_request_mode(Request& request);

// lookups.cc
Status view_message(Request& request);
Status query_messages(Request& request);
Status relay_to_consumer(Request& request);

// admin_topics.cc
Status put_topic(Request& request);
Status delete_topic(Request& request);
Status get_topic(Request& request);
Status get_all_topics(Request& request);
Status get_topic_stats(Request& request);
Status get_runtime_info(Request& request);

// admin_groups.cc
Status put_group(Request& request);
Status delete_group(Request& request);
Status get_group(Request& request);
Status get_all_groups(Request& request);
Status groups_of_topic(Request& request);
Status get_progress(Request& request);
Status reset_offsets(Request& request);
Status get_consumer_connections(Request& request);
Status get_producer_connections(Request& request);

}  // namespace escrow::remoting

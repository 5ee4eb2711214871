#pragma once

#include "http/call.h"

// One handler for each operation of openapi.yaml, under its id. They translate; the rules are the broker's.
// The router holds back the answer to a change until it is durable.
namespace escrow::http {

// overview.cc
Json get_status(const Call& call);
Json get_history(const Call& call);
Json get_findings(const Call& call);

// transactions.cc
Json list_transactions(const Call& call);
Json get_transaction(const Call& call);
Json act_on_transaction(const Call& call);
Json act_on_transactions(const Call& call);

// messages.cc
Json list_messages(const Call& call);
Json get_message(const Call& call);
Json send_message(const Call& call);

// dead_letters.cc
Json list_dead_letters(const Call& call);
Json act_on_dead_letters(const Call& call);

// A download that is produced piece by piece. An empty piece ends it.
struct Download {
  std::string content_type;
  std::string file_name;
  std::function<std::string()> next;
};
Download export_dead_letters(const Call& call);

// cluster.cc. These need no broker.
Json get_cluster(const Call& call);
Json transfer_shard(const Call& call);
Json drain_node(const Call& call);
Json undrain_node(const Call& call);
Json remove_node(const Call& call);
Json grow_cluster(const Call& call);

// For the other handlers. Without a cluster they find and do nothing.
Json cluster_findings(const Options& options);
// Gives etcd a moment to learn that this shard has the topic, or no longer has it, so that routes say so.
void await_listing(const Call& call, const std::string& topic, bool exists);
// Throws a redirect to `target` at the shard's leader, unless this node is that.
void refuse_unless_leading(const Call& call, const std::string& target);

// catalog.cc
Json list_topics(const Call& call);
Json get_topic(const Call& call);
Json put_topic(const Call& call);
Json delete_topic(const Call& call);
Json list_groups(const Call& call);
Json get_group(const Call& call);
Json put_group(const Call& call);
Json delete_group(const Call& call);
Json reset_offsets(const Call& call);
Json list_clients(const Call& call);

}  // namespace escrow::http

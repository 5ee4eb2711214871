#pragma once

#include <optional>

#include "broker/topics.h"

namespace escrow::broker {

// What is stored about consumer groups: their settings, subscriptions and offsets.
class Groups {
 public:
  Groups(Context& context, Topics& topics) : context_(context), topics_(topics) {}

  [[nodiscard]] const store::Group* find(std::string_view name) const;
  [[nodiscard]] Result<const store::Group*> get(std::string_view name) const;
  // The group, created on first use if that is allowed.
  Result<const store::Group*> use(std::string_view name);
  // The group, if it may read that topic just now.
  [[nodiscard]] Result<const store::Group*> consuming(std::string_view name, TopicId topic) const;
  // Leaves `popped` as it is.
  Status put(store::GroupConfig config);
  Status set_popped(std::string_view name, std::string_view topic, bool popped);
  // Deletes it with its retry topic, and so releases what it was owed. Its dead letters stay.
  Status remove(std::string_view name, bool keep_offsets);

  // Stores the subscription if it is new or has changed, and fills in its `first_ends`.
  void subscribe(store::Subscription subscription);
  void unsubscribe(const store::Subscription& subscription);

  // Where the group goes on in a queue. Fails with kNotFound when that is for the client's own policy to decide.
  Result<QueueOffset> offset(std::string_view group, std::string_view topic, std::int64_t queue, bool stored_only);
  // Ends its leases there: what they cover from `offset` on is delivered again.
  void commit(const store::Group& group, QueueKey queue, QueueOffset offset);

 private:
  [[nodiscard]] std::optional<QueueOffset> first_offset(const store::Subscription* subscription, QueueKey key) const;

  Context& context_;
  Topics& topics_;
};

}  // namespace escrow::broker

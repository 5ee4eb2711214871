#pragma once

#include "broker/context.h"

namespace escrow::broker {

// Which topics exist, and the way into their queues.
class Topics {
 public:
  // Creates the system topics that are missing.
  explicit Topics(Context& context);

  [[nodiscard]] const store::Topic* find(std::string_view name) const;
  [[nodiscard]] Result<const store::Topic*> get(std::string_view name) const;
  [[nodiscard]] Result<QueueKey> queue(std::string_view name, std::int64_t queue) const;
  // What to tell a client that asks for the topic's route.
  [[nodiscard]] Result<store::TopicConfig> route(std::string_view name) const;
  [[nodiscard]] bool is_system(std::string_view name) const;

  // Creates the topic or changes it. Of `config`, the id and the flags that the broker keeps are ignored.
  Status put(store::TopicConfig config);
  // How many queues consumers must read if only the first `written` take new messages: up to the last with any.
  [[nodiscard]] std::uint16_t queues_to_read(std::string_view name, std::uint16_t written) const;
  // Deletes it with its messages. Its undecided transactions and timers stay, and bring it back when they deliver.
  Status remove(std::string_view name);
  // The topic to send to, created from a template if need be.
  Result<const store::Topic*> for_send(std::string_view name, std::string_view template_name, std::int64_t queues);
  // For a consumer that starts first, and whose application would see a refusal as an error.
  Status create_for_receive(std::string_view name);
  // A group's retry or dead-letter topic. It is created even past the limit, since a message would be lost without it.
  const store::Topic& of_group(const std::string& name, std::uint16_t queues = 1);
  void note_subscriber(std::string_view name);

  // The names of the topics created or resized since the last call.
  std::vector<std::string> take_changed() { return std::exchange(changed_, {}); }

  // Appends `record` at the end of its queue, and fills in its offset and time.
  struct Landed {
    MessageId id;
    QueueOffset offset = 0;
  };
  Landed publish(store::Published record, const Content* content = nullptr);

 private:
  void write(store::TopicConfig config);

  Context& context_;
  std::vector<std::string> changed_;
  std::size_t queues_ = 0;  // Of all topics. One that shrinks or is deleted keeps its own.
};

}  // namespace escrow::broker

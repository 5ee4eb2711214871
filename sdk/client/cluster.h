#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/bodies.h"
#include "client/channel.h"
#include "client/failures.h"
#include "client/waiting.h"

namespace escrow::client {

// How many queues a topic gets when a send creates it from the template. It is Java's default.
constexpr int kNewTopicQueues = 4;
constexpr std::string_view kTemplateTopic = "TBW102";

// What one producer or consumer knows of the brokers: routes, addresses and connections. It refreshes the routes and
// sends heartbeats at intervals, and soon after any failure. Unless noted, only the loop's thread may use it.
class Cluster {
 public:
  enum class Role : std::uint8_t { kProducer, kConsumer };

  struct Membership {
    std::string heartbeat;
    std::vector<std::string> topics;  // Their brokers are joined at once, and their routes sought until they exist.
    bool every_broker = false;
    std::function<void(Channel&, const wire::Frame&)> on_request;
    Task on_refreshed;
  };

  // Throws Exception for a bad option.
  Cluster(Options options, Role role);
  ~Cluster() { loop_->stop(); }

  // For any thread.
  [[nodiscard]] Loop& loop() const { return *loop_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::string& client_id() const { return client_id_; }
  void report(const Error& error) const { report_to(options_.on_error, error); }
  // Reports the exception that is being handled.
  void report_thrown(std::string_view by) const;
  // Not on the loop's thread. Unregisters from the brokers, after all earlier requests, and ends that thread.
  void leave(std::string_view group_field, const std::string& group);

  void join(Membership membership);

  // The last route that was read, until the loop's next turn. A producer's may be the template's.
  [[nodiscard]] const Route* route(std::string_view topic) const;
  void fetch_route(const std::string& topic, std::function<void(const std::optional<Error>&)> done);
  // The current master of a broker name that some route has held.
  Channel& broker(const std::string& name);

  void refresh();
  // Something failed that new routes or a heartbeat may mend.
  void refresh_soon();
  // For failures that repeat until they pass: reports each text at most once a minute.
  void report_trouble(const Error& error);

 private:
  struct Topic {
    std::optional<Route> route;
    bool has_existed = false;  // If not, the route is the template's.
    std::vector<std::function<void(const std::optional<Error>&)>> waiters;
  };

  void ask_name_server(wire::RequestCode code, const std::string& topic, const OnReply& on_reply,
                       std::size_t tried = 0);
  void take_route(const std::string& topic, const Reply& reply, bool is_template);
  void fetch_all_brokers(const Task& done);
  void fetch_routes(const Task& done);
  void look_elsewhere(Channel& silent);
  [[nodiscard]] bool is_in_use(const Channel& channel) const;
  void send_heartbeat(Channel& channel, const Task& done);
  void send_heartbeats();
  void refresh_in(Millis delay);
  void fail(const Error& error);

  Options options_;
  Role role_;
  std::string client_id_;
  std::unique_ptr<Loop> loop_;  // Before the channels, whose sockets must go first.
  std::optional<Membership> membership_;
  std::vector<std::unique_ptr<Channel>> name_servers_;
  std::size_t name_server_ = 0;
  std::map<std::string, Topic, std::less<>> topics_;
  Route all_brokers_;
  std::map<std::string, std::string> addresses_;  // By broker name.
  std::map<std::string, Channel> brokers_;        // By address.
  std::map<std::string, Instant> reported_;
  Instant refresh_at_ = Instant::max();
  Instant failed_at_;
  Instant looked_elsewhere_at_;
  Backoff backoff_;
  bool refreshing_ = false;
  bool refresh_again_ = false;
};

}  // namespace escrow::client

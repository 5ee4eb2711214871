#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>

#include "cli/output.h"

namespace httplib {
class Client;
}

namespace escrow::cli {

// The most items in one page, and the most ids in one action.
constexpr std::uint64_t kLargestPage = 1000;

using Query = std::map<std::string, std::string>;

// A client of the API that src/http/openapi.yaml describes. Paths are relative to /api/v1. Each error says what to do.
// In a cluster, any node answers for /cluster, and the rest goes to the leader of the shard.
class Api {
 public:
  static std::vector<Option> options();
  explicit Api(const Arguments& arguments);

  Result<Json> get(const std::string& path, const Query& query = {});
  // The same on another thread. Make no other call until its answer has been taken.
  std::future<Result<Json>> get_ahead(const std::string& path, const Query& query);
  // A null `body` sends none.
  Result<Json> call(const std::string& method, const std::string& path, const Json& body = {});
  // Hands over the answer as it arrives, until `receive` returns false.
  Status download(const std::string& path, const Query& query, const std::function<bool(std::string_view)>& receive);

 private:
  using Receive = std::function<bool(std::string_view)>;
  struct Attempt {
    Status status;
    bool leader_moved = false;  // So nothing was done.
  };

  Status exchange(const std::string& method, const std::string& target, const Json& body, const Receive& receive);
  Attempt attempt(const std::string& server, const std::string& method, const std::string& target, const Json& body,
                  const Receive& receive);
  // False while the shard has none that can be asked.
  Result<bool> look_for_leader();
  Status find_leader(std::chrono::steady_clock::time_point deadline);

  std::string server_;  // As the user named it.
  std::string leader_;  // Empty until it has been looked for.
  std::optional<std::uint64_t> shard_;
  std::optional<std::string> ca_file_;
  std::shared_ptr<httplib::Client> client_;  // It keeps its connection to `client_server_`.
  std::string client_server_;
  std::chrono::steady_clock::time_point answered_at_;
};

// The same, as if with `--shard`.
Arguments on_shard(Arguments arguments, const std::string& shard);

// The path of one item of a collection.
std::string item_path(std::string_view collection, std::string_view name);

}  // namespace escrow::cli

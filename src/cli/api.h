#pragma once

#include <functional>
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
class Api {
 public:
  static std::vector<Option> options();
  explicit Api(const Arguments& arguments);
  ~Api();

  Result<Json> get(const std::string& path, const Query& query = {});
  // A null `body` sends none.
  Result<Json> call(const std::string& method, const std::string& path, const Json& body = {});
  // Hands over the answer as it arrives, until `receive` returns false.
  Status download(const std::string& path, const Query& query, const std::function<bool(std::string_view)>& receive);

 private:
  Status connect();
  Status exchange(const std::string& method, const std::string& target, const Json& body,
                  const std::function<bool(std::string_view)>& receive);

  std::string server_;
  std::optional<std::string> ca_file_;
  std::unique_ptr<httplib::Client> client_;
};

// The path of one item of a collection.
std::string item_path(std::string_view collection, std::string_view name);

}  // namespace escrow::cli

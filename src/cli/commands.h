#pragma once

#include "cli/command.h"

namespace escrow::cli {

const Command& root_command();

// On a running broker, through its API.
Command status_command();
Command doctor_command();
Command txn_command();
Command dlq_command();
Command message_command();
Command send_command();
Command tail_command();
Command topic_command();
Command group_command();
Command clients_command();
Command cluster_command();

// On this machine.
Command serve_command();
Command config_command();
Command store_command();
Command completion_command();

}  // namespace escrow::cli

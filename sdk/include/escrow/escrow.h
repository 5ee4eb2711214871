#pragma once

// Escrow's client, which also works with Apache RocketMQ. All of it is in the namespace `escrow::client`.
#include <escrow/consumer.h>
#include <escrow/error.h>
#include <escrow/message.h>
#include <escrow/options.h>
#include <escrow/producer.h>
#include <escrow/transaction.h>

// Sends a payment in a transaction, then receives it.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	rocketmq "github.com/apache/rocketmq-clients/golang/v5"
	"github.com/apache/rocketmq-clients/golang/v5/credentials"
	protocol "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
)

const topic = "payments"

func main() {
	broker := &rocketmq.Config{
		Endpoint:      cmp.Or(os.Getenv("GRPC_ENDPOINT"), "127.0.0.1:8081"),
		ConsumerGroup: "ledger-go",
		Credentials:   &credentials.SessionCredentials{},
	}
	receive(broker, pay(broker))
}

func pay(broker *rocketmq.Config) (messageID string) {
	// The broker asks if it gets no verdict. A payment that is not there may still be on its way.
	var database sync.Map
	checker := &rocketmq.TransactionChecker{Check: func(half *rocketmq.MessageView) rocketmq.TransactionResolution {
		if _, paid := database.Load(half.GetMessageId()); paid {
			return rocketmq.COMMIT
		}
		return rocketmq.UNKNOWN
	}}

	producer, err := rocketmq.NewProducer(broker, rocketmq.WithTopics(topic), rocketmq.WithTransactionChecker(checker))
	must(err)
	must(producer.Start())
	transaction := producer.BeginTransaction()
	payment := &rocketmq.Message{Topic: topic, Body: []byte("paid from Go")}
	receipts, err := producer.SendWithTransaction(context.Background(), payment, transaction) // Stored, and hidden.
	must(err)
	database.Store(receipts[0].MessageID, true)
	must(transaction.Commit())
	must(producer.GracefulStop())
	return receipts[0].MessageID
}

func receive(broker *rocketmq.Config, messageID string) {
	consumer, err := rocketmq.NewSimpleConsumer(broker, rocketmq.WithSimpleAwaitDuration(10*time.Second),
		rocketmq.WithSimpleSubscriptionExpressions(map[string]*rocketmq.FilterExpression{topic: rocketmq.SUB_ALL}))
	must(err)
	must(consumer.Start())
	for arrived := false; !arrived; {
		messages, err := consumer.Receive(context.Background(), 16, 30*time.Second)
		if status, ok := rocketmq.AsErrRpcStatus(err); ok && status.Code == int32(protocol.Code_MESSAGE_NOT_FOUND) {
			continue
		}
		must(err)
		for _, message := range messages {
			fmt.Println("received:", string(message.GetBody()))
			must(consumer.Ack(context.Background(), message)) // Without this, it comes again after those 30 s.
			arrived = arrived || message.GetMessageId() == messageID
		}
	}
	must(consumer.GracefulStop())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

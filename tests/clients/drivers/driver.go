// Drives the Go client. README.md has the protocol. It is built in the module of examples/grpc/go.
package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	rocketmq "github.com/apache/rocketmq-clients/golang/v5"
	"github.com/apache/rocketmq-clients/golang/v5/credentials"
	protocol "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
)

const property = "property."

type client interface {
	SetRequestTimeout(time.Duration)
	Start() error
	GracefulStop() error
}

var (
	clients, transactions, calls sync.Map
	serial                       atomic.Int64
	output                       = log.New(os.Stdout, "", 0)
	resolutions                  = map[string]rocketmq.TransactionResolution{
		"COMMIT": rocketmq.COMMIT, "ROLLBACK": rocketmq.ROLLBACK, "UNKNOWN": rocketmq.UNKNOWN,
	}
)

func main() {
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, 64<<20)
	for input.Scan() {
		fields, err := url.ParseQuery(input.Text())
		if err != nil {
			log.Fatal(err)
		}
		if fields.Has("call") {
			find[chan string](&calls, fields.Get("call")) <- fields.Get("answer")
			continue
		}
		go func() {
			reply := url.Values{"id": fields["id"]}
			if err := perform(fields, reply); err != nil {
				reply.Set("error", err.Error())
			}
			output.Println(reply.Encode())
		}()
	}
}

func find[T any](table *sync.Map, name string) T {
	value, _ := table.Load(name)
	return value.(T)
}

func perform(request, reply url.Values) error {
	name := request.Get("client")
	switch request.Get("op") {
	case "producer", "simple", "push":
		started, err := create(name, request)
		if err != nil {
			return err
		}
		clients.Store(name, started)
		started.SetRequestTimeout(30 * time.Second)
		return started.Start()
	case "stop":
		return find[client](&clients, name).GracefulStop()
	case "send":
		receipts, err := send(find[rocketmq.Producer](&clients, name), request)
		if err == nil {
			reply.Set("messageId", receipts[0].MessageID)
			reply.Set("recallHandle", receipts[0].RecallHandle)
		}
		return err
	case "commit":
		return find[rocketmq.Transaction](&transactions, request.Get("transaction")).Commit()
	case "rollback":
		return find[rocketmq.Transaction](&transactions, request.Get("transaction")).RollBack()
	case "recall":
		producer := find[rocketmq.Producer](&clients, name)
		_, err := producer.Recall(context.Background(), request.Get("topic"), request.Get("recallHandle"))
		return err
	case "receive":
		invisible, err := time.ParseDuration(request.Get("invisibleSeconds") + "s")
		if err != nil {
			return err
		}
		return receive(name, invisible)
	}
	return fmt.Errorf("unknown op %q", request.Get("op"))
}

func create(name string, request url.Values) (client, error) {
	config := &rocketmq.Config{
		Endpoint:      request.Get("endpoint"),
		ConsumerGroup: request.Get("group"),
		Credentials: &credentials.SessionCredentials{
			AccessKey: request.Get("accessKey"), AccessSecret: request.Get("secretKey"),
		},
	}
	topic := request.Get("topic")
	subscription := map[string]*rocketmq.FilterExpression{topic: rocketmq.NewFilterExpression(request.Get("tags"))}
	switch request.Get("op") {
	case "producer":
		check := func(half *rocketmq.MessageView) rocketmq.TransactionResolution { return resolutions[ask(name, half)] }
		return rocketmq.NewProducer(config, rocketmq.WithTopics(topic),
			rocketmq.WithTransactionChecker(&rocketmq.TransactionChecker{Check: check}))
	case "simple":
		return rocketmq.NewSimpleConsumer(config, rocketmq.WithSimpleSubscriptionExpressions(subscription),
			rocketmq.WithSimpleAwaitDuration(5*time.Second))
	}
	consume := func(message *rocketmq.MessageView) rocketmq.ConsumerResult {
		if ask(name, message) == "ACK" {
			return rocketmq.SUCCESS
		}
		return rocketmq.FAILURE
	}
	return rocketmq.NewPushConsumer(config, rocketmq.WithPushSubscriptionExpressions(subscription),
		rocketmq.WithPushMessageListener(&rocketmq.FuncMessageListener{Consume: consume}))
}

func send(producer rocketmq.Producer, request url.Values) (_ []*rocketmq.SendReceipt, err error) {
	message := &rocketmq.Message{Topic: request.Get("topic")}
	for field := range request {
		switch value := request.Get(field); field {
		case "body":
			message.Body, err = base64.StdEncoding.DecodeString(value)
		case "tag":
			message.SetTag(value)
		case "keys":
			message.SetKeys(strings.Fields(value)...)
		case "messageGroup":
			message.SetMessageGroup(value)
		case "due":
			var due int64
			due, err = strconv.ParseInt(value, 10, 64)
			message.SetDelayTimestamp(time.UnixMilli(due))
		default:
			if key, ok := strings.CutPrefix(field, property); ok {
				message.AddProperty(key, value)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if !request.Has("transaction") {
		return producer.Send(context.Background(), message)
	}
	transaction := producer.BeginTransaction()
	transactions.Store(request.Get("transaction"), transaction)
	return producer.SendWithTransaction(context.Background(), message, transaction)
}

func receive(name string, invisible time.Duration) error {
	consumer := find[rocketmq.SimpleConsumer](&clients, name)
	messages, err := consumer.Receive(context.Background(), 16, invisible)
	if status, ok := rocketmq.AsErrRpcStatus(err); ok && status.Code == int32(protocol.Code_MESSAGE_NOT_FOUND) {
		return nil
	}
	for _, message := range messages {
		answer := ask(name, message)
		switch answer {
		case "RETURN":
			err = consumer.ChangeInvisibleDuration(message, time.Second)
		case "RENEW":
			err = consumer.ChangeInvisibleDuration(message, time.Hour)
		}
		if err == nil && (answer == "RENEW" || answer == "ACK") {
			err = consumer.Ack(context.Background(), message)
		}
		if err != nil {
			break
		}
	}
	return err
}

func ask(client string, message *rocketmq.MessageView) string {
	call := fmt.Sprint(serial.Add(1))
	fields := url.Values{
		"call":      {call},
		"client":    {client},
		"messageId": {message.GetMessageId()},
		"attempt":   {fmt.Sprint(message.GetDeliveryAttempt())},
		"topic":     {message.GetTopic()},
		"body":      {base64.StdEncoding.EncodeToString(message.GetBody())},
		"keys":      {strings.Join(message.GetKeys(), " ")},
	}
	for field, value := range map[string]*string{"tag": message.GetTag(), "messageGroup": message.GetMessageGroup()} {
		if value != nil {
			fields.Set(field, *value)
		}
	}
	for key, value := range message.GetProperties() {
		fields.Set(property+key, value)
	}
	answer := make(chan string)
	calls.Store(call, answer)
	output.Println(fields.Encode())
	return <-answer
}

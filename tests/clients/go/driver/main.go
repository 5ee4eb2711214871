// Drives the Go Remoting client by the protocol of ../../drivers/README.md, as far as the cluster's tests need it.
package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

var (
	producers, transactions, calls sync.Map
	serial                         atomic.Int64
	output                         = log.New(os.Stdout, "", 0)
	states                         = map[string]primitive.LocalTransactionState{
		"COMMIT":   primitive.CommitMessageState,
		"ROLLBACK": primitive.RollbackMessageState,
		"UNKNOWN":  primitive.UnknowState,
	}
)

// The client sends the half, runs the local transaction and sends the verdict in one call, which `send` leaves waiting.
type transaction struct {
	progress chan error // Once when the half is stored, and once when the call returns.
	verdict  chan primitive.LocalTransactionState
}

// The name of the client that it listens for.
type listener string

func (l listener) ExecuteLocalTransaction(half *primitive.Message) primitive.LocalTransactionState {
	open := find[transaction](&transactions, half.GetProperty("transaction"))
	open.progress <- nil
	return <-open.verdict
}

func (l listener) CheckLocalTransaction(half *primitive.MessageExt) primitive.LocalTransactionState {
	return states[l.ask(half)]
}

func (l listener) consume(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	if l.ask(messages[0]) == "ACK" {
		return consumer.ConsumeSuccess, nil
	}
	return consumer.ConsumeRetryLater, nil
}

func (l listener) ask(message *primitive.MessageExt) string {
	call, answer := fmt.Sprint(serial.Add(1)), make(chan string)
	calls.Store(call, answer)
	body := base64.StdEncoding.EncodeToString(message.Body)
	output.Println(url.Values{"call": {call}, "client": {string(l)}, "body": {body}}.Encode())
	return <-answer
}

func main() {
	rlog.SetLogLevel("error")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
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
			if err := perform(fields); err != nil {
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

func perform(request url.Values) error {
	name, nameServer := request.Get("client"), primitive.NamesrvAddr{request.Get("endpoint")}
	switch request.Get("op") {
	case "producer":
		created, err := rocketmq.NewTransactionProducer(listener(name), producer.WithNameServer(nameServer),
			producer.WithGroupName(request.Get("topic")), producer.WithInstanceName(name))
		if err != nil {
			return err
		}
		producers.Store(name, created)
		return created.Start()
	case "push":
		created, err := rocketmq.NewPushConsumer(consumer.WithNameServer(nameServer),
			consumer.WithGroupName(request.Get("group")), consumer.WithInstance(name))
		if err != nil {
			return err
		}
		if err = created.Subscribe(request.Get("topic"), consumer.MessageSelector{}, listener(name).consume); err != nil {
			return err
		}
		return created.Start()
	case "send":
		return send(find[rocketmq.TransactionProducer](&producers, name), request)
	case "commit":
		open := find[transaction](&transactions, request.Get("transaction"))
		open.verdict <- primitive.CommitMessageState
		return <-open.progress
	}
	return fmt.Errorf("unknown op %q", request.Get("op"))
}

func send(sender rocketmq.TransactionProducer, request url.Values) error {
	body, err := base64.StdEncoding.DecodeString(request.Get("body"))
	if err != nil {
		return err
	}
	half := primitive.NewMessage(request.Get("topic"), body)
	half.WithProperty("transaction", request.Get("transaction"))
	open := transaction{make(chan error), make(chan primitive.LocalTransactionState)}
	transactions.Store(request.Get("transaction"), open)
	go func() {
		_, err := sender.SendMessageInTransaction(context.Background(), half)
		open.progress <- err
	}()
	return <-open.progress
}

// Package clients tests the official Go client against a new broker at NAMESRV_ADDR.
package clients

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

const (
	// Covers the client's slowest timer, the route refresh, twice on a busy machine.
	patience = 90 * time.Second

	// As tests/clients/run sets messageDelayLevel.
	lastLevel      = 5
	lastLevelDelay = 5 * time.Second
)

var (
	nameServer = primitive.NamesrvAddr{os.Getenv("NAMESRV_ADDR")}
	instances  atomic.Int32
)

func TestMain(m *testing.M) {
	if nameServer[0] == "" {
		fmt.Fprintln(os.Stderr, "NAMESRV_ADDR must name a running broker; tests/clients/run starts one")
		os.Exit(2)
	}
	rlog.SetLogLevel("fatal")
	os.Exit(m.Run())
}

// A scenario has a topic and groups that no other test uses, and shuts its clients down afterwards.
type scenario struct {
	*testing.T
	topic, group string
}

func newScenario(t *testing.T) scenario {
	t.Parallel()
	return scenario{t, t.Name() + "-topic", t.Name() + "-consumers"}
}

// Clients with one instance name share a connection, which answers checks for one group only.
func newInstanceName() string {
	return fmt.Sprint("instance-", instances.Add(1))
}

func (s scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s scenario) start(client interface {
	Start() error
	Shutdown() error
}) {
	s.Helper()
	s.must(client.Start())
	s.Cleanup(func() { s.must(client.Shutdown()) })
}

func (s scenario) producerOptions(more ...producer.Option) []producer.Option {
	return append(more, producer.WithNameServer(nameServer), producer.WithGroupName(s.Name()+"-producers"),
		producer.WithInstanceName(newInstanceName()), producer.WithSendMsgTimeout(patience))
}

func (s scenario) producer(options ...producer.Option) rocketmq.Producer {
	p, err := rocketmq.NewProducer(s.producerOptions(options...)...)
	s.must(err)
	s.start(p)
	return p
}

func (s scenario) message(body string) *primitive.Message {
	return primitive.NewMessage(s.topic, []byte(body))
}

// Several messages make a batch.
func (s scenario) send(p rocketmq.Producer, messages ...*primitive.Message) {
	s.Helper()
	result, err := p.SendSync(context.Background(), messages...)
	s.must(err)
	s.equal(result.Status, primitive.SendOK)
}

func (s scenario) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("got %v, want %v", got, want)
	}
}

// The load of java/ClientLoad.java through the official Go client: sends 1 KiB transactions from many goroutines, and
// counts those that its push consumer receives intact. Prints one JSON object.
//
// Arguments: name server, topic, warm-up seconds, seconds a run, runs. It signs with ESCROW_ACCESS_KEY and
// ESCROW_SECRET_KEY if they are set.
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"math/rand"
	"os"
	"strconv"
	"sync"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

const (
	bodySize   = 1024
	stampSize  = 16
	senders    = 128
	maxBacklog = 8192
	patience   = 15 * time.Second
)

type fate struct{ acknowledged, delivered bool }

// What was sent, acknowledged and delivered.
type ledger struct {
	run     uint64
	noise   []byte
	backlog chan struct{}

	sync.Mutex                      // Guards the rest.
	fates                           []fate
	deliveries, duplicated, corrupt int
}

func newLedger() *ledger {
	random := rand.New(rand.NewSource(time.Now().UnixNano()))
	l := &ledger{run: random.Uint64(), noise: make([]byte, 1<<16+bodySize), backlog: make(chan struct{}, maxBacklog)}
	random.Read(l.noise)
	return l
}

func (l *ledger) noiseOf(sequence uint64) []byte {
	return l.noise[uint16(sequence):][:bodySize-stampSize]
}

func (l *ledger) ExecuteLocalTransaction(*primitive.Message) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

func (l *ledger) CheckLocalTransaction(*primitive.MessageExt) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

func (l *ledger) receive(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	l.Lock()
	defer l.Unlock()
	for _, message := range messages {
		body := message.Body
		if len(body) < stampSize || binary.BigEndian.Uint64(body) != l.run {
			continue
		}
		switch sequence := binary.BigEndian.Uint64(body[8:]); {
		case sequence >= uint64(len(l.fates)) || !bytes.Equal(body[stampSize:], l.noiseOf(sequence)):
			l.corrupt++
		case l.fates[sequence].delivered:
			l.duplicated++
		default:
			l.fates[sequence].delivered = true
			l.deliveries++
			l.release()
		}
	}
	return consumer.ConsumeSuccess, nil
}

// A send that timed out may be delivered all the same, and so be released twice.
func (l *ledger) release() {
	select {
	case <-l.backlog:
	default:
	}
}

func (l *ledger) send(p rocketmq.TransactionProducer, topic string) {
	l.Lock()
	sequence := uint64(len(l.fates))
	l.fates = append(l.fates, fate{})
	l.Unlock()

	body := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, bodySize), l.run), sequence)
	message := primitive.NewMessage(topic, append(body, l.noiseOf(sequence)...))
	message.WithTag("paid").WithKeys([]string{fmt.Sprint("order-", sequence)})
	// A busy broker's refusal is no fault: the message was never acknowledged, and is not counted.
	if result, err := p.SendMessageInTransaction(context.Background(), message); err != nil ||
		result.Status != primitive.SendOK {
		l.release()
		return
	}
	l.Lock()
	defer l.Unlock()
	l.fates[sequence].acknowledged = true
}

func (l *ledger) count() (deliveries, undelivered int) {
	l.Lock()
	defer l.Unlock()
	for _, fate := range l.fates {
		if fate.acknowledged && !fate.delivered {
			undelivered++
		}
	}
	return l.deliveries, undelivered
}

// Deliveries a second.
func (l *ledger) measure(p rocketmq.TransactionProducer, topic string, seconds float64) float64 {
	before, _ := l.count()
	start := time.Now()
	span, cancel := context.WithTimeout(context.Background(), time.Duration(seconds*float64(time.Second)))
	defer cancel()
	var running sync.WaitGroup
	for i := 0; i < senders; i++ {
		running.Add(1)
		go func() {
			defer running.Done()
			for span.Err() == nil {
				select {
				case l.backlog <- struct{}{}:
					l.send(p, topic)
				case <-span.Done():
				}
			}
		}()
	}
	running.Wait()
	after, _ := l.count()
	return float64(after-before) / time.Since(start).Seconds()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	if len(os.Args) != 6 {
		log.Fatal("Usage: load NAME_SERVER TOPIC WARM_UP_SECONDS SECONDS RUNS")
	}
	rlog.SetLogLevel("fatal")
	nameServer, topic := primitive.NamesrvAddr{os.Args[1]}, os.Args[2]
	keys := primitive.Credentials{AccessKey: os.Getenv("ESCROW_ACCESS_KEY"), SecretKey: os.Getenv("ESCROW_SECRET_KEY")}
	l := newLedger()

	c := must(rocketmq.NewPushConsumer(consumer.WithNameServer(nameServer), consumer.WithCredentials(keys),
		consumer.WithGroupName(topic+"-go-consumers"), consumer.WithInstance("consumer"),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset), consumer.WithConsumeMessageBatchMaxSize(32)))
	check(c.Subscribe(topic, consumer.MessageSelector{}, l.receive))
	check(c.Start())
	p := must(rocketmq.NewTransactionProducer(l, producer.WithNameServer(nameServer), producer.WithCredentials(keys),
		producer.WithGroupName(topic+"-go-producers"), producer.WithInstanceName("producer")))
	check(p.Start())

	l.measure(p, topic, must(strconv.ParseFloat(os.Args[3], 64)))
	rates := make([]float64, must(strconv.Atoi(os.Args[5])))
	for run := range rates {
		rates[run] = l.measure(p, topic, must(strconv.ParseFloat(os.Args[4], 64)))
	}
	_, lost := l.count()
	for deadline := time.Now().Add(patience); lost > 0 && time.Now().Before(deadline); _, lost = l.count() {
		time.Sleep(100 * time.Millisecond)
	}
	l.Lock()
	defer l.Unlock()
	check(json.NewEncoder(os.Stdout).Encode(
		map[string]any{"rates": rates, "lost": lost, "duplicated": l.duplicated, "corrupt": l.corrupt}))
}

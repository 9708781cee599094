// A kafka-go group member that runs until SIGTERM: main BROKER GROUP TOPIC CLIENT_ID.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
)

func main() {
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:           []string{os.Args[1]},
		GroupID:           os.Args[2],
		Topic:             os.Args[3],
		Dialer:            &kafka.Dialer{ClientID: os.Args[4]},
		HeartbeatInterval: 300 * time.Millisecond,
		JoinGroupBackoff:  300 * time.Millisecond,
		MaxWait:           200 * time.Millisecond,
	})
	for running.Err() == nil {
		if _, err := reader.ReadMessage(running); err != nil {
			log.Print(err)
		}
	}
	if err := reader.Close(); err != nil {
		log.Fatal(err)
	}
}

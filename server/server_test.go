package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A Redis client adds an entry, and the program reads it through the Go API.
func Example() {
	ctx := context.Background()
	broker, err := sluice.OpenMemory()
	check(err)
	defer func() { check(broker.Close()) }()
	running, err := server.Start(broker, server.Options{RESP: "127.0.0.1:0"})
	check(err)
	defer func() { check(running.Shutdown(ctx)) }()

	client, err := net.Dial("tcp", running.RESPAddr())
	check(err)
	defer func() { check(client.Close()) }()
	_, err = fmt.Fprint(client, "XADD orders * item espresso count 2\r\n")
	check(err)
	_, err = bufio.NewReader(client).ReadString('\n')
	check(err)

	for order, err := range broker.Stream("orders").Read(ctx, sluice.Oldest()) {
		check(err)
		fmt.Printf("%s\n", order.Body)
	}
	// Output: {"item":"espresso","count":"2"}
}

func TestAddresses(t *testing.T) {
	broker, err := sluice.OpenMemory()
	check(err)
	defer func() { check(broker.Close()) }()
	start := func(address string) (string, error) {
		running, err := server.Start(broker, server.Options{RESP: address})
		if err != nil {
			return "", err
		}
		t.Cleanup(func() { check(running.Shutdown(context.Background())) })
		return running.RESPAddr(), nil
	}
	taken, err := start("0")
	if err != nil || !strings.HasPrefix(taken, "127.0.0.1:") {
		t.Fatalf("a bare port gave %q, %v", taken, err)
	}
	if address, err := start(server.Off); address != "" || err != nil {
		t.Errorf("off gave %q, %v", address, err)
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := start(address); !errors.Is(err, server.ErrInsecure) {
			t.Errorf("%s gave %v", address, err)
		}
	}
	for _, address := range []string{taken, "99999", "127.0.0.1"} {
		if _, err := start(address); err == nil || !strings.Contains(err.Error(), "--resp") || !strings.Contains(err.Error(), address) {
			t.Errorf("%s gave %v, which does not name it and its flag", address, err)
		}
	}
}

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pedalion/pedalion/test/cluster"
)

// serveFloor serves the cheapest webhook there could be, until ctx ends.
func serveFloor(ctx context.Context, address string) error {
	reply := []byte(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",` +
		`"response":{"uid":"00000000-0000-0000-0000-000000000000","allowed":true}}`)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err == nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(reply)
		}
	}))
	var err error
	if server.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
		return err
	}
	server.StartTLS()
	<-ctx.Done()
	return nil
}

// startFloor runs the floor in a process of its own, so that its CPU is counted apart from the clients'.
func startFloor(ctx context.Context) (s server, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return s, nil, err
	}
	s.address = cluster.FreeAddress()
	child := exec.CommandContext(ctx, self, "-serve-floor", s.address)
	if err := child.Start(); err != nil {
		return s, nil, err
	}
	s.pid = child.Process.Pid
	stop = func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	}
	listens := func(ctx context.Context) (bool, error) {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
		return err == nil && connection.Close() == nil, nil
	}
	if err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, listens); err != nil {
		stop()
	}
	return s, stop, err
}

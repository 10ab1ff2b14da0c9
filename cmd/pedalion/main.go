// Command pedalion tests, applies, lints and explains policies, with or without a cluster.
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/pedalion/pedalion/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	// A first interrupt cancels the work. A second ends a command that is waiting for input.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}

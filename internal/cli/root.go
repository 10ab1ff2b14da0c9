// Package cli holds the commands of pedalion: their flags, and the wiring of the packages below it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pedalion/pedalion/internal/cli/term"
)

// Run runs the command line in args, whose first item is the program, and returns the exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(args[0])
	root.SetArgs(args[1:])
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if err != nil {
		return 1
	}
	return 0
}

func newRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:          "pedalion",
		Short:        "Test, apply, lint and explain Kyverno policies",
		Version:      currentVersion(),
		SilenceUsage: true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	if plugin, ok := strings.CutPrefix(strings.TrimSuffix(filepath.Base(program), ".exe"), "kubectl-"); ok {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl " + plugin}
	}
	// Scripts written for Kyverno pass -v.
	verbosity := root.PersistentFlags().IntP("v", "v", 0, "")
	root.PersistentFlags().Lookup("v").Hidden = true
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		if *verbosity > 0 {
			warn(command, "-v has no effect; the explain command shows what a rule did")
		}
	}
	root.AddCommand(
		newTestCommand(), newApplyCommand(), newLintCommand(), newExplainCommand(),
		newImpactCommand(), newMigrateCommand(), newJPCommand(), newReportCommand(), newVersionCommand(),
	)
	return root
}

// exitError ends the program with a code that the user chose.
type exitError struct {
	error
	code int
}

// warn prints a warning on standard error.
func warn(command *cobra.Command, format string, args ...any) {
	out := term.NewPrinter(command.ErrOrStderr(), false)
	out.Printf("%s: %s\n", out.Verdict("warning"), fmt.Sprintf(format, args...))
}

package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pedalion/pedalion/internal/cli/lint"
	"github.com/pedalion/pedalion/internal/cli/source"
	"github.com/pedalion/pedalion/internal/cli/term"
)

type lintCommand struct {
	format        string
	strict, plain bool
}

func newLintCommand() *cobra.Command {
	l := &lintCommand{}
	command := &cobra.Command{
		Use:   "lint FILE|FOLDER...",
		Short: "Check policies and exceptions as a cluster would, and warn of likely mistakes",
		Example: `  pedalion lint policies
  kustomize build overlays/production | pedalion lint --strict -`,
		Args: requireArgs("a policy file or folder"),
		RunE: l.run,
	}
	flags := command.Flags()
	flags.StringVarP(&l.format, "output-format", "o", "", "json (default text)")
	flags.BoolVar(&l.strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&l.plain, "remove-color", false, "print no colour")
	return command
}

func (l *lintCommand) run(command *cobra.Command, paths []string) error {
	if err := checkChoice("--output-format", l.format, "json"); err != nil {
		return err
	}
	report := lint.Files(command.Context(), source.Reader{Stdin: command.InOrStdin()}, paths...)
	if err := l.print(term.NewPrinter(command.OutOrStdout(), l.plain), report); err != nil {
		return err
	}
	switch failures := report.Count(lint.Error); {
	case failures > 0:
		return fmt.Errorf("found %s", term.Count(failures, "error"))
	case report.Policies == 0:
		return fmt.Errorf("no policy in %s", strings.Join(paths, ", "))
	case l.strict && len(report.Findings) > 0:
		return fmt.Errorf("found %s", term.Count(len(report.Findings), "warning"))
	default:
		return nil
	}
}

func (l *lintCommand) print(out *term.Printer, report *lint.Report) error {
	if l.format == "json" {
		return out.JSON(report.Findings)
	}
	for _, finding := range report.Findings {
		message := strings.TrimPrefix(finding.Field+": "+finding.Message, ": ")
		place := out.Paint(term.Bold, finding.Position.String())
		out.Printf("%s: %s: %s\n", place, out.Verdict(string(finding.Severity)), message)
	}
	out.Printf("Checked %s: %s, %s", term.Count(report.Policies, "policy"),
		term.Count(report.Count(lint.Error), "error"), term.Count(report.Count(lint.Warning), "warning"))
	if report.Others > 0 {
		out.Printf("; %s of other kinds left out", term.Count(report.Others, "document"))
	}
	out.Printf("\n")
	return out.Err()
}

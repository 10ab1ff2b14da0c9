package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pedalion/pedalion/internal/engine/suggest"
)

// requireArgs refuses a command line with no arguments, and says what to give.
func requireArgs(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s; see %s --help", command.Name(), what, command.CommandPath())
		}
		return nil
	}
}

// checkChoice refuses a flag's value unless it is empty or one of the choices.
func checkChoice(flag, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s: %q is not one of %s", flag, value, strings.Join(choices, ", "))
}

// group returns a command that only holds others. A misspelt one is an error, not a page of help.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			var names []string
			for _, known := range commands {
				names = append(names, known.Name())
			}
			return fmt.Errorf("unknown command %q; %s has %s", args[0], command.CommandPath(), strings.Join(names, ", "))
		},
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}

// explainFlagError adds to the error about a flag the one that was likely meant, or else where to look.
func explainFlagError(command *cobra.Command, err error) error {
	var hint string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		hint = suggest.Hint("--"+unknown.GetSpecifiedName(), names)
	}
	return fmt.Errorf("%w%s", err, cmp.Or(hint, "; see "+command.CommandPath()+" --help"))
}

// acceptAliases lets each key of aliases stand for the flag that is its value.
func acceptAliases(flags *pflag.FlagSet, aliases map[string]string) {
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(aliases[name], name))
	})
}

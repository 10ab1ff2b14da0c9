package main

import (
	"github.com/spf13/pflag"

	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policycheck"
	"github.com/pedalion/pedalion/internal/webhook/ownkinds"
)

// ownKindsPart serves the webhooks that check policies, exceptions and the like when they are applied.
type ownKindsPart struct {
	exceptions exceptionScope
}

func (p *ownKindsPart) bindFlags(flags *pflag.FlagSet) {
	p.exceptions = exceptionScope{flags}
}

func (p *ownKindsPart) setup(a *app) error {
	if !a.has(lookup.Admission) {
		return nil
	}
	validator := &ownkinds.Validator{
		Checker:          &policycheck.Checker{Options: a.compile, Cluster: policycheck.Live(a.cluster)},
		IgnoredException: p.exceptions.whyIgnored,
	}
	for _, path := range []string{
		ownkinds.PolicyPath, ownkinds.ExceptionPath, ownkinds.GlobalContextPath, ownkinds.CleanupPath,
	} {
		a.handle(path, ownkinds.Serve(path, validator, a.metrics))
	}
	a.handle(ownkinds.TTLPath, ownkinds.Serve(ownkinds.TTLPath, ownkinds.TTL{Notice: a.ttlNotice}, a.metrics))
	return nil
}

// exceptionScope reads the flags that say which PolicyExceptions count.
type exceptionScope struct {
	flags *pflag.FlagSet
}

// whyIgnored says why the exceptions of a namespace have no effect, or returns "" if they have.
func (s exceptionScope) whyIgnored(namespace string) string {
	enabled, _ := s.flags.GetBool("enable-policy-exception")
	switch honoured, _ := s.flags.GetString("exception-namespace"); {
	case !enabled:
		return "PolicyException resources would not be processed until it is enabled."
	case honoured == "":
		return "The exceptionNamespace flag is not set, so this exception has no effect."
	case honoured != "*" && honoured != namespace:
		return "PolicyException resource namespace must match the defined namespace. Only those in " + honoured + " count."
	default:
		return ""
	}
}

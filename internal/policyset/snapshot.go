package policyset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine"
)

// Snapshot is the policies and exceptions at one moment. Nobody may modify what it returns.
type Snapshot struct {
	programs []*engine.Program
	byKey    map[string]*engine.Program
	byPolicy engine.Exceptions
	native   map[string]bool
	plans    planCache
}

func newSnapshot(programs []*engine.Program, exceptions []*engine.Exception, native map[string]bool) *Snapshot {
	slices.SortFunc(programs, func(a, b *engine.Program) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	s := &Snapshot{
		programs: programs,
		byKey:    make(map[string]*engine.Program, len(programs)),
		byPolicy: engine.IndexExceptions(exceptions),
		native:   native,
	}
	for _, program := range programs {
		s.byKey[program.Key] = program
	}
	return s
}

// Programs returns the policies in the order in which they run: ClusterPolicies by name, then Policies.
func (s *Snapshot) Programs() []*engine.Program { return s.programs }

// Program returns the policy with a key, or nil.
func (s *Snapshot) Program(key string) *engine.Program { return s.byKey[key] }

// Exceptions returns the exceptions, filed as the engine wants them.
func (s *Snapshot) Exceptions() engine.Exceptions { return s.byPolicy }

// Native reports whether the API server enforces a policy itself, as a ValidatingAdmissionPolicy.
func (s *Snapshot) Native(program *engine.Program) bool { return s.native[program.Key] }

// Admits reports whether a policy belongs in the webhooks.
func (s *Snapshot) Admits(program *engine.Program) bool {
	return program.Spec.AdmissionEnabled() && !s.Native(program)
}

package webhookconfig

import (
	"slices"
	"sync"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/lookup"
	"github.com/pedalion/pedalion/internal/policyset"
)

// Policy is one version of a policy and its part in the webhook configurations. It is immutable.
type Policy struct {
	Program *engine.Program
	// Rules has an entry for each rule of the program. They intercept nothing if the policy needs no webhook.
	Rules []Registration
	// Native is set if the API server enforces the policy itself.
	Native bool
	// Err says why the policy is not in the configurations, although it should be.
	Err error

	served  []lookup.Resource // what its kinds were resolved against
	refused bool              // the fault is the policy's own, so trying again is pointless
}

func newPolicy(snapshot *policyset.Snapshot, program *engine.Program, served []lookup.Resource) *Policy {
	p := &Policy{Program: program, Native: snapshot.Native(program), served: served}
	for _, rule := range program.Rules {
		registration := register(rule, served)
		if !snapshot.Admits(program) {
			registration.mutating, registration.validating = nil, nil
		}
		p.Rules = append(p.Rules, registration)
	}
	return p
}

func (p *Policy) isLeftOut() bool { return p.refused }

func (p *Policy) needsWebhook() bool {
	return slices.ContainsFunc(p.Rules, func(r Registration) bool { return len(r.mutating)+len(r.validating) > 0 })
}

func (p *Policy) hasUnservedKinds() bool {
	return slices.ContainsFunc(p.Rules, func(r Registration) bool { return len(r.Unserved) > 0 })
}

// isCurrent reports whether p was worked out for this program and this reading of discovery, with a lasting result.
func (p *Policy) isCurrent(program *engine.Program, served []lookup.Resource) bool {
	sameReading := len(p.served) == len(served) && (len(served) == 0 || &p.served[0] == &served[0])
	return p.Program == program && sameReading && (p.Err == nil || p.refused)
}

func (p *Policy) failed(err error, refused bool) *Policy {
	return &Policy{Program: p.Program, Rules: p.Rules, Native: p.Native, Err: err, served: p.served, refused: refused}
}

func leaveOut(policies []*Policy, refused map[string]error) {
	for i, p := range policies {
		if err := refused[p.Program.Key]; err != nil {
			policies[i] = p.failed(err, true)
		}
	}
}

// Registry holds the policies that the webhook configurations were last written for. The zero value is empty.
type Registry struct {
	mutex    sync.Mutex
	policies map[string]*Policy
	listener func(*engine.Program)
}

// Policy returns the version of a policy that was last registered, or nil.
func (r *Registry) Policy(key string) *Policy {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.policies[key]
}

// Notify has listener called for each policy that is registered, now and whenever its entry changes. It must not block.
func (r *Registry) Notify(listener func(*engine.Program)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.listener = listener
	for _, p := range r.policies {
		listener(p.Program)
	}
}

// plan returns the snapshot's policies as they are to be registered. Only those that changed are worked out again.
func (r *Registry) plan(snapshot *policyset.Snapshot, served []lookup.Resource) []*Policy {
	var policies []*Policy
	for _, program := range snapshot.Programs() {
		p := r.Policy(program.Key)
		if p == nil || p.Native != snapshot.Native(program) || !p.isCurrent(program, served) {
			p = newPolicy(snapshot, program, served)
		}
		policies = append(policies, p)
	}
	applyQuotas(policies)
	return policies
}

// meetsUnservedKinds reports whether a policy that is new or changed names a kind that the catalog lacks.
func (r *Registry) meetsUnservedKinds(policies []*Policy) bool {
	return slices.ContainsFunc(policies, func(p *Policy) bool { return p.hasUnservedKinds() && !r.has(p.Program) })
}

func (r *Registry) has(program *engine.Program) bool {
	known := r.Policy(program.Key)
	return known != nil && known.Program == program && known.Err == nil
}

// publishFailure records that the configurations could not be written. Policies that are in them already stay so.
func (r *Registry) publishFailure(policies []*Policy, err error) {
	for i, p := range policies {
		switch {
		case r.has(p.Program):
			policies[i] = r.Policy(p.Program.Key)
		case p.needsWebhook() && !p.refused:
			policies[i] = p.failed(err, false)
		}
	}
	r.publish(policies)
}

func (r *Registry) publish(policies []*Policy) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	previous := r.policies
	r.policies = make(map[string]*Policy, len(policies))
	for _, p := range policies {
		r.policies[p.Program.Key] = p
		if previous[p.Program.Key] != p && r.listener != nil {
			r.listener(p.Program)
		}
	}
}

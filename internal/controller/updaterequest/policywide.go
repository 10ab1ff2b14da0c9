package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/controller/updaterequest/downstream"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/lookup"
)

const (
	pageSize = 100
	// turn is how long policy-wide work goes on before it saves its cursor and lets other requests have the worker.
	turn = 2 * time.Second
)

// pass is policy-wide work. It walks through what the policy has generated, and then through its triggers.
type pass struct {
	*job
	work         *kyvernov2.PolicyWideWork
	installation string
	// ran holds the runs of this turn. A trigger is met once for each of its objects.
	ran map[run]bool
	// sources holds the sources that were looked for in this turn, and whether each exists.
	sources map[ref]bool
}

type run struct {
	rule    string
	trigger ref
}

// listing is one step of a pass.
type listing struct {
	name     string
	resource lookup.Resource
	selector string
	visit    func(context.Context, lookup.Resource, map[string]any) error
	// required is set if the policy cannot do what it says without the right to list.
	required bool
}

func (j *job) doPolicyWide(ctx context.Context) error {
	installation, err := j.confirmPolicy(ctx)
	if err != nil || installation == "" {
		return err
	}
	p := &pass{
		job: j, work: j.request.Spec.PolicyWide, installation: installation, ran: map[run]bool{}, sources: map[ref]bool{},
	}
	listings, err := p.listings(ctx)
	if err != nil {
		return err
	}
	status := &j.request.Status
	var next string
	if cursor := status.Cursor; cursor != nil {
		if at := slices.IndexFunc(listings, func(l listing) bool { return l.name == cursor.Listing }); at >= 0 {
			listings, next = listings[at:], cursor.Continue
		}
	}
	var errs []error
	for began := time.Now(); len(listings) > 0; {
		// A turn that has failed goes on to the end, so that a bad page holds up no other. The retry starts there.
		if len(errs) == 0 {
			status.Cursor = &kyvernov2.Cursor{Listing: listings[0].name, Continue: next}
			if time.Since(began) > turn {
				return &waiting{state: kyvernov2.Pending, reason: "going through the " + listings[0].name, pause: time.Millisecond}
			}
		}
		if next, err = p.page(ctx, &listings[0], next); err != nil {
			errs = append(errs, j.reported(fmt.Errorf("going through the %s: %w", listings[0].name, err)))
		}
		if next == "" {
			listings = listings[1:]
		}
	}
	return errors.Join(errs...)
}

func (p *pass) listings(ctx context.Context) ([]listing, error) {
	generated, err := p.enteredKinds(ctx)
	if err != nil {
		return nil, err
	}
	var existing, recent kindPatterns
	for _, rule := range p.rules() {
		if rule.Type == engine.Generate {
			kinds, _ := kindsGeneratedBy(rule)
			generated = append(generated, kinds...)
		}
		if runsForExisting(rule) {
			existing = append(existing, rule.Match.Kinds()...)
		} else if catchesUp(rule) {
			recent = append(recent, rule.Match.Kinds()...)
		}
	}
	selector := downstream.OfPolicy(p.policy)
	if source := p.work.CopiesOf; source != nil {
		selector = downstream.OfSourcesLike(p.policy, *source)
		generated, existing, recent = kindPatterns{anyVersionOf(downstream.KindOf(*source).GroupKind())}, nil, nil
	}

	var listings []listing
	for _, resource := range p.withinReach(generated) {
		listings = append(listings, listing{
			name: "generated " + resource.GVR.GroupResource().String(), resource: resource,
			selector: selector.String(), visit: p.refresh,
		})
	}
	for _, resource := range p.withinReach(slices.Concat(existing, recent)) {
		listings = append(listings, listing{
			name: "existing " + resource.GVR.GroupResource().String(), resource: resource, visit: p.offer,
			required: slices.ContainsFunc(existing, func(kind match.Kind) bool { return kind.Kind == resource.Kind.Kind }),
		})
	}
	return listings, nil
}

func (p *pass) rules() []*engine.Rule {
	if p.program == nil {
		return nil
	}
	return p.program.Rules
}

// page visits one page of a listing, and returns the token of the next.
func (p *pass) page(ctx context.Context, l *listing, token string) (next string, err error) {
	options := metav1.ListOptions{LabelSelector: l.selector, Limit: pageSize, Continue: token}
	objects, next, err := p.client.Page(ctx, l.resource, "", options)
	if apierrors.IsResourceExpired(err) { // The cursor is older than etcd remembers.
		options.Continue = ""
		objects, next, err = p.client.Page(ctx, l.resource, "", options)
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && !l.required {
		return "", nil
	}
	errs := []error{err}
	for _, object := range objects {
		errs = append(errs, l.visit(ctx, l.resource, object))
	}
	return next, errors.Join(errs...)
}

// run runs a rule for a trigger. A run that fails becomes a request of its own, to be retried without the rest.
func (p *pass) run(ctx context.Context, rule *engine.Rule, trigger ref, about *ref) error {
	key := run{rule: rule.Name, trigger: trigger}
	if p.ran[key] && (about == nil || !isVolatile(rule)) {
		return nil
	}
	p.ran[key] = true
	err := (&task{job: p.job, rule: rule, trigger: trigger, about: about}).do(ctx, false)
	if err == nil || attemptsFor(err) == 1 {
		return nil
	}
	if about != nil && isVolatile(rule) {
		return err // A request of its own would not know which object it is about.
	}
	return p.Queue.store(ctx, &draft{Spec: kyvernov2.UpdateRequestSpec{
		Type: requestType(rule), Policy: p.program.Key, Resource: trigger,
		RuleContext: []kyvernov2.RuleContext{{Rule: rule.Name, Trigger: trigger, Synchronize: synchronized(rule)}},
	}})
}

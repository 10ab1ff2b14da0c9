package engine

import (
	"context"
	"slices"
	"time"
)

// Run runs those of the rules that have a phase, and returns the results that they give. The rules of one policy
// must stand together. Afterwards, Object returns what mutation and image verification made of the object.
func (e *Evaluation) Run(phase Phase, rules []*Rule) []Result { return e.RunInto(nil, phase, rules) }

// RunInto is Run, and keeps the results in an empty slice of the caller's if that has room.
func (e *Evaluation) RunInto(results []Result, phase Phase, rules []*Rule) []Result {
	if e.object == nil && phase.Has(Mutating|Verifying) {
		return nil
	}
	var (
		policy  *Program
		before  map[string]any // the object as that policy found it
		decided bool
		failed  bool
	)
	started, watch := e.startWaiting(phase, rules), startStopwatch()
	for i, rule := range rules {
		if rule.Program != policy {
			policy, before, decided, failed = rule.Program, e.object, false, false
		}
		var result Result
		switch {
		case started != nil && started[i] != nil:
			result = <-started[i]
			watch.lap()
		case !decided && rule.Phases.Has(phase):
			if result = e.runRule(phase, rule); result.Given() || result.Detail != nil {
				result.Duration = watch.lap()
			}
		}
		if len(results) == 0 && (result.Given() || result.Detail != nil) {
			results = slices.Grow(results, len(rules)-i)
		}
		results = result.appendTo(results)
		decided = decided || policy.FirstRuleOnly && (result.Status == Pass || result.Status == Fail)
		failed = failed || result.Status == Error
		// At admission, a policy mutates wholly or not at all.
		last := i == len(rules)-1 || rules[i+1].Program != policy
		if last && failed && phase == Mutating && e.request.Source == Admission {
			e.SetObject(before)
		}
		if last && policy.Trial {
			e.rule = rule
			e.endTrial(phase, before, results)
		}
	}
	e.conclude()
	return results
}

// appendTo adds the results for the rule's targets, and then the rule's own.
func (r *Result) appendTo(results []Result) []Result {
	if r.Detail != nil {
		for _, target := range r.Detail.Targets {
			results = append(results, Result{Rule: r.Rule, Verdict: target})
		}
	}
	if r.Given() {
		results = append(results, *r)
	}
	return results
}

// maxWaiting is how many rules of one request may wait for outside data at once.
const maxWaiting = 16

// startWaiting starts the validations that wait for outside data, if there are several, so that their waits overlap.
func (e *Evaluation) startWaiting(phase Phase, rules []*Rule) []chan Result {
	if !phase.Has(Validating) || e.engine.Trace != nil {
		return nil
	}
	var waiting []int
	for i, rule := range rules {
		if rule.Needs.Waits && rule.Phases.Has(phase) && !rule.Program.FirstRuleOnly {
			waiting = append(waiting, i)
		}
	}
	if len(waiting) < 2 {
		return nil
	}
	started, slots := make([]chan Result, len(rules)), make(chan struct{}, maxWaiting)
	for _, i := range waiting {
		fork, done := *e, make(chan Result, 1)
		fork.derived = nil
		fork.separateSecrets()
		started[i] = done
		slots <- struct{}{}
		go func() {
			watch := startStopwatch()
			result := fork.runRule(phase, rules[i])
			result.Duration = watch.lap()
			done <- result
			<-slots
		}()
	}
	return started
}

// runRule takes a rule through the steps that every kind of policy shares.
func (e *Evaluation) runRule(phase Phase, rule *Rule) Result {
	e.rule, e.Used = rule, Usage{}
	result := Result{Rule: rule, Actions: rule.Actions}
	var actionsErr error
	if rule.ActionsFor != nil {
		result.Actions, actionsErr = rule.ActionsFor(e)
	}
	switch {
	case phase.Has(Validating) && !phase.Has(result.Actions.Phase()):
		return result
	case phase.Has(Validating):
		phase = Validating
	case phase == Triggering && e.request.ByOperator && !rule.Writes.OwnWrites:
		return result
	}
	if phase != Triggering {
		matches, err := e.Matches()
		if err != nil {
			result.Verdict = Errorf("failed to match the rule: %v", err)
		}
		if !matches {
			return result
		}
	}
	switch {
	case result.Actions == 0 && phase.Has(Validating|Verifying):
		result.Verdict = Verdict{Status: Skip, Message: "rule is skipped: its failure action is Skip"}
	case rule.Err != nil:
		result.Verdict = Errorf("rule does not compile: %v", rule.Err)
	case e.Context().Err() != nil:
		result.Verdict = Errorf("rule did not run: %v", context.Cause(e.Context()))
	case actionsErr != nil && phase == Validating:
		result.Verdict = Errorf("%v", actionsErr)
	default:
		result.Verdict = e.evaluate(phase)
	}
	if e.Used.Exceptions != nil && result.Given() {
		result.EditDetail().PartlyExcused = e.Used.Exceptions
	}
	e.redact(&result.Verdict)
	return result
}

// stopwatch times one rule after another. It reads only the monotonic clock, which is half the cost of time.Now.
type stopwatch struct {
	start  time.Time
	passed time.Duration
}

func startStopwatch() stopwatch { return stopwatch{start: time.Now()} }

// lap returns the time since the last lap.
func (s *stopwatch) lap() time.Duration {
	before := s.passed
	s.passed = time.Since(s.start)
	return s.passed - before
}

// evaluate runs the body, and keeps of its changes to the object only what the verdict states.
func (e *Evaluation) evaluate(phase Phase) (verdict Verdict) {
	object := e.object
	defer func() {
		if cause := recover(); cause != nil {
			verdict = Errorf("internal error: %v", cause)
		}
		if phase == Mutating {
			e.omitImmutable(object, &verdict)
		}
		if phase.Has(Mutating|Verifying) && e.request.Source != Scan && verdict.Detail != nil && verdict.Detail.After != nil {
			object = verdict.Detail.After
		}
		e.SetObject(object)
	}()
	return e.rule.Body.Evaluate(e, phase)
}

// Matches reports whether the running rule applies to the request as it is seen now.
func (e *Evaluation) Matches() (_ bool, err error) {
	defer RecoverAs(&err)
	program := e.rule.Program
	if e.request.Payload {
		return (program.Payloads || e.request.Source == Background) && e.rule.From == nil, nil
	}
	if program.Namespace != "" && program.Namespace != e.subject.Namespace {
		return false, nil
	}
	matches, err := e.rule.Match.Matches(&e.subject)
	if !matches || program.Webhook.Holds == nil || e.request.Source == Admission || e.request.Source == Background {
		return matches, err
	}
	return program.Webhook.Holds(e)
}

// Concluder is what the rules of a front end gather during one Run, across policies.
type Concluder interface {
	// Conclude is called when the last rule has run. It may change the object through SetObject.
	Conclude(e *Evaluation)
}

// Gathered returns the Concluder of a type for this Run. Rules that wait for outside data use it concurrently.
func Gathered[T any, P interface {
	*T
	Concluder
}](e *Evaluation) P {
	l := e.lookups
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.IndexFunc(l.concluders, func(c Concluder) bool { _, ok := c.(P); return ok })
	if at < 0 {
		at, l.concluders = len(l.concluders), append(l.concluders, P(new(T)))
	}
	return l.concluders[at].(P)
}

func (e *Evaluation) conclude() {
	concluders := e.lookups.concluders
	e.lookups.concluders = nil
	for _, c := range concluders {
		c.Conclude(e)
	}
}

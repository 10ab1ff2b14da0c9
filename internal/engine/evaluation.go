package engine

import (
	"context"
	"fmt"
	"time"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/cel"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/match"
)

// Evaluation runs rules on one request. Mutate rules change the object that later rules see.
// It is not safe for concurrent use.
type Evaluation struct {
	engine     *Engine
	request    *Request
	exceptions Exceptions
	settings   Settings
	runtime    jmespath.Runtime
	lookups    *lookups
	secrets    *secrets // nil until a Secret is seen
	view

	// These belong to the rule that is running.
	rule     *Rule
	origin   Origin
	elements int
	loaded   int64
}

// view is the request as rules see it now.
type view struct {
	object  map[string]any
	subject match.Subject
	// fields is the variable request. It is nil from a change of object until the next read.
	fields map[string]any
	images *loaded
}

// Begin starts the evaluation of a request. It ends with ctx: each rule after that gives an error.
func (g *Engine) Begin(ctx context.Context, request *Request, exceptions Exceptions) *Evaluation {
	e := &Evaluation{engine: g, request: request, exceptions: exceptions, lookups: &lookups{}}
	if g.Settings != nil {
		e.settings = g.Settings()
	}
	e.runtime = jmespath.Runtime{
		Context:  ctx,
		Now:      g.Now,
		Images:   e.settings.Images,
		Deleting: request.Operation == Delete && request.Object == nil,
	}
	if g.Trace != nil {
		e.runtime.Trace = func(expression string, value any, err error) { e.trace(TokenStep, expression, value, err) }
	}
	e.subject = match.Subject{
		Kind:            request.Kind,
		Subresource:     request.Subresource,
		Operation:       request.Operation,
		Namespace:       request.Namespace,
		User:            request.User,
		NamespaceLabels: e.namespaceLabels,
	}
	e.noteRequest(request.OldObject)
	e.setObject(request.Object)
	e.fields = request.Fields
	return e
}

// Object returns the request's object as the rules so far have left it.
func (e *Evaluation) Object() map[string]any { return e.object }

// Subject returns what filters are tested against now.
func (e *Evaluation) Subject() *match.Subject { return &e.subject }

// Continue makes the evaluation end with another context, for rules that run after the reply.
func (e *Evaluation) Continue(ctx context.Context) { e.runtime.Context = ctx }

func (e *Evaluation) setObject(object map[string]any) {
	e.object, e.fields, e.images = object, nil, nil
	e.noteRequest(object)
	if object == nil {
		object = e.request.OldObject
	}
	metadata := object["metadata"]
	e.subject.Object = object
	if e.subject.Name = document.String(metadata, "name"); e.subject.Name == "" {
		e.subject.Name = document.String(metadata, "generateName")
	}
}

// matches reports whether the rule applies to the request.
func (e *Evaluation) matches(rule *Rule) (_ bool, err error) {
	defer recoverAs(&err)
	if e.request.Payload {
		return rule.From == nil, nil
	}
	program := rule.Program
	if program.Namespace != "" && program.Namespace != e.subject.Namespace {
		return false, nil
	}
	matches, err := rule.Match.Matches(&e.subject)
	if !matches || program.conditions == nil || e.request.Source == Admission || e.request.Source == Background {
		return matches, err
	}
	return program.conditions.Hold(e.runtime.Context, e.celInput(nil))
}

// recoverAs, when deferred, turns a panic into an error.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

func (e *Evaluation) celInput(cluster cel.Cluster) *cel.Input {
	return &cel.Input{
		Object:    e.object,
		OldObject: e.request.OldObject,
		Request:   e.requestFields(),
		Kind:      e.request.Kind,
		Namespace: e.request.Namespace,
		Cluster:   cluster,
	}
}

// body is what a rule does once it matches and its preconditions hold.
type body func(e *Evaluation, scope jmespath.Scope) Verdict

// run takes a rule through the steps that all types share. A panic becomes the rule's error.
func (e *Evaluation) run(rule *Rule, action kyvernov1.FailureAction, body body) (result Result) {
	result = Result{Rule: rule, Action: action}
	matches, err := e.matches(rule)
	if err != nil {
		result.Verdict = errorf("failed to match the rule: %v", err)
	}
	if !matches {
		return result
	}
	start := time.Since(epoch)
	defer func() {
		if cause := recover(); cause != nil {
			result.Verdict = errorf("internal error: %v", cause)
		}
		e.redact(&result.Verdict)
		result.Duration = time.Since(epoch) - start
	}()
	e.enter(rule)
	switch {
	case action == kyvernov1.Skip:
		result.Verdict = Verdict{Status: Skip, Message: "rule is skipped: its failure action is Skip"}
	case rule.Err != nil:
		result.Verdict = errorf("rule does not compile: %v", rule.Err)
	case e.runtime.Context.Err() != nil:
		result.Verdict = errorf("rule did not run: %v", context.Cause(e.runtime.Context))
	default:
		result.Verdict = e.runMatched(body)
	}
	return result
}

// epoch lets rules be timed by the monotonic clock alone, which is half the cost of time.Now.
var epoch = time.Now()

func (e *Evaluation) enter(rule *Rule) {
	e.rule, e.origin, e.elements, e.loaded = rule, rule.Program.Origin, 0, 0
}

func (e *Evaluation) runMatched(body body) Verdict {
	scope, verdict := e.guard(e.ruleScope(), e.rule.context, e.rule.preconditions)
	if verdict.given() {
		return verdict
	}
	// They describe the object as the rule received it, which a mutation changes.
	properties := e.properties(scope)
	if verdict = body(e, scope); verdict.given() {
		verdict.addProperties(properties)
	}
	return verdict
}

// guard declares context entries and tests preconditions. It gives a verdict if the rule must go no further.
func (e *Evaluation) guard(
	outer jmespath.Scope, entries contextEntries, preconditions *condition.Block,
) (jmespath.Scope, Verdict) {
	scope, err := e.declare(outer, entries)
	if err != nil {
		return nil, errorf("failed to load context: %v", err)
	}
	if preconditions == nil {
		return scope, Verdict{}
	}
	outcome, err := preconditions.Eval(scope)
	switch {
	case err != nil:
		return nil, errorf("failed to evaluate preconditions: %v", err)
	case outcome.Holds:
		return scope, Verdict{}
	}
	verdict := Verdict{Status: Skip, Message: "preconditions not met", Detail: &Detail{Source: outcome.Decided}}
	if len(outcome.Messages) > 0 {
		verdict.Message += "; " + sources(outcome)
	}
	return nil, verdict
}

// properties substitutes the rule's reportProperties. One whose variables fail stays as written.
func (e *Evaluation) properties(scope jmespath.Scope) map[string]string {
	if len(e.rule.properties) == 0 {
		return nil
	}
	properties := make(map[string]string, len(e.rule.properties))
	for key, property := range e.rule.properties {
		text, err := render(property, scope)
		if err != nil {
			text = property.Source()
		}
		properties[key] = text
	}
	return properties
}

func (e *Evaluation) trace(kind StepKind, name string, value any, err error) {
	if e.engine.Trace != nil {
		e.engine.Trace(Step{Rule: e.rule, Kind: kind, Name: name, Value: value, Err: err})
	}
}

package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

	// Targets finds the stored objects that rules mutate. Set it before the Writing phase.
	Targets TargetFinder

	rule *Rule
	// Used is what the running rule has used of its limits.
	Used Usage
}

// Usage counts what one rule has used.
type Usage struct {
	// Elements counts the items that its loops have visited, and Bytes the outside data that it holds.
	Elements int
	Bytes    int64
	// Exceptions are those that have excused a part of what it judges.
	Exceptions []*Exception
}

// view is the request as rules see it now.
type view struct {
	object  map[string]any
	subject match.Subject
	// fields is the variable request. It is nil from a change of object until the next read.
	fields  map[string]any
	derived []any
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
		e.runtime.Trace = func(expression string, value any, err error) { e.Trace(TokenStep, expression, value, err) }
	}
	e.subject = match.Subject{
		Kind:            request.Kind,
		Plural:          g.plural(request),
		Subresource:     request.Subresource,
		Operation:       request.Operation,
		OldObject:       request.OldObject,
		Namespace:       request.Namespace,
		User:            request.User,
		NamespaceLabels: e.NamespaceLabels,
	}
	e.noteRequest(request.OldObject)
	e.setObject(request.Object)
	e.fields = request.Fields
	return e
}

func (g *Engine) plural(request *Request) string {
	if request.Plural != "" {
		return request.Plural
	}
	return g.PluralOf(request.Kind)
}

// PluralOf names the resource of a kind.
func (g *Engine) PluralOf(kind schema.GroupVersionKind) string {
	if g.Plural != nil {
		if plural, served := g.Plural(kind); served {
			return plural
		}
	}
	guess, _ := meta.UnsafeGuessKindToResource(kind)
	return guess.Resource
}

// Object returns the request's object as the rules so far have left it.
func (e *Evaluation) Object() map[string]any { return e.object }

// Subject returns what filters are tested against now.
func (e *Evaluation) Subject() *match.Subject { return &e.subject }

// Continue makes the evaluation end with another context, for rules that run after the reply.
func (e *Evaluation) Continue(ctx context.Context) { e.runtime.Context = ctx }

// Borrow makes the evaluation copy maps into a loan. None of its rules may wait, since those run concurrently.
func (e *Evaluation) Borrow(loan *document.Loan) { e.runtime.Loan = loan }

// The rest of this file is for the bodies of rules.

// Engine returns the sources of outside data.
func (e *Evaluation) Engine() *Engine { return e.engine }

// Request returns the request as it came.
func (e *Evaluation) Request() *Request { return e.request }

// Settings returns the settings as they were when the evaluation began.
func (e *Evaluation) Settings() *Settings { return &e.settings }

// Context ends when the evaluation must.
func (e *Evaluation) Context() context.Context { return e.runtime.Context }

// Runtime returns what JMESPath expressions need of the evaluation.
func (e *Evaluation) Runtime() *jmespath.Runtime { return &e.runtime }

// Rule returns the running rule.
func (e *Evaluation) Rule() *Rule { return e.rule }

// Policy returns the ID of the running rule's policy, for which outside data is asked.
func (e *Evaluation) Policy() ID { return e.rule.Program.ID }

// Now reads the engine's clock.
func (e *Evaluation) Now() time.Time {
	if e.engine.Now != nil {
		return e.engine.Now()
	}
	return time.Now()
}

// Fields returns the variable request, with the object as it is now.
func (e *Evaluation) Fields() map[string]any {
	if e.fields == nil {
		e.fields = e.runtime.Loan.With(e.request.Fields, e.object, "object")
	}
	return e.fields
}

// SetObject makes object the one that filters and variables see, for the rest of the running rule.
func (e *Evaluation) SetObject(object map[string]any) {
	if !document.Same(object, e.object) {
		e.setObject(object)
	}
}

// Suppose is SetObject until restore is called. The caller may change the Subject and the Fields meanwhile.
func (e *Evaluation) Suppose(object map[string]any) (restore func()) {
	before := e.view
	e.setObject(object)
	return func() { e.view = before }
}

func (e *Evaluation) setObject(object map[string]any) {
	e.object, e.fields, e.derived = object, nil, nil
	e.noteRequest(object)
	if object == nil {
		object = e.request.OldObject
	}
	metadata := object["metadata"]
	e.subject.Object = object
	if e.subject.Name = document.String(metadata, "name"); e.subject.Name == "" {
		e.subject.Name = document.String(metadata, "generateName")
	}
	if e.request.Subresource != "" {
		// What is sent to a subresource may have no name, as for exec.
		e.subject.Name = cmp.Or(document.String(e.request.Fields, "name"), e.subject.Name)
	}
}

// Derived returns a front end's place for what it works out from the current object, so that rules share the work.
// There is one for each type, and it is zero again when the object changes.
func Derived[T any](e *Evaluation) *T {
	for _, value := range e.derived {
		if known, ok := value.(*T); ok {
			return known
		}
	}
	fresh := new(T)
	e.derived = append(slices.Clip(e.derived), fresh)
	return fresh
}

// Trace tells the engine's tracer, if there is one, of a step of the running rule.
func (e *Evaluation) Trace(kind StepKind, name string, value any, err error) {
	if e.engine.Trace != nil {
		e.engine.Trace(Step{Rule: e.rule, Kind: kind, Name: name, Value: value, Err: err})
	}
}

// RecoverAs turns a panic into an error, when it is deferred.
func RecoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

package jmespath

import (
	"context"
	"net/netip"
	"time"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/imageref"
	"github.com/pedalion/pedalion/internal/engine/memory"
)

// Scope supplies the variables that an expression reads from its root.
type Scope interface {
	// Variable returns one variable, loading it if needed. An error fails the expression, even under ||.
	Variable(name string) (value any, found bool, err error)
	// Variables returns the whole context, for a bare @.
	Variables() (map[string]any, error)
	// Writers tells who may have written the wildcards that a variable holds.
	Writers(name string) Writers
	// Runtime returns the settings of the request. It is never nil.
	Runtime() *Runtime
}

// Writers is the set of those whose text a value may hold.
type Writers uint8

// The writers of a value.
const (
	// ByAuthor is the text of the policy, or of a ConfigMap that it names.
	ByAuthor Writers = 1 << iota
	// ByLookup is the reply to any other lookup.
	ByLookup
	// ByRequester is the object that is judged, and all else that comes with the request.
	ByRequester
)

// Trusted reports whether the wildcards of a value are the policy's, or were looked up, and none is the requester's.
func (w Writers) Trusted() bool { return w != 0 && w&ByRequester == 0 }

// Runtime holds what expressions need beyond their variables. There is one for each request, and the zero value works.
type Runtime struct {
	// Context bounds the evaluation: long loops and DNS lookups stop when it ends.
	Context context.Context
	// Now is the clock of the time functions.
	Now func() time.Time
	// Images holds the registry settings of image_normalize.
	Images imageref.Defaults
	// LookupHost resolves names for is_external_url. The default is the system's resolver.
	LookupHost func(ctx context.Context, host string) ([]netip.Addr, error)
	// Deleting makes {{ }} tokens read request.object as request.oldObject.
	Deleting bool
	// Loan, if set, holds the changed copies of the request's maps.
	Loan *document.Loan
	// Trace, if set, is told the value of each {{ }} token.
	Trace func(expression string, value any, err error)
	// Called, if set, is told the result of each function. It must not keep the list of arguments.
	Called func(function string, arguments []any, result any)

	// unchecked is what has been built since the last look at the heap.
	unchecked int
}

// Building counts bytes that a rule builds and may keep. It fails if rules have filled the manager's memory.
func (r *Runtime) Building(bytes int) error {
	if r.unchecked += bytes; r.unchecked < memory.CheckInterval {
		return nil
	}
	r.unchecked = 0
	return memory.CheckHeap(r.context())
}

func (r *Runtime) context() context.Context {
	if r.Context == nil {
		return context.Background()
	}
	return r.Context
}

func (r *Runtime) now() time.Time {
	if r.Now == nil {
		return time.Now()
	}
	return r.Now()
}

// MapScope is a Scope over plain variables, with the default Runtime.
type MapScope map[string]any

// Variable returns the entry of that name.
func (m MapScope) Variable(name string) (any, bool, error) {
	value, found := m[name]
	return value, found, nil
}

// Variables returns the map itself.
func (m MapScope) Variables() (map[string]any, error) { return m, nil }

// Writers takes the variable request for the requester's, and the others for the author's.
func (MapScope) Writers(name string) Writers {
	if name == "request" {
		return ByRequester
	}
	return ByAuthor
}

// Runtime returns the zero Runtime.
func (MapScope) Runtime() *Runtime { return &Runtime{} }

package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/cli/source"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/suggest"
	"github.com/pedalion/pedalion/internal/policycheck"
)

// Policy is a checked document of one of our kinds. Unless it has errors, one of its compiled forms is set.
type Policy struct {
	engine.Origin
	Source *source.Document
	policycheck.Findings

	Program   *engine.Program
	Cleanup   *engine.Cleanup
	Exception *engine.Exception
	Global    *kyvernov2.GlobalContextEntry
}

// Key is the policy's name, or namespace/name.
func (p *Policy) Key() string { return engine.Key(p.Namespace, p.Name) }

// Valid reports whether a cluster would accept the policy.
func (p *Policy) Valid() bool { return len(p.Errors) == 0 }

// Kinds returns the kinds that the policy's rules match.
func (p *Policy) Kinds() []match.Kind {
	if p.Cleanup != nil {
		return p.Cleanup.Match.Kinds()
	}
	var kinds []match.Kind
	for _, rule := range p.Program.Rules {
		kinds = append(kinds, rule.Match.Kinds()...)
	}
	return kinds
}

// RuleNames returns the names of the policy's rules, those derived for Pod controllers included.
func (p *Policy) RuleNames() []string {
	if p.Program == nil {
		return nil
	}
	names := make([]string, len(p.Program.Rules))
	for i, rule := range p.Program.Rules {
		names[i] = rule.Name
	}
	return names
}

// Faults lists the policy's errors, each with its place in the file.
func (p *Policy) Faults() []string {
	faults := make([]string, len(p.Errors))
	for i, err := range p.Errors {
		faults[i] = err.Error()
		if at := p.Source.Locate(err.Field); at.File != "" {
			faults[i] = at.String() + ": " + faults[i]
		}
	}
	return faults
}

// Policies are the contents of policy files, in the order of loading.
type Policies struct {
	// Runnable are the valid policies, cleanup policies among them.
	Runnable   []*Policy
	Exceptions []*Policy
	Globals    []*Policy
	Invalid    []*Policy
	// Others are the documents that are no policies at all.
	Others []*source.Document
}

// LoadPolicies reads, checks and compiles the policies of files and folders.
// Only a file that cannot be read is an error.
func LoadPolicies(ctx context.Context, reader source.Reader, paths ...string) (*Policies, error) {
	documents, err := reader.Documents(paths...)
	if err != nil {
		return nil, err
	}
	policies := &Policies{}
	for _, d := range documents {
		for _, item := range d.Items() {
			policies.Add(ctx, item)
		}
	}
	return policies, nil
}

// LoadExceptions reads files that hold valid exceptions and nothing else.
func LoadExceptions(ctx context.Context, reader source.Reader, paths ...string) ([]*Policy, error) {
	loaded, err := LoadPolicies(ctx, reader, paths...)
	if err != nil {
		return nil, err
	}
	if err := loaded.Err(); err != nil {
		return nil, err
	}
	for _, policy := range slices.Concat(loaded.Runnable, loaded.Globals) {
		loaded.Others = append(loaded.Others, policy.Source)
	}
	if len(loaded.Others) > 0 {
		return nil, loaded.Others[0].Position().Errorf("expected a PolicyException, not %q", loaded.Others[0].Kind())
	}
	return loaded.Exceptions, nil
}

// Add checks and compiles a document, and files it by what it turns out to be.
func (p *Policies) Add(ctx context.Context, d *source.Document) {
	switch policy := Check(ctx, d); {
	case policy == nil:
		p.Others = append(p.Others, d)
	case !policy.Valid():
		p.Invalid = append(p.Invalid, policy)
	case policy.Exception != nil:
		p.Exceptions = append(p.Exceptions, policy)
	case policy.Global != nil:
		p.Globals = append(p.Globals, policy)
	default:
		p.Runnable = append(p.Runnable, policy)
	}
}

// Err returns the faults of the invalid documents, or nil.
func (p *Policies) Err() error {
	var errs []error
	for _, policy := range p.Invalid {
		faults := strings.Join(policy.Faults(), "\n")
		errs = append(errs, fmt.Errorf("%s %s is invalid:\n%s", policy.Source.Kind(), policy.Name, faults))
	}
	return errors.Join(errs...)
}

// Rules returns the rules of all valid policies, those derived for Pod controllers included.
func (p *Policies) Rules() []*engine.Rule {
	var rules []*engine.Rule
	for _, policy := range p.Runnable {
		if policy.Program != nil {
			rules = append(rules, policy.Program.Rules...)
		}
	}
	return rules
}

// ownKinds gives the versions of each kind of kyverno.io that people write.
var ownKinds = map[string][]string{
	"ClusterPolicy":        {"v1", "v2beta1"},
	"Policy":               {"v1", "v2beta1"},
	"ClusterCleanupPolicy": {"v2", "v2beta1"},
	"CleanupPolicy":        {"v2", "v2beta1"},
	"PolicyException":      {"v2", "v2beta1"},
	"GlobalContextEntry":   {"v2", "v2beta1", "v2alpha1"},
}

// Check makes the checks of a cluster on a document, and compiles it. It returns nil for one that is no policy.
func Check(ctx context.Context, d *source.Document) *Policy {
	isPolicy, kindErr := checkKind(d)
	if !isPolicy {
		return nil
	}
	object := inItsScope(d.Object())
	policy := &Policy{Source: d, Origin: engine.Origin{Namespace: document.Namespace(object), Name: document.Name(object)}}
	if kindErr != nil {
		policy.Errors = field.ErrorList{kindErr}
		return policy
	}
	if policy.Findings = *(&policycheck.Checker{}).Check(ctx, object, nil); policy.Valid() {
		if err := policy.compile(document.AppendJSON(nil, object)); err != nil {
			policy.Errors = field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
		}
	}
	return policy
}

// checkKind reports whether a document is meant as a policy, and what keeps its kind from being run.
func checkKind(d *source.Document) (isPolicy bool, _ *field.Error) {
	kind, path := document.Kind(d.Object()), field.NewPath("kind")
	versions, known := ownKinds[kind.Kind]
	switch {
	case known && kind.Group == "kyverno.io" && slices.Contains(versions, kind.Version):
		return true, nil
	case kind.Group == "policies.kyverno.io" || kind.Group == "json.kyverno.io" ||
		kind.Group == "admissionregistration.k8s.io" && strings.Contains(kind.Kind, "AdmissionPolicy"):
		return true, field.Invalid(path, kind.Kind, "policies of "+kind.Group+" are not supported, only those of kyverno.io")
	case known && (kind.Group == "" || kind.Group == "kyverno.io" || suggest.Hint(kind.Group, []string{"kyverno.io"}) != ""):
		return true, field.Invalid(field.NewPath("apiVersion"), d.APIVersion(), "must be kyverno.io/"+versions[0])
	case kind.Group == "kyverno.io":
		return true, field.Invalid(path, kind.Kind, "not a kind of policy"+suggest.Hint(kind.Kind, slices.Sorted(maps.Keys(ownKinds))))
	default:
		return false, nil
	}
}

// inItsScope gives an object the namespace that the API server would: none if it is cluster-scoped, even where
// Kustomize has written one, and otherwise default if it has none.
func inItsScope(object map[string]any) map[string]any {
	kind := document.String(object, "kind")
	namespace := cmp.Or(document.Namespace(object), "default")
	object = document.With(object, namespace, "metadata", "namespace")
	if strings.HasPrefix(kind, "Cluster") || kind == "GlobalContextEntry" {
		delete(document.Map(object, "metadata"), "namespace")
	}
	return object
}

func (p *Policy) compile(text []byte) (err error) {
	switch p.Source.Kind() {
	case "ClusterPolicy":
		p.Program = engine.Compile(decode[kyvernov1.ClusterPolicy](text, &err), engine.Options{})
	case "Policy":
		p.Program = engine.Compile(decode[kyvernov1.Policy](text, &err), engine.Options{})
	case "ClusterCleanupPolicy":
		p.Cleanup = engine.CompileCleanup(decode[kyvernov2.ClusterCleanupPolicy](text, &err))
	case "CleanupPolicy":
		p.Cleanup = engine.CompileCleanup(decode[kyvernov2.CleanupPolicy](text, &err))
	case "PolicyException":
		p.Exception = engine.CompileException(decode[kyvernov2.PolicyException](text, &err))
	default:
		p.Global = decode[kyvernov2.GlobalContextEntry](text, &err)
	}
	return err
}

func decode[T any](text []byte, err *error) *T {
	object := new(T)
	*err = json.Unmarshal(text, object)
	return object
}

package apply

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/cli/offline"
	"github.com/pedalion/pedalion/internal/cli/term"
	"github.com/pedalion/pedalion/internal/engine/schedule"
)

// exceptions has a PolicyException for each failure, which excuses that one resource from that one rule.
type exceptions struct {
	ttl   time.Duration
	all   []any
	names map[string]int
}

func (e *exceptions) add(f finding) {
	if !f.violates() || f.Rule == nil || f.resource.Payload {
		return
	}
	id, policy := offline.IDOf(f.resource.Object), f.step.Policy
	resources := kyvernov1.ResourceDescription{Kinds: []string{id.Kind}, Names: []string{id.Name}}
	if id.Namespace != "" {
		resources.Namespaces = []string{id.Namespace}
	}
	e.all = append(e.all, &kyvernov2.PolicyException{
		TypeMeta: metav1.TypeMeta{APIVersion: "kyverno.io/v2beta1", Kind: "PolicyException"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: id.Namespace,
			Name:      e.name(policy.Name, f.Rule.Name, id.Namespace, id.Name),
			Labels:    map[string]string{schedule.TTLLabel: e.ttl.String()},
		},
		Spec: kyvernov2.PolicyExceptionSpec{
			Background: new(true),
			Exceptions: []kyvernov2.ExceptedRules{{PolicyName: policy.Key(), RuleNames: []string{f.Rule.Name}}},
			Match:      kyvernov1.MatchResources{All: []kyvernov1.ResourceFilter{{Resources: resources}}},
		},
	})
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// name joins parts into a valid name. One that is taken gets a number.
func (e *exceptions) name(parts ...string) string {
	const longest = 240
	name := unfitForName.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-")
	name = strings.Trim(name[:min(len(name), longest)], "-")
	if e.names == nil {
		e.names = map[string]int{}
	}
	if e.names[name]++; e.names[name] > 1 {
		return fmt.Sprintf("%s.%d", name, e.names[name])
	}
	return name
}

func (e *exceptions) print(out *term.Printer) error {
	printYAML(out, e.all)
	return nil
}

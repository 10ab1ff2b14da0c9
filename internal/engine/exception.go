package engine

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/podsecurity"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Exception is a compiled PolicyException.
type Exception struct {
	// Key is the exception's namespace/name.
	Key string
	// Object is what was compiled. Nobody may modify it.
	Object *kyvernov2.PolicyException
	Match  *match.Matcher
	Needs  Needs
	// Errors holds every fault that compiling found. An exception with one excuses nothing.
	Errors field.ErrorList

	conditions  *condition.Block
	podSecurity podsecurity.Exclusions
}

// CompileException compiles an exception, which the caller must not modify afterwards.
func CompileException(object *kyvernov2.PolicyException) *Exception {
	spec, path, c := &object.Spec, field.NewPath("spec"), &compiler{}
	c.checkFilters(&spec.Match, path.Child("match"))
	x := &Exception{
		Key:         Key(object.Namespace, object.Name),
		Object:      object,
		Match:       keep(match.CompileException(&spec.Match, path))(c),
		conditions:  c.allFirstConditions(spec.Conditions, path.Child("conditions")),
		podSecurity: keep(podsecurity.CompileExclusions(spec.PodSecurity, path.Child("podSecurity")))(c),
	}
	x.Needs, x.Errors = analyse(spec, x.Match), c.errs
	return x
}

func (c *compiler) allFirstConditions(value any, path *field.Path) *condition.Block {
	doc := c.document(value, path)
	if doc == nil {
		return nil
	}
	return keep(condition.CompileAllFirst(doc, path))(c)
}

// Names reports whether the exception names the rule.
func (x *Exception) Names(rule *Rule) bool {
	return slices.ContainsFunc(x.Object.Spec.Exceptions, func(named kyvernov2.ExceptedRules) bool {
		return named.PolicyName == rule.Program.Key && wildcard.MatchAny(named.RuleNames, rule.Name)
	})
}

// Exceptions holds exceptions under the keys of the policies that they name, in order of name. Nil is empty.
type Exceptions map[string][]*Exception

// IndexExceptions files exceptions under their policies, leaving out those that do not compile.
func IndexExceptions(list []*Exception) Exceptions {
	list = slices.SortedFunc(slices.Values(list), func(a, b *Exception) int {
		return cmp.Or(cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Key, b.Key))
	})
	index := Exceptions{}
	for _, x := range list {
		for _, named := range x.Object.Spec.Exceptions {
			if filed := index[named.PolicyName]; len(x.Errors) == 0 && (filed == nil || filed[len(filed)-1] != x) {
				index[named.PolicyName] = append(filed, x)
			}
		}
	}
	return index
}

// applying returns the exceptions that excuse the request from the running rule. One that cannot be evaluated does not.
func (e *Evaluation) applying(scope jmespath.Scope) []*Exception {
	var applying []*Exception
	for _, x := range e.exceptions[e.rule.Program.Key] {
		if excuses, _ := e.excuses(x, scope); excuses {
			applying = append(applying, x)
		}
	}
	return applying
}

func (e *Evaluation) excuses(x *Exception, scope jmespath.Scope) (_ bool, err error) {
	defer recoverAs(&err)
	if !x.Names(e.rule) {
		return false, nil
	}
	if matches, err := x.Match.Matches(&e.subject); err != nil || !matches {
		return false, err
	}
	outcome, err := x.conditions.Eval(scope)
	return err == nil && outcome.Holds, err
}

// excepted is the verdict of a rule that exceptions excuse.
func excepted(exceptions []*Exception) Verdict {
	keys, names := make([]string, len(exceptions)), make([]string, len(exceptions))
	for i, x := range exceptions {
		keys[i], names[i] = x.Key, x.Object.Name
	}
	return Verdict{
		Status:  Skip,
		Message: "rule is skipped due to policy exceptions " + strings.Join(keys, ", "),
		Detail:  &Detail{Exceptions: exceptions, Properties: map[string]string{"exceptions": strings.Join(names, ",")}},
	}
}

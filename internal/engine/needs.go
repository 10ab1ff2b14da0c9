package engine

import (
	"slices"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// Needs is what a rule or an exception reads beyond the object. It errs on the side of too much.
type Needs struct {
	// Outside describes each source of outside data, such as "configMap kyverno/limits".
	Outside []string
	// Waits is set if some of that data comes over the network.
	Waits bool
	// Volatile is set if an expression reads the clock, a random number or DNS.
	Volatile bool
	// NamespaceLabels is set if a selector tests the labels of the namespace.
	NamespaceLabels bool
	// Roles is set if the requester's roles must be looked up.
	Roles bool
	// Request lists the key chains that expressions read below the variable request. An empty chain is all of it.
	Request [][]string
}

// Repeatable reports whether the same object in the same namespace always gets the same result.
func (n *Needs) Repeatable() bool { return len(n.Outside) == 0 && !n.Volatile }

// ReadsRequest reports whether expressions read a field of the request, such as oldObject, or anything below it.
func (n *Needs) ReadsRequest(field string) bool {
	return slices.ContainsFunc(n.Request, func(chain []string) bool { return len(chain) == 0 || chain[0] == field })
}

func needsOf(rule *Rule) Needs {
	n := analyse(rule.Spec, rule.Match)
	for _, o := range rule.overrides {
		n.NamespaceLabels = n.NamespaceLabels || o.selector != nil
	}
	if rule.Type == VerifyImages {
		n.outside("image registries", true)
	}
	if validation := rule.Spec.Validate; validation != nil && (validation.CEL != nil || validation.Expression != "") {
		text := string(document.AppendJSON(nil, []any{validation, rule.Spec.CELPreconditions}))
		if validation.CEL != nil && validation.CEL.ParamKind != nil {
			n.outside("parameters of kind "+validation.CEL.ParamKind.Kind, true)
		}
		if strings.Contains(text, "authorizer") {
			n.outside("the authorizer", true)
		}
		if strings.Contains(text, "namespaceObject") {
			n.outside("the Namespace", false)
		}
	}
	return n
}

// analyse reads a spec as a document, which reaches nested foreach entries too.
func analyse(spec any, matcher *match.Matcher) Needs {
	var n analysis
	doc, _ := document.From(spec)
	n.walk("", doc)
	n.Volatile = n.usage.Volatile
	for _, chain := range n.usage.Reads {
		n.read(chain)
	}
	n.Roles = matcher.NeedsRoles() || n.ReadsRequest("roles") || n.ReadsRequest("clusterRoles")
	slices.Sort(n.Outside)
	slices.SortFunc(n.Request, slices.Compare)
	n.Outside, n.Request = slices.Compact(n.Outside), slices.CompactFunc(n.Request, slices.Equal)
	return n.Needs
}

// analysis gathers needs, and what the expressions met so far use.
type analysis struct {
	Needs
	usage template.Usage
}

func (n *analysis) walk(key string, value any) {
	switch v := value.(type) {
	case string:
		n.usage.AddText(v)
	case []any:
		for _, item := range v {
			n.walk(key, item)
		}
	case map[string]any:
		n.block(key, v)
		for key, member := range v {
			n.walk("", key)
			n.walk(key, member)
		}
	}
}

// block notes the needs of a map that stands under key, or in a list under key.
func (n *analysis) block(key string, block map[string]any) {
	switch key {
	case "namespaceSelector":
		n.NamespaceLabels = true
	case "foreach":
		n.usage.AddQuery(document.String(block, "list"))
	case "context":
		n.contextEntry(block)
	}
}

func (n *analysis) contextEntry(entry map[string]any) {
	text := func(keys ...string) string { return document.String(entry, keys...) }
	switch {
	case entry["configMap"] != nil:
		n.outside("configMap "+Key(text("configMap", "namespace"), text("configMap", "name")), false)
	case entry["apiCall"] != nil:
		n.outside("apiCall "+text("apiCall", "urlPath")+text("apiCall", "service", "url"), true)
	case entry["globalReference"] != nil:
		n.outside("globalReference "+text("globalReference", "name"), false)
	case entry["imageRegistry"] != nil:
		n.outside("imageRegistry "+text("imageRegistry", "reference"), true)
	case document.Get(entry, "variable", "value") == nil:
		n.usage.AddQuery(text("variable", "jmesPath"))
	default:
		n.usage.AddSearch(text("variable", "jmesPath"))
	}
}

func (n *Needs) outside(source string, waits bool) {
	n.Outside, n.Waits = append(n.Outside, source), n.Waits || waits
}

// read notes a key chain that an expression reads from the root of its variables.
func (n *Needs) read(chain []string) {
	switch {
	case len(chain) == 0:
		n.Request = append(n.Request, nil)
	case chain[0] == "request":
		n.Request = append(n.Request, chain[1:])
	case strings.HasPrefix(chain[0], "serviceAccountName"):
		n.Request = append(n.Request, []string{"userInfo", "username"})
	case chain[0] == "images":
		n.Request = append(n.Request, []string{"object", "spec"})
	}
}
